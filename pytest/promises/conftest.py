import pytest

from promises.archives import ARCHIVES, unpack


@pytest.fixture(scope="session", params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def release(request, tmp_path_factory):
    """The folder of what a release stored."""
    return unpack(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture(params=["i386", "x86_64", "aarch64", "riscv64"])
def arch(request):
    return request.param


@pytest.fixture
def captures(release, arch):
    found = sorted(release.glob(f"captures/*-{arch}"))
    assert len(found) >= 7
    return found
