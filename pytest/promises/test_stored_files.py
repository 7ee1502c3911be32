"""Captures, results and expectations that a release stored open, whole, in today's build."""

import shutil

import pytest

from driver.command import check, unwind, unwindiff
from promises.archives import read, released_part
from promises.observations import CALL_CHAIN, FRAME_POINTER, fields, stored_stacks


def released_expectations(release):
    return [f"--expect={path}" for path in sorted(release.glob("expectations/*.json"))]


def test_every_true_stack_and_stored_answer_is_what_the_release_printed(release, captures):
    for capture in captures:
        released = read(release / "stacks" / f"{capture.name}.json")
        assert len(released["execution"]) == read(capture / "capture.json")["samples"]
        for name, today in stored_stacks(capture).items():
            assert len(today) == len(released[name]), (capture.name, name)
            for ours, theirs in zip(today, released[name]):
                assert released_part(ours, theirs) == theirs, (capture.name, name)


def test_the_captures_have_every_part_of_the_format(release):
    stacks = [read(path) for path in release.glob("stacks/*.json")]
    samples = [sample for answers in stacks for answer in answers.values() for sample in answer]
    requests = [request for path in release.glob("requests/*.json") for request in read(path)]
    assert {name for answers in stacks for name in answers} >= {"gdb", "libgcc", "libunwind-local"}
    assert {sample["stop"] for sample in samples} >= {"root", "end", "unasked"}
    assert "trampoline" in {frame["kind"] for sample in samples for frame in sample["frames"]}
    assert {name for request in requests for name in request.get("extras", ())} == {"pauth_mask", "vg"}
    assert any(len(request.get("ranges", ())) > 1 for request in requests)


def test_stored_answers_are_judged_on_every_sample(release):
    for capture in release.glob("captures/in_process-*"):
        released = read(release / "stacks" / f"{capture.name}.json")
        runs = check(*(f"--unwinder={name}" for name in released if name != "execution"), capture)
        for name, run in runs.items():
            unasked = [sample["stop"] for sample in released[name]].count("unasked")
            assert run["samples"] == len(released[name])
            assert run["outcomes"]["unasked"] == unasked
            assert run["outcomes"]["correct"] > 0


def test_a_capture_keeps_the_hash_by_which_results_name_it(release, tmp_path):
    released = {run["input"]: run["capture_hash"] for run in read(release / "results/stored.json")["runs"]}
    unwindiff("check", "--json", tmp_path / "today.json", "-u", "gdb", *released, status=None, cwd=release)
    assert {run["input"]: run["capture_hash"] for run in read(tmp_path / "today.json")["runs"]} == released


def test_a_new_recording_has_the_released_fields_and_registers(release, arch, tmp_path):
    """The first test shows that the reader goes by DWARF numbers, so this one shows it of the writer."""

    def patterned(samples):
        """The targets give each callee-saved register a pattern. Addresses depend on the environment."""
        frames = [frame.get("registers", {}) for sample in samples for frame in sample["frames"]]
        return [{name: value for name, value in frame.items() if "7e57" in value[:6]} for frame in frames]

    capture = release / "captures" / f"call_chain-{arch}"
    program = shutil.copy(next(capture.glob("root/**/call_chain")), tmp_path / "program")
    program.chmod(0o755)
    metadata = read(capture / "capture.json")
    labels = [f"--label={key}={value}" for key, value in metadata["labels"].items()]
    unwindiff("record", "-o", tmp_path / "capture", *labels, "--", program)
    assert set(fields(metadata)) - set(fields(read(tmp_path / "capture/capture.json"))) == set()
    released = patterned(read(release / "stacks" / f"{capture.name}.json")["execution"])
    assert any(released) and patterned(unwind(tmp_path / "capture", "execution", "--registers")) == released


@pytest.mark.parametrize("name", ["builtin", "fp", "stored", "libraries"])
def test_report_keeps_all_of_the_results_and_renders_them(release, name, tmp_path):
    outputs = [f"--{view}={tmp_path / view}" for view in ("json", "html", "junit", "markdown")]
    result = unwindiff("report", *outputs, f"results/{name}.json", status=None, cwd=release)
    assert result.returncode in (0, 1), result.stderr

    def in_order(runs):
        return sorted(runs, key=lambda run: (run["input"], run["unwinder"]))

    released = in_order(read(release / "results" / f"{name}.json")["runs"])
    assert released_part(in_order(read(tmp_path / "json")["runs"]), released) == released
    for view in "html", "junit", "markdown":
        assert all(run["unwinder"] in (tmp_path / view).read_text() for run in released)


def test_results_serve_as_a_baseline(release, tmp_path):
    def changes(unwinder, baseline, status):
        options = "-u", unwinder, "--baseline", f"results/{baseline}.json", "--json", tmp_path / "today.json"
        unwindiff("check", *options, CALL_CHAIN, status=status, cwd=release)
        lists = read(tmp_path / "today.json")["baseline"]
        return [sum(change["count"] for change in lists[name]) for name in ("broken", "fixed")]

    (run,) = read(release / "results/fp.json")["runs"]
    failures = run["samples"] - run["outcomes"].get("correct", 0)
    assert changes("builtin", "builtin", 0) == changes(FRAME_POINTER, "fp", 0) == [0, 0]
    assert changes("builtin", "fp", 0) == [0, failures]
    assert changes(FRAME_POINTER, "builtin", 1) == [failures, 0]


def test_the_suites_expectations_excuse_the_results_that_they_did(release):
    unwindiff("expect", "results/libraries.json", status=1, cwd=release)
    unwindiff("expect", *released_expectations(release), "results/libraries.json", cwd=release)


def test_proposed_expectations_excuse_stored_results_and_a_new_check(release):
    for command in ("expect", "results/fp.json"), ("check", "-u", FRAME_POINTER, CALL_CHAIN):
        unwindiff(*command, status=1, cwd=release)
        unwindiff(*command, "--expect=own-expectations.json", cwd=release)
