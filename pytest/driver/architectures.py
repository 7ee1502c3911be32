"""The architectures, from the folders of arch/, and small programs built for them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from driver.command import REPOSITORY


@dataclass(frozen=True)
class Architecture:
    name: str
    triplet: str
    debian: str
    qemu: str
    has_in_process: bool

    def __str__(self) -> str:
        return self.name

    def tool(self, name: str) -> str:
        return f"{self.triplet}-{name}"

    def compile(self, source: Path, output: Path, *flags: object) -> Path:
        """Builds a C, C++ or assembly file with GCC at -O2. The flags come last, so they win."""
        compiler = self.tool("g++" if source.suffix == ".cc" else "gcc")
        command = [compiler, "-O2", "-fasynchronous-unwind-tables", "-o", output, source, *flags]
        subprocess.run([str(word) for word in command], check=True)
        return output


def _read(settings: Path) -> Architecture:
    values = dict(line.split("=", 1) for line in settings.read_text().splitlines() if "=" in line)
    return Architecture(
        settings.parent.name,
        values["TRIPLET"],
        values["DEBIAN"],
        values["QEMU"],
        values.get("IN_PROCESS") != "none",
    )


ARCHITECTURES = {path.parent.name: _read(path) for path in sorted(REPOSITORY.glob("arch/*/toolchain.conf"))}
