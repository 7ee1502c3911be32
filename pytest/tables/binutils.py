"""
program.c as other releases of binutils build it, each with the listing of that release's readelf. To add one:

    PYTHONPATH=pytest python3 -m tables.binutils ARCH FOLDER     # which has that release's as, ld and readelf
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from driver.architectures import ARCHITECTURES, Architecture

HERE = Path(__file__).parent
RELEASES = HERE / "releases"


def build(architecture: Architecture, folder: Path, readelf: str, *flags: str) -> None:
    """Writes `program` and `listing`."""
    program = architecture.compile(HERE / "program.c", folder / "program", "-Wa,--gsframe", *flags)
    (folder / "listing").write_bytes(subprocess.check_output([readelf, "--sframe", program]))


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main(arch: str, tools: str) -> None:
    version = subprocess.check_output([f"{tools}/as", "--version"], text=True).splitlines()[0].split()[-1]
    release = ".".join(version.split(".")[:2])
    with tempfile.TemporaryDirectory() as folder:
        build(ARCHITECTURES[arch], Path(folder), f"{tools}/readelf", "-B", tools)
        with tarfile.open(RELEASES / f"{arch}-{release}.tar.xz", "w:xz") as archive:
            for name in "program", "listing":
                archive.add(f"{folder}/{name}", name, filter=_without_owner)


if __name__ == "__main__":
    main(*sys.argv[1:])
