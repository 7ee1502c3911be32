"""The numbers of DWARF 5 (sections 7.7.1 and 7.24) and of the LSB's pointer encodings, as assembly data."""

from enum import IntEnum

# Assembler directives, one to an element.
Data = list[str]


class Cfa(IntEnum):
    NOP = 0x00
    SET_LOC = 0x01
    ADVANCE_LOC1 = 0x02
    ADVANCE_LOC2 = 0x03
    ADVANCE_LOC4 = 0x04
    OFFSET_EXTENDED = 0x05
    RESTORE_EXTENDED = 0x06
    UNDEFINED = 0x07
    SAME_VALUE = 0x08
    REGISTER = 0x09
    REMEMBER_STATE = 0x0A
    RESTORE_STATE = 0x0B
    DEF_CFA = 0x0C
    DEF_CFA_REGISTER = 0x0D
    DEF_CFA_OFFSET = 0x0E
    DEF_CFA_EXPRESSION = 0x0F
    EXPRESSION = 0x10
    OFFSET_EXTENDED_SF = 0x11
    DEF_CFA_SF = 0x12
    DEF_CFA_OFFSET_SF = 0x13
    VAL_OFFSET = 0x14
    VAL_OFFSET_SF = 0x15
    VAL_EXPRESSION = 0x16
    AARCH64_NEGATE_RA_STATE = 0x2D
    GNU_ARGS_SIZE = 0x2E
    GNU_NEGATIVE_OFFSET_EXTENDED = 0x2F
    ADVANCE_LOC = 0x40
    OFFSET = 0x80
    RESTORE = 0xC0


class Op(IntEnum):
    ADDR = 0x03
    DEREF = 0x06
    CONST1U = 0x08
    CONST1S = 0x09
    CONST2U = 0x0A
    CONST2S = 0x0B
    CONST4U = 0x0C
    CONST4S = 0x0D
    CONST8U = 0x0E
    CONST8S = 0x0F
    CONSTU = 0x10
    CONSTS = 0x11
    DUP = 0x12
    DROP = 0x13
    OVER = 0x14
    PICK = 0x15
    SWAP = 0x16
    ROT = 0x17
    ABS = 0x19
    AND = 0x1A
    DIV = 0x1B
    MINUS = 0x1C
    MOD = 0x1D
    MUL = 0x1E
    NEG = 0x1F
    NOT = 0x20
    OR = 0x21
    PLUS = 0x22
    PLUS_UCONST = 0x23
    SHL = 0x24
    SHR = 0x25
    SHRA = 0x26
    XOR = 0x27
    BRA = 0x28
    EQ = 0x29
    GE = 0x2A
    GT = 0x2B
    LE = 0x2C
    LT = 0x2D
    NE = 0x2E
    SKIP = 0x2F
    LIT = 0x30
    BREG = 0x70
    BREGX = 0x92
    DEREF_SIZE = 0x94
    NOP = 0x96


class Pointer(IntEnum):
    ABSPTR = 0x00
    ULEB128 = 0x01
    UDATA2 = 0x02
    UDATA4 = 0x03
    UDATA8 = 0x04
    SLEB128 = 0x09
    SDATA2 = 0x0A
    SDATA4 = 0x0B
    SDATA8 = 0x0C
    PCREL = 0x10
    TEXTREL = 0x20
    DATAREL = 0x30
    FUNCREL = 0x40
    ALIGNED = 0x50
    INDIRECT = 0x80
    OMIT = 0xFF


def uleb128(value: int) -> bytes:
    low, rest = value & 0x7F, value >> 7
    return bytes([low | 0x80]) + uleb128(rest) if rest else bytes([low])


def sleb128(value: int) -> bytes:
    low, rest = value & 0x7F, value >> 7
    return bytes([low]) if -64 <= value < 64 else bytes([low | 0x80]) + sleb128(rest)


def instruction(opcode: Cfa, *operands: bytes, low_bits: int = 0) -> Data:
    encoded = bytes([opcode | low_bits]) + b"".join(operands)
    return [f".byte {', '.join(map(hex, encoded))} /* {opcode.name.lower()} */"]
