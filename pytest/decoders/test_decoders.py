"""The built-in unwinder's decoders and the recorder's, against objdump, on all of libc and libcrypto."""

import re
import subprocess
from pathlib import Path

import pytest

from decoders.listing import list_instructions
from driver.architectures import ARCHITECTURES
from driver.command import BUILD, REPOSITORY

# Debian 12 has no riscv64 packages but the cross compiler's own libraries.
LIBRARIES = [(name, "libc") for name in ARCHITECTURES if name != "arm"]
LIBRARIES += [(name, "libcrypto") for name in ("aarch64", "i386", "x86_64")] + [("arm", "both-modes")]
DEBIAN_NAMES = {"aarch64": "arm64", "i386": "i386", "x86_64": "amd64"}


def link_both_modes(architecture, folder):
    """Only mapping symbols tell objdump the mode, and libc.so.6 has lost them. libc.a is nearly all Thumb."""
    sources = sorted((REPOSITORY / "arch").glob("*/frames.c")) + [REPOSITORY / "ci/demo/demo.c"]
    flags = ["-marm", "-w", f"-I{REPOSITORY}", "-static", "-Wl,--whole-archive,-lc,--no-whole-archive"]
    flags += ["-Wl,-z,muldefs,--unresolved-symbols=ignore-all"]
    return architecture.compile(sources[0], folder / "both-modes", *sources[1:], *flags)


def find_library(architecture, library, folder):
    def ask(*command):
        return subprocess.check_output(command, text=True).strip()

    if library == "both-modes":
        return link_both_modes(architecture, folder)
    if library == "libc":
        return Path(ask(architecture.tool("gcc"), "-print-file-name=libc.so.6"))
    cache = Path(ask(REPOSITORY / "ci" / "install-packages", "--print-cache"))
    pattern = f"usr/lib/{ask(architecture.tool('gcc'), '-print-multiarch')}/libcrypto.so.*"
    return [
        path for root in (cache / DEBIAN_NAMES[architecture.name], Path("/")) for path in root.glob(pattern)
    ][0]


@pytest.fixture(scope="module", params=LIBRARIES, ids="-".join)
def decoded(request, tmp_path_factory):
    architecture, library = ARCHITECTURES[request.param[0]], request.param[1]
    path = find_library(architecture, library, tmp_path_factory.mktemp("decoders"))
    listed = list_instructions(architecture, path, library == "libcrypto")
    lines = "".join(f"{each.address:x} {each.code.hex()}\n" for each in listed)
    output = subprocess.check_output(
        [BUILD / "test-programs" / "decode", architecture.name], input=lines, text=True
    )
    assert len(listed) > 30_000
    return list(zip(listed, map(str.split, output.splitlines()), strict=True))


def faults_of_effect(listed, flow, size, displacement, sp_change, written):
    meaning = listed.meaning
    if flow == "jump" and int(displacement) == len(listed.code) and meaning.is_conditional:
        return  # in ARM code, a conditional change of SP is taken not to happen
    allowed = {"system-call": {"next"}, "next": {"next", "dead-end"}, "indirect": {"indirect", "dead-end"}}
    if meaning.is_conditional:
        allowed["indirect"].add("next")
    # These are followed: an `it` as a way past its block, and the other three to where they may lead.
    if re.match("it[te]* |tb[bh] |bx pc", listed.text):
        allowed[meaning.flow] |= {"branch", "jump"}
    if int(size) != len(listed.code):
        yield "size"
    # A call of the next instruction only reads the pc.
    if flow not in allowed.get(meaning.flow, {meaning.flow}) and listed.code != b"\xe8\0\0\0\0":
        yield "flow"
    # objdump leaves out the change of mode that a blx makes.
    if listed.displacement not in (None, int(displacement)) and not listed.text.startswith("blx"):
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
