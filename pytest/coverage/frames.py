"""
Reads a file's CIEs and FDEs, far enough to name their instructions, operations and pointer encodings.

It shares nothing with an unwinder. readelf cannot do this job: it misreads every entry that has a LEB128 or
an aligned pointer. A test holds the two together on the rest.
"""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from coverage.features import encoding_names, operation_name
from generator.dwarf import Cfa, Op, Pointer

# u and s are LEB128, a digit is a size, w is a word, p a pointer and e an expression.
_INSTRUCTION_OPERANDS = {
    "": (Cfa.NOP, Cfa.REMEMBER_STATE, Cfa.RESTORE_STATE, Cfa.AARCH64_NEGATE_RA_STATE),
    "p": (Cfa.SET_LOC,),
    "1": (Cfa.ADVANCE_LOC1,),
    "2": (Cfa.ADVANCE_LOC2,),
    "4": (Cfa.ADVANCE_LOC4,),
    "u": (
        *(Cfa.OFFSET, Cfa.RESTORE_EXTENDED, Cfa.UNDEFINED, Cfa.SAME_VALUE),
        *(Cfa.DEF_CFA_REGISTER, Cfa.DEF_CFA_OFFSET, Cfa.GNU_ARGS_SIZE),
    ),
    "s": (Cfa.DEF_CFA_OFFSET_SF,),
    "uu": (Cfa.OFFSET_EXTENDED, Cfa.REGISTER, Cfa.DEF_CFA, Cfa.VAL_OFFSET, Cfa.GNU_NEGATIVE_OFFSET_EXTENDED),
    "us": (Cfa.OFFSET_EXTENDED_SF, Cfa.DEF_CFA_SF, Cfa.VAL_OFFSET_SF),
    "e": (Cfa.DEF_CFA_EXPRESSION,),
    "ue": (Cfa.EXPRESSION, Cfa.VAL_EXPRESSION),
}
_OPERATION_OPERANDS = {
    "w": (Op.ADDR,),
    "1": (Op.CONST1U, Op.CONST1S, Op.PICK, Op.DEREF_SIZE),
    "2": (Op.CONST2U, Op.CONST2S, Op.SKIP, Op.BRA),
    "4": (Op.CONST4U, Op.CONST4S),
    "8": (Op.CONST8U, Op.CONST8S),
    "u": (Op.CONSTU, Op.PLUS_UCONST),
    "s": (Op.CONSTS, *range(Op.BREG, Op.BREG + 32)),
    "us": (Op.BREGX,),
}
_INSTRUCTIONS = {opcode: kinds for kinds, opcodes in _INSTRUCTION_OPERANDS.items() for opcode in opcodes}
_OPERATIONS = {opcode: kinds for kinds, opcodes in _OPERATION_OPERANDS.items() for opcode in opcodes}


@dataclass
class Reader:
    data: bytes
    address: int
    word: int
    offset: int = 0

    def fixed(self, size: int, signed: bool = False) -> int:
        self.offset += size
        return int.from_bytes(self.data[self.offset - size : self.offset], "little", signed=signed)

    def leb128(self, signed: bool = False) -> int:
        value = shift = 0
        while True:
            byte = self.fixed(1)
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (1 << shift) if signed and byte & 0x40 else value

    def operand(self, kind: str) -> int:
        if kind in "us":
            return self.leb128(signed=kind == "s")
        return self.fixed(self.word if kind == "w" else int(kind))

    def pointer(self, encoding: int) -> int:
        """Right where the encoding is absolute or pc-relative. Any other is only stepped over."""
        if encoding == Pointer.ALIGNED:
            self.offset += -(self.address + self.offset) % self.word
        base = self.address + self.offset if encoding & 0x70 == Pointer.PCREL else 0
        form, signed = encoding & 0x07, bool(encoding & 0x08)
        size = {Pointer.UDATA2: 2, Pointer.UDATA4: 4, Pointer.UDATA8: 8}.get(Pointer(form), self.word)
        value = self.leb128(signed) if form == Pointer.ULEB128 else self.fixed(size, signed)
        return (base + value) % (1 << 8 * self.word)

    def expression(self) -> list[str]:
        end, names = self.leb128() + self.offset, []
        while self.offset < end:
            opcode = self.fixed(1)
            names.append(operation_name(opcode))
            for kind in _OPERATIONS.get(opcode, ""):
                self.operand(kind)
        return names


@dataclass
class Instruction:
    opcode: Cfa
    operands: list[int] = field(default_factory=list)
    operations: list[str] = field(default_factory=list)


@dataclass
class Cie:
    reader: Reader
    code_alignment: int = 1
    has_augmentation_data: bool = False
    code_encoding: int = Pointer.ABSPTR
    encodings: set[str] = field(default_factory=set)
    body: range = range(0)

    def instructions(self, body: range) -> list[Instruction]:
        reader, found = self.reader, []
        reader.offset = body.start
        while reader.offset < body.stop:
            byte = reader.fixed(1)
            step = Instruction(Cfa(byte & 0xC0), [byte & 0x3F]) if byte & 0xC0 else Instruction(Cfa(byte))
            for kind in _INSTRUCTIONS.get(step.opcode, ""):
                if kind == "e":
                    step.operations = reader.expression()
                else:
                    step.operands.append(
                        reader.pointer(self.code_encoding) if kind == "p" else reader.operand(kind)
                    )
            found.append(step)
        return found


@dataclass
class Fde:
    cie: Cie
    addresses: range
    body: range

    def instructions(self) -> list[Instruction]:
        """The CIE's and then its own; empty if one is unknown, so that a newer libc breaks nothing."""
        try:
            return self.cie.instructions(self.cie.body) + self.cie.instructions(self.body)
        except ValueError:
            return []


def _read_cie(reader: Reader, end: int) -> Cie:
    cie, version = Cie(reader), reader.fixed(1)
    augmentation = reader.data[reader.offset : reader.data.index(0, reader.offset)].decode()
    reader.offset += len(augmentation) + 1 + (2 if version >= 4 else 0)
    cie.code_alignment = reader.leb128()
    reader.leb128()
    reader.operand("1" if version == 1 else "u")
    if augmentation.startswith("z"):
        cie.has_augmentation_data = True
        data_end = reader.leb128() + reader.offset
        for letter in re.findall("[RLP]", augmentation):
            encoding = reader.fixed(1)
            cie.encodings |= encoding_names(encoding)
            if letter == "R":
                cie.code_encoding = encoding
            elif letter == "P":
                reader.pointer(encoding)
        reader.offset = data_end
    cie.body = range(reader.offset, end)
    return cie


def _read_fde(reader: Reader, cie: Cie, end: int) -> Fde:
    start = reader.pointer(cie.code_encoding)
    size = reader.pointer(cie.code_encoding & 0x0F)
    body = reader.leb128() + reader.offset if cie.has_augmentation_data else reader.offset
    return Fde(cie, range(start, start + size), range(body, end))


def _read_section(reader: Reader, is_eh_frame: bool) -> list[Fde]:
    cies: dict[int, Cie] = {}
    fdes = []
    while reader.offset < len(reader.data):
        start, length, size = reader.offset, reader.fixed(4), 4
        if length == 0xFFFFFFFF:
            length, size = reader.fixed(8), 8
        place, end = reader.offset, reader.offset + length
        if length:
            owner = reader.fixed(size, signed=True)
            if owner == (0 if is_eh_frame else -1):
                cies[start] = _read_cie(reader, end)
            else:
                fdes.append(_read_fde(reader, cies[place - owner if is_eh_frame else owner], end))
        reader.offset = end
    return fdes


def read_fdes(path: Path) -> list[Fde]:
    """Those of the file's own .eh_frame, and then those of its .debug_frame. Empty if it is not ELF."""
    with path.open("rb") as file:
        magic, elf_class = file.read(4), file.read(1)
    if magic != b"\x7fELF":
        return []
    fdes = []
    for name in ".eh_frame", ".debug_frame":
        command = ["readelf", "--decompress", f"--hex-dump={name}", str(path)]
        dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        if lines := re.findall(r"^  0x(\w+) (.{35})", dump, re.MULTILINE):
            data = bytes.fromhex("".join(digits for _, digits in lines))
            fdes += _read_section(Reader(data, int(lines[0][0], 16), 4 * elf_class[0]), name == ".eh_frame")
    return fdes
