"""Each failure names its cause, and leaves neither a process nor half a capture behind."""

import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import UNWINDIFF, unwindiff
from record.recordings import BOTH_ENGINES, EVERY_ENGINE, HOST, Recording

FOREIGN = next(each for each in ARCHITECTURES.values() if each != HOST and each.name != "i386")


@pytest.fixture
def refusal(tmp_path):
    """Records into an empty folder, expects an error, and returns the message."""

    def record(*arguments, env=None):
        folder = tmp_path / "output"
        folder.mkdir(exist_ok=True)
        result = unwindiff("record", "-o", folder / "capture", *arguments, status=2, env=env)
        assert (result.stdout, list(folder.iterdir())) == ("", [])
        return result.stderr

    return record


def processes_that_mention(text):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path.parent.name] if os.fsencode(text) in path.read_bytes() else []
        except OSError:
            continue
    return found


def altered(program, path, change):
    path.write_bytes(change(program.read_bytes()))
    path.chmod(0o755)
    return path


def test_missing_program(refusal, tmp_path):
    assert "No such file" in refusal("--", tmp_path / "absent")
    assert "no such program in PATH" in refusal("--", "unwindiff-absent")


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda data: b"#!/bin/sh\n", "not an ELF file"),
        (lambda data: b"", "not an ELF file"),
        (lambda data: data[:5000], "cut short"),
        (lambda data: data[:18] + b"\x2b\x00" + data[20:], "unknown architecture (ELF machine 43"),
        (lambda data: data.replace(b"/ld-linux", b"/no-linux"), "give --sysroot"),
    ],
    ids=["script", "empty", "cut", "architecture", "linker"],
)
def test_file_that_cannot_run(refusal, scenes, tmp_path, change, cause):
    assert cause in refusal("--", altered(scenes, tmp_path / "program", change))


def test_library_or_file_without_permission(refusal, workshop, scenes, tmp_path):
    assert "no entry point" in refusal("--", workshop.build(HOST, "library.c", "-shared", "-fPIC"))
    assert "cannot execute" in refusal("--", shutil.copyfile(scenes, tmp_path / "plain"))


def test_missing_tools(refusal, scenes, tmp_path):
    nowhere = {"PATH": str(tmp_path), "UNWINDIFF_QEMU": "", "UNWINDIFF_GDB": ""}
    assert "package qemu-user" in refusal("--", scenes, env=nowhere)
    assert "UNWINDIFF_GDB" in refusal("--", scenes, env={"UNWINDIFF_GDB": str(tmp_path / "gdb")})


def test_missing_sysroot(refusal, workshop, tmp_path):
    program = workshop.build(FOREIGN, "scenes.c")
    assert "is not a folder" in refusal("--sysroot", tmp_path / "absent", "--", program)
    assert "the dynamic linker of" in refusal("--sysroot", tmp_path, "--", program)
    assert "use --engine qemu" in refusal("--engine", "ptrace", "--", program)


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--every", "0"], "--every takes a whole number"),
        (["--max-samples", "many"], "--max-samples takes a whole number"),
        (["--stack-size", "65536"], "--stack-size can be at most"),
        (["--stack-size", "100"], "multiple of 8"),
        (["--gdb", "maybe"], "first|all|off"),
        (["--engine", "ptrace", "--cpu", "max"], "--cpu is for QEMU"),
        (["--cpu", "abacus"], "does it know that --cpu"),
        (["--label", "plain"], "KEY=VALUE"),
        (["--from", "absent"], "have such a function"),
        (["--from", "worker"], "exited with status 0 before it reached worker"),
        (["--from", "strlen"], "IFUNC"),
        (["--from", "scenes+0x999999"], "no module scenes with code at that offset"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_option(refusal, scenes, options, cause):
    assert cause in refusal("--gdb", "off", *options, "--", scenes)


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
@pytest.mark.parametrize(
    "scene, cause",
    [
        ("crash", "signal 11 (Segmentation fault)"),
        ("quit", "exited with status 7"),
        ("block", "--timeout"),
        ("exec", "called exec"),
    ],
)
def test_samples_before_an_early_end_are_kept(machine, scenes, capture, scene, cause):
    timeout = 2 if scene == "block" else 60
    recording = Recording(machine, capture, "--timeout", timeout, "--", scenes, scene, capture)
    assert cause in recording.messages and cause in recording.metadata["ending"]
    assert recording.inside("main") and not recording.metadata["returned"]
    assert not processes_that_mention(str(capture))


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
@pytest.mark.parametrize("scene", ["fault", "gone"])
def test_samples_are_kept_when_another_thread_ends_the_program(machine, scenes, capture, scene):
    recording = Recording(machine, capture, "--", scenes, scene, capture)
    assert "samples until then are kept" in recording.messages
    assert recording.inside("main") and not processes_that_mention(str(capture))


def test_program_that_closes_the_stub_is_told_so(scenes, capture):
    assert "closed the descriptor" in Recording(BOTH_ENGINES[0], capture, "--", scenes, "hang up").messages


def test_folder_that_is_no_capture_is_left_alone(scenes, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "capture" in unwindiff("record", "-o", tmp_path, "--", scenes, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
def test_ctrl_c_leaves_nothing(machine, scenes, tmp_path, capture):
    command = [UNWINDIFF, "record", "-o", capture, "--engine", machine.engine, "--", scenes, "block", capture]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while not list(tmp_path.iterdir()) and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
    assert process.returncode == -signal.SIGINT
    assert not list(tmp_path.iterdir()) and not processes_that_mention(str(capture))


@pytest.mark.parametrize("machine", EVERY_ENGINE, ids=str)
def test_sigkill_leaves_no_process_of_a_program_that_forked(machine, scenes, tmp_path, capture):
    sign = tmp_path / "forked"
    command = [UNWINDIFF, "record", "-o", capture, "--engine", machine.engine, "--", scenes, "keep", sign]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        while not sign.exists() and process.poll() is None:
            time.sleep(0.01)
        assert len(processes_that_mention(str(sign))) >= 3
        process.kill()
    deadline = time.monotonic() + 30
    while processes_that_mention(str(sign)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not processes_that_mention(str(sign))


def test_full_disk_keeps_the_earlier_capture(scenes, tmp_path, capture):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    Recording(BOTH_ENGINES[-1], capture, "--", scenes)
    before = (capture / "perf.data").read_bytes()
    command = [UNWINDIFF, "record", "-o", capture, "--gdb", "off", "--", scenes, "print"]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_file_size)
    assert (result.returncode, "File too large" in result.stderr) == (2, True), result.stderr
    assert list(tmp_path.iterdir()) == [capture]
    assert (capture / "perf.data").read_bytes() == before
