"""Programs that are full of inlined functions, and what addr2line says of their addresses."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any, Iterable

from perf.binaries import HERE

# A function, its file and its line. Where the line is not known, the file is left out too.
Place = tuple[str | None, str | None, int | None]


def build_inlined(output: Path, compiler: str, *flags: str) -> Path:
    source, level = ("inlined.rs", "-O") if compiler == "rustc" else ("inlined.cc", "-O2")
    subprocess.run(
        [compiler, level, "-g", *flags, HERE / source, "-o", output], check=True, cwd=output.parent
    )
    return output


def _output(command: list[str], lines: Iterable[str]) -> str:
    return subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=True).stdout


def _place(function: str | None, file: str | None, line: int | None) -> Place:
    return (function, os.path.normpath(file), line) if file and line else (function, None, None)


def addr2line(path: Path, addresses: Iterable[int], tool: str = "addr2line") -> dict[int, list[Place]]:
    """Innermost first. The last is the function that holds the others, which goes by its symbol: None."""
    found = {}
    for block in re.split(r"^0x", _output([tool, "-aif", "-e", str(path)], map(hex, addresses)), flags=re.M)[
        1:
    ]:
        address, *lines = block.splitlines()
        found[int(address, 16)] = list(zip(lines[::2], lines[1::2]))
    mangled = sorted({function for places in found.values() for function, _ in places})
    # Without parameters and Rust's hashes, as perf shows names.
    plain = dict(zip(mangled, _output(["c++filt", "--no-params", "--no-verbose"], mangled).splitlines()))

    def read(function: str | None, text: str) -> Place:
        file, _, line = text.split(" (discriminator")[0].rpartition(":")
        return _place(function, file, int(line) if line.isdigit() else None)

    return {
        address: [*(read(plain[name], text) for name, text in places[:-1]), read(None, places[-1][1])]
        for address, places in found.items()
    }


def places_in(lines: Iterable[dict[str, Any]], module: object) -> dict[int, list[Place]]:
    """The same of each frame in a module, from the lines of `unwind --format jsonl --inline --lines`."""
    return {
        int(frame["offset"], 16)
        - (frame["kind"] == "return"): [
            *(_place(inner["symbol"], inner["file"], inner["line"]) for inner in frame["inlined"]),
            _place(None, frame["file"], frame["line"]),
        ]
        for line in lines
        for frame in line["frames"]
        if frame["module"] == str(module)
    }
