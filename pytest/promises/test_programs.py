"""Adapters and C programs that were written against a release work with today's build."""

import os
import re
import subprocess

import pytest

from driver.command import BUILD, check, unwind, unwindiff
from promises.archives import read, released_part
from promises.observations import library_answers, requests

LINK = f"-L{BUILD / 'lib'}", f"-Wl,-rpath,{BUILD / 'lib'}", "-l:libunwindiff.so.0"


def output_of(*command, **keywords):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **keywords).stdout


def test_an_adapter_gets_the_registers_memory_and_modules_that_it_did(release, captures, tmp_path):
    for capture in captures:
        released = read(release / "requests" / f"{capture.name}.json")
        today = requests(release, capture, tmp_path)
        assert len(today) == len(released) > read(capture / "capture.json")["samples"], capture.name
        for ours, theirs in zip(today, released):
            assert released_part(ours, theirs) == theirs, capture.name


def test_the_example_adapter_starts_from_each_samples_own_frame(release, arch):
    def innermost(samples):
        return [(sample["frames"][0]["pc"], sample["frames"][0]["sp"]) for sample in samples]

    example = release / "source/unwinders/example/frame_pointer.py"
    today = unwind(release / f"captures/call_chain-{arch}", example)
    assert innermost(today) == innermost(read(release / f"stacks/call_chain-{arch}.json")["execution"])


@pytest.fixture(scope="module")
def library_adapter(release, tmp_path_factory):
    """The released adapter kit and header, around today's shared library."""
    folder, source = tmp_path_factory.mktemp("adapter"), release / "source/unwinders"
    files = source / "builtin/operations.c", source / "builtin/programs/adapter.c"
    environment = {**os.environ, "ADAPTER_CFLAGS": "-O0"}
    output_of(source / "build-adapter", folder, "", "c", *files, *LINK, env=environment)
    return folder


@pytest.fixture(scope="module")
def rebuilt_adapter(release, tmp_path_factory):
    """A released adapter's source, built with today's adapter kit."""
    folder, source = tmp_path_factory.mktemp("adapter"), release / "source/unwinders/libdw/adapter.c"
    unwindiff("adapter", "-o", folder, "c", source, "--", "-ldw", "-lelf", env={"ADAPTER_CFLAGS": "-O0"})
    return folder


def test_a_version_1_adapter_unwinds_through_the_released_structures(release, library_adapter, arch):
    """On ARM64, call_chain needs the authentication mask and sve_frame the vector length."""
    for target in "call_chain", "callee_values", "bare_alternate_stack.above", "sve_frame":
        for capture in release.glob(f"captures/{target}-{arch}"):
            run = check("-u", f"mine={library_adapter}", capture)["mine"]
            assert run["outcomes"] == {"correct": read(capture / "capture.json")["samples"]}, capture.name
            assert run["registers_checked"] > 0


def test_an_adapter_in_c_builds_with_todays_kit_and_is_as_correct_as_it_was(release, rebuilt_adapter, arch):
    runs = read(release / "results/libraries.json")["runs"]
    runs = [run for run in runs if (run["unwinder"], run["arch"]) == ("libdw", arch)]
    best = max(runs, key=lambda run: run["outcomes"].get("correct", 0))
    today = check("-u", f"mine={rebuilt_adapter}", release / best["input"])["mine"]
    assert today["outcomes"]["correct"] >= best["outcomes"]["correct"] > 20
    assert today["registers_checked"] > 0


@pytest.mark.parametrize("header", ["released", "today"])
def test_the_c_example_reaches_the_root_with_todays_shared_library(release, header, tmp_path):
    source = release / "source/unwinders/builtin"
    flags = "-O2", "-D_GNU_SOURCE", "-rdynamic", f"-I{source if header == 'released' else BUILD / 'include'}"
    output_of("gcc", *flags, "-o", tmp_path / "example", source / "programs/example.c", *LINK)
    *frames, stop = output_of(tmp_path / "example").splitlines()
    names = [line.split()[1] for line in frames]
    assert (names[0], names[-1], stop.strip()) == ("compare_numbers", "_start", "stop: root")
    assert "main" in names


def test_every_symbol_is_exported_at_the_version_that_it_had(release):
    symbols = output_of("nm", "-D", "--defined-only", "-j", BUILD / "lib/libunwindiff.so.0")
    released = {tuple(pair) for pair in read(release / "symbols.json")}
    assert ("unwindiff_unwind", "UNWINDIFF_0.1") in released
    assert released - set(re.findall(r"(\w+)@+(\S+)", symbols)) == set()


def test_the_library_names_stops_and_methods_and_numbers_registers_as_it_did(release):
    assert library_answers(release) == read(release / "library.json")


def layout_expressions(header):
    """Each enumerator, each member's place, and the size of each structure that does not carry its own."""
    text = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    yield from re.findall(r"^ +(UNWINDIFF_\w+),", text, re.MULTILINE)
    for name, body in re.findall(r"^(struct \w+) \{(.*?)\};", text, re.MULTILINE | re.DOTALL):
        for member in re.findall(r"(\w+)(?:\[\d+\])?[,;]", body):
            yield from (f"offsetof({name}, {member})", f"sizeof (({name} *)0)->{member}")
        if body.split()[:2] != ["size_t", "size;"]:
            yield f"sizeof({name})"


def test_todays_header_keeps_every_enumerator_and_member_in_place(release, tmp_path):
    released = release / "source/unwinders/builtin"
    expressions = list(layout_expressions((released / "unwindiff.h").read_text()))
    assert {"UNWINDIFF_STOP_LOOP", "sizeof(struct unwindiff_frame)"} < set(expressions)
    prints = "".join(f'printf("{text} = %ld\\n", (long)({text}));' for text in expressions)
    program = f"#include <stdio.h>\n#include <unwindiff.h>\nint main(void) {{ {prints} }}"

    def layout(folder):
        output_of("gcc", f"-I{folder}", "-o", tmp_path / "layout", "-xc", "-", input=program)
        return output_of(tmp_path / "layout").splitlines()

    assert layout(BUILD / "include") == layout(released)
