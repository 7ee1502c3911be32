"""Frames of random shapes. Each step of a prologue leaves its inverse for the epilogues."""

from dataclasses import dataclass, field
from random import Random
from typing import Callable

from generator.machines import Machine
from generator.state import CALLS, Instruction, State, Value

# Runs of ones, which every architecture can take as the immediate of an exclusive or.
KEYS = (0x1, 0xF0, 0xFF00, 0x3FFC, 0x7FFF0000)


@dataclass(frozen=True)
class Line:
    text: str
    size_limit: int
    state: State  # what holds while the pc is here, also during a call that is made here
    starts_early_exit: bool = False
    follows_early_exit: bool = False


@dataclass
class Function:
    name: str
    machine: Machine
    lines: list[Line] = field(default_factory=list)
    has_early_exit: bool = False
    moves_stack: bool = False  # it returns with another SP than it was called with
    cost: int = 0
    helpers: list["Function"] = field(default_factory=list)  # functions that only this one reaches


class Builder:
    def __init__(self, random: Random, machine: Machine, name: str) -> None:
        self.random = random
        self.machine = machine
        self.function = Function(name, machine)
        self.state = State.at_entry(machine)
        self.undo: list[list[Instruction]] = []
        # Those that still hold the caller's value, and callee-saved ones that may be overwritten.
        self.unsaved = list(machine.callee_saved) + ([machine.link] if machine.link else [])
        self.free: list[str] = []
        self.label = ""
        self.marks: dict[str, bool] = {}

    def spelled_out(self, step: Instruction) -> list[Instruction]:
        sp, unit = self.machine.sp, self.machine.stack_unit
        if step.operation in self.machine.templates:
            return [step]
        return {
            "push": [Instruction("add", sp, sp, -unit), Instruction("store", step.register, sp)],
            "pop": [Instruction("load", step.register, sp), Instruction("add", sp, sp, unit)],
        }[step.operation]

    def emit(self, *steps: Instruction) -> None:
        for step in (part for whole in steps for part in self.spelled_out(whole)):
            after = self.state.after(step)
            # An address may take two instructions, the first of which already overwrites the register.
            state = after if step.operation in (*CALLS, "address") else self.state
            text = self.label + step.text(self.machine)
            self.function.lines.append(Line(text, self.machine.longest_template, state, **self.marks))
            self.function.cost += 1
            self.state, self.label, self.marks = after, "", {}

    def take(self, registers: list[str]) -> str:
        return registers.pop(self.random.randrange(len(registers)))

    def overwrite(self, register: str) -> Instruction:
        """A pattern that tells where it came from, so that a stale rule gives a wrong value."""
        pattern = self.random.randrange(1, 0x100) << 8 | self.machine.dwarf[register]
        return Instruction("constant", register, number=pattern & self.machine.largest_immediate)

    def release(self, register: str) -> None:
        self.emit(self.overwrite(register))
        if register != self.machine.link:
            self.free.append(register)

    def disguise(self, register: str) -> None:
        if self.random.random() < 0.1:
            step = Instruction("xor", register, number=self.random.choice(KEYS) & self.machine.largest_key)
            self.emit(step)
            self.undo.append([step])
        elif self.random.random() < 0.1:
            amount = self.random.randint(-self.machine.largest_addend, self.machine.largest_addend)
            self.emit(Instruction("add", register, register, amount))
            self.undo.append([Instruction("add", register, register, -amount)])

    def push(self, register: str) -> None:
        self.disguise(register)
        self.emit(Instruction("push", register))
        self.undo.append([Instruction("pop", register)])
        self.release(register)

    def push_any(self) -> None:
        if self.unsaved:
            self.push(self.take(self.unsaved))

    def allocate(self) -> None:
        """Makes room, and saves some registers in it."""
        sp, word = self.machine.sp, self.machine.word
        size = self.machine.stack_unit * self.random.choice((1, 2, 3, 5, 9, 17, 33))
        self.emit(Instruction("add", sp, sp, -size))
        self.undo.append([Instruction("add", sp, sp, size)])
        count = min(self.random.randint(0, 3), len(self.unsaved), size // word)
        for offset in self.random.sample(range(0, size, word), count):
            register = self.take(self.unsaved)
            self.emit(Instruction("store", register, sp, offset))
            self.undo.append([Instruction("load", register, sp, offset)])
            self.release(register)

    def keep_in_register(self) -> None:
        if self.unsaved and self.free:
            register, keeper = self.take(self.unsaved), self.take(self.free)
            self.disguise(register)
            self.emit(Instruction("add", keeper, register))
            self.undo.append([Instruction("add", register, keeper)])
            self.release(register)

    def borrow_register(self) -> None:
        if self.unsaved:
            register, keeper = self.random.choice(self.unsaved), self.random.choice(self.machine.scratch)
            self.emit(Instruction("add", keeper, register), self.overwrite(register))
            self.emit(Instruction("add", register, keeper), self.overwrite(keeper))

    def realign(self, scratch: str) -> None:
        sp = self.machine.sp
        self.emit(Instruction("add", scratch, sp, -self.machine.stack_unit))
        self.emit(Instruction("align", scratch, number=len(self.function.lines)))
        self.emit(Instruction("add", sp, scratch))

    def anchor_in_register(self) -> None:
        """Any callee-saved register serves as the frame pointer."""
        if self.free:
            anchor, sp = self.take(self.free), self.machine.sp
            distance = self.random.choice((0, 0, 16, 200, -24))
            self.emit(Instruction("add", anchor, sp, distance))
            self.undo.append([Instruction("add", sp, anchor, -distance)])
            if self.random.random() < 0.7:
                self.realign(self.random.choice(self.machine.scratch))

    def anchor_in_slot(self) -> None:
        """The old SP goes through a scratch register into the realigned frame."""
        if self.state.registers[self.machine.sp].origin != 0:
            return  # a second realignment would put the CFA behind two slots
        keeper, scratch = self.random.sample(self.machine.scratch, 2)
        self.emit(Instruction("add", keeper, self.machine.sp))
        self.realign(scratch)
        self.emit(Instruction("push", keeper), self.overwrite(keeper))
        self.undo.append([Instruction("pop", keeper), Instruction("add", self.machine.sp, keeper)])

    def leave_gap(self) -> None:
        """Jumps over so many bytes that the next row needs a long advance."""
        size = self.random.choice((64, 256, 300))
        label = f".L{self.function.name}_gap{len(self.function.lines)}"
        self.emit(Instruction("jump", label=label))
        self.function.lines.append(Line(f".skip {size}", size, self.state))
        self.label = f"{label}: "

    def handle_return_address(self) -> None:
        if "sign" in self.machine.templates:
            self.emit(Instruction("sign"))
            self.undo.append([Instruction("authenticate")])
        elif not self.machine.link:
            keeper = self.random.choice(self.machine.scratch)
            self.emit(Instruction("pop", keeper), Instruction("push", keeper), self.overwrite(keeper))

    def prologue(self) -> None:
        steps: dict[Callable[[], None], int] = {
            self.push_any: 8,
            self.allocate: 5,
            self.keep_in_register: 4,
            self.anchor_in_register: 4,
            self.borrow_register: 1,
            self.anchor_in_slot: 1,
            self.leave_gap: 1,
        }
        for step in self.random.choices(list(steps), list(steps.values()), k=self.random.randint(0, 4)):
            step()

    def epilogue(self) -> None:
        for steps in reversed(self.undo):
            self.emit(*steps)
        entry = State.at_entry(self.machine)
        kept: dict[str, Value | None] = {name: self.state.registers.get(name) for name in entry.registers}
        assert (kept, self.state.slots, self.state.signed) == (entry.registers, entry.slots, False)

    def early_exit(self) -> None:
        label = f".L{self.function.name}_rest"
        self.emit(Instruction("branch_if_zero", self.machine.argument, label=label))
        state, self.marks = self.state, {"starts_early_exit": True}
        self.epilogue()
        self.emit(Instruction("return"))
        self.state, self.label, self.marks = state, f"{label}: ", {"follows_early_exit": True}
        self.function.has_early_exit = True
