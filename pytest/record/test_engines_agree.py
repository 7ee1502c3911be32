"""
On every target, the plugin and QEMU's stub give the same true stacks and registers. They may differ only

- in values that differ between any two runs, such as a pid, and in the numbers of the descriptors that a
  program opens, since the stub has taken some;
- in the sample just before a signal is delivered, since QEMU tells a plugin nothing at the interrupted pc;
- in the samples within a loop around a load-exclusive, which the stub cannot step as it really runs.
"""

import re
import subprocess
import time
import zlib
from dataclasses import replace
from itertools import groupby

import pytest

from conformance.captures import record, record_options, run_recorder
from conformance.cases import find_cases
from conformance.plugin import work_folder
from driver.command import BUILD, FETCHED_QEMU, unwind

pytestmark = pytest.mark.conformance

LOAD_EXCLUSIVE = re.compile(r"\t(lr\.[wd]|lda?x[rp]|ldrex|l[bhwd]arx)")
LONGEST_EXCLUSIVE_LOOP = 32
# Between these samples the plugin runs ahead, and the shadow stack sees only what it sends.
SPARSE = ("--visits", "1", "--every", "3")
# Each QEMU lays out memory in its own way, so both engines must have the same one.
OTHER_QEMU = {"UNWINDIFF_QEMU": str(FETCHED_QEMU)} if FETCHED_QEMU.exists() else {}


def thinned(cases):
    """A target that runs libc is recorded four more times for one case alone. Its name picks the case."""
    for target, group in groupby(cases, key=lambda case: case.target):
        group = list(group)
        is_long = group[0].runtime == "libc"
        yield from [group[zlib.crc32(target.name.encode()) % len(group)]] if is_long else group


def pytest_generate_tests(metafunc):
    is_full = metafunc.config.option.full
    cases = [case for case in find_cases(is_full) if case.engine == "qemu"]
    cases = cases if is_full else thinned(cases)
    metafunc.parametrize(
        "case", [pytest.param(case, id=str(case), marks=pytest.mark.xdist_group(str(case))) for case in cases]
    )


def record_again(evidence, engine, capture, *more):
    options = [*record_options(replace(evidence.case, engine=engine)), "--gdb", "off", *more]
    run_recorder(evidence.case, evidence.program.parent, capture, options, **OTHER_QEMU)
    return capture


def is_in_exclusive_loop(architecture, capture, index):
    frames = unwind(capture, "execution", "--samples", index)[0]["frames"]
    if not frames or not frames[0]["module"]:
        return False
    offset = int(frames[0]["offset"], 16)
    command = [architecture.tool("objdump"), "-d", f"{capture}/root/{frames[0]['module']}"]
    command += [f"--start-address={offset - LONGEST_EXCLUSIVE_LOOP}", f"--stop-address={offset + 4}"]
    return LOAD_EXCLUSIVE.search(subprocess.check_output(command, text=True))


def compare(evidence, folder, pause):
    captures = [record_again(evidence, "qemu", folder / "stub") if OTHER_QEMU else evidence.capture]
    for index, options in enumerate([(), (), SPARSE, SPARSE]):
        time.sleep(pause * (index % 2))
        captures.append(record_again(evidence, "plugin", folder / str(index), *options))
    command = [BUILD / "test-programs" / "record" / "compare_truth", *captures]
    return captures, subprocess.run(command, capture_output=True, text=True)


def test_plugin_gives_the_true_stacks_of_the_stub(case, request, tmp_path):
    evidence = record(case, work_folder(request.config) / "cases")
    captures, result = compare(evidence, tmp_path, pause=0)
    if result.returncode:
        # Two runs may have read the same second from the clock.
        captures, result = compare(evidence, tmp_path, pause=1)
    assert result.returncode == 0, result.stderr
    for line in result.stdout.splitlines():
        _, capture, index = line.split()
        assert is_in_exclusive_loop(case.architecture, captures[int(capture)], index), line
