"""Turns the states of a function into call frame instructions, choosing at random among the true ones."""

from dataclasses import dataclass, field, replace
from random import Random

from generator.dwarf import Cfa, Data, instruction, sleb128, uleb128
from generator.expressions import Expressions
from generator.functions import Function, Line
from generator.state import CFA, Recipe, State, Value
from generator.style import Style


@dataclass
class Row:
    cfa: Recipe | None = None
    cfa_is_expression: bool = False
    rules: dict[str, Recipe] = field(default_factory=dict)
    signed: bool = False

    def copy(self) -> "Row":
        return replace(self, rules=dict(self.rules))


def block(program: bytes) -> bytes:
    return uleb128(len(program)) + program


class Speller:
    """Spells a CIE's initial instructions, and then any number of its FDEs."""

    def __init__(self, random: Random, style: Style) -> None:
        self.random = random
        self.style = style
        self.machine = style.machine
        self.expressions = Expressions(random, self.machine, style.expression_depth)
        self.remembered: list[Row] = []
        # Without a rule, a callee-saved register is kept, and SP is the CFA unless that has a bias.
        kept = [*self.machine.callee_saved, *filter(None, [self.machine.link])]
        sp_rule = Recipe(self.machine.sp if self.machine.cfa_bias else CFA)
        self.row = Row(rules={self.machine.sp: sp_rule, **{name: Recipe(name) for name in kept}})
        self.initial = Row()
        self.initial_instructions = self.make_true(State.at_entry(self.machine))
        self.initial = self.row.copy()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def number(self, register: str) -> bytes:
        return uleb128(self.machine.dwarf[register])

    def factored(self, offset: int) -> int | None:
        return None if offset % self.style.data_alignment else offset // self.style.data_alignment

    def choose(self, forms: list[Data], expression: Data) -> Data:
        if not forms or (self.style.expression_depth and self.chance(0.3)):
            return expression
        return self.random.choice(forms) if self.style.rare_forms else forms[0]

    def define_cfa(self, recipe: Recipe) -> Data:
        old = None if self.row.cfa_is_expression else self.row.cfa
        forms = []
        if recipe.slot is None and not recipe.key:
            register, offset, factored = self.number(recipe.base), recipe.addend, self.factored(recipe.addend)
            if old and old.addend == offset:
                forms.append(instruction(Cfa.DEF_CFA_REGISTER, register))
            if old and old.base == recipe.base and offset >= 0:
                forms.append(instruction(Cfa.DEF_CFA_OFFSET, uleb128(offset)))
            if offset >= 0:
                forms.append(instruction(Cfa.DEF_CFA, register, uleb128(offset)))
            if factored is not None:
                forms.append(instruction(Cfa.DEF_CFA_SF, register, sleb128(factored)))
            if old and old.base == recipe.base and factored is not None:
                forms.append(instruction(Cfa.DEF_CFA_OFFSET_SF, sleb128(factored)))
        expression = instruction(Cfa.DEF_CFA_EXPRESSION, block(self.expressions.value(recipe)))
        chosen = self.choose(forms, expression)
        self.row.cfa, self.row.cfa_is_expression = recipe, chosen is expression
        return chosen

    def short_forms(self, opcode: Cfa, register: str, *operands: bytes) -> list[Data]:
        """The opcode's byte has room for a column below 64."""
        column = self.machine.dwarf[register]
        return [instruction(opcode, *operands, low_bits=column)] if column < 64 else []

    def offset_forms(self, register: str, factored: int) -> list[Data]:
        column = self.number(register)
        signed = instruction(Cfa.OFFSET_EXTENDED_SF, column, sleb128(factored))
        if factored < 0:
            return [signed, instruction(Cfa.GNU_NEGATIVE_OFFSET_EXTENDED, column, uleb128(-factored))]
        short = self.short_forms(Cfa.OFFSET, register, uleb128(factored))
        return [*short, instruction(Cfa.OFFSET_EXTENDED, column, uleb128(factored)), signed]

    def plain_forms(self, register: str, recipe: Recipe) -> list[Data]:
        """The ways to say it without an expression, the usual one first."""
        column, forms = self.number(register), []
        if self.initial.rules.get(register) == recipe:
            forms += self.short_forms(Cfa.RESTORE, register)
            forms.append(instruction(Cfa.RESTORE_EXTENDED, column))
        if recipe == Recipe(register):
            forms.append(instruction(Cfa.SAME_VALUE, column))
        elif recipe.base != CFA:
            if recipe == Recipe(recipe.base):
                forms.append(instruction(Cfa.REGISTER, column, self.number(recipe.base)))
        elif recipe.slot is None:
            if (factored := self.factored(recipe.addend)) is not None:
                forms.append(instruction(Cfa.VAL_OFFSET_SF, column, sleb128(factored)))
                forms += [instruction(Cfa.VAL_OFFSET, column, uleb128(factored))] if factored >= 0 else []
        elif recipe == Recipe(CFA, recipe.slot) and (factored := self.factored(recipe.slot)) is not None:
            forms += self.offset_forms(register, factored)
        return forms

    def define_rule(self, register: str, recipe: Recipe) -> Data:
        self.row.rules[register] = recipe
        if recipe.slot is not None and recipe == Recipe(recipe.base, recipe.slot) and self.chance(0.7):
            opcode, program = Cfa.EXPRESSION, self.expressions.address(recipe.base, recipe.slot)
        else:
            opcode, program = Cfa.VAL_EXPRESSION, self.expressions.value(recipe)
        expression = instruction(opcode, self.number(register), block(program))
        return self.choose(self.plain_forms(register, recipe), expression)

    def replacement(self, current: Recipe | None, true: list[Recipe]) -> Recipe | None:
        """A recipe to change to, or None to leave one that is still true."""
        if current in true and not (self.style.rare_forms and self.chance(0.02)):
            return None
        if not self.style.expression_depth:
            true = [recipe for recipe in true if recipe.slot is None or recipe.base == CFA] or true
        return self.random.choice(true)

    def make_true(self, state: State) -> Data:
        data: Data = []
        cfa = Value(0, self.machine.cfa_bias + self.style.cfa_bias)
        if recipe := self.replacement(self.row.cfa, state.recipes(cfa)):
            data += self.define_cfa(recipe)
        if recipe := self.replacement(self.row.rules[self.machine.sp], [Recipe(CFA, addend=-cfa.offset)]):
            data += self.define_rule(self.machine.sp, recipe)
        for register in (*self.machine.callee_saved, self.machine.return_column):
            if recipe := self.replacement(self.row.rules.get(register), state.recipes(Value(register), cfa)):
                data += self.define_rule(register, recipe)
        if self.row.signed != state.signed:
            self.row.signed = state.signed
            data += instruction(Cfa.AARCH64_NEGATE_RA_STATE)
        return data

    def remember(self) -> Data:
        self.remembered.append(self.row.copy())
        return instruction(Cfa.REMEMBER_STATE)

    def restore(self) -> Data:
        self.row = self.remembered.pop()
        return instruction(Cfa.RESTORE_STATE)

    def decoy(self) -> Data:
        """False rules that are taken back before any instruction has them."""
        data = self.remember() + self.define_cfa(Recipe(self.machine.sp, addend=4000))
        data += instruction(Cfa.UNDEFINED, self.number(self.machine.return_column))
        data += self.define_rule(self.random.choice(self.machine.callee_saved), Recipe(CFA, 64))
        return data + self.restore()

    def noise(self) -> Data:
        """Instructions that no row needs. make_true() repairs whatever they change."""
        match self.random.randrange(60):
            case 0:
                return instruction(Cfa.NOP)
            case 1:
                return instruction(Cfa.GNU_ARGS_SIZE, uleb128(self.random.choice((0, 16, 200))))
            case 2:
                return instruction(Cfa.UNDEFINED, self.number(self.random.choice(self.machine.scratch)))
            case 3:
                return self.decoy()
            case 4 | 5 if len(self.remembered) < 8:
                return self.remember()
            case 6 | 7 if self.remembered:
                return self.restore()
        return []

    def changes(self, line: Line) -> Data:
        data = self.noise() if self.style.rare_forms else []
        if line.starts_early_exit and self.chance(0.8):
            data += self.remember()
        if line.follows_early_exit and self.remembered:
            data += self.restore()
        return data + self.make_true(line.state)

    def advance(self, old: str, new: str, distance_limit: int) -> Data:
        delta = f"({new} - {old}) / {self.style.code_alignment}"
        units = distance_limit // self.style.code_alignment
        forms = [[f".byte {Cfa.ADVANCE_LOC:#x} + {delta} /* advance_loc */"]] if units < 64 else []
        for opcode, size in (Cfa.ADVANCE_LOC1, 1), (Cfa.ADVANCE_LOC2, 2), (Cfa.ADVANCE_LOC4, 4):
            if units < 1 << 8 * size:
                forms.append(instruction(opcode) + [f".{size}byte {delta}" if size > 1 else f".byte {delta}"])
        if self.style.sets_location:
            forms.append(instruction(Cfa.SET_LOC) + self.style.code_pointer(new))
        return self.random.choice(forms) if self.style.rare_forms else forms[0]

    def function(self, function: Function) -> Data:
        self.row, self.remembered = self.initial.copy(), []
        data: Data = []
        location, distance_limit = function.name, 0
        for index, line in enumerate(function.lines):
            if changes := self.changes(line):
                label = line_label(function, index)
                data += (self.advance(location, label, distance_limit) if index else []) + changes
                location, distance_limit = label, 0
            distance_limit += line.size_limit
        return data


def line_label(function: Function, index: int) -> str:
    return f".L{function.name}_{index}"
