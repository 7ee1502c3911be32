"""A made-up process, unwound by libunwindiff through the unwind_script test program."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

from builtin.assembly import FUNCTION, LOADED_END, RETURN_ADDRESS, Machine
from driver.command import BUILD, TIMEOUT_SECONDS

PROGRAMS = BUILD / "test-programs" / "builtin"
BASE, STACK = 0x10000000, 0x7F000000
PC, CALLER = BASE + FUNCTION, BASE + RETURN_ADDRESS
ELF, RAW, ANONYMOUS, MISSING = range(4)
KINDS = ["interrupted", "return", "trampoline"]


def pattern(number: int) -> int:
    """What a register holds unless the test says otherwise."""
    return 0x5A0000 + number


@dataclass(frozen=True)
class Frame:
    pc: int
    sp: int | None
    kind: str
    method: str


@dataclass
class Answer:
    frames: list[Frame]
    registers: list[dict[int, int]]
    stop: str
    detail: str

    def caller(self) -> tuple[int, int | None, str]:
        """The second frame, of a stack that ends at a root."""
        assert self.stop == "root" and len(self.frames) >= 2, self
        return self.frames[1].pc, self.frames[1].sp, self.frames[1].method


def _parse(output: str) -> list[Answer]:
    answers = [Answer([], [], "", "")]
    for line in output.splitlines():
        if line.startswith("stop "):
            _, answers[-1].stop, answers[-1].detail = line.split(" ", 2)
            answers.append(Answer([], [], "", ""))
            continue
        _, pc, has_sp, sp, kind, method, *values = line.split()
        frame = Frame(int(pc, 16), int(sp, 16) if has_sp == "1" else None, KINDS[int(kind)], method)
        answers[-1].frames.append(frame)
        answers[-1].registers.append({int(n): int(v, 16) for n, v in (pair.split("=") for pair in values)})
    return answers[:-1]


class Process:
    def __init__(self, folder: Path, machine: Machine, strict: bool = False, cache_limit: int = 0):
        self.folder = folder
        self.machine = machine
        self.lines: list[str] = []
        self.say("create", machine.elf_machine, machine.word_size, int(strict), cache_limit)

    def say(self, *words: object) -> None:
        self.lines.append("\t".join(f"{word:x}" if isinstance(word, int) else str(word) for word in words))

    def store(self, contents: bytes) -> Path:
        path = self.folder / f"file{len(self.lines)}"
        path.write_bytes(contents)
        return path

    def map(self, file: bytes | Path = b"", kind: int = ELF, start: int = BASE) -> "Process":
        path = file if isinstance(file, Path) else self.store(file)
        self.say("map", kind, start, start + LOADED_END, 0, path, self.folder / "debug")
        return self

    def sample(
        self,
        words: Sequence[int],
        pc: int = PC,
        registers: Mapping[int, int | None] | None = None,
        memory: Mapping[int, Sequence[int]] | None = None,
        extras: Mapping[str, int] | None = None,
        capacity: int = 64,
    ) -> None:
        """`words` lie from SP up, and `memory` elsewhere. A register that is None was not sampled."""
        values: dict[int, int | None] = {number: pattern(number) for number in range(self.machine.pc)}
        values.update({self.machine.pc: pc, self.machine.sp: STACK})
        values.update(registers or {})
        for number, value in values.items():
            if value is not None:
                self.say("register", number, value)
        for address, contents in {STACK: words, **(memory or {})}.items():
            self.say("memory", address, self.store(b"".join(map(self.machine.word, contents))))
        for name, value in (extras or {}).items():
            self.say("extra", name, value)
        self.say("unwind", capacity)

    def answers(self) -> list[Answer]:
        """One for each sample, after checking that the fast path and the full one agree."""
        result = subprocess.run(
            [PROGRAMS / "unwind_script"],
            input="\n".join(self.lines) + "\n",
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        assert result.returncode == 0, result.stderr
        both = _parse(result.stdout)
        for fast, full in zip(both[::2], both[1::2]):
            assert (fast.frames, fast.stop) == (full.frames, full.stop)
        return both[1::2]

    def unwind(
        self,
        words: Sequence[int],
        pc: int = PC,
        registers: Mapping[int, int | None] | None = None,
        memory: Mapping[int, Sequence[int]] | None = None,
        extras: Mapping[str, int] | None = None,
    ) -> Answer:
        self.sample(words, pc, registers, memory, extras)
        return self.answers()[-1]
