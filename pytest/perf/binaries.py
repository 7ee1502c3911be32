"""ELF files as binutils describes them, and the mappings that a loader would make of them."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from driver.architectures import ARCHITECTURES, Architecture
from perf.builder import EVENT

HERE = Path(__file__).parent
X86_64 = ARCHITECTURES["x86_64"]
PAGE = 0x1000
BIAS = 0x50000000


@dataclass(frozen=True)
class Binary:
    path: Path
    arch: Architecture = X86_64

    def run(self, tool: str, *arguments: object) -> str:
        command = [self.arch.tool(tool), *map(str, arguments), str(self.path)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def address(self, name: str) -> int:
        (found,) = re.findall(rf"^(\w+) \w {re.escape(name)}$", self.run("nm"), re.MULTILINE)
        return int(found, 16)

    def build_id(self) -> bytes:
        return bytes.fromhex(re.findall(r"Build ID: (\w+)", self.run("readelf", "-n"))[0])

    def section(self, name: str) -> tuple[int, int]:
        ((address, size),) = re.findall(
            rf" {re.escape(name)} +\w+ +(\w+) \w+ (\w+)", self.run("readelf", "-SW")
        )
        return int(address, 16), int(size, 16)

    def load(
        self, time: int, bias: int = BIAS, *, name: str | None = None, pid: int = 7, with_data: bool = True
    ) -> bytes:
        """As ld.so does it: the whole span with the first segment's protection, then each other segment."""
        rows = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+) (...)", self.run("readelf", "-lW"))
        span_end = int(rows[-1][1], 16) + int(rows[-1][3], 16)
        records = b""
        for index, (offset, address, file_size, _, flags) in enumerate(rows):
            start = int(address, 16) & -PAGE
            end = int(address, 16) + int(file_size, 16) if index else span_end
            size = -(start - end & -PAGE)
            if size and (with_data or "E" in flags):
                place = (bias + start, size, name or str(self.path), int(offset, 16) & -PAGE)
                records += EVENT.mapping(time, *place, pid=pid, executable="E" in flags)
        return records


def library(output: Path, *flags: object, arch: Architecture = X86_64) -> Binary:
    """A build of library.c."""
    output.parent.mkdir(parents=True, exist_ok=True)
    return Binary(arch.compile(HERE / "library.c", output, "-shared", "-fPIC", "-nostdlib", *flags), arch)
