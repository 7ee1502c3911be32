"""The few instructions that generated programs are made of, for each architecture."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Mapping

from driver.command import REPOSITORY


@dataclass(frozen=True)
class Machine:
    name: str
    word: int
    stack_unit: int  # what a push takes, and what SP stays a multiple of
    code_alignments: tuple[int, ...]
    longest_template: int  # in bytes
    argument: str  # tells a function which exit to take, and holds nothing else
    templates: Mapping[str, str]  # by operation; state.py says what each one does
    largest_immediate: int = 0x7FFFFFFF
    has_leb_addresses: bool = True  # whether the assembler can put the distance of two labels in LEB128
    millicode_link: str | None = None  # a second register that calls may link, and that holds nothing else
    is_millicode: bool = False  # the function is called by way of that register

    def for_millicode(self) -> "Machine":
        return replace(
            self, is_millicode=True, templates={**self.templates, "return": f"jr {self.millicode_link}"}
        )

    @cached_property
    def _table(self) -> list[tuple[str, str, str]]:
        text = (REPOSITORY / "arch" / self.name / "registers.def").read_text()
        return re.findall(r"^REG\((\w+), *(\d+),.* (\w+)\)", text, re.MULTILINE)

    def _with_role(self, *roles: str) -> list[str]:
        return [name for name, _, role in self._table if role in roles]

    @cached_property
    def dwarf(self) -> dict[str, int]:
        return {name: int(number) for name, number, _ in self._table}

    @cached_property
    def sp(self) -> str:
        return self._with_role("STACK_POINTER")[0]

    @cached_property
    def link(self) -> str | None:
        return self.millicode_link if self.is_millicode else next(iter(self._with_role("LINK")), None)

    @cached_property
    def return_column(self) -> str:
        return self.link or self._with_role("PROGRAM_COUNTER")[0]

    @cached_property
    def callee_saved(self) -> list[str]:
        return self._with_role("CALLEE_SAVED", "FRAME_POINTER", *["LINK"] * self.is_millicode)

    @cached_property
    def scratch(self) -> list[str]:
        return [
            name for name in self._with_role("SCRATCH") if name not in (self.argument, self.millicode_link)
        ]


_X86 = {
    "add": "lea {number}(%{source}), %{register}",
    "store": "mov %{register}, {number}(%{source})",
    "load": "mov {number}(%{source}), %{register}",
    "push": "push %{register}",
    "pop": "pop %{register}",
    "constant": "mov ${number}, %{register}",
    "xor": "xor ${number}, %{register}",
    "align": "and $-64, %{register}",
    "branch_if_zero": "test %{register}, %{register}; jz {label}",
    "jump": "jmp {label}",
    "call": "call {label}",
    "return": "ret",
    "address": "mov ${label}, %{register}",
    "store_global": "mov %{register}, {label}",
    "load_global": "mov {label}, %{register}",
    "jump_to_register": "jmp *%{register}",
    "trap": "ud2",
}

_AARCH64 = {
    "add": "add {register}, {source}, #{number}",
    "store": "str {register}, [{source}, #{number}]",
    "load": "ldr {register}, [{source}, #{number}]",
    "push": "str {register}, [sp, #-16]!",
    "pop": "ldr {register}, [sp], #16",
    "constant": "mov {register}, #{number}",
    "xor": "eor {register}, {register}, #{number}",
    "align": "and {register}, {register}, #-64",
    "branch_if_zero": "cbz {register}, {label}",
    "jump": "b {label}",
    "call": "bl {label}",
    "return": "ret",
    "sign": "paciasp",
    "authenticate": "autiasp",
    "exit": "mov x0, #0; mov x8, #93; svc #0",
    "address": "adr {register}, {label}",
    "store_global": "adr {source}, {label}; str {register}, [{source}]",
    "load_global": "ldr {register}, {label}",
    "jump_to_register": "br {register}",
    "trap": "udf #0",
}

_RISCV64 = {
    "add": "addi {register}, {source}, {number}",
    "store": "sd {register}, {number}({source})",
    "load": "ld {register}, {number}({source})",
    "constant": "li {register}, {number}",
    "xor": "xori {register}, {register}, {number}",
    "align": "andi {register}, {register}, -64",
    "branch_if_zero": "beqz {register}, {label}",
    "jump": "j {label}",
    "call": "jal {label}",
    "call_millicode": "jal t0, {label}",
    "return": "ret",
    "exit": "li a0, 0; li a7, 93; ecall",
    "address": "lla {register}, {label}",
    "store_global": "sd {register}, {label}, {source}",
    "load_global": "ld {register}, {label}",
    "jump_to_register": "jr {register}",
    "trap": ".4byte 0xc0001073",
    "preamble": ".option norelax",
}

MACHINES = {
    machine.name: machine
    for machine in (
        Machine("aarch64", 8, 16, (1, 2, 4), 8, "x0", _AARCH64),
        Machine("i386", 4, 4, (1,), 9, "eax", {**_X86, "exit": "mov $0, %ebx; mov $1, %eax; int $0x80"}),
        Machine("riscv64", 8, 16, (1, 2), 8, "a0", _RISCV64, 0x7FF, False, millicode_link="t0"),
        Machine("x86_64", 8, 8, (1,), 9, "rax", {**_X86, "exit": "mov $0, %edi; mov $60, %eax; syscall"}),
    )
}
