"""An adapter with a planted fault fails the check, with the outcome and the cause that the fault deserves."""

import pytest

from adapters.recordings import faulty_adapter
from driver.architectures import ARCHITECTURES
from driver.command import check, unwind, unwindiff

pytestmark = pytest.mark.parametrize("arch", ARCHITECTURES)


def verdicts(run):
    return {(finding["outcome"], finding["cause"]) for finding in run["findings"]}


def test_the_adapter_passes_without_a_fault(record, arch, tmp_path):
    run = check("-u", faulty_adapter(tmp_path, "none"), record(arch), status=0)["none"]
    assert run["outcomes"] == {"correct": run["samples"]}


@pytest.mark.parametrize(
    "fault, outcome",
    [
        ("drop-frame", "wrong-frame"),
        ("invent-frame", "wrong-frame"),
        ("invent-root", "extra"),
        ("shift-sp", "wrong-frame"),
        ("corrupt-register", "wrong-register"),
        ("stop-early", "short"),
        ("wrong-fast-path", "wrong-frame"),
    ],
)
def test_a_wrong_answer_is_the_unwinders_fault(record, arch, tmp_path, fault, outcome):
    causes = {"unwinder"}
    # EHABI marks no root, and gives no SP in a prologue.
    if arch == "arm":
        limits = {"invent-root": {"no-cfi"}, "shift-sp": {"unwinder", "outside-body"}}
        causes = {**limits, "wrong-fast-path": limits["shift-sp"]}.get(fault, causes)
    run = check("-u", faulty_adapter(tmp_path, fault), record(arch), status=int("unwinder" in causes))[fault]
    assert run["outcomes"] == {outcome: run["samples"]}
    assert verdicts(run) == {(outcome, cause) for cause in causes}


def test_claiming_root_at_the_end_of_the_dump_is_a_guess(record, arch, tmp_path):
    capture = record(arch, "leaf", 256)
    honest = check("-u", faulty_adapter(tmp_path, "none"), capture, status=0)["none"]
    assert verdicts(honest) == {("short", "dump-limit")}
    claiming = check("-u", faulty_adapter(tmp_path, "claim-root"), capture, status=1)["claim-root"]
    assert verdicts(claiming) == {("short", "guess")}


@pytest.mark.parametrize("fault, outcome", [("abort", "crash"), ("hang", "timeout")])
@pytest.mark.parametrize("index", [1, 2])
def test_an_abort_or_a_hang_costs_one_sample(record, arch, tmp_path, monkeypatch, fault, outcome, index):
    """Sample 1 is the first that the adapter is sent ahead of time, together with those after it."""
    capture = record(arch)
    monkeypatch.setenv("FAULT_PC", unwind(capture, "execution")[index]["frames"][0]["pc"])
    monkeypatch.setenv("UNWINDIFF_ADAPTER_TIMEOUT_MS", "1000")
    run = check("-u", faulty_adapter(tmp_path, fault), capture, status=1)[fault]
    # The later samples are right only if the new process was told of the modules again.
    assert run["outcomes"] == {"correct": run["samples"] - 1, outcome: 1}
    assert verdicts(run) == {(outcome, "unwinder")}
    assert run["findings"][0]["first_sample"] == index


def test_a_librarys_use_of_stdin_and_stdout_stays_out_of_the_protocol(record, arch, tmp_path):
    result = unwindiff("check", "-u", faulty_adapter(tmp_path, "chatter"), record(arch))
    assert "stray line, and stdin gives -1" in result.stderr
    assert "stray" not in result.stdout
