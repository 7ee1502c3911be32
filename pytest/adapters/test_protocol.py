"""The bytes of the protocol, and what the harness does about an adapter that breaks it."""

import json
from pathlib import Path

import pytest

from driver.command import check, unwind, unwindiff
from perf.binaries import BIAS, library
from perf.builder import EVENT, STACK_ADDRESS, Recording

SCRIPTED = Path(__file__).with_name("scripted.py")
BAD_PC = 0xBAD


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """Gives the requests that the adapter gets for a recording of these records."""
    monkeypatch.setenv("ADAPTER_LOG", str(tmp_path / "log"))

    def converse(*records):
        unwind(Recording(records).save(tmp_path), SCRIPTED)
        logged = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
        assert not any(request["left"] for request in logged)
        return logged

    return converse


def samples_at(folder, *pcs):
    return Recording([EVENT.sample(time, pc) for time, pc in enumerate(pcs, 1)]).save(folder)


def test_the_requests_carry_the_module_and_the_sample(requests, tmp_path):
    binary = library(tmp_path / "libone.so")
    hello, prepare, module, sample = requests(binary.load(1), EVENT.sample(2, BIAS + 5, b"8 bytes!"))
    # The System V ABI's DWARF numbers: rip, rsp and rbp, no link register, and rbx, rbp, r12 to r15.
    assert (hello["numbers"], hello["arch"]) == ([2, 8, 16, 7, 6, 2**32 - 1, 0xF048], "x86_64")
    assert prepare["space"] == module["space"] == sample["space"]
    assert (module["kind"], module["bias"]) == (0, BIAS)
    assert module["names"] == [str(binary.path), str(binary.path), ""]
    for name in ("eh_frame", "eh_frame_hdr"):
        address, size = binary.section(f".{name}")
        assert module[name] == [BIAS + address, size]
    text = BIAS + binary.section(".text")[0]
    assert [flags for start, size, _, _, flags in module["segments"] if start <= text < start + size] == [5]
    assert (sample["registers"]["16"], sample["registers"]["7"]) == (BIAS + 5, STACK_ADDRESS)
    assert sample["ranges"] == [[STACK_ADDRESS, b"8 bytes!".hex()]]


def test_a_new_module_is_added_and_a_replaced_one_flushes(requests):
    logged = requests(
        EVENT.mapping(1, 0x10000, 0x1000, "/absent/a"),
        EVENT.sample(2),
        EVENT.mapping(3, 0x20000, 0x1000, "/absent/b"),
        EVENT.sample(4),
        EVENT.mapping(5, 0x10000, 0x1000, "/absent/c"),
        EVENT.sample(6),
    )
    steps = [request["names"][0][-1] if "names" in request else request["type"] for request in logged]
    assert steps[:7] == ["hello", "prepare", "a", "unwind", "b", "unwind", "flush"]
    assert (sorted(steps[7:9]), steps[9:]) == (["b", "c"], ["unwind"])


def test_at_most_64_address_spaces_live_and_each_sample_meets_its_own(requests):
    pids = range(100, 170)
    maps = [EVENT.mapping(1, pid << 12, 0x1000, f"/absent/{pid}", pid=pid) for pid in pids]
    samples = [EVENT.sample(time, pid << 12, pid=pid) for time, pid in enumerate([*pids, *pids], 2)]
    live, answered = {}, 0
    for request in requests(*maps, *samples)[1:]:
        space = request["space"]
        assert space < 64 and (space in live) == (request["type"] != "prepare")
        if request["type"] == "prepare":
            live[space] = []
        elif request["type"] == "finish":
            del live[space]
        elif request["type"] == "module":
            live[space].append(request["start"])
        else:
            assert live[space] == [request["registers"]["16"]]
            answered += 1
    assert answered == len(samples)


def test_a_request_larger_than_a_pipe_arrives_whole(requests):
    maps = [EVENT.mapping(1, index << 16, 0x1000, f"/absent/{index}") for index in range(1, 300)]
    stack = bytes(range(256)) * 250
    assert requests(*maps, EVENT.sample(2, stack=stack))[-1]["ranges"] == [[STACK_ADDRESS, stack.hex()]]


@pytest.mark.parametrize(
    "deed, stop, complaint",
    [
        ("exit", "crash", "exited with status 0"),
        ("text", "crash", "something other than one reply"),
        ("twice", "crash", "something other than one reply"),
        ("huge", "crash", "something other than one reply"),
        ("stale", "crash", "that of another request"),
        ("too-few-frames", "crash", "ends too early"),
        ("too-many-frames", "crash", "more than 4096 frames"),
        ("bad-kind", "crash", "kind is unknown"),
        ("bad-register", "crash", "number is too high"),
        ("no-stop", "crash", "stop reason is empty"),
        ("unended", "crash", "string has no end"),
        ("half", "timeout", "no reply in 1000 ms"),
        ("longer", "done", ""),
    ],
)
def test_a_bad_reply_costs_one_sample(tmp_path, deed, stop, complaint):
    environment = {"ADAPTER_DEED": deed, "UNWINDIFF_ADAPTER_TIMEOUT_MS": "1000"}
    recording = samples_at(tmp_path, 1, BAD_PC, 3)
    result = unwindiff("unwind", "-u", SCRIPTED, "--format", "jsonl", recording, env=environment)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["stop"] for line in lines] == ["done", stop, "done"]
    assert lines[2]["frames"][0]["pc"] == "0x3"
    assert complaint in result.stderr


def test_an_adapter_that_always_hangs_is_asked_ever_less(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPTER_DEED", "silent")
    monkeypatch.setenv("UNWINDIFF_ADAPTER_TIMEOUT_MS", "20")
    stops = [line["stop"] for line in unwind(samples_at(tmp_path, *[BAD_PC] * 5000), SCRIPTED)]
    # Four in a row, and one after each of the pauses of 4, 16, 64, 256 and 1,024 samples.
    assert (stops.count("timeout"), stops.count("unasked")) == (9, 4991)


@pytest.mark.parametrize(
    "deed, complaint",
    [
        ("hello-exit", "exited with status 3"),
        ("hello-version", "version of the protocol"),
        ("hello-silent", "no reply in 5000 ms"),
    ],
)
def test_a_failed_hello_is_a_set_up_error(tmp_path, deed, complaint):
    result = unwindiff("check", "-u", SCRIPTED, samples_at(tmp_path, 1), env={"ADAPTER_DEED": deed}, status=2)
    assert "hello" in result.stderr and complaint in result.stderr


@pytest.mark.parametrize(
    "path, complaint",
    [
        ("/bin/echo", "hello"),
        ("/bin/cat", "hello"),
        ("./absent", "No such file"),
        ("./perf.data", "Permission denied"),
        ("./", "neither a program nor a folder of programs"),
    ],
)
def test_what_is_no_adapter_is_refused(tmp_path, path, complaint):
    result = unwindiff("unwind", "-u", path, samples_at(tmp_path, 1), cwd=tmp_path, status=2)
    assert complaint in result.stderr


def test_a_timeout_that_is_no_number_is_refused(tmp_path):
    environment = {"UNWINDIFF_ADAPTER_TIMEOUT_MS": "5s"}
    result = unwindiff("unwind", "-u", "libdw", samples_at(tmp_path, 1), env=environment, status=2)
    assert "UNWINDIFF_ADAPTER_TIMEOUT_MS takes a whole number" in result.stderr


def test_an_unsupported_architecture_never_passes(record, monkeypatch):
    monkeypatch.setenv("ADAPTER_DEED", "unsupported")
    run = check("-u", SCRIPTED, record("x86_64"), status=1)["scripted"]
    assert (run["outcomes"], run["unsupported"]) == ({"unsupported": run["samples"]}, "no port yet")
    assert "\x1b" not in run["unwinder_version"]


def test_a_folder_serves_only_the_architectures_that_it_has(record, tmp_path):
    (tmp_path / "aarch64").symlink_to(SCRIPTED)
    assert {line["stop"] for line in unwind(record("aarch64"), tmp_path)} == {"done"}
    run = check("-u", tmp_path, record("x86_64"), status=1)["scripted"]
    assert run["unsupported"] == f"{tmp_path} has no adapter named x86_64"


@pytest.mark.parametrize("flags", [0, 2])
def test_requests_are_sent_ahead_only_to_an_adapter_that_takes_them(tmp_path, monkeypatch, flags):
    monkeypatch.setenv("ADAPTER_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("ADAPTER_FLAGS", str(flags))
    check("-u", SCRIPTED, "--ask-gdb", "none", samples_at(tmp_path, *range(1, 200)))
    logged = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    samples = [request for request in logged if request["type"] == "unwind"]
    assert [request["registers"]["16"] for request in samples] == list(range(1, 200))
    assert any(request["more_waits"] for request in samples) == bool(flags)


@pytest.mark.parametrize("deed", ["exit", "text", "stale", "bad-kind"])
def test_a_failure_amid_requests_sent_ahead_falls_on_its_own_sample(tmp_path, monkeypatch, deed):
    monkeypatch.setenv("ADAPTER_DEED", deed)
    monkeypatch.setenv("ADAPTER_FLAGS", "2")
    pcs = [BAD_PC if index in (20, 21, 70, 149) else 1 for index in range(150)]
    run = check("-u", SCRIPTED, "--ask-gdb", "none", samples_at(tmp_path, *pcs))["scripted"]
    assert [(each["outcome"], each["ranges"]) for each in run["findings"]] == [("crash", "20-21,70,149")]


def test_no_request_is_sent_ahead_past_a_change_of_mappings(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPTER_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("ADAPTER_FLAGS", "2")
    records = []
    for time, name in enumerate("abc"):
        records.append(EVENT.mapping(10 * time + 1, 0x10000, 0x1000, f"/absent/{name}"))
        records += [EVENT.sample(10 * time + later) for later in (2, 3, 4)]
    check("-u", SCRIPTED, "--ask-gdb", "none", Recording(records).save(tmp_path))
    logged = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    steps = [each["names"][0][-1] if "names" in each else "." * (each["type"] == "unwind") for each in logged]
    assert "".join(steps) == "a...b...c..."
