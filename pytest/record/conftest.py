import pytest

from record.recordings import HOST, Workshop


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def scenes(workshop):
    return workshop.build(HOST, "scenes.c")


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "capture"
