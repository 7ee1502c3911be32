"""Adapters that answer with the true stacks of a program, but for the edits that a test makes."""

import copy
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

from driver.architectures import ARCHITECTURES
from driver.command import unwind, unwindiff

HERE = Path(__file__).parent
# From the x86-64 psABI.
RBX, RBP, R12 = 3, 6, 12

Answer = dict[str, Any]
Edit = Callable[[Answer], object]


def _true_answer(line: dict[str, Any]) -> Answer:
    numbers = {"rbx": RBX, "rbp": RBP, "r12": R12}
    frames = [
        {
            "pc": int(frame["pc"], 16),
            "sp": int(frame["sp"], 16),
            "registers": {number: int(frame["registers"][name], 16) for name, number in numbers.items()},
        }
        for frame in line["frames"]
    ]
    return {"frames": frames, "stop": line["stop"]}


class Cases:
    def __init__(self, folder: Path, source: str = "cases.S", *flags: str) -> None:
        arch = ARCHITECTURES["x86_64"]
        self.folder = folder
        self.program = arch.compile(HERE / source, folder / "cases", "-nostdlib", "-static", *flags)
        self.capture = self.record("capture", "--gdb", "all")
        self.truth = [_true_answer(line) for line in unwind(self.capture, "execution", "--registers")]
        symbols = subprocess.check_output([arch.tool("nm"), self.program], text=True).splitlines()
        self.labels = {line.split()[2]: int(line.split()[0], 16) for line in symbols}

    def record(self, name: str, *options: object) -> Path:
        # The environment decides where the stack is, and all recordings must share the true stacks.
        steady = {"PYTEST_CURRENT_TEST": ""}
        unwindiff("record", "-o", self.folder / name, *options, "--", self.program, env=steady)
        return self.folder / name

    def sample_at(self, label: str) -> int:
        return [answer["frames"][0]["pc"] for answer in self.truth].index(self.labels[label])

    def answers(self, **edits: Edit) -> list[Answer]:
        answers = copy.deepcopy(self.truth)
        for label, edit in edits.items():
            edit(answers[self.sample_at(label)])
        return answers

    def adapter(
        self, answers: list[Answer], version: str = "1.0", has_fast_path: bool = False, unsupported: str = ""
    ) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        script = dict(answers=answers, version=version, has_fast_path=has_fast_path, unsupported=unsupported)
        (folder / "script.json").write_text(json.dumps(script))
        command = [sys.executable, str(HERE / "scripted_adapter.py"), str(folder / "script.json")]
        adapter = folder / "adapter"
        adapter.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
        adapter.chmod(0o755)
        return adapter

    def editing(self, **edits: Edit) -> Path:
        return self.adapter(self.answers(**edits))


def cut(depth: int, stop: str = "gave-up") -> Edit:
    """Stops early. The callers claim no register, as an unwinder that could not read them would not."""

    def edit(answer: Answer) -> None:
        answer.update(frames=answer["frames"][:depth], stop=stop)
        for frame in answer["frames"][1:]:
            frame["registers"] = {}

    return edit


def shift(depth: int, field: str) -> Edit:
    return lambda answer: answer["frames"][depth].update({field: answer["frames"][depth][field] + 8})


def claim(depth: int, register: int, value: int = 0xBAD) -> Edit:
    return lambda answer: answer["frames"][depth]["registers"].update({register: value})


def invent(answer: Answer) -> None:
    answer["frames"].append({"pc": 0x1234, "registers": {}})


def together(*edits: Edit) -> Edit:
    return lambda answer: [edit(answer) for edit in edits]
