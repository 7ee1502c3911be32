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


def lists(cases, old, new, status):
    """The functions under each heading that has any."""
    path = cases.folder / "old.json"
    unwindiff("check", "-u", f"old={old}", "--json", path, cases.capture, status=None)
    result = unwindiff(
        "check", "-u", f"new={new}", "--baseline", path, "--json", "-", cases.capture, status=status
    )
    found = json.loads(result.stdout)["baseline"]
    return {
        key: [item["symbol"] for item in found[key]]
        for key in ("worse", "better", "fixed", "still_failing")
        if found[key]
    }


@pytest.mark.parametrize(
    "old, new, heading, status",
    [
        (cut(1), cut(2), "better", 0),
        (cut(2), cut(1), "worse", 1),
        (cut(1), shift(1, "pc"), "worse", 1),
        (shift(1, "pc"), cut(1), "better", 0),
        (cut(1), cut(1, "another-word"), "still_failing", 0),
    ],
)
def test_a_sample_that_fails_differently_is_not_fixed(cases, old, new, heading, status):
    assert list(lists(cases, cases.editing(in_leaf=old), cases.editing(in_leaf=new), status)) == [heading]


def test_an_adapter_that_gives_no_frame_is_worse_than_one_that_always_failed(cases):
    old = cases.adapter(
        [{"frames": answer["frames"][:1], "stop": "gave-up"} for answer in cases.truth[:-3]]
        + cases.truth[-3:]
    )
    new = cases.adapter([{"frames": [], "stop": "gave-up"} for _ in cases.truth[:-3]] + cases.truth[-3:])
    found = lists(cases, old, new, 1)
    assert found["worse"] and "fixed" not in found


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
