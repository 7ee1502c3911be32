"""A short, seeded run of each fuzzer under the sanitizers. `make fuzz-perf` is the long one."""

import pytest

from perf.fuzzing import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS)
def test_fuzzing_finds_nothing(target, tmp_path):
    result = fuzz(target, tmp_path, "-seed=1", "-runs=10000")
    assert result.returncode == 0 and "Done 10000 runs" in result.stderr, result.stderr[-5000:]
