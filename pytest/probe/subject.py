"""The program that the probe tests look at, and the probe command's output."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from driver.architectures import Architecture
from driver.command import REPOSITORY, unwindiff

SOURCE = Path(__file__).with_name("variables.c")
_SUPPORT = REPOSITORY / "targets" / "support"


def freestanding_flags(arch: Architecture) -> list[str]:
    """Links a main() without libc, whose start-up would take longer to step through than all the rest."""
    flags = [
        "-static",
        "-nostdlib",
        "-ffreestanding",
        "-fno-stack-protector",
        "-Wl,--wrap=main",
    ]
    return [
        *flags,
        "-Wl,--eh-frame-hdr",
        f"-I{_SUPPORT}",
        f"-I{_SUPPORT / arch.name}",
        str(_SUPPORT / "start.S"),
        str(_SUPPORT / "patterns.S"),
    ]


def build(arch: Architecture, compiler: str, output: Path, *flags: str, without_libc: bool = False) -> Path:
    """Without frame pointers where it is optimised."""
    command = [arch.tool("gcc")] if compiler == "gcc" else ["clang", f"--target={arch.triplet}"]
    if "-O2" in flags:
        command.append("-fomit-frame-pointer")
    command += ["-g", "-fasynchronous-unwind-tables", "-fno-stack-protector", *flags]
    # Each architecture's own GCC knows where its libraries are.
    subprocess.run([*command, "-c", str(SOURCE), "-o", f"{output}.o"], check=True)
    link = [arch.tool("gcc"), *flags, f"{output}.o", "-o", str(output)]
    if without_libc:
        link += [*freestanding_flags(arch), "-O2", str(SOURCE.with_name("strings.c"))]
    subprocess.run(link, check=True)
    return output


def place(marker: str) -> str:
    """FUNCTION:LINE for the line that has the comment "FUNCTION-something"."""
    lines = SOURCE.read_text().splitlines()
    function = marker.split("-")[0]
    first = next(number for number, line in enumerate(lines) if re.match(rf"\w.* {function}\(", line))
    marked = next(number for number, line in enumerate(lines) if f"/* {marker} */" in line)
    return f"{function}:{marked - first}"


def probe(*arguments: object) -> list[dict[str, Any]]:
    result = unwindiff("probe", "--format", "jsonl", *arguments, status=None)
    assert result.returncode in (0, 1), result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]
