"""An adapter that gives the answers in a JSON file, one for each request, whatever it is asked."""

import json
import struct
import sys
from pathlib import Path
from typing import Any

HELLO, UNWIND = 1, 5
HAS_SP = 1
INTERRUPTED, RETURN = 0, 1


def encode_frame(depth: int, frame: dict[str, Any]) -> bytes:
    registers = sorted((int(number), value) for number, value in frame["registers"].items())
    known = sum(1 << number for number, _ in registers)
    kind = RETURN if depth else INTERRUPTED
    head = struct.pack("<QQBBBQ", frame["pc"], frame.get("sp", 0), kind, 0, HAS_SP * ("sp" in frame), known)
    return head + b"".join(struct.pack("<Q", value) for _, value in registers)


def main() -> None:
    script = json.loads(Path(sys.argv[1]).read_text())
    answers = iter(script["answers"])
    while header := sys.stdin.buffer.read(8):
        kind, size = struct.unpack("<II", header)
        request = sys.stdin.buffer.read(size)
        if kind == HELLO:
            body = struct.pack("<II", 1, script["has_fast_path"])
            body += f"scripted\0{script['version']}\0script\0{script['unsupported']}\0".encode()
        elif kind == UNWIND:
            answer = next(answers)
            body = request[4:8] + struct.pack("<QI", 0, len(answer["frames"]))
            body += b"".join(encode_frame(depth, frame) for depth, frame in enumerate(answer["frames"]))
            body += f"{answer['stop']}\0\0".encode()
        else:
            continue
        sys.stdout.buffer.write(struct.pack("<II", kind, len(body)) + body)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
