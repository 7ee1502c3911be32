import json

import pytest

from driver.command import unwindiff
from judge.scripts import cut, shift


@pytest.fixture(scope="module")
def baseline(cases):
    path = cases.folder / "baseline.json"
    adapter = cases.editing(in_leaf=cut(1), past_the_dump=cut(1))
    unwindiff("check", "-u", f"old={adapter}", "--json", path, cases.capture, status=1)
    return path


def changes(cases, baseline, adapter, status):
    options = ["-u", f"new={adapter}", "--baseline", baseline, "--json", "-", cases.capture]
    found = json.loads(unwindiff("check", *options, status=status).stdout)["baseline"]
    return [[(item["symbol"], item["ranges"]) for item in found[key]] for key in ("broken", "fixed")]


def test_old_faults_do_not_fail(cases, baseline):
    assert changes(cases, baseline, cases.editing(in_leaf=cut(1), past_the_dump=cut(1)), 0) == [[], []]


def test_a_fix_is_listed_and_passes(cases, baseline):
    fixed = [("leaf", str(cases.sample_at("in_leaf")))]
    assert changes(cases, baseline, cases.editing(past_the_dump=cut(1)), 0) == [[], fixed]


def test_a_fix_does_not_hide_a_break_with_the_same_totals(cases, baseline):
    broken, fixed = changes(cases, baseline, cases.editing(after_pop=cut(1), past_the_dump=cut(1)), 1)
    assert broken == [("epilogue", str(cases.sample_at("after_pop")))]
    assert fixed == [("leaf", str(cases.sample_at("in_leaf")))]


@pytest.mark.parametrize(
    "label, edit, function",
    [
        ("past_the_dump", cut(1, "root"), "huge"),
        ("in_leaf", shift(1, "pc"), "leaf"),
        ("uncovered", cut(1), "without_cfi"),
    ],
)
def test_a_sample_that_gets_worse_is_broken(cases, baseline, label, edit, function):
    adapter = cases.editing(**{"in_leaf": cut(1), "past_the_dump": cut(1), label: edit})
    assert changes(cases, baseline, adapter, 1) == [[(function, str(cases.sample_at(label)))], []]


def test_giving_up_on_an_architecture_fixes_nothing(cases, baseline):
    broken, fixed = changes(cases, baseline, cases.adapter([], unsupported="dropped"), 1)
    assert broken and not fixed


def test_results_of_another_capture_are_refused(cases, baseline):
    other = cases.record("shorter", "--gdb", "off", "--max-samples", 5)
    assert (
        "other captures"
        in unwindiff("check", "-u", "builtin", "--baseline", baseline, other, status=2).stderr
    )


@pytest.mark.parametrize("text", ["", "[]", '{"version": 2, "runs": []}', '{"version": 1, "runs": [{}]}'])
def test_a_file_that_is_not_results_is_refused(cases, tmp_path, text):
    (tmp_path / "old.json").write_text(text)
    assert (
        "old.json" in unwindiff("check", "--baseline", tmp_path / "old.json", cases.capture, status=2).stderr
    )
