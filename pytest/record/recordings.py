"""Builds the test programs, records them, and reads true stacks back as lists of function names."""

import json
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driver.architectures import ARCHITECTURES, Architecture
from driver.command import unwind, unwindiff

PROGRAMS = Path(__file__).parent / "programs"
SIGNAL = "<signal>"

Sample = dict[str, Any]


@dataclass(frozen=True)
class Machine:
    architecture: Architecture
    engine: str = "qemu"

    def __str__(self) -> str:
        return f"{self.architecture}-{self.engine}"


HOST = ARCHITECTURES[platform.machine()]
EMULATED = [Machine(architecture) for architecture in ARCHITECTURES.values()]
NATIVE = [Machine(ARCHITECTURES[name], "ptrace") for name in ("x86_64", "i386") if HOST.name == "x86_64"]
FOLLOWED = [Machine(architecture, "plugin") for architecture in ARCHITECTURES.values()]
MACHINES = EMULATED + NATIVE
# For what the architecture has no part in.
BOTH_ENGINES = [Machine(HOST), *NATIVE[:1]]
EVERY_ENGINE = [*BOTH_ENGINES, Machine(HOST, "plugin")]
FASTEST = BOTH_ENGINES[-1]


class Workshop:
    """Builds each program once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.built: dict[tuple[object, ...], Path] = {}

    def build(self, architecture: Architecture, source: str | Path, *flags: str) -> Path:
        key = (architecture, source, *flags)
        if key not in self.built:
            output = self.folder / str(len(self.built)) / Path(source).stem
            output.parent.mkdir()
            # Lazy binding would only make the recordings longer.
            self.built[key] = architecture.compile(PROGRAMS / source, output, "-Wl,-z,now", *flags)
        return self.built[key]


class Recording:
    """GDB is not asked unless the options say so."""

    def __init__(self, machine: Machine, folder: Path, *arguments: object) -> None:
        self.folder = folder
        options = ["-o", folder, "--engine", machine.engine, "--gdb", "off"]
        # The environment lies on the stack, so it must not differ from test to test.
        self.messages = unwindiff("record", *options, *arguments, env={"PYTEST_CURRENT_TEST": ""}).stderr
        self.metadata = json.loads((folder / "capture.json").read_text())
        self.truth = self.answers("execution")

    def answers(self, unwinder: str) -> list[Sample]:
        return unwind(self.folder, unwinder, "--registers")

    def inside(self, function: str) -> list[Sample]:
        return [each for each in self.truth if each["frames"] and each["frames"][0]["symbol"] == function]

    def stacks_in(self, function: str) -> set[tuple[str, ...]]:
        return {own_names(sample) for sample in self.inside(function)}


def own_names(sample: Sample) -> tuple[str, ...]:
    """Leaves out the C library and the dynamic linker, whose frames vary with their versions."""
    # On ppc64le _start makes a tail call, and so leaves no frame.
    is_past_start = (
        sample["arch"] == "ppc64le"
        and sample["frames"][-1:]
        and sample["frames"][-1]["symbol"] == "__libc_start_main"
    )
    return tuple(
        SIGNAL if frame["kind"] == "trampoline" else frame["symbol"]
        for frame in sample["frames"]
        if frame["kind"] == "trampoline" or (frame["module"] and not _is_system(frame["module"]))
    ) + (("_start",) if is_past_start else ())


def _is_system(module: str) -> bool:
    return module.startswith(("/usr/", "/lib", "["))


def places(sample: Sample) -> list[tuple[str, str]]:
    return [(frame["pc"], frame["sp"]) for frame in sample["frames"]]
