"""
On every target, the plugin and QEMU's stub give the same true stacks and registers. They may differ only

- in values that differ between any two runs, such as a pid;
- in the sample just before a signal is delivered, since QEMU tells a plugin nothing at the interrupted pc;
- in the samples within a loop around a load-exclusive, which the stub cannot step as it really runs.
"""

import re
import subprocess
from dataclasses import replace

import pytest

from conformance.captures import record, record_options, run_recorder
from conformance.cases import find_cases
from conformance.plugin import work_folder
from driver.command import BUILD, unwind

pytestmark = pytest.mark.conformance

LOAD_EXCLUSIVE = re.compile(r"\t(lr\.[wd]|lda?x[rp])")
LONGEST_EXCLUSIVE_LOOP = 32


def pytest_generate_tests(metafunc):
    cases = [case for case in find_cases(metafunc.config.option.full) if case.engine == "qemu"]
    metafunc.parametrize(
        "case", [pytest.param(case, id=str(case), marks=pytest.mark.xdist_group(str(case))) for case in cases]
    )


def record_with_plugin(evidence, capture):
    options = [*record_options(replace(evidence.case, engine="plugin")), "--gdb", "off"]
    run_recorder(evidence.case, evidence.program.parent, capture, options)
    return capture


def is_in_exclusive_loop(architecture, capture, index):
    frames = unwind(capture, "execution", "--samples", index)[0]["frames"]
    if not frames or not frames[0]["module"]:
        return False
    offset = int(frames[0]["offset"], 16)
    command = [architecture.tool("objdump"), "-d", f"{capture}/root/{frames[0]['module']}"]
    command += [f"--start-address={offset - LONGEST_EXCLUSIVE_LOOP}", f"--stop-address={offset + 4}"]
    return LOAD_EXCLUSIVE.search(subprocess.check_output(command, text=True))


def test_plugin_gives_the_true_stacks_of_the_stub(case, request, tmp_path):
    evidence = record(case, work_folder(request.config) / "cases")
    captures = [evidence.capture, record_with_plugin(evidence, tmp_path / "plugin")]
    if (captures[0] / "truth.zst").read_bytes() == (captures[1] / "truth.zst").read_bytes():
        return
    captures.append(record_with_plugin(evidence, tmp_path / "again"))
    result = subprocess.run(
        [BUILD / "test-programs" / "record" / "compare_truth", *captures], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    for line in result.stdout.splitlines():
        _, capture, index = line.split()
        assert is_in_exclusive_loop(case.architecture, captures[int(capture)], index), line
