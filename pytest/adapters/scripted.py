#!/usr/bin/python3
"""
An adapter written from docs/adapters.md alone. It logs each request as JSON to ADAPTER_LOG, and at a sample
whose pc is 0xbad, or at the hello, misbehaves as ADAPTER_DEED says.
"""

import io
import json
import os
import select
import signal
import struct
import sys
from typing import Any

NAMES = {1: "hello", 2: "prepare", 3: "module", 4: "flush", 5: "unwind", 6: "finish"}
DEED = os.environ.get("ADAPTER_DEED", "")
VERSION = int(os.environ.get("ADAPTER_VERSION", "1"))
TABLES = int(os.environ.get("ADAPTER_TABLES", "0"))
FLAGS = int(os.environ.get("ADAPTER_FLAGS", "0"))


def take(body: io.BytesIO, layout: str) -> list[int]:
    return list(struct.unpack("<" + layout, body.read(struct.calcsize("<" + layout))))


def take_string(body: io.BytesIO) -> str:
    return b"".join(iter(lambda: body.read(1), b"\0")).decode()


def parse(name: str, body: io.BytesIO) -> dict[str, Any]:
    if name == "hello":
        hello = {"numbers": take(body, "6IQ"), "arch": take_string(body), "conventions": take(body, "IiiQ")}
        return {
            **hello,
            "registers": [[*take(body, "3I"), take_string(body)] for _ in range(*take(body, "I"))],
        }
    fields: dict[str, Any] = {"space": take(body, "I")[0]}
    if name == "module":
        fields["kind"], fields["start"], fields["end"], fields["bias"], *places, count = take(body, "I7QI")
        fields["eh_frame_hdr"], fields["eh_frame"] = places[:2], places[2:]
        fields["segments"] = [take(body, "4QI") for _ in range(count)]
        fields["names"] = [take_string(body) for _ in range(3)]
        fields["sections"] = {take_string(body): take(body, "3QI") for _ in range(*take(body, "I"))}
    if name == "unwind":
        fields["serial"], fields["flags"], known = take(body, "IIQ")
        fields["registers"] = {number: take(body, "Q")[0] for number in range(64) if known >> number & 1}
        ranges = range(take(body, "I")[0])
        fields["ranges"] = [[take(body, "Q")[0], body.read(take(body, "Q")[0]).hex()] for _ in ranges]
        fields["extras"] = {take_string(body): take(body, "Q")[0] for _ in range(take(body, "I")[0])}
    return fields


def message(kind: int, body: bytes) -> bytes:
    return struct.pack("<II", kind, len(body)) + body


def stack(
    serial: int, pc: int, count: int = 1, kind: int = 0, known: int = 0, end: bytes = b"done\0\0"
) -> bytes:
    return message(5, struct.pack("<IQIQQBBBQ", serial, 1000, count, pc, 0, kind, 0, 0, known) + end)


def answer_hello() -> bytes:
    if DEED == "hello-silent":
        signal.pause()
    if DEED == "hello-exit":
        sys.exit(3)
    version = 99 if DEED == "hello-version" else VERSION
    unsupported = b"no port yet" if DEED == "unsupported" else b""
    strings = b"scripted\0v\x1b[31m\0api\0" + unsupported + b"\0"
    tables = struct.pack("<I", TABLES) if version == 2 else b""
    return message(1, struct.pack("<II", version, FLAGS) + strings + tables)


def answer_sample(serial: int, pc: int) -> bytes:
    if pc != 0xBAD:
        return stack(serial, pc)
    if DEED == "exit":
        sys.exit(0)
    return {
        "text": b"debug: unwinding a sample\n",
        "stale": stack(serial - 1, pc),
        "twice": stack(serial, pc) * 2,
        "too-few-frames": stack(serial, pc, count=2),
        "too-many-frames": stack(serial, pc, count=4097),
        "bad-kind": stack(serial, pc, kind=9),
        "bad-register": stack(serial, pc, known=1 << 63),
        "no-stop": stack(serial, pc, end=b"\0\0"),
        "unended": stack(serial, pc, end=b"done"),
        "huge": struct.pack("<II", 5, 2**32 - 1),
        "half": stack(serial, pc)[:20],
        "silent": b"",
        "longer": stack(serial, pc, end=b"done\0\0a later field"),
    }[DEED]


def read(size: int) -> bytes:
    """Without a buffer, so that the pipe shows what else has been sent."""
    data = b""
    while len(data) < size and (more := os.read(0, size - len(data))):
        data += more
    return data


def main() -> None:
    with open(os.environ.get("ADAPTER_LOG", os.devnull), "a", buffering=1) as log:
        while header := read(8):
            kind, size = struct.unpack("<II", header)
            body = io.BytesIO(read(size))
            fields = parse(NAMES[kind], body)
            fields["more_waits"] = bool(select.select([0], [], [], 0)[0])
            print(json.dumps({"type": NAMES[kind], "left": len(body.read()), **fields}), file=log)
            if NAMES[kind] == "hello":
                pc_number = fields["numbers"][2]
                os.write(1, answer_hello())
            if NAMES[kind] == "unwind":
                os.write(1, answer_sample(fields["serial"], fields["registers"][pc_number]))


if __name__ == "__main__":
    main()
