"""What the generator knows about each architecture."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Mapping

from driver.command import REPOSITORY
from generator.templates import AARCH64, ARM, PPC64LE, RISCV64, S390X, X86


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
    has_wide_differences: bool = True  # and in 8 bytes
    millicode_link: str | None = None  # a second register that calls may link, and that holds nothing else
    is_millicode: bool = False  # the function is called by way of that register
    largest_key: int = 0x7FFFFFFF  # of an exclusive or
    largest_addend: int = 300
    byte_order: Literal["little", "big"] = "little"
    cfa_bias: int = 0  # the ABI's CFA less the caller's SP
    reserved: tuple[str, ...] = ()  # scratch registers that the templates use, or cannot take
    # A pattern for the registers that only "copy_from" and "copy_to" take. They go by way of reserved[0].
    special: str = ""

    def spell(self, operation: str, register: str, source: str, **operands: object) -> str:
        before, after = [], []
        if source and re.fullmatch(self.special, source):
            before.append(self.templates["copy_from"].format(special=source))
            source = self.reserved[0]
        if register and re.fullmatch(self.special, register):
            if operation in ("store", "xor"):
                before.append(self.templates["copy_from"].format(special=register))
            if operation != "store":
                after.append(self.templates["copy_to"].format(special=register))
            register = self.reserved[0]
        text = self.templates[operation].format(register=register, source=source, **operands)
        return "; ".join([*before, text, *after])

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
        taken = (self.argument, self.millicode_link, *self.reserved)
        names = [name for name in self._with_role("SCRATCH") if name not in taken]
        return [name for name in names if not re.fullmatch(self.special, name)]


MACHINES = {
    machine.name: machine
    for machine in (
        Machine("aarch64", 8, 16, (1, 2, 4), 8, "x0", AARCH64),
        Machine(
            "arm",
            4,
            4,
            (1, 2, 4),
            12,
            "r0",
            ARM,
            has_wide_differences=False,
            largest_key=0xFF,
            largest_addend=255,
            reserved=("r12",),
        ),
        Machine("i386", 4, 4, (1,), 9, "eax", {**X86, "exit": "mov $0, %ebx; mov $1, %eax; int $0x80"}),
        Machine(
            "ppc64le",
            8,
            16,
            (1, 2, 4),
            12,
            "r3",
            PPC64LE,
            largest_key=0xFFFF,
            reserved=("r12", "r0", "ctr"),
            special="lr",
        ),
        Machine(
            "riscv64", 8, 16, (1, 2), 8, "a0", RISCV64, 0x7FF, False, millicode_link="t0", largest_key=0x7FF
        ),
        Machine(
            "s390x",
            8,
            8,
            (1, 2),
            14,
            "r2",
            S390X,
            byte_order="big",
            cfa_bias=160,
            reserved=("r1", "r0"),
            special=r"f\d+",
        ),
        Machine("x86_64", 8, 8, (1,), 9, "rax", {**X86, "exit": "mov $0, %edi; mov $60, %eax; syscall"}),
    )
}
