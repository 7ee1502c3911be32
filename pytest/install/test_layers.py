"""`make lint` keeps the includes to the layers of docs/design.md."""

import shutil
import subprocess
import sys

import pytest

from driver.command import REPOSITORY


@pytest.fixture
def tree(tmp_path):
    for name in "arch", "unwinders", "harness", "docs":
        shutil.copytree(REPOSITORY / name, tmp_path / name)
    return tmp_path


def faults(tree):
    result = subprocess.run(
        [sys.executable, REPOSITORY / "ci" / "layers.py", tree], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (bool(result.stdout), "")
    return result.stdout


@pytest.mark.parametrize(
    "path, header",
    [
        ("harness/record/shadow/shadow.c", "harness/record/engines/engine.h"),
        ("harness/record/record.c", "harness/tables/tables.h"),
        ("harness/check/judge/walk.c", "unwinders/builtin/row.h"),
        ("harness/views/report/junit.c", "harness/check/judge/walk.h"),
        ("unwinders/builtin/step.c", "harness/system/text.h"),
        ("arch/arch.c", "unwinders/stack.h"),
        ("harness/tables/row.c", "../check/check.h"),
    ],
)
def test_an_include_against_the_layers_is_named(tree, path, header):
    assert faults(tree) == ""
    (tree / path).write_text(f'#include "{header}"\n')
    assert f"{path}:1: " in faults(tree)


def test_a_cycle_is_named_even_if_the_table_allows_each_include(tree):
    (tree / "harness/commands/bisect/job.c").write_text('#include "harness/commands/command.h"\n')
    design = tree / "docs/design.md"
    lines = design.read_text().splitlines()
    design.write_text(
        "\n".join(line + " `commands` |" * line.startswith("| `commands/bisect`") for line in lines)
    )
    assert "these folders include each other: " in faults(tree)


def test_a_new_folder_must_be_given_its_place(tree):
    (tree / "harness/novelty").mkdir()
    (tree / "harness/novelty/novelty.c").touch()
    assert "lists no folder novelty" in faults(tree)
