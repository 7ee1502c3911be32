"""SFrame as the machine's binutils and other releases write it, against readelf and against execution."""

import re
import tarfile

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import check, unwind, unwindiff
from promises.archives import unpack
from tables.binutils import RELEASES, build
from tables.rows import SFRAME, list_rows

FROZEN = sorted(path.name.removesuffix(".tar.xz") for path in RELEASES.iterdir())
POINTERS = {"x86_64": ("rsp", "rbp"), "aarch64": ("sp", "x29"), "s390x": ("r15", "r11")}
# Version 1 does not store the size of a repeated block, and readelf prints it for none.
STUB_SIZE = 16


@pytest.fixture(scope="module", params=["x86_64-installed", "aarch64-installed", *FROZEN])
def built(request, tmp_path_factory):
    arch, release = request.param.split("-")
    folder = tmp_path_factory.mktemp(request.param)
    if release == "installed":
        build(ARCHITECTURES[arch], folder, ARCHITECTURES[arch].tool("readelf"))
    else:
        unpack(RELEASES / f"{request.param}.tar.xz", folder)
    return arch, folder


def in_our_words(arch, cfa, frame_pointer, return_address):
    def rule(text):
        text = re.sub(r"\((.*)\)", r"[\1]", re.sub(r"^c([-+]\d+)", r"[CFA\1]", text))
        return re.sub(r"\b[sf]p", lambda name: POINTERS[arch][name[0] == "fp"], text)

    saved = "" if frame_pointer == "u" else f" {POINTERS[arch][1]}={rule(frame_pointer)}"
    untouched = "[CFA-8]" if arch == "x86_64" else "same"
    link = untouched if return_address in "uUf" else rule(return_address)
    return f"(sframe) CFA={rule(cfa)}{saved} ra={link}"


def listed_rows(arch, listing):
    rows = {}
    for start, size, lines in re.findall(r"pc = (\w+), size = (\d+) bytes.*\n((?:.+\n?)+)", listing):
        heading, *entries = map(str.split, lines.splitlines())
        first = int(start, 16)
        for address in range(first, first + int(size)):
            place = (address - first) % STUB_SIZE if "[m]" in heading[0] else address
            rows[address] = in_our_words(
                arch, *[each for each in entries if int(each[0], 16) <= place][-1][1:]
            )
    return rows


def test_the_frozen_programs_have_every_later_version():
    listings = [tarfile.open(path).extractfile("listing").read().decode() for path in RELEASES.iterdir()]
    kinds = {(re.search(r"VERSION_(\d)", text)[1], "START_PCREL" in text) for text in listings}
    assert kinds == {("2", False), ("2", True), ("3", True)}


def test_the_row_at_every_address_is_readelfs(built):
    arch, folder = built
    rows = list_rows(arch, SFRAME, folder / "program", 0, 0x8000)
    ours = {
        address: text.replace("=(", "=[").replace(" deref)", "]")
        for row, text in rows.items()
        for address in row
    }
    assert len(rows) > 20
    assert ours == listed_rows(arch, (folder / "listing").read_text())


def test_the_sframe_unwinder_finds_the_true_frames_wherever_the_table_has_rows(built):
    arch, folder = built
    options = ["--gdb", "off", "--from", "work", "--stack-size", 40960]
    unwindiff(
        "record", *options, "-o", folder / "capture", "--", folder / "program", env={"LD_BIND_NOW": "1"}
    )
    (run,) = check("-u", "sframe", folder / "capture", status=0).values()
    assert {finding["cause"] for finding in run["findings"]} <= {"no-cfi", "bad-cfi", "red-zone"}

    reached = set()
    for answer, truth in zip(unwind(folder / "capture", "sframe"), unwind(folder / "capture", "execution")):
        names = [frame["symbol"] for frame in truth["frames"]]
        names = names[: names.index("main") + 1]
        if set(names) <= {"leaf", "large", "huge", "variable", "long_code", "work", "main"}:
            pairs = zip(answer["frames"][: len(names)], truth["frames"][: len(names)], strict=True)
            assert all((ours["pc"], ours["sp"]) == (true["pc"], true["sp"]) for ours, true in pairs), truth
            reached.add(names[0])
    assert len(reached) == 6
