"""libunwindiff as its users get it."""

import os
import re
import subprocess

import pytest

from driver.command import BUILD, REPOSITORY

EXAMPLE = REPOSITORY / "unwinders/builtin/programs/example.c"
ENVIRONMENT = {
    **os.environ,
    "PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig"),
    "LD_LIBRARY_PATH": str(BUILD / "lib"),
}


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, env=ENVIRONMENT).stdout


def declared_functions():
    return set(re.findall(r"\b(unwindiff_\w+)\(", (BUILD / "include/unwindiff.h").read_text()))


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_the_example_builds_with_pkg_config_and_reaches_the_root(tmp_path, linking):
    flags = output_of("pkg-config", "--cflags", "--libs", f"--{linking}", "unwindiff").split()
    if linking == "static":
        flags[flags.index("-lunwindiff")] = "-l:libunwindiff.a"
    output_of(
        "gcc",
        "-O2",
        "-Wall",
        "-Werror",
        "-D_GNU_SOURCE",
        "-rdynamic",
        "-o",
        tmp_path / "example",
        EXAMPLE,
        *flags,
    )
    *frames, stop = output_of(tmp_path / "example").splitlines()
    names = [line.split()[1] for line in frames]
    assert (names[0], names[-1], stop.strip()) == ("compare_numbers", "_start", "stop: root")
    assert "main" in names


def test_the_header_stands_alone_in_c_and_cxx():
    for compiler, language in [("gcc", "c"), ("g++", "c++")]:
        header = BUILD / "include/unwindiff.h"
        assert output_of(compiler, "-fsyntax-only", "-pedantic", "-Werror", "-x", language, header) == ""


def test_only_the_headers_functions_are_exported_and_each_has_a_version():
    shared = output_of("nm", "-D", "--defined-only", "-j", BUILD / "lib/libunwindiff.so").split()
    versions = dict.fromkeys(declared_functions(), "0.1") | {"unwindiff_register_from_dwarf": "0.2"}
    exported = {f"{name}@@UNWINDIFF_{version}" for name, version in versions.items()}
    assert set(shared) - {"UNWINDIFF_0.1", "UNWINDIFF_0.2"} == exported
    static = output_of("nm", "-g", "--defined-only", "-j", BUILD / "lib/libunwindiff.a").split()
    assert set(static) == declared_functions()


# The ELF machine, and a register with its DWARF column and its perf bit, from the psABI and asm/perf_regs.h.
@pytest.mark.parametrize(
    "machine, name, column, bit",
    [(21, "lr", 65, 36), (22, "f2", 17, 18), (22, "r15", 15, 15), (62, "rbx", 3, 1)],
)
def test_a_register_has_one_number_by_its_name_its_column_and_its_bit(tmp_path, machine, name, column, bit):
    (tmp_path / "numbers.c").write_text(
        f"""#include <stdio.h>
        #include <unwindiff.h>
        int main(void)
        {{
            struct unwindiff_options options = {{sizeof options, {machine}, 8}};
            struct unwindiff_space *space = unwindiff_create(&options);

            printf("%d %d %d %d", unwindiff_register_named(space, "{name}"),
                   unwindiff_register_from_perf(space, {bit}),
                   unwindiff_register_from_dwarf(space, {column}), unwindiff_register_from_dwarf(space, 999));
        }}"""
    )
    flags = output_of("pkg-config", "--cflags", "--libs", "unwindiff").split()
    output_of("gcc", "-o", tmp_path / "numbers", tmp_path / "numbers.c", *flags)
    by_name, by_bit, by_column, absent = map(int, output_of(tmp_path / "numbers").split())
    assert 0 <= by_name == by_bit == by_column < 64 and absent == -1


def test_there_is_no_global_state():
    sections = [
        line.split()
        for line in output_of("size", "-A", BUILD / "lib/libunwindiff.a").splitlines()[2:]
        if line
    ]
    writable = re.compile(r"\.t?(data|bss)(?!\.rel\.ro)")
    assert ".text" in [name for name, *_ in sections]
    assert [name for name, size, *_ in sections if writable.match(name) and size != "0"] == []


def test_it_is_a_third_opinion():
    needed = re.findall(r"NEEDED\s+lib([a-z]+)", output_of("objdump", "-p", BUILD / "lib/libunwindiff.so"))
    assert sorted(needed) == ["c", "lzma", "z", "zstd"]
