from functools import partial

import pytest

from adapters.recordings import record_calls


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """record(ARCH, START, STACK_SIZE) gives a capture of one call in calls.c, which no test may change."""
    return partial(record_calls, tmp_path_factory.mktemp("calls"))
