"""The real perf: recording with it, and what `perf script` prints."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from driver.architectures import Architecture
from driver.command import TIMEOUT_SECONDS
from perf.binaries import HERE, X86_64

DWARF = ("--call-graph", "dwarf")
# Linux 7.3 refuses a user any call graph, unless the kernel's part is left out in so many words.
RECORD = ("record", "--user-callchains") if os.geteuid() else ("record",)
CLOCK = ("-e", "cpu-clock")
TEST_FREQUENCY = 1000
ATTEMPTS = 10


def build_workload(output: Path, *flags: str, arch: Architecture = X86_64) -> Path:
    return arch.compile(HERE / "workload.c", output, "-pthread", "-fno-ipa-sra", "-fno-ipa-cp", *flags)


def run_perf(folder: Path, *arguments: object) -> "subprocess.CompletedProcess[bytes]":
    """The folder is its home too, so that the user's settings and build-ID cache stay out of it."""
    environment = {**os.environ, "HOME": str(folder)}
    command = ["perf", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=TIMEOUT_SECONDS)


def why_recording_is_forbidden(folder: Path) -> str | None:
    """None if `perf record` works. Any failure but the kernel's refusal is an error."""
    result = run_perf(folder, *RECORD, *CLOCK, "-N", "-o", "trial.data", "--", "true")
    complaint = result.stderr.decode(errors="replace")
    if result.returncode == 0:
        return None
    refusals = "perf_event_paranoid|[Pp]ermission|not permitted|not implemented|CONFIG_PERF_EVENTS"
    assert re.search(refusals, complaint), complaint
    return "this kernel forbids `perf record`: " + " ".join(complaint.split())[:200]


def record(folder: Path, options: tuple[object, ...], *command: object) -> Path:
    """With `-o -` among the options, the file is in the pipe format."""
    path = folder / "perf.data"
    result = run_perf(folder, *RECORD, "-o", path, *options, "--", *command)
    assert result.returncode == 0, result.stderr
    if "-" in options:
        path.write_bytes(result.stdout)
    return path


def record_whole(folder: Path, options: tuple[object, ...], *command: object) -> Path:
    """On a busy machine the kernel drops records, mappings among them. Such a recording is made again."""
    for _ in range(ATTEMPTS):
        path = record(folder, ("-F", TEST_FREQUENCY, *options), *command)
        if b" LOST events" not in run_perf(folder, "report", "--stats", "-i", path).stdout:
            return path
    raise AssertionError(f"the kernel dropped records in each of {ATTEMPTS} recordings")


def stand_in(folder: Path, body: str) -> dict[str, str]:
    """The environment in which a shell script takes perf's place."""
    path = folder / "perf"
    path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo perf version 9 && exit\n{body}\n')
    path.chmod(0o755)
    return {"UNWINDIFF_PERF": str(path)}


@dataclass(frozen=True)
class PrintedSample:
    heading: tuple[str, int, int, int, int, str]  # command, pid, tid, time, period, event
    frames: list[tuple[int, str, str]]  # number, symbol, file; the user's alone


def script(path: Path, *options: object) -> list[PrintedSample]:
    fields = "comm,pid,tid,time,period,event,ip,sym,dso"
    result = run_perf(path.parent, "script", "-i", path, "-F", fields, "--ns", "--no-inline", *options)
    assert result.returncode == 0, result.stderr
    samples = []
    for block in result.stdout.decode().split("\n\n")[:-1]:
        heading, *lines = block.splitlines()
        ((command, pid, tid, time, period, event),) = re.findall(
            r"(.+?) +(\d+)/(\d+) +([\d.]+): +(\d+) +(\S+):", heading
        )
        frames = [re.findall(r"(\w+) (.*) \((.*)\)", line)[0] for line in lines]
        user_frames = [
            (int(number, 16), symbol, file) for number, symbol, file in frames if int(number, 16) < 2**63
        ]
        numbers = int(pid), int(tid), int(time.replace(".", "")), int(period)
        samples.append(PrintedSample((command.strip(), *numbers, event), user_frames))
    return samples
