"""A short, seeded run of the fuzzer under the sanitizers. `make fuzz-audit` is the long one."""

from audit.fuzzing import fuzz


def test_fuzzing_finds_nothing(tmp_path):
    result = fuzz(tmp_path, "-seed=1", "-runs=3000")
    assert result.returncode == 0 and "Done 3000 runs" in result.stderr, result.stderr[-5000:]
