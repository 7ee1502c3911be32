"""A made-up process whose one function comes from the assembler."""

import subprocess
from pathlib import Path

from builtin.assembly import AARCH64, FUNCTION, I386, RISCV64, X86_64, Cfi, Machine, elf_file
from builtin.process import Process
from driver.architectures import ARCHITECTURES

NAMES = {X86_64: "x86_64", I386: "i386", AARCH64: "aarch64", RISCV64: "riscv64"}
RBX, RBP, FP, LINK = 3, 6, 29, 30


def assemble(folder: Path, machine: Machine, source: str) -> bytes:
    tool = ARCHITECTURES[NAMES[machine]].tool
    subprocess.run([tool("as"), "-o", folder / "code.o"], input=source + "\n", text=True, check=True)
    subprocess.run([tool("objcopy"), "-Obinary", "-j.text", folder / "code.o", folder / "code"], check=True)
    return (folder / "code").read_bytes()


def running(
    folder: Path,
    machine: Machine,
    source: str,
    instructions: bytes | None = None,
    strict: bool = False,
    entry: int = 0,
) -> Process:
    code = {FUNCTION: assemble(folder, machine, source)}
    file = elf_file(machine, Cfi(machine, instructions).assemble(), code=code, entry=entry)
    return Process(folder, machine, strict).map(file)
