"""CFI and ELF files assembled byte by byte, from the DWARF, LSB and ELF specifications."""

import struct
from dataclasses import dataclass, field
from typing import Mapping, Sequence

# Every file has this layout, and is loaded as one segment whose addresses equal its offsets.
FUNCTION, ROOT_FUNCTION, RETURN_ADDRESS, TEXT_END = 0x1000, 0x1800, 0x1810, 0x2000
DATA, HEADER, EH_FRAME, LOADED_END = 0x2000, 0x2800, 0x3000, 0x4000
SHF_COMPRESSED = 0x800


@dataclass(frozen=True)
class Machine:
    elf_machine: int
    word_size: int
    pc: int
    sp: int
    frame_pointer: int
    return_column: int
    callee_saved: tuple[int, ...]
    call: bytes
    trap: bytes

    def word(self, value: int) -> bytes:
        return unsigned(value, self.word_size)


X86_64 = Machine(62, 8, 16, 7, 6, 16, (3, 6, 12, 13, 14, 15), b"\xff\xd0", b"\xcc")
I386 = Machine(3, 4, 8, 4, 5, 8, (3, 5, 6, 7), b"\xff\xd0", b"\xcc")
AARCH64 = Machine(183, 8, 32, 31, 29, 30, tuple(range(19, 30)), b"\x00\x00\x3f\xd6", b"\x00")
RISCV64 = Machine(243, 8, 32, 2, 8, 1, (8, 9, *range(18, 28)), b"\x82\x97", b"\x00")


def unsigned(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "little")


def uleb(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + uleb(value >> 7)


def sleb(value: int) -> bytes:
    return bytes([value & 0x7F]) if -64 <= value < 64 else bytes([value & 0x7F | 0x80]) + sleb(value >> 7)


def block(code: bytes) -> bytes:
    return uleb(len(code)) + code


@dataclass
class Cfi:
    """A section with a CIE, an FDE for FUNCTION, and one for ROOT_FUNCTION whose return is undefined."""

    machine: Machine = X86_64
    instructions: bytes | None = b""  # None leaves FUNCTION without an FDE
    initial: bytes | None = None  # by default, the state just after a call
    is_debug_frame: bool = False
    version: int = 1
    augmentation: str = "zR"
    encoding: int = 0x1B
    personality_encoding: int = 0x9B
    length_size: int = 4
    id_size: int = 4
    segment_size: int = 0
    code_alignment: int = 1
    return_column: int | None = None
    fde_addresses: list[tuple[int, int]] = field(default_factory=list)

    def number(self, value: int, encoding: int) -> bytes:
        form = encoding & 0x0F
        if form in (1, 9):
            return uleb(value) if form == 1 else sleb(value)
        return unsigned(value, {0: self.machine.word_size, 2: 2, 3: 4, 4: 8}[form & 7])

    def pointer(self, value: int, encoding: int, offset: int) -> bytes:
        if encoding & 0x80:
            value = DATA + (0 if value == FUNCTION else 8)
        if encoding & 0x70 == 0x50:
            return bytes(-offset % self.machine.word_size) + self.machine.word(value)
        base = {0x00: 0, 0x10: EH_FRAME + offset, 0x20: FUNCTION, 0x30: DATA}[encoding & 0x70]
        return self.number(value - base, encoding)

    def entry(self, identity: int, body: bytes) -> bytes:
        length = unsigned(self.id_size + len(body), self.length_size)
        return b"\xff" * (self.length_size - 4) + length + unsigned(identity, self.id_size) + body

    def column(self) -> int:
        return self.machine.return_column if self.return_column is None else self.return_column

    def cie(self) -> bytes:
        machine = self.machine
        body = bytes([self.version]) + self.augmentation.encode() + b"\0"
        body += machine.word(0) if self.augmentation == "eh" else b""
        body += bytes([machine.word_size, self.segment_size]) if self.version == 4 else b""
        body += uleb(self.code_alignment) + sleb(-machine.word_size)
        body += bytes([self.column()]) if self.version == 1 else uleb(self.column())
        personality = bytes([self.personality_encoding]) + self.number(0x1234, self.personality_encoding)
        data = {"R": bytes([self.encoding]), "P": personality, "L": b"\x1b", "X": b"\xff\xff\xff"}
        if self.augmentation.startswith("z"):
            body += block(b"".join(data.get(letter, b"") for letter in self.augmentation))
        if self.initial is not None:
            body += self.initial
        elif machine.return_column == machine.pc:
            body += bytes([0x0C, machine.sp, machine.word_size, 0x05]) + uleb(self.column()) + b"\x01"
        else:
            body += bytes([0x0C, machine.sp, 0])
        return self.entry(-1 if self.is_debug_frame else 0, body)

    def fde(self, offset: int, start: int, size: int, instructions: bytes) -> bytes:
        self.fde_addresses.append((start, EH_FRAME + offset))
        id_offset = offset + (4 if self.length_size == 4 else 12)
        encoding = self.encoding if "R" in self.augmentation else 0
        body = bytes(self.segment_size) + self.pointer(start, encoding, id_offset + self.id_size)
        body += self.number(size, encoding)
        if self.augmentation.startswith("z"):
            body += block(b"\xff\xff\xff\xff" if "L" in self.augmentation else b"")
        return self.entry(0 if self.is_debug_frame else id_offset, body + instructions)

    def assemble(self) -> bytes:
        self.fde_addresses = []
        section = self.cie()
        if self.instructions is not None:
            section += self.fde(len(section), FUNCTION, 0x400, self.instructions)
        section += self.fde(len(section), ROOT_FUNCTION, 0x100, b"\x07" + uleb(self.column()))
        return section + (b"" if self.is_debug_frame else bytes(4))


def search_table(entries: Sequence[tuple[int, int]], count: int | None = None) -> bytes:
    table = b"".join(struct.pack("<ii", start - HEADER, fde - HEADER) for start, fde in entries)
    stated = len(entries) if count is None else count
    return struct.pack("<4BiI", 1, 0x1B, 0x03, 0x3B, EH_FRAME - HEADER - 4, stated) + table


def _program_header(machine: Machine, kind: int, start: int, size: int) -> bytes:
    if machine.word_size == 8:
        return struct.pack("<II6Q", kind, 5, start, start, start, size, size, 1)
    return struct.pack("<8I", kind, start, start, start, size, size, 5, 1)


def _append_sections(machine: Machine, image: bytearray, places: dict[str, tuple[int, int, int]]) -> int:
    """`places` holds each section's offset, size and flags. Returns the offset of the headers."""
    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*places, ".shstrtab"])
    places[".shstrtab"] = (len(image), len(names), 0)
    image += names + bytes(-(len(image) + len(names)) % 8)
    start = len(image)
    layout = "<II4QII2Q" if machine.word_size == 8 else "<10I"
    image += bytes(struct.calcsize(layout))
    for name, (offset, size, flags) in places.items():
        index = names.index(b"\0" + name.encode() + b"\0") + 1
        address = offset if offset < LOADED_END else 0
        image += struct.pack(layout, index, 1, flags, address, offset, size, 0, 0, 1, 0)
    return start


def elf_file(
    machine: Machine = X86_64,
    eh_frame: bytes = b"",
    header: bytes = b"",
    code: Mapping[int, bytes] | None = None,
    sections: Mapping[str, bytes] | None = None,
    section_flags: int = 0,
    has_section_headers: bool = True,
    entry: int = 0,
) -> bytes:
    """Traps fill the code, but for a call before RETURN_ADDRESS. A file with an entry point is a program."""
    image = bytearray(LOADED_END)
    parts = {
        FUNCTION: machine.trap * (TEXT_END - FUNCTION),
        RETURN_ADDRESS - len(machine.call): machine.call,
        DATA: unsigned(FUNCTION, 8) + unsigned(ROOT_FUNCTION, 8),
        HEADER: header,
        EH_FRAME: eh_frame,
    }
    for address, part in [*parts.items(), *(code or {}).items()]:
        image[slice(address, address + len(part))] = part
    places = {".text": (FUNCTION, TEXT_END - FUNCTION, 6), ".got": (DATA, 16, 2)}
    places[".eh_frame"] = (EH_FRAME, len(eh_frame), 2)
    for name, contents in (sections or {}).items():
        places[name] = (len(image), len(contents), section_flags)
        image += contents
    section_start = _append_sections(machine, image, places) if has_section_headers else 0
    section_count = len(places) + 1 if has_section_headers else 0
    segments = [_program_header(machine, 1, 0, LOADED_END)]
    segments += [_program_header(machine, 0x6474E550, HEADER, len(header))] if header else []
    start = b"\x7fELF" + bytes([machine.word_size // 4, 1, 1]) + bytes(9)
    start += struct.pack("<HHI", 2 if entry else 3, machine.elf_machine, 1)
    start += machine.word(entry) + machine.word(64) + machine.word(section_start)
    start += struct.pack("<I3H", 0, 64, len(segments[0]), len(segments))
    start += struct.pack("<3H", 16 + 6 * machine.word_size, section_count, max(section_count - 1, 0))
    start = start.ljust(64, b"\0") + b"".join(segments)
    return start + image[slice(len(start), None)]
