"""`reduce` keeps a finding, and little else."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import BUILD, check, unwind, unwindiff
from perf.binaries import BIAS, library
from perf.builder import EVENT, Event, Recording, words
from perf.real import CLOCK, DWARF, record_whole, why_recording_is_forbidden

PROGRAM = Path(__file__).parent / "program.c"
FAULTY = ("-u", f"faulty={BUILD}/tests/reduce/faulty_adapter")
SECRET = b"swordfish"


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    """Gives the capture for an architecture. The program itself is gone, as on another machine."""
    folder = tmp_path_factory.mktemp("captures")

    def capture(arch):
        if not (folder / arch).exists():
            program = ARCHITECTURES[arch].compile(PROGRAM, folder / "program")
            options = ["--from", "leaf", "--max-samples", 20, "--all-stacks", "--label", "frozen=true"]
            unwindiff("record", "-o", folder / arch, *options, "--", program, 1, SECRET.decode())
            program.unlink()
        return folder / arch

    return capture


@pytest.fixture
def capture(captures):
    return captures("x86_64")


def largest_finding(source, *options):
    return check(*FAULTY, *options, source)["faulty"]["findings"][0]


def reduce(source, finding, output, *options, status=0):
    return unwindiff(
        "reduce", *FAULTY, *options, source, "--finding", finding["id"], "-o", output, status=status
    )


def assert_replays(output, finding, *options):
    run = check(*FAULTY, *options, output)["faulty"]
    keys = ("id", "outcome", "cause", "module", "symbol")
    assert run["samples"] == 1
    assert [[found[key] for key in keys] for found in run["findings"]] == [[finding[key] for key in keys]]


def files_in(capture):
    paths = [path for path in (capture / "root").rglob("*") if not path.is_dir()]
    assert not any(path.is_symlink() for path in paths)
    return sorted(path.name for path in paths)


def records_of(capture):
    """The data of the first compressed record_whole, which is all that one sample needs."""
    data = (capture / "perf.data").read_bytes()
    start = int.from_bytes(data[40:48], "little")
    size = int.from_bytes(data[start + 6 : start + 8], "little")
    # zstd complains that the frame has no end, once it has given what is there.
    expanded = subprocess.run(
        ["zstd", "-d"], input=data[start + 8 : start + size], capture_output=True
    ).stdout
    assert b"program" in expanded
    return expanded


@pytest.mark.parametrize("arch", ["i386", "x86_64", "aarch64"])
def test_one_sample_with_the_frames_and_the_file_that_it_needs(arch, captures, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "stop")
    finding = largest_finding(captures(arch))
    result = reduce(captures(arch), finding, tmp_path / "small")
    moved = shutil.move(tmp_path / "small", tmp_path / "moved")

    assert_replays(moved, finding)
    assert files_in(moved) == ["program"]
    assert "may be private" in result.stderr and "unwindiff check -u faulty=" in result.stdout
    (line,) = unwind(moved)
    assert ([frame["symbol"] for frame in line["frames"]], line["stop"]) == (
        ["leaf", "inner", "outer"],
        "dump-limit",
    )


def test_what_the_finding_does_not_need_is_cleared(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "shift")
    reduce(capture, largest_finding(capture), tmp_path)
    metadata = (tmp_path / "capture.json").read_bytes()

    assert SECRET in records_of(capture) and SECRET not in records_of(tmp_path) + metadata
    assert "frozen" not in json.loads(metadata)["labels"]


def test_a_crash_needs_no_stack_at_all(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "abort")
    finding = largest_finding(capture)
    assert " 0 of " in reduce(capture, finding, tmp_path).stdout
    assert_replays(tmp_path, finding)


def test_with_all_frames_a_mended_unwinder_is_correct(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "stop")
    finding = largest_finding(capture)
    reduce(capture, finding, tmp_path, "--all-frames", "--sample", 5)
    assert_replays(tmp_path, finding)
    assert json.loads((tmp_path / "capture.json").read_text())["reduced"]["sample"] == 5

    monkeypatch.delenv("FAULT")
    assert check(*FAULTY, tmp_path, status=0)["faulty"]["outcomes"] == {"correct": 1}


def test_gdb_can_be_the_reference(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "stop")
    finding = largest_finding(capture, "--reference", "gdb")
    assert "--reference gdb" in reduce(capture, finding, tmp_path, "--reference", "gdb").stdout
    assert_replays(tmp_path, finding, "--reference", "gdb")


def test_a_real_recording_becomes_a_capture_that_needs_no_gdb(tmp_path, monkeypatch):
    if reason := why_recording_is_forbidden(tmp_path):
        pytest.skip(reason)
    monkeypatch.setenv("FAULT", "stop")
    program = ARCHITECTURES["x86_64"].compile(PROGRAM, tmp_path / "program")
    recording = record_whole(tmp_path, (*CLOCK, *DWARF, "-N"), program, 20000)
    finding = next(
        found for found in check(*FAULTY, recording)["faulty"]["findings"] if found["symbol"] == "inner"
    )

    reduce(recording, finding, tmp_path / "small")
    program.unlink()
    monkeypatch.setenv("UNWINDIFF_GDB", "/no/gdb")
    assert_replays(tmp_path / "small", finding)
    assert files_in(tmp_path / "small") == ["program"]


def test_jit_names_a_short_register_mask_and_a_flat_symfs_carry_over(tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "abort")
    binary = library(tmp_path / "files/lib.so")
    (tmp_path / "files/perf-7.map").write_text("1000 10 jitted\n2000 10 private\n")
    event = Event(register_mask=0x1C0)
    records = [binary.load(1, name="/board/lib.so"), EVENT.mapping(1, 0x1000, 0x2000, "//anon")]
    path = Recording([*records, event.sample(2, 0x1004, words(BIAS))], [event]).save(tmp_path)
    finding = largest_finding(path, "--symfs", tmp_path / "files")

    reduce(path, finding, tmp_path / "small", "--symfs", tmp_path / "files")
    assert finding["symbol"] == "jitted"
    assert_replays(tmp_path / "small", finding)
    assert (tmp_path / "small/root/tmp/perf-7.map").read_text() == "1000 10 jitted\n"


@pytest.mark.parametrize("options", [(), ("--sample", 300, "--all-frames")])
def test_the_one_sample_that_spoils_a_cache_is_kept_from_among_many(tmp_path, monkeypatch, options):
    monkeypatch.setenv("FAULT", "cache")
    program = ARCHITECTURES["x86_64"].compile(PROGRAM, tmp_path / "program")
    source, small = tmp_path / "capture", tmp_path / "small"
    unwindiff("record", "-o", source, "--from", "outer", "--max-samples", 400, "--gdb", "off", "--", program)
    finding = next(
        found for found in check(*FAULTY, source)["faulty"]["findings"] if found["symbol"] == "leaf"
    )

    output = reduce(source, finding, small, *options).stdout
    program.unlink()
    origin = json.loads((small / "capture.json").read_text())["reduced"]
    assert origin["sample"] == (300 if options else finding["first_sample"])
    assert f"earlier  {origin['earlier']}, kept whole" in output and str(program) in output
    assert [line["frames"][0]["symbol"] for line in unwind(small)] == ["outer", "leaf"]
    run = check(*FAULTY, small, status=1)["faulty"]
    assert [(found["id"], found["ranges"]) for found in run["findings"]] == [(finding["id"], "1")]
    if options:
        monkeypatch.delenv("FAULT")
        assert check(*FAULTY, small, status=0)["faulty"]["outcomes"] == {"correct": 2}


def test_a_fault_that_needs_all_the_earlier_samples_keeps_them(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "tire")
    finding = largest_finding(capture)
    reduce(capture, finding, tmp_path)
    run = check(*FAULTY, tmp_path, status=1)["faulty"]
    assert run["outcomes"] == {"correct": finding["first_sample"], "short": 1}
    assert [found["id"] for found in run["findings"]] == [finding["id"]]


def test_a_fault_that_does_not_come_again_is_reported_and_nothing_is_written(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "stop")
    finding = largest_finding(capture)
    monkeypatch.setenv("FAULT", "once")
    monkeypatch.setenv("MARK", str(tmp_path / "mark"))
    result = reduce(capture, finding, tmp_path / "small", status=2)
    assert "varies from run to run" in result.stderr and list(tmp_path.iterdir()) == [tmp_path / "mark"]


def test_an_unknown_finding_gets_a_list_of_those_there_are(capture, tmp_path, monkeypatch):
    monkeypatch.setenv("FAULT", "stop")
    result = reduce(capture, {"id": "nonsense"}, tmp_path / "small", status=2)
    assert "no finding nonsense" in result.stderr and largest_finding(capture)["id"] in result.stderr


def test_the_output_replaces_neither_the_input_nor_a_folder_of_the_users(capture, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "would replace the input" in reduce(capture, {"id": "0"}, capture, status=2).stderr
    assert "not a capture" in reduce(capture, {"id": "0"}, tmp_path, status=2).stderr
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_pipe_is_refused(tmp_path):
    assert "not a pipe" in reduce("-", {"id": "0"}, tmp_path, status=2).stderr
