"""`unwindiff adapter`, on prefixes and build trees that are made of the system's libraries."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from driver.command import REPOSITORY, check, unwindiff

HOST_LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
HOST_HEADERS = Path("/usr/include/x86_64-linux-gnu")

INNERMOST_ONLY = """
#include "unwinders/adapter.h"
static void describe(const struct arch *arch, struct unwinder_description *description)
{
    *description = (struct unwinder_description){.name = "innermost", .version = VERSION};
}
static void *prepare(const struct arch *arch) { return (void *)arch; }
static void add_module(void *space, const struct module_layout *module) {}
static void forget(void *space) {}
static void unwind(void *space, const struct snapshot *snapshot, unsigned flags, struct stack *stack)
{
    stack_push(stack, snapshot->registers.value[arch_pc(space)], FRAME_INTERRUPTED, METHOD_SAMPLE);
}
int main(void)
{
    return adapter_main(&(struct unwinder_operations){describe, prepare, add_module, forget, unwind, forget});
}
"""


def build(output, *arguments, status=0):
    return unwindiff("adapter", "-o", output, *arguments, "--", "-O0", status=status)


def copy(sources, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        shutil.copy(source, folder)


def test_a_libunwind_build_tree_stands_beside_the_systems_under_its_own_version(
    record, tmp_path, monkeypatch
):
    tree, sources = tmp_path / "build tree", tmp_path / "sources"
    copy([HOST_LIBRARIES / "libunwind.so", HOST_LIBRARIES / "libunwind-x86_64.so"], tree / "src" / ".libs")
    copy(HOST_HEADERS.glob("libunwind*.h"), sources / "include")
    (tree / "Makefile").write_text(f"abs_top_srcdir = {sources}\n")
    (tree / "include").mkdir()
    generated = (HOST_HEADERS / "libunwind-common.h").read_text()
    generated = re.sub(r"(#define UNW_VERSION_EXTRA).*", r"\1 -mine", generated)
    (tree / "include" / "libunwind-common.h").write_text(generated)

    build(tmp_path / "mine", "libunwind", tree)
    shutil.rmtree(tree)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(HOST_LIBRARIES))
    runs = check("-u", "libunwind", "-u", f"mine={tmp_path / 'mine'}", record("x86_64"))
    assert runs["mine"]["unwinder_version"].endswith("-mine")
    assert not runs["libunwind"]["unwinder_version"].endswith("-mine")
    assert runs["mine"]["outcomes"] == runs["libunwind"]["outcomes"]

    monkeypatch.setenv("LD_PRELOAD", str(HOST_LIBRARIES / "libunwind-x86_64.so.8"))
    usurped = check("-u", tmp_path / "mine", record("x86_64"))["libunwind"]
    assert usurped["unwinder_version"].startswith(f"unknown ({HOST_LIBRARIES}")


def test_a_foreign_prefix_gives_an_adapter_for_its_own_architecture(record, tmp_path):
    cache = subprocess.check_output([REPOSITORY / "ci" / "install-packages", "--print-cache"], text=True)
    packaged = Path(cache.strip()) / "arm64" / "usr"
    prefix = tmp_path / "prefix"
    copy(packaged.glob("lib/*/*.a"), prefix / "lib")
    copy(packaged.glob("include/*/libunwind*.h"), prefix / "include")
    assert "for i386" in build(tmp_path / "mine", "--arch", "x86", "libunwind", prefix, status=2).stderr
    build(tmp_path / "mine", "libunwind", prefix)
    runs = check("-u", "libunwind", "-u", f"mine={tmp_path / 'mine'}", record("aarch64"))
    assert runs["mine"]["emulated"] and runs["mine"]["outcomes"] == runs["libunwind"]["outcomes"]


def test_libdw_for_the_host_serves_every_architecture_and_says_its_own_version(record, tmp_path):
    prefix = tmp_path / "prefix"
    copy([HOST_LIBRARIES / "libdw.so", HOST_LIBRARIES / "libelf.so"], prefix / "lib64")
    copy(Path("/usr/include").glob("*elf.h"), prefix / "include")
    copy(Path("/usr/include/elfutils").glob("libdw*.h"), prefix / "include" / "elfutils")
    usual = check("-u", "libdw", record("aarch64"))["libdw"]
    library = prefix / "lib64" / "libdw.so"
    version = usual["unwinder_version"].encode()
    library.write_bytes(re.sub(b"(?<=\0)" + re.escape(version) + b"(?=\0)", b"9.999", library.read_bytes()))

    build(tmp_path / "mine", "libdw", prefix)
    mine = check("-u", tmp_path / "mine", record("aarch64"))["libdw"]
    assert (mine["unwinder_version"], mine["outcomes"]) == ("9.999", usual["outcomes"])


def test_a_libdw_before_0_188_gives_the_same_frames_and_claims_no_register(record, tmp_path):
    """Under another name the function is as absent as it is from such a library."""
    unwindiff("adapter", "-o", tmp_path / "old", "libdw", "/usr", "--", "-Ddwfl_frame_reg=dwfl_absent")
    usual, old = (check("-u", name, record("aarch64"))["libdw"] for name in ("libdw", tmp_path / "old"))
    assert (old["outcomes"], old["frames_checked"]) == (usual["outcomes"], usual["frames_checked"])
    assert old["registers_checked"] == 0 < usual["registers_checked"]


def test_an_adapter_in_c_needs_only_its_own_file(record, tmp_path):
    (tmp_path / "mine.c").write_text(INNERMOST_ONLY)
    unwindiff("adapter", "-o", "mine", "c", "mine.c", "--", "-O0", '-DVERSION="7"', cwd=tmp_path)
    run = check("-u", tmp_path / "mine", record("i386"), status=1)["innermost"]
    assert (run["unwinder_version"], run["outcomes"]) == ("7", {"short": run["samples"]})


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["libunwind", "absent"], "absent is not a folder"),
        (["libunwind", "."], "neither an install prefix nor a build tree of libunwind"),
        (["libdw", "."], "neither an install prefix nor a build tree of libdw"),
        (["c", "absent.c"], "did not compile"),
        (["libgcc", "."], "name libunwind or libdw"),
        (["--arch", "vax", "libdw", "."], "no architecture 'vax'"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_nothing(tmp_path, arguments, complaint):
    assert complaint in unwindiff("adapter", "-o", "mine", *arguments, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
