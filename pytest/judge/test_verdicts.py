import json
import shlex
import shutil

import pytest

from driver.command import check, unwind, unwindiff
from judge.scripts import R12, RBP, RBX, claim, cut, invent, shift, together

# The label, the answer there, and the outcome, cause and function that the design asks for.
VERDICTS = {
    "early stop": ("in_leaf", cut(2), "short", "unwinder", "framed"),
    "no frames": ("in_leaf", cut(0), "short", "unwinder", "leaf"),
    "wrong pc": ("in_leaf", shift(1, "pc"), "wrong-frame", "unwinder", "leaf"),
    "wrong sp": ("in_leaf", shift(2, "sp"), "wrong-frame", "unwinder", "framed"),
    "wrong innermost frame": ("in_leaf", shift(0, "pc"), "wrong-frame", "unwinder", "leaf"),
    "wrong register": ("in_leaf", claim(1, R12), "wrong-register", "unwinder", "leaf"),
    "zero for unknown": ("in_leaf", claim(1, RBX, 0), "wrong-register", "unwinder", "leaf"),
    "past the root": ("in_leaf", invent, "extra", "unwinder", "_start"),
    "popped slot": ("after_pop", cut(2), "short", "popped-slot", "epilogue"),
    "stop before a popped slot matters": ("after_pop", cut(1), "short", "unwinder", "epilogue"),
    "false root at a popped slot": ("after_pop", cut(2, "root"), "short", "guess", "epilogue"),
    "red zone": ("live_below_sp", cut(2), "short", "red-zone", "red_zone"),
    "register from the red zone": ("live_below_sp", claim(1, RBP), "wrong-register", "guess", "red_zone"),
    "no cfi": ("uncovered", cut(1), "short", "no-cfi", "without_cfi"),
    "wrong frame without cfi": ("uncovered", shift(1, "sp"), "wrong-frame", "no-cfi", "without_cfi"),
    "fault beyond no cfi": ("uncovered", shift(2, "pc"), "wrong-frame", "unwinder", "framed"),
    "undescribed push": ("after_push", shift(1, "pc"), "wrong-frame", "bad-cfi", "undescribed_push"),
    "bad rule that shows later": ("misdescribed", cut(3), "short", "bad-cfi", "wrong_slot"),
    "stop before the bad rule matters": ("misdescribed", cut(2), "short", "unwinder", "middle"),
    "dump limit": ("past_the_dump", cut(1), "short", "dump-limit", "huge"),
    "false root at the limit": ("past_the_dump", cut(1, "root"), "short", "guess", "huge"),
    "frame past the limit": ("past_the_dump", shift(1, "pc"), "wrong-frame", "guess", "huge"),
    "undefined register": ("undefined_rbx", claim(1, RBX, 0), "wrong-register", "unwinder", "forgetful"),
    "fault behind an excused stop": (
        "after_pop",
        together(cut(2), claim(1, R12)),
        "wrong-register",
        "unwinder",
        "epilogue",
    ),
    "fault behind a bad rule": (
        "misdescribed",
        together(claim(1, RBP), shift(2, "pc")),
        "wrong-frame",
        "unwinder",
        "middle",
    ),
}


def summary(run):
    return [(item["outcome"], item["cause"], item["symbol"], item["ranges"]) for item in run["findings"]]


def test_the_true_stacks_are_correct(cases):
    run = check("-u", cases.editing(), cases.capture, status=0)["scripted"]
    callers = sum(len(answer["frames"]) - 1 for answer in cases.truth)
    assert run["outcomes"] == {"correct": len(cases.truth)}
    assert (run["frames_checked"], run["registers_checked"]) == (callers, 3 * callers)


@pytest.mark.parametrize("name", VERDICTS)
def test_outcome_cause_and_function(cases, name):
    label, edit, outcome, cause, function = VERDICTS[name]
    status = int(cause in ("unwinder", "guess"))
    run = check("-u", cases.editing(**{label: edit}), cases.capture, status=status)["scripted"]
    assert summary(run) == [(outcome, cause, function, str(cases.sample_at(label)))]
    assert run["outcomes"] == {"correct": len(cases.truth) - 1, outcome: 1}


@pytest.mark.parametrize("path", [0, 1])
def test_the_worse_of_the_full_and_the_fast_path_counts(cases, path):
    paths = [cases.answers(), cases.answers()]
    paths[path] = cases.answers(in_leaf=shift(1, "sp"))
    adapter = cases.adapter([answer for pair in zip(*paths) for answer in pair], has_fast_path=True)
    run = check("-u", adapter, cases.capture, status=1)["scripted"]
    assert summary(run) == [("wrong-frame", "unwinder", "leaf", str(cases.sample_at("in_leaf")))]


@pytest.mark.parametrize(
    "label, options, status",
    [
        ("uncovered", ["--strict-cfi"], 1),
        ("after_push", ["--strict-cfi"], 1),
        ("past_the_dump", ["--strict-cfi"], 0),
        ("past_the_dump", ["--fail-on", "jit,dump-limit"], 1),
        ("past_the_dump", ["--fail-on", "nonsense"], 2),
    ],
)
def test_options_add_causes_that_fail(cases, label, options, status):
    unwindiff("check", "-u", cases.editing(**{label: cut(1)}), *options, cases.capture, status=status)


def test_a_missing_module_excuses_a_stop_and_warns(cases, tmp_path):
    moved = shutil.copytree(cases.capture, tmp_path / "capture")
    next((moved / "root").rglob("cases")).unlink()
    result = unwindiff("check", "-u", "builtin", "--json", "-", moved)
    (run,) = json.loads(result.stdout)["runs"]
    assert set(run["causes"]) == {"missing-module"}
    assert "cases" in result.stderr


def test_an_unwinder_that_judges_nothing_fails(cases):
    result = unwindiff("check", "-u", cases.adapter([], unsupported="too wide"), cases.capture, status=1)
    assert result.stdout.count("too wide") == 1


def test_a_difference_from_gdb_is_reported_and_does_not_fail(cases):
    options = ["-u", cases.editing(in_leaf=cut(1)), "--reference", "gdb", cases.capture]
    run = check(*options, status=0)["scripted"]
    assert run["reference"] == "gdb"
    assert ("short", "unwinder", "leaf", str(cases.sample_at("in_leaf"))) in summary(run)
    assert "bad-cfi" not in run["causes"]
    assert "agrees with GDB" in unwindiff("check", "--fail-on", "unwinder", *options, status=1).stdout


def test_an_id_holds_across_unwinders_and_recordings(cases):
    again = cases.record("again", "--gdb", "off", "--stack-size", 4096)
    first = check("-u", f"a={cases.editing(in_leaf=cut(1))}", cases.capture)["a"]
    second = check("-u", f"b={cases.editing(in_leaf=cut(1), after_pop=cut(1))}", again)["b"]
    ids = {finding["symbol"]: finding["id"] for finding in second["findings"]}
    assert first["findings"][0]["id"] == ids["leaf"] != ids["epilogue"]


def test_a_findings_command_explains_it_whatever_the_path(cases, tmp_path):
    odd = shutil.copytree(cases.capture, tmp_path / "it's $(a) capture")
    finding = next(
        item for item in check("-u", "libdw", odd)["libdw"]["findings"] if item["symbol"] == "huge"
    )
    output = unwindiff(*shlex.split(finding["command"])[1:]).stdout
    assert finding["example"]["sentence"] in output
    for part in ("$0x3000,%rsp", "CFA=rsp+12296 ra=[CFA-8]", "not in the sample", "framed+", "gdb: correct"):
        assert part in output


def test_explain_shows_a_fault_that_depends_on_the_earlier_samples(cases):
    options = ["explain", "-u", cases.editing(in_leaf=cut(1)), cases.capture, cases.sample_at("in_leaf")]
    assert "scripted: short, cause unwinder" in unwindiff(*options).stdout
    assert "scripted: wrong-frame" in unwindiff(*options, "--alone").stdout


def test_differing_from_garbage_of_gdbs_is_unjudged(cases):
    sample = cases.sample_at("after_push")
    assert unwind(cases.capture, "gdb")[sample]["frames"][1]["module"] is None
    run = check(
        "-u", cases.editing(), "--reference", "gdb", "--only", "cases:undescribed_push", cases.capture
    )
    assert run["scripted"]["outcomes"] == {"correct": 2, "unjudged": 1}


def test_a_row_that_counts_on_a_scratch_register_is_blamed_and_not_its_callee(cases):
    run = check("-u", cases.editing(in_innocent=cut(2)), cases.capture)["scripted"]
    assert summary(run) == [("short", "bad-cfi", "trusting", str(cases.sample_at("in_innocent")))]


def test_a_crash_in_wrong_cfi_is_the_unwinders_and_says_that_the_cfi_is_wrong(cases):
    last = cases.sample_at("after_push")
    run = check(
        "-u", cases.adapter(cases.answers()[:last]), "--only", "cases:undescribed_push", cases.capture
    )
    (finding,) = [item for item in run["scripted"]["findings"] if item["outcome"] == "crash"]
    assert (finding["cause"], finding["excuses"], finding["ranges"]) == ("unwinder", ["bad-cfi"], str(last))


def test_explain_refuses_a_sample_that_is_not_there(cases):
    assert f"it has {len(cases.truth)}" in unwindiff("explain", cases.capture, 10**6, status=2).stderr


def test_completeness_does_not_take_an_unwinders_word_for_a_root(cases):
    adapter = cases.editing(in_leaf=cut(2, "root"), past_the_dump=cut(1, "root"))
    options = ["check", "-u", adapter, "--json", "-", "--reference", "gdb", cases.capture]
    (entry,) = json.loads(unwindiff(*options, "--min-complete", 90).stdout)["completeness"]
    one = pytest.approx(100 / len(cases.truth))
    assert {part["cause"]: part["share"] for part in entry["causes"]} == {"unwinder": one, "dump-limit": one}
    assert "dwarf,32768" in entry["advice"][0]
    unwindiff(*options, "--min-complete", 99, status=1)
