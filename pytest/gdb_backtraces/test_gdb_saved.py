"""GDB served from saved samples, held against execution, against live GDB and against the source."""

import shlex
import shutil
import subprocess

import pytest

from driver.command import check, unwind, unwindiff
from perf.real import RECORD


def saved(capture, *options):
    """Through the bare perf.data, which has no stored answers."""
    return unwind(capture / "perf.data", "gdb", "--symfs", capture / "root", *options)


def places(sample):
    return [(frame["pc"], frame["sp"], frame["kind"]) for frame in sample["frames"]]


def test_a_saved_sample_gives_what_the_live_program_gave(handler_capture):
    pairs = zip(
        saved(handler_capture, "--registers"), unwind(handler_capture, "gdb", "--registers"), strict=True
    )

    for from_sample, live in pairs:
        assert (places(from_sample), from_sample["stop"]) == (places(live), live["stop"])
        assert live["stop"] == "root" or live["arch"] == "arm"  # where no table marks _start
        if live["frames"][0]["symbol"].startswith("__x86.get_pc_thunk") and len(live["frames"]) == 1:
            continue  # it has no CFI, and ebp is 0
        assert from_sample["frames"][1]["registers"].items() <= live["frames"][1]["registers"].items()


def test_rules_for_floating_point_and_vector_registers_leave_ppc64les_general_ones_alone(build, record):
    capture = record(build("ppc64le", "saves_floats.c"), "--gdb", "off", "--from", "saves_floats")

    run = check("-u", "gdb", capture)["gdb"]
    assert run["outcomes"] == {"correct": run["samples"]} and run["registers_checked"] > 0


def test_a_capture_without_stored_answers_is_put_to_gdb(build, record):
    capture = record(build("x86_64", "frames.c"), "--gdb", "off", "--from", "leaf")

    run = check("-u", "gdb", capture)["gdb"]

    assert run["outcomes"] == {"correct": run["samples"]}
    assert run["unwinder_version"] in subprocess.check_output(["gdb-multiarch", "--version"], text=True)


def test_the_end_of_the_dump_is_told_from_other_stops(arch, build, record):
    capture = record(build(arch, "deep.c"), "--from", "work", "--stack-size", 2048, "--max-samples", 3)

    for from_sample, live in zip(saved(capture), unwind(capture, "gdb"), strict=True):
        frames = places(from_sample)
        assert from_sample["stop"] == "dump-limit"
        assert 6 <= len(frames) <= 10 and frames == places(live)[: len(frames)]


def test_memory_below_sp_is_not_served_and_not_blamed_on_the_size_of_the_dump(build, record):
    capture = record(build("x86_64", "red_zone.c", "-O0"), "--from", "leaf")

    assert [sample["stop"] for sample in saved(capture)] == ["root", "below-sp", "root"]
    assert [sample["stop"] for sample in unwind(capture, "gdb")] == ["root", "root", "root"]


@pytest.mark.parametrize("bits", [128, 512])
def test_a_cfa_that_depends_on_the_vector_length(bits, build, record):
    program = build("aarch64", "scalable.c", "-march=armv8.2-a+sve", "-fomit-frame-pointer")
    capture = record(program, "--cpu", f"max,sve-default-vector-length={bits // 8}", "--from", "leaf")

    run = check("-u", "gdb", capture)["gdb"]

    assert run["outcomes"] == {"correct": run["samples"]}
    assert [places(sample) for sample in saved(capture)] == [
        places(sample) for sample in unwind(capture, "gdb")
    ]


def test_signed_addresses_are_stripped_although_perf_records_no_mask(build, record):
    capture = record(build("aarch64", "deep.c", "-mbranch-protection=pac-ret"), "--max-samples", 40)

    assert [places(sample) for sample in saved(capture)] == [
        places(sample) for sample in unwind(capture, "gdb")
    ]


def test_a_file_that_gdb_cannot_load_costs_only_the_samples_that_need_it(build, record, faulty_gdb):
    capture = record(build("x86_64", "deep.c"), "--gdb", "off", "--max-samples", 3)
    settings = faulty_gdb("if command.startswith('add-symbol-file'): return ''")

    result = unwindiff("unwind", "-u", "gdb", "--format", "jsonl", capture, status=None, env=settings)

    assert result.stdout.count('"stop":"unsupported"') == 3
    assert result.stderr.count("cannot load") == 1


def test_interleaved_processes_of_two_architectures(build, tmp_path):
    """More processes than there are GDBs. Those that are not PIE have different code at one address."""
    programs = [
        shutil.copy(build(arch, "deep.c", "-no-pie", optimization), tmp_path / f"{arch}{optimization}")
        for arch in ("x86_64", "i386")
        for optimization in ("-O1", "-O2", "-Os")
    ]
    script = "".join(f"{shlex.quote(str(program))} 100000000 & " for program in programs) + "wait"
    data = tmp_path / "perf.data"
    perf = [
        "perf",
        *RECORD,
        "-q",
        "-e",
        "cpu-clock:u",
        "-F",
        "200",
        "--call-graph",
        "dwarf,32768",
        "-o",
        data,
    ]
    subprocess.run([*perf, "sh", "-c", script], check=True)

    samples = [sample for sample in unwind(data, "gdb") if sample["frames"][0]["symbol"] == "work"]

    assert {sample["frames"][0]["module"] for sample in samples} == set(map(str, programs))
    for sample in samples:
        assert [frame["symbol"] for frame in sample["frames"][:42]] == ["work", *["descend"] * 40, "main"]
        assert sample["stop"] == "root"
