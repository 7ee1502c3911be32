"""A small capture, and adapters that go wrong in chosen functions of it."""

import shlex
import subprocess
from pathlib import Path

from driver.architectures import Architecture
from driver.command import BUILD, unwindiff
from probe.subject import freestanding_flags


class PlantedProgram:
    """program.c, recorded. `renames` changes its symbols first."""

    def __init__(self, arch: Architecture, folder: Path, *labels: str, renames: dict[str, str] | None = None):
        folder.mkdir(parents=True, exist_ok=True)
        self.program = arch.compile(
            Path(__file__).with_name("program.c"), folder / "app", *freestanding_flags(arch)
        )
        listing = subprocess.run([arch.tool("nm"), "-S", self.program], capture_output=True, text=True).stdout
        rows = [words for words in map(str.split, listing.splitlines()) if len(words) == 4]
        self.functions = {
            name: (int(start, 16), int(start, 16) + int(size, 16)) for start, size, _, name in rows
        }
        for old, new in (renames or {}).items():
            subprocess.run([arch.tool("objcopy"), f"--redefine-sym={old}={new}", self.program], check=True)
        self.capture = folder / "capture"
        options = [f"--label={label}" for label in labels]
        unwindiff("record", "-o", self.capture, "--gdb", "off", *options, "--", self.program)

    def adapter_text(self, *faults: str) -> str:
        """A script that is an adapter. Each fault is as in "short:larger"."""
        words = [str(BUILD / "tests" / "adapter-planted")]
        for kind, function in (fault.split(":") for fault in faults):
            words += [kind, *map(hex, self.functions[function])]
        return f"#!/bin/sh\nexec {shlex.join(words)}\n"

    def adapter(self, path: Path, *faults: str) -> Path:
        path.write_text(self.adapter_text(*faults))
        path.chmod(0o755)
        return path
