import pytest

from bisection.planting import PlantedProgram
from driver.architectures import ARCHITECTURES


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    return PlantedProgram(ARCHITECTURES["x86_64"], tmp_path_factory.mktemp("planted"))
