import json
import os
import random
import shutil

import pytest

from driver.command import check, unseal, unwindiff

PARTS = ["capture.json", "perf.data", "truth.zst", "memory.zst", "answers/gdb.zst"]


@pytest.fixture
def sealed(cases, tmp_path):
    return shutil.copytree(cases.capture, tmp_path / "copy")


@pytest.fixture(params=["with checksums", "without"])
def copy(request, sealed):
    if request.param == "without":
        unseal(sealed)
    return sealed


def place_of(part, capture):
    return next((capture / "root").rglob("cases")) if part == "program" else capture / part


def test_a_moved_capture_gives_the_same_verdicts_and_hash(cases, copy):
    def essence(path):
        return {name: (run["outcomes"], run["capture_hash"]) for name, run in check(path).items()}

    assert essence(copy) == essence(cases.capture)


@pytest.mark.parametrize("part", PARTS)
def test_a_missing_part_is_an_error(copy, part):
    (copy / part).unlink()
    assert part in unwindiff("check", "-u", "builtin", copy, status=2).stderr


@pytest.mark.parametrize("kept", [0, 0.5, 0.95])
@pytest.mark.parametrize("part", PARTS[:1] + PARTS[2:])
def test_a_part_cut_short_is_an_error(copy, part, kept):
    whole = (copy / part).read_bytes()
    (copy / part).write_bytes(whole[: int(len(whole) * kept)])
    assert part in unwindiff("check", "-u", "builtin", copy, status=2).stderr


def test_lost_samples_are_an_error(cases, copy):
    shutil.copy(cases.record("few", "--gdb", "off", "--max-samples", 5) / "perf.data", copy)
    assert "damaged" in unwindiff("check", "-u", "builtin", copy, status=2).stderr


def test_true_stacks_of_other_samples_are_an_error(cases, copy):
    shutil.copy(cases.record("sparse", "--gdb", "off", "--every", 2) / "truth.zst", copy)
    assert "does not belong" in unwindiff("check", "-u", "builtin", copy, status=2).stderr


def test_a_flipped_bit_in_the_true_stacks_changes_no_verdict_silently(copy):
    options = ["check", "-u", "builtin", "--json", "-", copy]
    outcomes = json.loads(unwindiff(*options).stdout)["runs"][0]["outcomes"]
    whole = (copy / "truth.zst").read_bytes()
    generator = random.Random(1)
    for _ in range(25):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] ^= 1 << generator.randrange(8)
        (copy / "truth.zst").write_bytes(damaged)
        result = unwindiff(*options, status=None)
        assert result.returncode == 2 or json.loads(result.stdout)["runs"][0]["outcomes"] == outcomes


@pytest.mark.parametrize("part", [*PARTS[1:], "program"])
def test_any_flipped_bit_is_an_error(sealed, part):
    path = place_of(part, sealed)
    whole = path.read_bytes()
    generator = random.Random(2)
    for command in ["check", "unwind", "bench"] * 4:
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] ^= 1 << generator.randrange(8)
        path.write_bytes(damaged)
        result = unwindiff(command, "-u", "builtin", sealed, status=2)
        assert f"{path.relative_to(sealed)} has changed" in result.stderr and not result.stdout


def test_the_metadata_may_be_laid_out_anew_but_not_changed(sealed):
    metadata = json.loads((sealed / "capture.json").read_text())
    (sealed / "capture.json").write_text(json.dumps(metadata, indent=7, sort_keys=True))
    check("-u", "builtin", sealed)
    (sealed / "capture.json").write_text(json.dumps({**metadata, "unwinders": []}))
    assert "capture.json has changed" in unwindiff("check", "-u", "builtin", sealed, status=2).stderr


def test_gdbs_answers_for_another_recording_are_an_error(cases, copy, tmp_path):
    """The same instructions, on a stack that a longer environment has moved."""
    other = tmp_path / "other"
    unwindiff("record", "-o", other, "--gdb", "all", "--", cases.program, env={"PADDING": "x" * 999})
    shutil.copy(other / "answers/gdb.zst", copy / "answers")
    message = unwindiff("check", "-u", "gdb", copy, status=2).stderr
    assert "answers/gdb.zst" in message and "does not belong" in message


def test_samples_of_another_recording_are_an_error(cases, copy, tmp_path):
    other = tmp_path / "other"
    unwindiff("record", "-o", other, "--gdb", "off", "--", cases.program, env={"PADDING": "x" * 999})
    shutil.copy(other / "perf.data", copy)
    assert "does not belong" in unwindiff("check", "-u", "builtin", copy, status=2).stderr


def test_a_program_that_is_no_longer_one_is_an_error(copy):
    place_of("program", copy).write_bytes(b"damaged")
    assert "is damaged" in unwindiff("check", "-u", "builtin", copy, status=2).stderr


@pytest.mark.parametrize(
    "make", [os.mkfifo, lambda path: path.symlink_to("/dev/zero")], ids=["fifo", "device"]
)
@pytest.mark.parametrize("part", [*PARTS, "program"])
def test_a_part_that_is_not_a_regular_file_is_an_error(copy, part, make):
    path = place_of(part, copy)
    path.unlink()
    make(path)
    assert f"{path.name} is not a regular file" in unwindiff("check", copy, status=2).stderr


def test_a_later_format_is_refused(copy):
    metadata = json.loads((copy / "capture.json").read_text())
    (copy / "capture.json").write_text(json.dumps({**metadata, "version": 99}))
    assert "version 99" in unwindiff("check", copy, status=2).stderr


def test_a_capture_that_holds_someones_notes_is_not_replaced(cases, copy):
    (copy / "notes.txt").write_text("mine")
    assert "notes.txt" in unwindiff("record", "-o", copy, "--", cases.program, status=2).stderr
    assert (copy / "notes.txt").read_text() == "mine"


def test_overwriting_the_program_leaves_the_capture_alone(cases, tmp_path):
    program = shutil.copy(cases.program, tmp_path / "program")
    unwindiff("run", "-u", "builtin", "--gdb", "off", "--", program, cwd=tmp_path)
    program.write_bytes(b"rebuilt")
    assert "missing-module" not in check("-u", "builtin", tmp_path / "program.capture")["builtin"]["causes"]


def test_results_that_cannot_be_written_are_an_error(cases):
    assert (
        "No space"
        in unwindiff("check", "-u", "builtin", "--json", "/dev/full", cases.capture, status=2).stderr
    )
