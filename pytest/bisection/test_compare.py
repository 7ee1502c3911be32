"""compare fails on what the new build breaks, and on nothing else."""

import json
from xml.etree import ElementTree

import pytest

from bisection.planting import PlantedProgram
from driver.architectures import ARCHITECTURES
from driver.command import unwindiff


def changes(results, which):
    return [(entry["arch"], entry["symbol"], entry["outcome"]) for entry in results["baseline"][which]]


def test_broken_and_fixed_are_listed_and_old_faults_are_not(tmp_path, planted):
    old = planted.adapter(tmp_path / "old", "short:ancient", "short:smaller")
    new = planted.adapter(tmp_path / "new", "short:ancient", "shift:larger")
    outputs = [f"--{kind}={tmp_path}/out.{kind}" for kind in ("json", "junit", "markdown", "html")]
    output = unwindiff("compare", old, new, planted.capture, *outputs, status=1).stdout
    results = json.loads((tmp_path / "out.json").read_text())
    assert changes(results, "broken") == [("x86_64", "larger", "wrong-frame")]
    assert changes(results, "fixed") == [("x86_64", "smaller", "short")]
    assert [run["unwinder"] for run in results["runs"]] == ["old", "new"]
    assert "larger" in output and "ancient" not in output
    assert "### Newly broken" in (tmp_path / "out.markdown").read_text()
    failed = ElementTree.parse(tmp_path / "out.junit").findall(".//testcase[failure]")
    assert [case.get("classname") for case in failed] == ["(probable bugs)", "baseline"]


def test_a_build_that_only_fixes_passes(tmp_path, planted):
    old = planted.adapter(tmp_path / "old", "short:ancient", "short:smaller")
    unwindiff("compare", old, planted.adapter(tmp_path / "new", "short:ancient"), planted.capture)


def test_a_folder_stands_for_the_captures_below_it(tmp_path):
    others = [PlantedProgram(ARCHITECTURES[name], tmp_path / "deep" / name) for name in ("aarch64", "i386")]
    new = others[0].adapter(tmp_path / "new", "short:larger")
    results = json.loads(unwindiff("compare", "a=builtin", f"b={new}", tmp_path, "--json=-", status=1).stdout)
    assert [(run["arch"], run["unwinder"]) for run in results["runs"]] == [
        (arch, name) for arch in ("aarch64", "i386") for name in "ab"
    ]
    assert changes(results, "broken") == [("aarch64", "larger", "short")]


def test_the_default_is_the_corpus_on_every_architecture():
    results = json.loads(unwindiff("compare", "builtin", "builtin", "--json=-").stdout)
    assert {run["arch"] for run in results["runs"]} >= {"aarch64", "i386", "x86_64"}
    assert not any(results["baseline"][key] for key in ("broken", "worse", "better", "fixed"))


@pytest.mark.parametrize(
    "arguments, words",
    [(["builtin"], "name the old build"), (["builtin", "libdw", "."], "there is no capture in .")],
)
def test_bad_operands_are_refused(tmp_path, arguments, words):
    assert words in unwindiff("compare", *arguments, status=2, cwd=tmp_path).stderr
