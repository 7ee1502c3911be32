"""Runs the libFuzzer targets from seeds that reach every part of the format: `FOLDER SECONDS`."""

import os
import subprocess
import sys
from pathlib import Path

from driver.architectures import ARCHITECTURES
from perf.binaries import BIAS, library
from perf.builder import CONTEXT_KERNEL, EVENT, MODE_KERNEL, ROUND, Event, Field, Recording, compressed
from perf.reading import TEST_PROGRAMS

TARGETS = ("fuzz_reader", "fuzz_module")


def recordings(root: Path) -> list[Recording]:
    binary = library(root / "lib.so", "-fuse-ld=lld")
    (root / "perf-7.map").write_text("1000 10 jitted\n")
    (root / "kallsyms").write_text("8000 T _text\n")
    (root / "[sigtramp]").write_bytes(b"raw code")
    life = [
        EVENT.mapping(0, 0x8000, 0x1000, "[kernel.kallsyms]_text", 0x9000, mode=MODE_KERNEL),
        EVENT.command(1, "app", execs=True),
        binary.load(2, name="/lib.so"),
        *(
            EVENT.mapping(3, 0x1000 * (1 + i), 0x2000, name)
            for i, name in enumerate(["//anon", "[vdso]", "[sigtramp]"])
        ),
        EVENT.fork(4, 8, 8),
        EVENT.sample(6, BIAS, b"stack", pid=8, chain=[CONTEXT_KERNEL, 0x9000]),
        ROUND,
        EVENT.sample(5, abi=1),
        EVENT.exit(7, 8, 8),
    ]
    events = [Event(id=1, fields=Field(0x1FFFF), read_format=31), Event(id=2, fields=Field(0x13107))]
    return [
        Recording(life, build_ids={"/lib.so": binary.build_id()}),
        Recording([compressed(b"".join(life), 81, 100), compressed(life[-2], 83)]),
        Recording([event.sample(1) + event.command(2, "app") for event in events], events, "aarch64"),
    ]


def write_seeds(target: str, folder: Path) -> Path:
    corpus = folder / target
    corpus.mkdir(parents=True, exist_ok=True)
    if target == "fuzz_module":
        for arch in ARCHITECTURES.values():
            small = ["-Wl,-z,noseparate-code,-z,norelro,-z,max-page-size=16", "-Dleaf=_ZN5space8functionEv"]
            library(corpus / arch.name, *small, arch=arch)
    else:
        for number, recording in enumerate(recordings(folder / "root")):
            (corpus / f"file-{number}").write_bytes(recording.as_file())
            (corpus / f"pipe-{number}").write_bytes(recording.as_pipe())
    return corpus


def run_fuzzer(program: Path, corpus: Path, folder: Path, *limits: str) -> "subprocess.CompletedProcess[str]":
    """A failing input is left in the folder."""
    options = [
        "-close_fd_mask=2",
        "-timeout=20",
        "-malloc_limit_mb=256",
        f"-artifact_prefix={folder}/",
        *limits,
    ]
    # Without G_SLICE, GLib's own allocator would hide leaks and overruns.
    environment = {**os.environ, "FUZZ_ROOT": str(folder / "root"), "G_SLICE": "always-malloc"}
    command = [str(program), *options, str(corpus)]
    return subprocess.run(command, env=environment, stderr=subprocess.PIPE, text=True, errors="replace")


def fuzz(target: str, folder: Path, *limits: str) -> "subprocess.CompletedProcess[str]":
    return run_fuzzer(TEST_PROGRAMS / target, write_seeds(target, folder), folder, *limits)


def main(folder: str, seconds: str) -> int:
    for target in TARGETS:
        result = fuzz(target, Path(folder), f"-max_total_time={seconds}")
        print(target, *result.stderr.splitlines()[-60 if result.returncode else -2 :], sep="\n")
        if result.returncode:
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
