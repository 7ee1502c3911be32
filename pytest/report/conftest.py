import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from bisection.planting import PlantedProgram
from driver.architectures import ARCHITECTURES
from driver.command import unwindiff
from report.browser import set_window, start_browser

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


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    driver = start_browser(tmp_path_factory.mktemp("profile"))
    yield driver
    driver.quit()


@pytest.fixture
def browser(chromium):
    set_window(chromium, 1280, 1000)
    yield chromium
    assert chromium.get_log("browser") == []


@pytest.fixture(scope="session")
def page(tmp_path_factory, checked):
    path = tmp_path_factory.mktemp("page") / "report.html"
    unwindiff("report", *(part.path for part in checked.values()), "--html", path)
    return path
