"""DWARF expressions, built outwards from the value that they must have.

Constants stay far below 2**31, and only non-negative ones meet DW_OP_mod and DW_OP_shr, so the result depends
neither on the word size nor on a sign that DWARF leaves open.
"""

import operator
from random import Random
from typing import Callable

from generator.dwarf import Op, sleb128, uleb128
from generator.machines import Machine
from generator.state import CFA, Recipe

COMPARISONS: dict[Op, Callable[[int, int], bool]] = {
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.GT: operator.gt,
    Op.GE: operator.ge,
}
FIXED_CONSTANTS = {
    1: (Op.CONST1U, Op.CONST1S),
    2: (Op.CONST2U, Op.CONST2S),
    4: (Op.CONST4U, Op.CONST4S),
    8: (Op.CONST8U, Op.CONST8S),
}
LARGEST_COMPUTED = 1 << 16

# An operation's bytes, or a number to push in any way.
Part = Op | bytes | int


class Expressions:
    def __init__(self, random: Random, machine: Machine, depth: int) -> None:
        """`depth` is how many levels of arithmetic may stand for a constant."""
        self.random = random
        self.machine = machine
        self.depth = depth

    def literal(self, value: int) -> bytes:
        forms = [bytes([Op.CONSTS]) + sleb128(value)]
        if value >= 0:
            forms.append(bytes([Op.CONSTU]) + uleb128(value))
        if 0 <= value < 32:
            forms += [bytes([Op.LIT + value])] * 3
        for size, (unsigned, signed) in FIXED_CONSTANTS.items():
            if 0 <= value < 1 << 8 * size:
                forms.append(bytes([unsigned]) + value.to_bytes(size, self.machine.byte_order))
            if abs(value) < 1 << 8 * size - 1:
                forms.append(bytes([signed]) + value.to_bytes(size, self.machine.byte_order, signed=True))
        return self.random.choice(forms)

    def constant(self, value: int, depth: int) -> bytes:
        if depth == 0 or abs(value) > LARGEST_COMPUTED or self.random.random() < 0.3:
            return self.literal(value)
        forms = self.arithmetic(value) + self.shuffles(value) + self.branches(value)
        return b"".join(self.part(part, depth - 1) for part in self.random.choice(forms))

    def part(self, part: Part, depth: int) -> bytes:
        if isinstance(part, Op):
            return bytes([part])
        return part if isinstance(part, bytes) else self.constant(part, depth)

    def arithmetic(self, value: int) -> list[list[Part]]:
        other, factor = self.random.randint(-200, 200), self.random.choice((-7, -2, 3, 5))
        shift = self.random.randint(1, 4)
        left, right = self.random.randint(-2, 2), self.random.randint(-2, 2)
        comparison = self.random.choice(list(COMPARISONS))
        forms: list[list[Part]] = [
            [value - other, other, Op.PLUS],
            [value + other, other, Op.MINUS],
            [value - abs(other), Op.PLUS_UCONST, uleb128(abs(other))],
            [value // factor, factor, Op.MUL, value % factor, Op.PLUS],
            [value * factor, factor, Op.DIV],
            [-value, Op.NEG],
            [~value, Op.NOT],
            [value ^ other, other, Op.XOR],
            [value | other, value | ~other, Op.AND],
            [value & other, value & ~other, Op.OR],
            [value >> shift, shift, Op.SHL, value % (1 << shift), Op.OR],
            [value << shift | 1, shift, Op.SHRA],
            [left, right, comparison, value - COMPARISONS[comparison](left, right), Op.PLUS],
        ]
        if value >= 0:
            modulus = value + 1 + abs(other)
            forms += [[-value, Op.ABS], [value << shift, shift, Op.SHR], [value + modulus, modulus, Op.MOD]]
        return forms

    def shuffles(self, value: int) -> list[list[Part]]:
        other = self.random.randint(1, 99)
        return [
            [value, Op.NOP],
            [value, other, Op.DROP],
            [other, value + other, Op.SWAP, Op.MINUS],
            [value, Op.DUP, Op.AND],
            [other, value, Op.OVER, Op.MINUS, Op.PLUS],
            [other, value, 0, Op.PICK, b"\x02", Op.MINUS, Op.PLUS, Op.PLUS],
            [other, other + 1, value, Op.ROT, Op.DROP, Op.DROP],
        ]

    def branches(self, value: int) -> list[list[Part]]:
        spoil = bytes([Op.NOT])
        over_one = len(spoil).to_bytes(2, self.machine.byte_order)
        turns = self.random.randint(1, 3)
        # Moves one from the counter to the value below it, until the counter is zero.
        turn = bytes([Op.SWAP, Op.PLUS_UCONST, 1, Op.SWAP, Op.LIT + 1, Op.MINUS, Op.DUP, Op.BRA])
        back = (-len(turn) - 2).to_bytes(2, self.machine.byte_order, signed=True)
        return [
            [value, Op.SKIP, over_one, spoil],
            [value, self.random.choice((-1, 1, 256)), Op.BRA, over_one, spoil],
            [~value, 0, Op.BRA, over_one, spoil],
            [value - turns, turns, turn, back, Op.DROP],
        ]

    def add(self, number: int) -> bytes:
        if number == 0:
            return b""
        forms = [
            self.constant(number, self.depth) + bytes([Op.PLUS]),
            self.constant(-number, self.depth) + bytes([Op.MINUS]),
        ]
        if number > 0:
            forms.append(bytes([Op.PLUS_UCONST]) + uleb128(number))
        return self.random.choice(forms)

    def address(self, base: str, offset: int) -> bytes:
        """Pushes base + offset. A register's rule starts with the CFA on the stack."""
        if base == CFA:
            return self.add(offset) or bytes([Op.NOP])
        number = self.machine.dwarf[base]
        forms = [bytes([Op.BREG + number])] if number < 32 else []
        register = self.random.choice([*forms, bytes([Op.BREGX]) + uleb128(number)])
        first = self.random.choice((offset, 0, -72)) if self.depth else offset
        return register + sleb128(first) + self.add(offset - first)

    def value(self, recipe: Recipe) -> bytes:
        if recipe.slot is None and not recipe.key:
            return self.address(recipe.base, recipe.addend)
        program = self.address(recipe.base, recipe.slot or 0)
        if recipe.slot is not None:
            program += self.random.choice((bytes([Op.DEREF]), bytes([Op.DEREF_SIZE, self.machine.word])))
        if recipe.key:
            program += self.constant(recipe.key, self.depth) + bytes([Op.XOR])
        return program + self.add(recipe.addend)
