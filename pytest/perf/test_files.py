"""Where a recording's files are found, and which are refused."""

import json
import os
import shutil

import pytest

from driver.architectures import ARCHITECTURES
from driver.command import unwindiff
from perf.binaries import BIAS, Binary, library
from perf.builder import EVENT, Recording

RECORDED = "/opt/board/lib/libplain.so"


def place(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, destination)


def look_up(folder, binary, *options, name=RECORDED, function="leaf", **header):
    """The symbol that two samples in a function get, and the messages. The home folder is a new one."""
    samples = [EVENT.sample(time, BIAS + binary.address(function)) for time in (2, 3)]
    path = Recording([binary.load(1, name=name), *samples], **header).save(folder)
    result = unwindiff("unwind", "--format", "jsonl", *options, path, env={"HOME": str(folder / "home")})
    return json.loads(result.stdout.splitlines()[0])["frames"][0]["symbol"], result.stderr


def hashed(binary):
    build_id = binary.build_id().hex()
    return f".build-id/{build_id[:2]}/{build_id[2:]}"


@pytest.mark.parametrize(
    "where",
    [
        "root" + RECORDED,
        "root/libplain.so",
        "root/{hashed}/elf",
        "root/.debug/{hashed}/elf",
        "root/usr/lib/debug/{hashed}",
        "home/.debug/{hashed}/elf",
    ],
)
def test_a_file_is_found_in_each_place(where, plain_library, tmp_path):
    (tmp_path / "root").mkdir()
    place(plain_library.path, tmp_path / where.format(hashed=hashed(plain_library)))
    found = look_up(
        tmp_path, plain_library, "--symfs", tmp_path / "root", build_ids={RECORDED: plain_library.build_id()}
    )
    assert found == ("leaf", "")


@pytest.mark.parametrize("states_size", [True, False], ids=["sized", "padded"])
@pytest.mark.parametrize("size", [8, 16, 20, 32])
def test_another_build_is_never_used(size, states_size, tmp_path):
    recorded_id, other_id = bytes(range(1, size + 1)), bytes(range(1, size + 1)).replace(b"\x08", b"\xff")
    recorded = library(tmp_path / "recorded.so", f"-Wl,--build-id=0x{recorded_id.hex()}")
    name = str(library(tmp_path / "lib.so", f"-Wl,--build-id=0x{other_id.hex()}", "-Dleaf=impostor").path)
    header = {"name": name, "build_ids": {name: recorded_id[:20]}, "states_build_id_sizes": states_size}

    symbol, messages = look_up(tmp_path, recorded, **header)
    assert symbol is None and "another build" in messages and other_id.hex() in messages

    short_id = recorded_id[:20].hex()
    place(recorded.path, tmp_path / "home/.debug/.build-id" / short_id[:2] / short_id[2:] / "elf")
    assert look_up(tmp_path, recorded, **header) == ("leaf", "")


def test_a_build_id_in_the_mapping_record_counts(plain_library, tmp_path):
    mapping = EVENT.mapping(1, BIAS, 0x2000, str(plain_library.path), build_id=b"another!")
    path = Recording([mapping, EVENT.sample(2, BIAS + 0x1000)]).save(tmp_path)
    assert "another build" in unwindiff("unwind", path).stderr


def test_a_file_without_a_build_id_serves_only_a_recording_without_one(tmp_path):
    binary = library(tmp_path / "lib.so", "-Wl,--build-id=none")
    name = str(binary.path)
    assert look_up(tmp_path, binary, name=name) == ("leaf", "")
    assert look_up(tmp_path, binary, name=name, build_ids={name: b"recorded"})[0] is None


def test_this_machines_file_needs_a_build_id_to_stand_in_for_another_roots(plain_library, tmp_path):
    name, options = str(plain_library.path), ("--symfs", tmp_path)
    assert look_up(tmp_path, plain_library, *options, name=name)[0] is None
    verified = {name: plain_library.build_id()}
    assert look_up(tmp_path, plain_library, *options, name=name, build_ids=verified)[0] == "leaf"


def test_this_machines_files_do_not_serve_another_architecture(plain_library, tmp_path):
    path = Recording([plain_library.load(1), EVENT.sample(2)], machine="mips64").save(tmp_path)
    assert "64-bit code on mips64 is not a supported architecture" in unwindiff("unwind", path).stderr


def test_a_flat_symfs_does_not_give_a_process_a_library_of_another_architecture(plain_library, tmp_path):
    narrow = library(tmp_path / "libc.so", arch=ARCHITECTURES["i386"])
    records = [plain_library.load(1, 0x10000), narrow.load(2, name="/lib64/libc.so")]
    place(plain_library.path, tmp_path / plain_library.path.name)
    path = Recording([*records, EVENT.sample(3, BIAS + narrow.address("leaf"))]).save(tmp_path)
    result = unwindiff("unwind", "--symfs", tmp_path, path)
    assert "leaf" not in result.stdout and "for another architecture" in result.stderr


def test_a_deleted_file_is_replaced_only_by_the_same_build(plain_library, tmp_path):
    name = f"{plain_library.path} (deleted)"
    assert look_up(tmp_path, plain_library, name=name)[0] is None
    assert (
        look_up(tmp_path, plain_library, name=name, build_ids={name: plain_library.build_id()})[0] == "leaf"
    )


def test_an_unverified_file_that_is_newer_than_the_recording_gets_a_warning(plain_library, tmp_path):
    copy = place(plain_library.path, tmp_path / "lib.so")
    os.utime(copy, (2**32, 2**32))
    symbol, messages = look_up(tmp_path, plain_library, name=str(copy))
    assert symbol == "leaf" and "newer than the recording" in messages


def test_missing_files_are_listed_once_and_only_if_a_stack_needs_them(tmp_path):
    records = [EVENT.mapping(1, 0x1000, 0x1000, "/absent/needed.so", pid=pid) for pid in (7, 8)]
    records += [EVENT.mapping(1, 0x9000, 0x1000, "/absent/idle.so"), EVENT.sample(2), EVENT.sample(3, pid=8)]
    messages = unwindiff("unwind", Recording(records).save(tmp_path)).stderr
    assert (messages.count("needed.so"), messages.count("idle.so")) == (1, 0)


@pytest.mark.parametrize("problem", ["not a regular file", "not an ELF file", "cut short", "a debug file"])
def test_what_is_not_the_whole_file_is_missing(problem, plain_library, tmp_path):
    path = tmp_path / "lib.so"
    if problem == "not a regular file":
        os.mkfifo(path)
    elif problem == "a debug file":
        Binary(place(plain_library.path, path)).run("objcopy", "--only-keep-debug")
    else:
        path.write_bytes(plain_library.path.read_bytes()[: 5000 if problem == "cut short" else 0])
    symbol, messages = look_up(tmp_path, plain_library, name=str(path))
    assert symbol is None and problem in messages


def test_a_recorded_path_cannot_lead_out_of_the_symfs(plain_library, tmp_path):
    place(plain_library.path, tmp_path / "outside.so")
    (tmp_path / "root").mkdir()
    assert look_up(tmp_path, plain_library, "--symfs", tmp_path / "root", name="/../outside.so")[0] is None


@pytest.mark.parametrize(
    "where, build_id",
    [
        ("usr/lib/debug/{hashed}.debug", "sha1"),
        ("opt/board/lib/lib.debug", "sha1"),
        ("opt/board/lib/.debug/lib.debug", "none"),
        ("usr/lib/debug/opt/board/lib/lib.debug", "none"),
    ],
)
def test_a_debug_file_names_the_local_functions_of_its_own_build_alone(where, build_id, tmp_path):
    whole = library(tmp_path / "whole.so", f"-Wl,--build-id={build_id}")
    other = library(tmp_path / "other.so", f"-Wl,--build-id={build_id}", "-Dcounter=tally")
    root = tmp_path / "root"
    debug = Binary(place(whole.path, root / where.format(hashed=hashed(whole) if "{" in where else "")))
    debug.run("objcopy", "--only-keep-debug")
    stripped = Binary(place(whole.path, root / RECORDED[1:]))
    stripped.run("objcopy", "--strip-all", *([] if "{" in where else [f"--add-gnu-debuglink={debug.path}"]))

    assert look_up(tmp_path, whole, "--symfs", root, function="hidden")[0] == "hidden"
    place(other.path, debug.path)
    assert look_up(tmp_path, whole, "--symfs", root, function="hidden")[0] is None


@pytest.mark.parametrize("where", ["root" + RECORDED, "root/libplain.so"])
def test_symfs_has_a_file_that_was_deleted_while_it_ran(where, plain_library, tmp_path):
    place(plain_library.path, tmp_path / where)
    assert look_up(tmp_path, plain_library, "--symfs", tmp_path / "root", name=RECORDED + " (deleted)") == (
        "leaf",
        "",
    )


@pytest.mark.parametrize("mark", ["", " (deleted)"])
def test_a_file_that_cannot_be_trusted_is_not_called_absent(mark, plain_library, tmp_path):
    symbol, messages = look_up(
        tmp_path, plain_library, "--symfs", tmp_path, name=f"{plain_library.path}{mark}"
    )
    assert symbol is None and "no build ID to check it by" in messages and "not found" not in messages


def cache_vdso(cache, version, salt):
    """A library with the notes that the kernel gives its vDSO. Its function is named for the salt."""
    notes = cache.parent / "notes.s"
    notes.write_text(
        '.section .note.Linux,"a",@note\n.balign 4\n'
        f'.long 6, 4, 0\n.asciz "Linux"\n.balign 4\n.byte {version[2]}, {version[1]}, {version[0]}, 0\n'
        f'.long 6, {len(salt) + 1}, 0x100\n.asciz "Linux"\n.balign 4\n.asciz "{salt}"\n.balign 4\n'
        '.section .note.GNU-stack,"",@progbits\n'
    )
    binary = library(cache.parent / "vdso.so", notes, f"-Dleaf=leaf_{salt[-1]}")
    return Binary(place(binary.path, cache / hashed(binary) / "vdso"))


@pytest.mark.parametrize(
    "release, chosen",
    [
        ("4.9.7-x", "a"),
        ("4.9.300", "b"),
        ("4.19.0-5-c", "c"),
        ("4.4.0-1", "e"),
        ("4.19.0-7", None),
        ("4.9.8", None),
    ],
)
def test_a_vdso_without_a_build_id_is_the_cached_one_of_the_recorded_release(release, chosen, tmp_path):
    kernels = [((4, 9, 7), "a"), ((4, 9, 255), "b"), ((4, 19, 37), "4.19.0-5-c"), ((4, 19, 67), "4.19.0-6-d")]
    (tmp_path / "home").mkdir()
    cached = {
        salt[-1]: cache_vdso(tmp_path / "home/.debug", version, salt)
        for version, salt in [*kernels, ((4, 4, 9), "e")]
    }
    letter = chosen or "a"
    symbol, messages = look_up(
        tmp_path, cached[letter], name="[vdso]", function=f"leaf_{letter}", release=release
    )
    assert symbol == (chosen and f"leaf_{chosen}")
    assert ("chosen by its kernel's version" if chosen else "[vdso]: not found") in messages
