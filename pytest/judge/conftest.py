import pytest

from judge.scripts import Cases


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("judge"))
