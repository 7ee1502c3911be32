"""Assembles perf.data by the kernel's perf_event.h and perf's format document, apart from our writer."""

import struct
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntFlag
from pathlib import Path
from typing import Iterator, Mapping, Sequence


class Field(IntFlag):
    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    READ = 1 << 4
    CALLCHAIN = 1 << 5
    ID = 1 << 6
    CPU = 1 << 7
    PERIOD = 1 << 8
    STREAM_ID = 1 << 9
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    REGS_USER = 1 << 12
    STACK_USER = 1 << 13
    WEIGHT = 1 << 14
    DATA_SRC = 1 << 15
    IDENTIFIER = 1 << 16


PLAIN = (
    Field.IP | Field.TID | Field.TIME | Field.PERIOD | Field.CALLCHAIN | Field.REGS_USER | Field.STACK_USER
)
BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 17, 1 << 19
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
MODE_KERNEL, MODE_USER = 1, 2
MAGIC = int.from_bytes(b"PERFILE2", "little")
FILLER = 0x5A5A5A5A5A5A5A5A

# From asm/perf_regs.h, by bit.
X86_REGISTERS = (
    "rax rbx rcx rdx rsi rdi rbp rsp rip flags cs ss ds es fs gs r8 r9 r10 r11 r12 r13 r14 r15".split()
)
X86_SP, X86_IP, X86_MASK = 7, 8, 0xFF0FFF
STACK_ADDRESS = 0x7FF00000


_order = "<"


@contextmanager
def big_endian() -> Iterator[None]:
    """What is made meanwhile is as a big-endian machine writes it."""
    global _order
    _order = ">"
    try:
        yield
    finally:
        _order = "<"


def pack(layout: str, *values: object) -> bytes:
    return struct.pack(_order + layout, *values)


def words(*values: int) -> bytes:
    return pack(f"{len(values)}Q", *values)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)


def text(name: str) -> bytes:
    return padded(name.encode(errors="surrogateescape") + b"\0")


def counted(name: str) -> bytes:
    return pack("I", len(text(name))) + text(name)


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return pack("IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


def compressed(data: bytes, kind: int = 81, piece_size: int = 60000) -> bytes:
    packed = subprocess.run(["zstd", "-1"], input=data, capture_output=True, check=True).stdout
    pieces = [packed[start : start + piece_size] for start in range(0, len(packed), piece_size)]
    return b"".join(
        record(kind, piece if kind == 81 else words(len(piece)) + padded(piece)) for piece in pieces
    )


@dataclass(frozen=True)
class Event:
    """Makes the records of one event."""

    name: str = "cpu-clock"
    id: int = 11
    fields: Field = PLAIN
    register_mask: int = X86_MASK
    read_format: int = 0
    branch_type: int = 0
    fixed_period: int = 0
    attribute_size: int = 128

    def attribute(self) -> bytes:
        sample_id_all = 1 << (18 if _order == "<" else 63 - 18)  # a bit field
        start = pack("II", 1, self.attribute_size)
        start += words(0, self.fixed_period, self.fields, self.read_format, sample_id_all, 0, 0, 0)
        return (start + words(self.branch_type, self.register_mask, 8192)).ljust(self.attribute_size, b"\0")

    def _chosen(self, parts: Sequence[tuple[Field, bytes]]) -> bytes:
        return b"".join(part for name, part in parts if name & self.fields)

    def _trailer(self, pid: int, tid: int, time: int) -> bytes:
        return self._chosen(
            [
                (Field.TID, pack("II", pid, tid)),
                (Field.TIME, words(time)),
                (Field.ID, words(self.id)),
                (Field.STREAM_ID, words(FILLER)),
                (Field.CPU, words(1)),
                (Field.IDENTIFIER, words(self.id)),
            ]
        )

    def _read_values(self) -> bytes:
        times = words(FILLER) * (self.read_format & 0b00011).bit_count()
        value = words(FILLER) * (1 + (self.read_format & 0b10100).bit_count())
        return words(3) + times + 3 * value if self.read_format & 0b01000 else value + times

    def _branches(self) -> bytes:
        index = words(FILLER) if self.branch_type & BRANCH_HW_INDEX else b""
        counters = words(FILLER) * 2 if self.branch_type & BRANCH_COUNTERS else b""
        return words(2) + index + words(FILLER) * 6 + counters

    def sample(
        self,
        time: int,
        pc: int = 0x1000,
        stack: bytes = b"",
        *,
        pid: int = 7,
        tid: int | None = None,
        period: int = 1,
        abi: int = 2,
        registers: Mapping[int, int] | None = None,
        chain: Sequence[int] = (),
        after_registers: bytes = b"",
    ) -> bytes:
        """A register that is not given holds 0x100 plus its bit. The stack is followed by stale bytes."""
        given = {X86_SP: STACK_ADDRESS, X86_IP: pc} if registers is None else registers
        values = [given.get(bit, 0x100 + bit) for bit in range(64) if abi and self.register_mask >> bit & 1]
        room = padded(stack + b"stale")
        in_kernel = CONTEXT_KERNEL in chain
        parts = [
            (Field.IDENTIFIER, words(self.id)),
            (Field.IP, words(chain[1] if in_kernel else pc)),
            (Field.TID, pack("II", pid, tid or pid)),
            (Field.TIME, words(time)),
            (Field.ADDR, words(FILLER)),
            (Field.ID, words(self.id)),
            (Field.STREAM_ID, words(FILLER)),
            (Field.CPU, words(1)),
            (Field.PERIOD, words(period)),
            (Field.READ, self._read_values()),
            (Field.CALLCHAIN, words(len(chain), *chain)),
            (Field.RAW, pack("I", 12) + b"twelve bytes"),
            (Field.BRANCH_STACK, self._branches()),
            (Field.REGS_USER, words(abi, *values) + after_registers),
            (Field.STACK_USER, words(len(room)) + room + words(len(stack)) if abi else words(0)),
            (Field.WEIGHT, words(FILLER)),
            (Field.DATA_SRC, words(FILLER)),
        ]
        return record(9, self._chosen(parts), MODE_KERNEL if in_kernel else MODE_USER)

    def mapping(
        self,
        time: int,
        start: int,
        size: int,
        name: str,
        offset: int = 0,
        *,
        pid: int = 7,
        executable: bool = True,
        build_id: bytes = b"",
        mode: int = MODE_USER,
        shared: bool = False,
    ) -> bytes:
        identity = pack("B3x20s", len(build_id), build_id)
        body = pack("II", pid, pid) + words(start, size, offset) + identity
        body += (
            pack("II", 5 if executable else 1, 1 if shared else 2)
            + text(name)
            + self._trailer(pid, pid, time)
        )
        return record(10, body, mode | (0 if executable else 1 << 13) | (1 << 14 if build_id else 0))

    def old_mapping(self, time: int, start: int, size: int, name: str, offset: int = 0) -> bytes:
        body = pack("II", 7, 7) + words(start, size, offset) + text(name) + self._trailer(7, 7, time)
        return record(1, body, MODE_USER)

    def command(
        self, time: int, name: str, pid: int = 7, tid: int | None = None, execs: bool = False
    ) -> bytes:
        body = pack("II", pid, tid or pid) + text(name) + self._trailer(pid, tid or pid, time)
        return record(3, body, 1 << 13 if execs else 0)

    def fork(self, time: int, pid: int, tid: int, parent: int = 7) -> bytes:
        return record(7, pack("4IQ", pid, parent, tid, parent, time) + self._trailer(parent, parent, time))

    def exit(self, time: int, pid: int, tid: int) -> bytes:
        return record(4, pack("4IQ", pid, 1, tid, 1, time) + self._trailer(pid, tid, time))


EVENT = Event()


@dataclass
class Recording:
    records: Sequence[bytes]
    events: Sequence[Event] = (EVENT,)
    machine: str = "x86_64"
    build_ids: Mapping[str, bytes] = field(default_factory=dict)
    states_build_id_sizes: bool = True
    release: str = ""
    has_parts: bool = False

    def _build_id_records(self) -> bytes:
        def entry(name: str, value: bytes) -> bytes:
            size = len(value) if self.states_build_id_sizes else 0
            body = pack("i20sB3x", -1, value, size) + text(name)
            return record(67, body, MODE_USER | (1 << 15 if size else 0))

        return b"".join(entry(name, value) for name, value in self.build_ids.items())

    def _features(self) -> dict[int, bytes]:
        names = pack("II", len(self.events), self.events[0].attribute_size)
        for event in self.events:
            names += event.attribute() + pack("I", 1) + counted(event.name) + words(event.id)
        return {
            2: self._build_id_records(),
            3: counted("host"),
            **({4: counted(self.release)} if self.release else {}),
            6: counted(self.machine),
            12: names,
            **({24: words(1)} if self.has_parts else {}),
            200: b"new",
        }

    def as_file(self) -> bytes:
        header_size, features, data = 104, self._features(), b"".join(self.records)
        ids = words(*(event.id for event in self.events))
        table = b"".join(
            event.attribute() + words(header_size + 8 * i, 8) for i, event in enumerate(self.events)
        )
        data_offset = header_size + len(ids) + len(table)
        places, offset = b"", data_offset + len(data) + 16 * len(features)
        for body in features.values():
            places += words(offset, len(body))
            offset += len(body)
        header = words(MAGIC, header_size, len(table) // len(self.events), header_size + len(ids))
        header += words(len(table), data_offset, len(data), 0, 0)
        header += words(*(sum(1 << bit % 64 for bit in features if bit // 64 == word) for word in range(4)))
        return header + ids + table + data + places + b"".join(features.values())

    def as_pipe(self) -> bytes:
        start = words(MAGIC, 16)
        start += b"".join(record(64, event.attribute() + words(event.id)) for event in self.events)
        start += b"".join(record(80, words(bit) + body) for bit, body in self._features().items() if bit != 2)
        return start + self._build_id_records() + b"".join(self.records)

    def save(self, folder: Path) -> Path:
        return save(folder, self.as_file())


def save(folder: Path, data: bytes) -> Path:
    path = folder / "perf.data"
    path.write_bytes(data)
    return path
