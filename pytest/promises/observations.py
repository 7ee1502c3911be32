"""What the build under test prints, sends and writes.

freeze.py asks a release, and the tests ask today's build.
Every command runs in a release's folder and with relative paths, so that nothing depends on where that is.
"""

import ctypes
import hashlib
import io
import json
import re
import struct
from pathlib import Path
from typing import Any, Iterator

from driver.command import BUILD, unwindiff
from promises.archives import read

FRAME_POINTER = "fp=source/unwinders/example/frame_pointer.py"
CALL_CHAIN = "captures/call_chain-x86_64"
WRONG_SLOT = "captures/wrong_slot.planted-x86_64"
IN_PROCESS = "captures/in_process-x86_64"
PROGRAM = "root/tmp/promises/bin/program"
ELF_MACHINES = {"i386": (3, 4), "x86_64": (62, 8), "aarch64": (183, 8), "riscv64": (243, 8)}

# Each writes JSON to the file OUT, or else JSON lines to stdout.
JSON_COMMANDS = {
    "check": f"check --json OUT -u {FRAME_POINTER} --expect own-expectations.json {CALL_CHAIN}",
    "check-cfi": f"check --json OUT -u builtin --only wrong_slot* --strict-cfi {WRONG_SLOT}",
    "check-perf": f"check --json OUT -u {FRAME_POINTER} --ask-gdb none --min-complete 50"
    f" --symfs {CALL_CHAIN}/root {CALL_CHAIN}/perf.data",
    "check-gdb": f"check --json OUT -u {FRAME_POINTER} --reference gdb {CALL_CHAIN}",
    "check-guess": "check --json OUT -u guess=./guessing-adapter captures/slot_edge.8k-x86_64",
    "check-unsupported": "check --json OUT -u none=./x86_64-only captures/call_chain-i386",
    "check-broken": f"check --json OUT -u {FRAME_POINTER} --baseline results/builtin.json {CALL_CHAIN}",
    "check-fixed": f"check --json OUT -u builtin --baseline results/fp.json {CALL_CHAIN}",
    "compare": f"compare --json OUT builtin {FRAME_POINTER} {CALL_CHAIN}",
    "report": "report --json OUT results/libraries.json",
    "expect": "expect --propose OUT results/fp.json",
    "unwind": "unwind --format jsonl --registers captures/slot_edge.8k-x86_64",
    "bench": f"bench --json OUT --rounds 1 -u builtin {CALL_CHAIN}",
    "regmap": "regmap --json OUT -u builtin i386",
    "regmap-map": "regmap --json OUT --map swapped-map.txt x86_64",
    "probe": f"probe --format jsonl {IN_PROCESS}/{PROGRAM} count limit total",
    "probe-values": f"probe --format jsonl --capture {IN_PROCESS} {IN_PROCESS}/{PROGRAM} count limit total",
    "doctor": "doctor --json OUT",
}
# The keys of these objects are data, and not fields.
MAPS = ("outcomes", "causes", "labels", "registers")


def fields(value: Any, path: str = "") -> Iterator[str]:
    """The path of every field, and again with its type unless it is null."""
    yield path
    if value is not None:
        yield f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"
    if isinstance(value, list):
        for element in value:
            yield from fields(element, f"{path}[]")
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from fields(member, f"{path}.{'*' if path.rpartition('.')[2] in MAPS else key}")


def written_fields(release: Path, name: str, scratch: Path) -> list[str]:
    words, output = JSON_COMMANDS[name].split(), scratch / f"{name}.json"
    result = unwindiff(*(output if word == "OUT" else word for word in words), status=None, cwd=release)
    assert result.returncode in (0, 1), result.stderr
    documents = [output.read_text()] if "OUT" in words else result.stdout.splitlines()
    return sorted({field for document in documents for field in fields(json.loads(document))})


def stored_stacks(capture: Path) -> dict[str, list[Any]]:
    """The true stacks and each stored unwinder's, as `unwind` prints them."""
    stored = [unwinder["name"] for unwinder in read(capture / "capture.json")["unwinders"]]
    stacks = {}
    for name in "execution", *stored:
        text = unwindiff("unwind", "-u", name, "--format", "jsonl", "--registers", ".", cwd=capture).stdout
        stacks[name] = [json.loads(line) for line in text.splitlines()]
    return stacks


class Body(io.BytesIO):
    """A request of protocol version 1, as docs/adapters.md lays it out."""

    def take(self, layout: str) -> list[int]:
        return list(struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout))))

    def string(self) -> str:
        return b"".join(iter(lambda: self.read(1).strip(b"\0"), b"")).decode()

    def elements(self) -> range:
        return range(self.take("I")[0])

    def hello(self) -> dict[str, Any]:
        names = "word_size", "pc", "sp", "frame_pointer", "link", "callee_saved"
        return dict(zip(names, self.take("4x5IQ")), arch=self.string())

    def module(self) -> dict[str, Any]:
        layout, segments = self.take("4xI7Q"), [self.take("4QI") for _ in self.elements()]
        name, file, debug_file = self.string(), Path(self.string()).name, Path(self.string()).name
        return dict(layout=layout, segments=segments, name=name, file=file, debug_file=debug_file)

    def memory_range(self) -> list[object]:
        address, size = self.take("QQ")
        return [address, size, hashlib.sha256(self.read(size)).hexdigest()[:16]]

    def unwind(self) -> dict[str, Any]:
        (known,) = self.take("12xQ")
        registers = [[number, *self.take("Q")] for number in range(64) if known >> number & 1]
        ranges = [self.memory_range() for _ in self.elements()]
        extras = {self.string(): self.take("Q")[0] for _ in self.elements()}
        return dict(registers=registers, ranges=ranges, extras=extras)


def requests(release: Path, capture: Path, scratch: Path) -> list[dict[str, Any]]:
    """The hello, modules and samples that an adapter gets for a capture."""
    adapter, log = scratch / "logging-adapter", scratch / "requests"
    adapter.write_text(f'#!/bin/sh\ntee "$LOG" | {FRAME_POINTER.partition("=")[2]}\n')
    adapter.chmod(0o755)
    unwindiff("unwind", "-u", adapter, capture, env={"LOG": str(log)}, cwd=release)
    stream, decoded = io.BytesIO(log.read_bytes()), []
    while header := stream.read(8):
        kind, size = struct.unpack("<II", header)
        body = Body(stream.read(size))
        if decode := {1: body.hello, 3: body.module, 5: body.unwind}.get(kind):
            decoded.append(decode())
    return decoded


def library_answers(release: Path) -> dict[str, Any]:
    """What libunwindiff calls each released stop and method, and how it numbers each released register."""
    library = ctypes.CDLL(str(BUILD / "lib" / "libunwindiff.so.0"))
    library.unwindiff_create.restype = ctypes.c_void_p
    header = (release / "source/unwinders/builtin/unwindiff.h").read_text()
    answers: dict[str, Any] = {}
    for kind in "stop", "method":
        name_of = library[f"unwindiff_{kind}_name"]
        name_of.restype = ctypes.c_char_p
        count = header.count(f" UNWINDIFF_{kind.upper()}_")
        answers[kind] = [name_of(number).decode() for number in range(count)]
    for table in release.glob("source/arch/*/registers.def"):
        machine, word_size = ELF_MACHINES[table.parent.name]
        layout = "NII?N"  # struct unwindiff_options
        options = struct.pack(layout, struct.calcsize(layout), machine, word_size, False, 0)
        space = ctypes.c_void_p(library.unwindiff_create(options))
        rows = re.findall(r"^REG\((\w+), *\d+, *(\d+),", table.read_text(), re.MULTILINE)
        names = "pc", "sp", "fp", *(name for name, _ in rows)
        answers[table.parent.name] = {
            "named": {name: library.unwindiff_register_named(space, name.encode()) for name in names},
            "perf": {bit: library.unwindiff_register_from_perf(space, int(bit)) for _, bit in rows},
        }
        library.unwindiff_destroy(space)
    return answers
