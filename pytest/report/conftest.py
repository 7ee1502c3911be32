import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from bisection.planting import Specimen
from driver.architectures import ARCHITECTURES
from driver.command import unwindiff

HOSTILE = "</script><b>"


@dataclass
class Checked:
    specimen: Specimen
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
        specimen = Specimen(ARCHITECTURES[name], folder, f"kind={kind}", renames={"larger": HOSTILE})
        first = specimen.adapter(folder / "first", "short:ancient")
        second = specimen.adapter(folder / "second", "short:ancient", "shift:larger")
        results[name] = Checked(specimen, folder / "results.json")
        unwinders = ["-u", f"first={first}", "-u", f"second={second}"]
        unwindiff("check", *unwinders, "--json", results[name].path, specimen.capture, status=1)
    return results
