import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from bisection.planting import PlantedProgram
from driver.architectures import ARCHITECTURES
from driver.command import unwindiff

HOSTILE = "</script><b>"


@dataclass
class Checked:
    planted: PlantedProgram
    path: Path

    def load(self):
        return json.loads(self.path.read_text())


@pytest.fixture(scope="session")
def checked(tmp_path_factory):
    """
    By architecture. "first" and "second" are both short in ancient(). Only "second" goes wrong in larger(),
    which is named HOSTILE.
    """
    results = {}
    for name, kind in [("x86_64", "basic"), ("aarch64", "signal")]:
        folder = tmp_path_factory.mktemp("report") / "<i>|`@DATA@"
        planted = PlantedProgram(ARCHITECTURES[name], folder, f"kind={kind}", renames={"larger": HOSTILE})
        first = planted.adapter(folder / "first", "short:ancient")
        second = planted.adapter(folder / "second", "short:ancient", "shift:larger")
        results[name] = Checked(planted, folder / "results.json")
        unwinders = ["-u", f"first={first}", "-u", f"second={second}"]
        unwindiff("check", *unwinders, "--json", results[name].path, planted.capture, status=1)
    return results
