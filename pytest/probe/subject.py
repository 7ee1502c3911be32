"""The program that the probe tests look at, and the probe command's output."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from driver.architectures import Architecture
from driver.command import unwindiff

SOURCE = Path(__file__).with_name("variables.c")


def build(arch: Architecture, compiler: str, output: Path, *flags: str) -> Path:
    """Without frame pointers where it is optimised."""
    command = [arch.tool("gcc")] if compiler == "gcc" else ["clang", f"--target={arch.triplet}"]
    if "-O2" in flags:
        command.append("-fomit-frame-pointer")
    command += ["-g", "-fasynchronous-unwind-tables", *flags]
    # Each architecture's own GCC knows where its libraries are.
    subprocess.run([*command, "-c", str(SOURCE), "-o", f"{output}.o"], check=True)
    subprocess.run([arch.tool("gcc"), *flags, f"{output}.o", "-o", str(output)], check=True)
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
