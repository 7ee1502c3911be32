"""A build for one architecture, in `compare`, `suite` and a `check` of a folder; and --arch."""

import json
import re
import shutil

import pytest

from bisection.planting import PlantedProgram
from driver.architectures import ARCHITECTURES
from driver.command import unwindiff

NAMES = ("aarch64", "i386", "x86_64")


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    for name in NAMES:
        PlantedProgram(ARCHITECTURES[name], folder / name)
    return folder


def only_for_x86_64(folder, planted, *faults):
    folder.mkdir()
    planted.adapter(folder / "x86_64", *faults)
    return folder


@pytest.fixture
def narrow(tmp_path, planted):
    return only_for_x86_64(tmp_path / "narrow", planted)


def results_of(*arguments, status=0):
    return json.loads(unwindiff(*arguments, "--json=-", status=status).stdout)


def places(results):
    return [(run["arch"], run["unwinder"]) for run in results["runs"]]


@pytest.mark.parametrize("side", ["old declines", "new declines", "old and new decline"])
def test_compare_skips_what_either_build_declines_in_one_line(captures, narrow, side):
    builds = [narrow if name in side else "builtin" for name in ("old", "new")]
    lines = unwindiff("compare", *builds, captures).stdout.splitlines()
    (skipped,) = [line for line in lines if "aarch64" in line or "i386" in line]
    assert skipped.startswith(f"warning: skipped 2 inputs of aarch64, i386, which {side} (")
    assert places(results_of("compare", *builds, captures)) == [("x86_64", "old"), ("x86_64", "new")]


def test_a_skip_hides_no_regression_of_the_rest(captures, planted, tmp_path):
    broken = only_for_x86_64(tmp_path / "broken", planted, "shift:larger")
    results = results_of("compare", "builtin", broken, captures, status=1)
    assert [change["symbol"] for change in results["baseline"]["broken"]] == ["larger"]


def test_arch_chooses_and_counts_the_rest(captures):
    for command in ["compare", "a=builtin", "b=builtin"], ["check", "-u", "a=builtin", "-u", "b=builtin"]:
        results = results_of(*command, "--arch", "i386,aarch64", captures)
        assert places(results) == [(arch, name) for arch in NAMES[:2] for name in "ab"]
        assert results["warnings"] == ["--arch leaves out 1 input"]


def test_arch_chooses_among_the_samples_of_a_recording(captures):
    recordings = [captures / name / "capture" / "perf.data" for name in NAMES]
    results = results_of("check", "-u", "builtin", "--ask-gdb", "none", "--arch", "i386", *recordings)
    assert places(results) == [("i386", "builtin")] and len(results["completeness"]) == 1


def test_what_arch_names_must_be_judged(captures, narrow):
    for command in ["compare", "builtin", narrow], ["check", "-u", f"new={narrow}"]:
        for arch, words in [
            ("x86_64,i386", "new declines i386, which --arch names"),
            ("x86_64,s390x", "--arch names s390x, but no such sample was judged"),
            ("vax", "there is no architecture 'vax'"),
        ]:
            assert words in unwindiff(*command, "--arch", arch, captures, status=2).stderr
        assert "nothing is left to judge new on" in unwindiff(*command, captures / "i386", status=2).stderr


def test_check_skips_in_a_folder_but_not_an_input_that_is_named(captures, narrow):
    results = results_of("check", "-u", "builtin", "-u", f"mine={narrow}", captures)
    assert places(results) == [*((name, "builtin") for name in NAMES), ("x86_64", "mine")]
    assert len(results["warnings"]) == 1 and "skipped 2 inputs" in results["warnings"][0]
    unwindiff("check", "-u", narrow, captures / "i386/capture", captures / "x86_64/capture", status=1)


def test_check_of_a_folder_ends_with_totals(captures, planted, tmp_path):
    for name in "one", "two":
        shutil.copytree(captures / "x86_64/capture", tmp_path / "all" / name)
    adapter = planted.adapter(tmp_path / "adapter", "shift:larger")
    run = results_of("check", "-u", adapter, tmp_path / "all/one", status=1)["runs"][0]
    output = unwindiff("check", "-u", f"mine={adapter}", tmp_path / "all", status=1).stdout
    counts = [1, 1, run["samples"], run["outcomes"]["correct"], run["outcomes"]["wrong-frame"], 0, 0]
    totals = output.split("Totals of 2 inputs\n")[1].splitlines()
    assert totals[1].split() == ["x86_64", "mine", *(str(2 * count) for count in counts)]
    assert totals[2:] == ["", "The check fails."]

    (tmp_path / "all/two/capture.json").unlink()
    assert "two is not a capture" in unwindiff("check", tmp_path / "all", status=2).stderr


def test_of_many_inputs_only_those_that_fail_are_shown(captures, planted, tmp_path):
    adapter = planted.adapter(tmp_path / "adapter", "shift:larger")
    inputs = [captures / name / "capture" for name in ("i386", "aarch64") * 4 + ("x86_64",)]
    for options, tables in ([], 1), (["--all-findings"], 9):
        output = unwindiff("check", "-u", adapter, *options, *inputs, status=1).stdout
        assert output.count("against execution") == tables and "Totals of 9 inputs" in output


def suite(folder, *options, status=0):
    return unwindiff("suite", "-j1", "-k", "assembly_leaf.pushes", *options, status=status, cwd=folder)


def recorded(folder):
    return {re.search(r"pushes-(\w+)", str(path))[1] for path in folder.glob("unwindiff-suite/cases/*/*/")}


def test_suite_records_nothing_for_what_the_adapter_declines(narrow, tmp_path):
    result = suite(tmp_path, "-u", f"mine={narrow}")
    others = ", ".join(name for name in ARCHITECTURES if name != "x86_64")
    assert len(result.stderr.splitlines()) == 1 and f"skipping {others}, which mine declines" in result.stderr
    assert recorded(tmp_path) == {"x86_64"}
    results = json.loads((tmp_path / "unwindiff-suite/results/conformance.json").read_text())
    assert set(places(results)) == {("x86_64", "mine")}
    assert f"skipped {others}, which mine declines" in results["warnings"]


def test_suite_takes_arch_and_insists_on_it(narrow, tmp_path):
    assert (
        "declines i386, which --arch names" in suite(tmp_path, "-u", narrow, "--arch=i386", status=2).stderr
    )
    suite(tmp_path, "-u", "builtin", "--arch=i386")
    assert recorded(tmp_path) == {"i386"}


@pytest.mark.parametrize("option", ["--expect=bad.json", "--expect=absent.json", "--unwinder=./absent"])
def test_suite_refuses_a_bad_file_once_before_it_starts(tmp_path, option):
    (tmp_path / "bad.json").write_text('{"version": 1, "expectations": [{"unwinder": "mine"}]}')
    result = suite(tmp_path, option, status=2)
    (complaint,) = (result.stdout + result.stderr).splitlines()
    assert option.partition("=")[2].lstrip("./") in complaint
    assert not (tmp_path / "unwindiff-suite").exists()


def test_bench_warns_only_if_the_unwinders_found_different_numbers_of_frames(planted, tmp_path):
    short = planted.adapter(tmp_path / "short", "short:larger")
    options = ["bench", "--rounds", 1, "--json", "-", "-u", "builtin", planted.capture]
    result = unwindiff(*options, "-u", f"short={short}")
    counts = ", ".join(f"{run['unwinder']} {run['frames']}" for run in json.loads(result.stdout)["runs"])
    assert f"different numbers of frames ({counts})" in result.stderr
    assert unwindiff(*options, "-u", "again=builtin").stderr == ""
