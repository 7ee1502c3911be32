"""GDB's backtraces of a live program, held against execution and against the program's source."""

import json
import os
import shutil

import pytest

from driver.command import check, unwind, unwindiff


def names(sample):
    return [frame["symbol"] for frame in sample["frames"]]


def has_unknown_trampoline(capture):
    """GDB knows the kernel's on ppc64le, whose first instruction QEMU 7 leaves out. It has no CFI."""
    metadata = json.loads((capture / "capture.json").read_text())
    return metadata["arch"] == "ppc64le" and metadata["qemu"].startswith("7.")


def test_frames_are_physical_and_cross_a_signal(handler_capture):
    sample = next(sample for sample in unwind(handler_capture, "gdb") if names(sample)[0] == "leaf")

    assert names(sample)[:3] == ["leaf", "holds_inlined", "handler"]
    kinds = [frame["kind"] for frame in sample["frames"]]
    if has_unknown_trampoline(handler_capture):
        return
    assert kinds[:5] == ["interrupted", "return", "return", "trampoline", "interrupted"]
    assert set(kinds[5:]) <= {"return"}


def test_every_frame_and_register_is_as_execution_has_it(callback_capture):
    run = check("-u", "gdb", callback_capture)["gdb"]

    assert run["outcomes"] == {"correct": run["samples"]}
    assert run["registers_checked"] > run["samples"] > 10


def test_so_they_are_past_a_signal_unless_the_trampoline_has_wrong_cfi(handler_capture):
    run = check("-u", "gdb", handler_capture)["gdb"]
    is_qemu_10 = json.loads((handler_capture / "capture.json").read_text())["qemu"].startswith("10.")
    # That vDSO takes eip from the slot of cs: see docs/findings.md.
    known = {("[vdso]", "bad-cfi")} if is_qemu_10 and run["arch"] == "i386" else set()
    known |= {("[sigtramp]", "no-cfi")} if has_unknown_trampoline(handler_capture) else set()

    # A PC thunk has no CFI, and there GDB ends the stack if ebp is 0, as it is below a newer glibc's raise.
    findings = [
        each
        for each in run["findings"]
        if (each["cause"], each["symbol"][:19]) != ("no-cfi", "__x86.get_pc_thunk.")
    ]

    assert {(finding["module"], finding["cause"]) for finding in findings} <= known
    assert run["outcomes"].get("correct", 0) + sum(run["causes"].values()) == run["samples"] > 10


def test_signed_return_addresses_are_plain_above_a_signal_in_a_program_with_landing_pads(build, record):
    """Landing pads are enforced only where the C library has them too, as Debian 13's has."""
    program = build("aarch64", "frames.c", "-mbranch-protection=standard")
    capture = record(program, "--engine", "qemu", "--from", "handler", "--stack-size", 32768)

    run = check("-u", "gdb", capture)["gdb"]
    assert run["outcomes"] == {"correct": run["samples"]}


def test_the_backtrace_goes_past_main_to_the_entry_point(callback_capture):
    samples = unwind(callback_capture, "gdb")

    # On arm, no table marks _start as the root. On ppc64le it makes a tail call.
    ends = {"arm": ("same-frame", "_start"), "ppc64le": ("root", "__libc_start_main")}

    assert {(sample["stop"], names(sample)[-1]) for sample in samples} == {
        ends.get(samples[0]["arch"], ("root", "_start"))
    }


def test_memory_is_read_afresh_at_each_sample(build, record):
    """Each call writes its return address into stack that GDB has read before."""
    capture = record(build("aarch64", "deep.c"), "--max-samples", 100)

    assert check("-u", "gdb", capture)["gdb"]["outcomes"] == {"correct": 100}


def test_signed_return_addresses_are_stripped(build, record):
    program = build("aarch64", "deep.c", "-mbranch-protection=pac-ret+leaf")
    capture = record(program, "--max-samples", 40)

    run = check("-u", "gdb", capture)["gdb"]

    assert run["outcomes"] == {"correct": run["samples"]}


def test_the_ptrace_engine_needs_no_stub(build, record):
    capture = record(build(os.uname().machine, "frames.c"), "--engine", "ptrace", "--from", "handler")

    run = check("-u", "gdb", capture)["gdb"]

    assert run["outcomes"] == {"correct": run["samples"]}


@pytest.fixture(scope="module")
def program(build):
    return build("x86_64", "deep.c")


def stops(capture):
    return [sample["stop"] for sample in unwind(capture, "gdb")]


def test_a_crash_costs_one_sample_each_time(program, record, faulty_gdb):
    capture = record(program, "--max-samples", 7, env=faulty_gdb("if backtraces == 3: os.abort()"))

    assert stops(capture) == ["root", "root", "crash", "root", "root", "crash", "root"]


def test_an_error_in_our_script_is_no_verdict_on_gdb(program, faulty_gdb, tmp_path):
    env = faulty_gdb("if backtraces == 3: gdb.newest_frame = lambda: 1 / 0")

    message = unwindiff("record", "-o", tmp_path / "capture", "--", program, status=2, env=env).stderr
    assert "ZeroDivisionError" in message and not (tmp_path / "capture").exists()


def test_a_hang_costs_one_sample(program, record, faulty_gdb):
    capture = record(program, "--max-samples", 4, env=faulty_gdb("while backtraces == 3: pass"))

    assert stops(capture) == ["root", "root", "timeout", "root"]


@pytest.mark.parametrize(
    "fault",
    [
        "if command.startswith('add-symbol-file'): return ''",
        "command = command.split(' -o ')[0]",
    ],
    ids=["not-at-all", "elsewhere"],
)
def test_a_module_that_is_not_loaded_at_its_address_fails_the_recording(fault, program, faulty_gdb, tmp_path):
    result = unwindiff("record", "-o", tmp_path / "capture", "--", program, status=2, env=faulty_gdb(fault))

    assert "cannot load /" in result.stderr and "its code is not at 0x" in result.stderr
    assert not (tmp_path / "capture").exists()


@pytest.mark.parametrize(
    "gdb, complaint",
    [
        ("/absent", "UNWINDIFF_GDB is set, but /absent is not a program"),
        ("/bin/false", "/bin/false cannot run a Python script: GDB exited with status 1"),
    ],
)
def test_a_gdb_that_does_not_work_is_named_and_leaves_nothing(gdb, complaint, program, tmp_path):
    settings = {"UNWINDIFF_GDB": gdb, "TMPDIR": str(tmp_path)}

    result = unwindiff("record", "-o", tmp_path / "capture", "--", program, status=2, env=settings)

    assert complaint in result.stderr
    assert not list(tmp_path.iterdir())


def test_neither_the_users_settings_nor_odd_paths_matter(program, record, tmp_path):
    home = tmp_path / ("a 'long' \"home\"; $(false) é\n" + "x" * 120)
    (home / "tmp").mkdir(parents=True)
    for name in ".gdbinit", ".gdbearlyinit":
        (home / name).write_text("quit 1\n")
    settings = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PYTHONHOME": str(home), "LC_ALL": "C"}

    capture = record(shutil.copy(program, home), "--max-samples", 3, env=settings)

    assert stops(capture) == ["root"] * 3
    assert not list((home / "tmp").iterdir())
