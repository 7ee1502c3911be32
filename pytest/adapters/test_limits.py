"""A limit of the machine is never a verdict."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from driver.command import TIMEOUT_SECONDS, UNWINDIFF, unwindiff
from perf.binaries import BIAS, library
from perf.builder import EVENT, Recording

LIBRARY_COUNT = 1100
SPACING = 0x100000
FUNCTION = 0x800
RETURN_ADDRESS = BIAS + FUNCTION + 1

# It keeps each module's file open, and knows nothing of how to report a shortage.
HOARDER = """#!{python}
import os, sys
sys.path.insert(0, {folder!r})
import scripted

parse = scripted.parse

def parse_and_open(name, body):
    fields = parse(name, body)
    try:
        if name == "module":
            os.open(fields["names"][1], os.O_RDONLY)
    except OSError:
        {reaction}
    return fields

scripted.parse = parse_and_open
scripted.main()
"""


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A recording with a sample at the entry of a function in each of many libraries."""
    folder = tmp_path_factory.mktemp("libraries")
    (folder / "f.s").write_text("f: .cfi_startproc; nop; nop; .cfi_endproc\n")
    flags = "-Wl,-z,noseparate-code", "-Wl,--build-id=none", f"-Wl,-Ttext={FUNCTION:#x}"
    binary = library(folder / "lib.so", folder / "f.s", *flags)
    pc, stack = BIAS + binary.address("f"), RETURN_ADDRESS.to_bytes(8, "little")
    records = []
    for number in range(LIBRARY_COUNT):
        path = shutil.copy(binary.path, folder / f"lib{number}.so")
        records.append(EVENT.mapping(1, BIAS + number * SPACING, 0x1000, str(path)))
    records += [EVENT.sample(2 + number, pc + number * SPACING, stack) for number in range(LIBRARY_COUNT)]
    return Recording(records).save(folder)


def unwind_within(kind, limit, unwinder, recording):
    return subprocess.run(
        [UNWINDIFF, "unwind", "-u", unwinder, "--format", "jsonl", recording],
        preexec_fn=lambda: resource.setrlimit(kind, (limit, limit)),
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )


def callers(result):
    lines = map(json.loads, result.stdout.split("\n")[:-1])
    return [[int(frame["pc"], 16) for frame in line["frames"][1:2]] for line in lines]


def script(folder, text):
    (folder / "adapter").write_text(text)
    (folder / "adapter").chmod(0o755)
    return folder / "adapter"


def hoarder(folder, reaction):
    return script(
        folder, HOARDER.format(python=sys.executable, folder=str(Path(__file__).parent), reaction=reaction)
    )


@pytest.mark.parametrize("unwinder", ["builtin", "libunwind", "libdw"])
def test_more_libraries_than_descriptors_are_unwound(crowded, unwinder):
    result = unwind_within(resource.RLIMIT_NOFILE, 1024, unwinder, crowded)
    assert (result.returncode, callers(result)) == (0, [[RETURN_ADDRESS]] * LIBRARY_COUNT), result.stderr


@pytest.mark.parametrize("reaction", ["pass", "raise"])
def test_an_adapter_without_descriptors_is_not_judged(crowded, tmp_path, reaction):
    result = unwind_within(resource.RLIMIT_NOFILE, 1024, hoarder(tmp_path, reaction), crowded)
    assert (result.returncode, result.stdout) == (2, "") and "ulimit -n" in result.stderr


@pytest.mark.parametrize(
    "reaction, cause", [("sys.exit(71)", "ran out of"), ("os.kill(os.getpid(), 9)", "out of memory")]
)
def test_an_adapter_that_the_machine_ends_has_not_crashed(tmp_path, reaction, cause):
    recording = Recording([EVENT.mapping(1, 0x1000, 0x1000, "/absent"), EVENT.sample(2)]).save(tmp_path)
    adapter = hoarder(tmp_path, reaction)
    assert cause in unwindiff("unwind", "-u", adapter, recording, status=2).stderr


@pytest.mark.parametrize("unwinder", ["builtin", "libunwind", "libdw"])
@pytest.mark.parametrize(
    "kind, limits",
    [(resource.RLIMIT_NOFILE, range(4, 16, 2)), (resource.RLIMIT_AS, range(20 << 20, 100 << 20, 8 << 20))],
    ids=["descriptors", "memory"],
)
def test_each_limit_gives_the_right_frames_or_an_error(crowded, unwinder, kind, limits):
    statuses = []
    for limit in limits:
        result = unwind_within(kind, limit, unwinder, crowded)
        statuses.append(result.returncode)
        assert all(found == [RETURN_ADDRESS] for found in callers(result)), (limit, result.stderr)
        if result.returncode == 0:
            assert len(callers(result)) == LIBRARY_COUNT
            break
    # 127 is the loader's, before unwindiff starts.
    assert set(statuses) <= {0, 2, 127} and statuses[0] != 0, statuses
