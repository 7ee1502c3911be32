"""What the row at an address is made of."""

from coverage.features import instruction_name
from coverage.frames import Fde, Instruction
from generator.dwarf import Cfa

_ADVANCES = (Cfa.ADVANCE_LOC, Cfa.ADVANCE_LOC1, Cfa.ADVANCE_LOC2, Cfa.ADVANCE_LOC4)
_WITHOUT_COLUMN = (Cfa.NOP, Cfa.GNU_ARGS_SIZE, Cfa.AARCH64_NEGATE_RA_STATE)
_PARTS_OF_CFA = {
    Cfa.DEF_CFA: ("base", "offset"),
    Cfa.DEF_CFA_SF: ("base", "offset"),
    Cfa.DEF_CFA_EXPRESSION: ("base", "offset"),
    Cfa.DEF_CFA_REGISTER: ("base",),
    Cfa.DEF_CFA_OFFSET: ("offset",),
    Cfa.DEF_CFA_OFFSET_SF: ("offset",),
}


def row_features(fde: Fde, instructions: list[Instruction], address: int) -> set[str]:
    """
    An instruction that makes a rule counts only if that still stands at the address, and one that moves the
    location or the state only if it comes before the row ends.
    """
    passed = set(fde.cie.encodings)
    rules: dict[object, Instruction] = {}
    remembered = []
    location = fde.addresses.start
    for step in instructions:
        if step.opcode in _ADVANCES or step.opcode == Cfa.SET_LOC:
            advanced = location + step.operands[0] * fde.cie.code_alignment
            location = step.operands[0] if step.opcode == Cfa.SET_LOC else advanced
            if location > address:
                break
            passed.add(instruction_name(step.opcode))
        elif step.opcode == Cfa.REMEMBER_STATE:
            remembered.append(dict(rules))
        elif step.opcode == Cfa.RESTORE_STATE:
            rules = remembered.pop()
            passed |= {instruction_name(Cfa.REMEMBER_STATE), instruction_name(step.opcode)}
        elif step.opcode in _WITHOUT_COLUMN:
            passed.add(instruction_name(step.opcode))
        else:
            rules.update(dict.fromkeys(_PARTS_OF_CFA.get(step.opcode) or step.operands[:1], step))
    standing = rules.values()
    return passed.union(*([instruction_name(step.opcode), *step.operations] for step in standing))
