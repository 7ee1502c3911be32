import pytest

from perf.binaries import library


@pytest.fixture(scope="session")
def plain_library(tmp_path_factory):
    """A build of library.c that no test may change."""
    return library(tmp_path_factory.mktemp("library") / "libplain.so")
