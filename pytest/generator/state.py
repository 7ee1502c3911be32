"""What the registers and stack slots hold, in terms of what the caller left, and how to get that back."""

from dataclasses import dataclass, replace
from typing import Mapping

from generator.machines import Machine

CFA = "cfa"
CALLS = ("call", "trap", "call_millicode")  # a handler turns a trap into a call


@dataclass(frozen=True)
class Value:
    """(origin + offset) ^ key.

    An origin that is a name is the caller's value of that register. One that is a number is a stack address:
    0 is the caller's SP, and each realignment starts a higher number, at a distance that only run time knows.
    """

    origin: str | int
    offset: int = 0
    key: int = 0

    def plus(self, number: int) -> "Value":
        assert not self.key or not number
        return replace(self, offset=self.offset + number)


@dataclass(frozen=True)
class Instruction:
    operation: str
    register: str = ""
    source: str = ""
    number: int = 0
    label: str = ""
    is_unseen: bool = False  # the CFI goes on as if this instruction had not run

    def text(self, machine: Machine) -> str:
        return machine.spell(**vars(self))


@dataclass(frozen=True)
class Recipe:
    """(x ^ key) + addend, where x is `base` (a register or the CFA), or the word at `base + slot`."""

    base: str
    slot: int | None = None
    key: int = 0
    addend: int = 0


@dataclass(frozen=True)
class State:
    machine: Machine
    registers: Mapping[str, Value]  # one that is absent holds nothing of use
    slots: Mapping[Value, Value]  # by address; only those at or above SP, which is what perf copies
    signed: bool = False

    @staticmethod
    def at_entry(machine: Machine) -> "State":
        registers = {name: Value(name) for name in machine.callee_saved}
        return_address = Value(machine.return_column)
        if machine.link:
            return State(machine, {**registers, machine.sp: Value(0), machine.link: return_address}, {})
        top = Value(0, -machine.word)
        return State(machine, {**registers, machine.sp: top}, {top: return_address})

    def after(self, step: Instruction) -> "State":
        sp, unit = self.machine.sp, self.machine.stack_unit
        held = self.registers.get(step.register)
        match "" if step.is_unseen else step.operation:
            case "add":
                source = self.registers.get(step.source)
                return self._set(step.register, source.plus(step.number) if source else None)
            case "store":
                return self._store(self.registers[step.source].plus(step.number), held)
            case "load":
                return self._set(step.register, self.slots.get(self.registers[step.source].plus(step.number)))
            case "push":
                top = self.registers[sp].plus(-unit)
                return self._set(sp, top)._store(top, held)
            case "pop":
                top = self.registers[sp]
                return self._set(step.register, self.slots.get(top))._set(sp, top.plus(unit))
            case "constant" | "address" | "load_global":
                return self._set(step.register, None)
            case "xor":
                return self._set(step.register, replace(held, key=held.key ^ step.number) if held else None)
            case "align":
                return self._set(step.register, Value(step.number))
            case "sign" | "authenticate":
                return replace(self, signed=not self.signed)
            case "call" | "trap" | "call_millicode":
                link = self.machine.link if step.operation == "call_millicode" else None
                kept = (sp, link, *self.machine.callee_saved)
                return replace(self, registers={k: v for k, v in self.registers.items() if k in kept})
        return self

    def _set(self, register: str, value: Value | None) -> "State":
        registers = {name: held for name, held in self.registers.items() if name != register}
        if value:
            registers[register] = value
        top = registers[self.machine.sp]
        slots = {address: held for address, held in self.slots.items() if _height(address) >= _height(top)}
        return replace(self, registers=registers, slots=slots)

    def _store(self, address: Value, value: Value | None) -> "State":
        slots = {other: held for other, held in self.slots.items() if other != address}
        return replace(self, slots={**slots, address: value} if value else slots)

    def recipes(self, wanted: Value, cfa: Value | None = None) -> list[Recipe]:
        """Every way to compute `wanted`, with the help of the CFA if that is given."""
        bases = {**self.registers, CFA: cfa} if cfa else self.registers
        places: list[tuple[str, int | None, Value]] = [(base, None, held) for base, held in bases.items()]
        for address, held in self.slots.items():
            places += [
                (base, address.offset - pointer.offset, held)
                for base, pointer in bases.items()
                if pointer.origin == address.origin and not pointer.key
            ]
        return [
            Recipe(base, slot, held.key, wanted.offset - held.offset)
            for base, slot, held in places
            if held.origin == wanted.origin
        ]


def _height(address: Value) -> tuple[int, int]:
    assert isinstance(address.origin, int)
    return -address.origin, address.offset
