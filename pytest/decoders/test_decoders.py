"""The built-in unwinder's decoders and the recorder's, against objdump, on all of libc and libcrypto."""

import subprocess
from pathlib import Path

import pytest

from decoders.listing import list_instructions
from driver.architectures import ARCHITECTURES
from driver.command import BUILD, REPOSITORY

# Debian 12 has no riscv64 packages but the cross compiler's own libraries.
LIBRARIES = [(name, "libc") for name in ARCHITECTURES] + [
    (name, "libcrypto") for name in ("aarch64", "i386", "x86_64")
]
DEBIAN_NAMES = {"aarch64": "arm64", "i386": "i386", "x86_64": "amd64"}


def find_library(architecture, library):
    def ask(*command):
        return subprocess.check_output(command, text=True).strip()

    if library == "libc":
        return Path(ask(architecture.tool("gcc"), "-print-file-name=libc.so.6"))
    cache = Path(ask(REPOSITORY / "ci" / "install-packages", "--print-cache"))
    pattern = f"usr/lib/{ask(architecture.tool('gcc'), '-print-multiarch')}/libcrypto.so.*"
    return [
        path for root in (cache / DEBIAN_NAMES[architecture.name], Path("/")) for path in root.glob(pattern)
    ][0]


@pytest.fixture(scope="module", params=LIBRARIES, ids="-".join)
def decoded(request):
    architecture, library = ARCHITECTURES[request.param[0]], request.param[1]
    listed = list_instructions(architecture, find_library(architecture, library), library == "libcrypto")
    lines = "".join(each.code.hex() + "\n" for each in listed)
    output = subprocess.check_output(
        [BUILD / "test-programs" / "decode", architecture.name], input=lines, text=True
    )
    assert len(listed) > 30_000
    return list(zip(listed, map(str.split, output.splitlines()), strict=True))


def faults_of_effect(listed, flow, size, displacement, sp_change, written):
    meaning = listed.meaning
    allowed = {"system-call": {"next"}, "next": {"next", "dead-end"}, "indirect": {"indirect", "dead-end"}}
    if int(size) != len(listed.code):
        yield "size"
    # A call of the next instruction only reads the pc.
    if flow not in allowed.get(meaning.flow, {meaning.flow}) and listed.code != b"\xe8\0\0\0\0":
        yield "flow"
    if listed.displacement not in (None, int(displacement)):
        yield "target"
    if meaning.sp_change not in (None, int(sp_change)):
        yield "SP"
    if not meaning.written <= set(written.split(",")):
        yield "written registers"


def test_the_built_in_unwinder_reads_each_instruction_as_objdump_does(decoded):
    wrong = [
        f"{fault}: {listed.code.hex()} {listed.text}: {fields}"
        for listed, fields in decoded
        if fields[0] != "unknown"
        for fault in faults_of_effect(listed, *fields[:5])
    ]
    assert not wrong, "\n".join([f"{len(wrong)} faults", *wrong[:: len(wrong) // 25 + 1]])


def test_the_built_in_unwinder_knows_nearly_every_instruction(decoded):
    unknown = [listed.text for listed, fields in decoded if fields[0] == "unknown"]
    assert len(unknown) < len(decoded) / 100, unknown[:: len(unknown) // 25 + 1]


def test_the_recorder_finds_exactly_the_calls_returns_jumps_and_system_calls(decoded):
    wrong = []
    for listed, fields in decoded:
        kind, size = fields[5], int(fields[6])
        wanted = {"next": "other", "jump": "branch"}.get(listed.meaning.flow, listed.meaning.flow)
        if kind != wanted or (kind in ("branch", "system-call") and size != len(listed.code)):
            wrong.append(f"{listed.code.hex()} {listed.text}: {kind} of {size} bytes")
    assert not wrong, "\n".join([f"{len(wrong)} faults", *wrong[:: len(wrong) // 25 + 1]])
