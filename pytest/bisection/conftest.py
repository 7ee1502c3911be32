import pytest

from bisection.planting import Specimen
from driver.architectures import ARCHITECTURES


@pytest.fixture(scope="session")
def specimen(tmp_path_factory):
    return Specimen(ARCHITECTURES["x86_64"], tmp_path_factory.mktemp("specimen"))
