import pytest

from perf.binaries import library
from perf.real import build_workload, why_recording_is_forbidden


@pytest.fixture(scope="session")
def plain_library(tmp_path_factory):
    """A build of library.c that no test may change."""
    return library(tmp_path_factory.mktemp("library") / "libplain.so")


@pytest.fixture(scope="session")
def workload(tmp_path_factory):
    """workload.c, for tests that record it with the real perf."""
    folder = tmp_path_factory.mktemp("workload")
    if reason := why_recording_is_forbidden(folder):
        pytest.skip(reason)
    return build_workload(folder / "workload")
