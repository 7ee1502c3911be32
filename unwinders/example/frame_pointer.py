#!/usr/bin/env python3
"""A whole adapter: it follows the chain of frame pointers. docs/adapters.md describes the protocol."""

import io
import struct
import sys
import time
from typing import Iterator

HELLO, UNWIND = 1, 5
INTERRUPTED, RETURN = 0, 1
BY_SAMPLE, BY_FRAME_POINTER = 1, 9
HAS_SP = 1
MAX_FRAMES = 4096


def take(body: io.BytesIO, layout: str) -> tuple[int, ...]:
    return struct.unpack("<" + layout, body.read(struct.calcsize("<" + layout)))


def strings(*texts: str) -> bytes:
    return b"".join(text.encode() + b"\0" for text in texts)


def requests() -> Iterator[tuple[int, io.BytesIO]]:
    while header := sys.stdin.buffer.read(8):
        kind, size = struct.unpack("<II", header)
        yield kind, io.BytesIO(sys.stdin.buffer.read(size))


def reply(kind: int, body: bytes) -> None:
    sys.stdout.buffer.write(struct.pack("<II", kind, len(body)) + body)
    sys.stdout.buffer.flush()


class Unwinder:
    def __init__(self, hello: io.BytesIO) -> None:
        _version, self.word_size, self.pc, self.sp, self.frame_pointer = take(hello, "5I")

    def walk(self, registers: dict[int, int], stack: bytes) -> tuple[list[int], str]:
        """Returns the return addresses, and why there are no more."""
        found: list[int] = []
        record = registers.get(self.frame_pointer)
        lowest = registers[self.sp]
        while record:
            offset = record - registers[self.sp]
            if record < lowest or offset + 2 * self.word_size > len(stack):
                return found, "outside-stack"
            if len(found) + 1 == MAX_FRAMES:
                return found, "frame-limit"
            lowest = record + 2 * self.word_size
            record, return_address = struct.unpack_from(
                "<QQ" if self.word_size == 8 else "<II", stack, offset
            )
            found.append(return_address)
        # Not "root": any function may keep a zero in this register.
        return found, "end-of-chain"

    def unwind(self, request: io.BytesIO) -> bytes:
        _space, serial, _flags, known = take(request, "IIIQ")
        registers = {number: take(request, "Q")[0] for number in range(64) if known >> number & 1}
        (range_count,) = take(request, "I")
        stack = request.read(take(request, "QQ")[1]) if range_count else b""  # the first range starts at SP

        start = time.perf_counter_ns()
        return_addresses, stop = self.walk(registers, stack)
        elapsed = time.perf_counter_ns() - start

        # A frame record does not tell the caller's SP on every architecture, so no caller claims one.
        frames = [(registers[self.pc], registers[self.sp], INTERRUPTED, BY_SAMPLE, HAS_SP)]
        frames += [(pc, 0, RETURN, BY_FRAME_POINTER, 0) for pc in return_addresses]
        no_registers = 0
        packed = b"".join(struct.pack("<QQBBBQ", *frame, no_registers) for frame in frames)
        return struct.pack("<IQI", serial, elapsed, len(frames)) + packed + strings(stop, "")


def main() -> None:
    for kind, body in requests():
        if kind == HELLO:
            unwinder = Unwinder(body)
            reply(HELLO, struct.pack("<II", 1, 0) + strings("frame-pointer", "1.0", "frame records", ""))
        elif kind == UNWIND:
            reply(UNWIND, unwinder.unwind(body))


if __name__ == "__main__":
    main()
