"""What a newcomer and an adapter's author are shown: the demo's screen, and the numbers of the protocol."""

import json
import re
import subprocess
import sys

from bisection.planting import PlantedProgram
from driver.architectures import ARCHITECTURES
from driver.command import BUILD, REPOSITORY, unwindiff

ADAPTERS = (REPOSITORY / "docs" / "adapters.md").read_text()


def test_the_demos_screen_has_a_table_a_fault_and_commands_that_work(tmp_path):
    planted = PlantedProgram(ARCHITECTURES["x86_64"], tmp_path / "demo")
    adapter = planted.adapter(tmp_path / "adapter", "short:larger")
    unwinders = ["-u", "builtin", "-u", f"mine={adapter}"]
    unwindiff("check", *unwinders, "--json", "demo/results.json", "demo/capture", status=1, cwd=tmp_path)
    command = [sys.executable, REPOSITORY / "ci/demo/screen.py", "demo/results.json", BUILD / "bin"]
    screen = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    run = json.loads((tmp_path / "demo/results.json").read_text())["runs"][1]
    short = run["outcomes"]["short"]
    assert re.search(rf"builtin +0 \(0\) of {run['samples']}\n +mine +{short} \({short}\) of", screen)
    assert re.search(r"#0 +larger +larger\n +#1 +main +\(gives up\) +<- the first difference", screen)
    assert len(screen.splitlines()) <= 30 and "fails" not in screen
    steps = "\n".join(screen.split("Try next")[1].splitlines()[1:3])
    explained = subprocess.run(["sh", "-ec", steps], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "mine: short, cause unwinder" in explained.stdout


def test_the_manual_has_each_method_under_its_number():
    names = re.findall(r"^ +METHOD_(\w+),", (REPOSITORY / "unwinders/stack.h").read_text(), re.MULTILINE)
    listed = re.findall(r"^\| (\d+) \| `([a-z-]+)` \|", ADAPTERS, re.MULTILINE)
    assert listed == [(str(number), name.lower().replace("_", "-")) for number, name in enumerate(names[:-1])]


def numbers_in(text):
    """ "0–2 x0–x2, 3 sp" as {"x0": 0, "x1": 1, "x2": 2, "sp": 3}."""
    numbers = {}
    for first, last, name in re.findall(r"(\d+)(?:–(\d+))? ([a-z]\w*)", text):
        stem = name.rstrip("0123456789")
        for step in range(int(last or first) - int(first) + 1):
            numbers[f"{stem}{int(name[len(stem):]) + step}" if last else name] = int(first) + step
    return numbers


def test_the_manual_has_each_register_under_its_number():
    for name in ARCHITECTURES:
        folder = REPOSITORY / "arch" / name
        first = re.search(r"FIRST_REGISTER_NUMBER (\d+)", (folder / "arch.c").read_text())
        registers = re.findall(r"^REG\((\w+),", (folder / "registers.def").read_text(), re.MULTILINE)
        expected = {
            register: number for number, register in enumerate(registers, int(first[1]) if first else 0)
        }
        assert numbers_in(re.search(rf"^\| {name} \|(.*)", ADAPTERS, re.MULTILINE)[1]) == expected, name
