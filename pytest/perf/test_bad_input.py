"""A recording that cannot be read gets a message that says why, and one that ends early gives what it has."""

import struct
import subprocess

import pytest

from driver.command import UNWINDIFF, unwindiff
from perf.builder import EVENT, PLAIN, ROUND, Event, Field, Recording, compressed, record, save, words

SAMPLES = [EVENT.sample(10 + i, stack=bytes(64)) for i in range(5)]
SAMPLE = SAMPLES[0]
WHOLE = Recording(SAMPLES).as_file()
DATA_OFFSET = WHOLE.index(SAMPLE)
NO_STACKS = Event(fields=PLAIN & ~(Field.REGS_USER | Field.STACK_USER))


def patched(data, offset, value):
    return data[:offset] + value + data[offset + len(value) :]


def holding(*records):
    return Recording(records).as_file()


def endless_zstd(record_count, blocks_in_each):
    """RFC 8878: a frame of run-length blocks, each of which gives 128 KB that read as unknown records."""
    blocks = ((128 << 10 << 3 | 0b010).to_bytes(3, "little") + b"\x08") * blocks_in_each
    return record(81, b"\x28\xb5\x2f\xfd\x00\x58") + record(81, blocks) * record_count


REFUSED = {
    "empty": (b"", "is empty"),
    "text": (b"main;work 12\n" * 20, "is not a perf.data file"),
    "two-bytes": (b"PE", "is not a perf.data file"),
    "magic-of-the-other-byte-order": (b"2ELIFREP" + WHOLE[8:], "cut short or damaged"),
    "no-stacks": (Recording([NO_STACKS.sample(1)], [NO_STACKS]).as_file(), "--call-graph dwarf"),
    "no-stacks-in-pipe": (Recording([NO_STACKS.sample(1)], [NO_STACKS]).as_pipe(), "--call-graph dwarf"),
    "cut-in-header": (WHOLE[:60], "cut short inside its header"),
    "cut-in-events": (WHOLE[:150], "cut short or damaged"),
    "pipe-without-events": (b"PERFILE2" + words(16), "describes no event"),
    "sample-before-events": (b"PERFILE2" + words(16) + SAMPLE, "before any event"),
    "header-size": (patched(WHOLE, 8, words(24)), "claims to be 24 bytes"),
    "event-size-zero": (patched(WHOLE, 16, words(0)), "impossible size"),
    "events-size": (patched(WHOLE, 32, words(2**62)), "cut short or damaged"),
    "data-offset": (patched(WHOLE, 40, words(2**64 - 8)), "outside the file"),
    "data-size": (patched(WHOLE, 48, words(2**64 - 8)), "outside the file"),
    "ids-size": (patched(WHOLE, DATA_OFFSET - 8, words(2**40)), "event IDs"),
    "record-size-zero": (holding(patched(SAMPLE, 6, bytes(2))), "less than a record's header"),
    "record-size-large": (holding(patched(SAMPLE, 6, b"\xf0\xff")), "past the end of the data"),
    "sample-too-short": (holding(record(9, words(1, 2))), "ends too early"),
    "chain-length": (holding(patched(SAMPLE, 40, words(2**61))), "larger than the record"),
    "abi": (holding(patched(SAMPLE, 48, words(3))), "unknown ABI"),
    "stack-size": (holding(patched(SAMPLE, len(SAMPLE) - 88, words(2**64 - 8))), "larger than the record"),
    "dynamic-size": (holding(SAMPLE[:-8] + words(4096)), "more stack than it has room for"),
    "mapping-wraps": (holding(EVENT.mapping(1, 2**64 - 4096, 8192, "/a")), "past the end of memory"),
    "name-without-end": (holding(record(3, b"\x07" * 16)), "has no end"),
    "attachment-size": (holding(record(71, words(2**60, 0, 0, 0, 0))), "past the end of the data"),
    "not-zstd": (holding(record(81, b"not zstd at all!")), "cannot expand"),
    "compressed-size": (holding(record(83, words(4096) + bytes(8))), "larger than the record"),
    "compressed-twice": (holding(compressed(compressed(SAMPLE))), "compressed twice"),
    "one-endless-record": (holding(endless_zstd(1, 16000)), "expands to more than"),
    "endless-records": (holding(endless_zstd(5000, 8)), "expands to more than"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_is_refused_by_name(case, tmp_path):
    data, complaint = REFUSED[case]
    path = save(tmp_path, data)
    result = unwindiff("unwind", "--format", "folded", path, status=2)
    assert complaint in result.stderr and str(path) in result.stderr
    assert result.stdout == ""


THREE_AND_A_HALF = len(SAMPLE) * 7 // 2
ENDING_EARLY = {
    "within-a-sample": (WHOLE[: DATA_OFFSET + THREE_AND_A_HALF], 3, "cut short"),
    "within-a-record-header": (WHOLE[: DATA_OFFSET + len(SAMPLE) + 3], 1, "cut short"),
    "between-samples": (WHOLE[: DATA_OFFSET + 2 * len(SAMPLE)], 2, "cut short"),
    "after-the-samples": (WHOLE[:-30], 5, "cut short after its samples"),
    "killed": (patched(WHOLE, 48, words(0))[: DATA_OFFSET + THREE_AND_A_HALF], 3, "killed"),
    "zero-filled": (patched(WHOLE, 48, words(0))[: DATA_OFFSET + len(SAMPLE)] + bytes(4096), 1, "killed"),
    "pipe": (Recording(SAMPLES).as_pipe()[:-20], 4, "cut short"),
    "compressed": (holding(compressed(b"".join(SAMPLES)[:THREE_AND_A_HALF]), ROUND), 3, "cut short"),
    "compressed-pipe": (
        Recording([compressed(SAMPLE), compressed(SAMPLES[1])]).as_pipe()[:-20],
        1,
        "cut short",
    ),
}


@pytest.mark.parametrize("case", ENDING_EARLY)
def test_a_recording_that_ends_early_gives_its_whole_samples_and_one_warning(case, tmp_path):
    data, count, warning = ENDING_EARLY[case]
    result = unwindiff("unwind", "--format", "jsonl", save(tmp_path, data))
    assert len(result.stdout.splitlines()) == count
    assert warning in result.stderr and result.stderr.count("warning") == 1


def test_lost_records_and_stray_samples_are_reported(tmp_path):
    events = [Event(id=number, fields=PLAIN | Field.IDENTIFIER) for number in (1, 2, 3)]
    lost = record(2, words(1, 42) + struct.pack("<II", 7, 7) + words(5, 1))
    path = Recording([lost, *(event.sample(9) for event in events)], events[:2]).save(tmp_path)
    result = unwindiff("unwind", "--format", "jsonl", path)
    assert len(result.stdout.splitlines()) == 2
    assert "dropped 42 records" in result.stderr and "1 samples" in result.stderr


def test_a_recording_without_samples_says_so(tmp_path):
    assert "has no samples" in unwindiff("unwind", Recording([ROUND]).save(tmp_path)).stderr


def test_the_file_format_in_a_pipe_is_refused_with_advice():
    result = subprocess.run([UNWINDIFF, "unwind", "-"], input=WHOLE, capture_output=True)
    assert result.returncode == 2 and b"perf record -o -" in result.stderr


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--format", "svg"], "text, jsonl, folded or tree"),
        (["--pid", "x"], "--pid takes numbers"),
        (["--samples", "9-3"], "--samples takes numbers"),
        (["--symfs", "/no/such/folder"], "/no/such/folder"),
        (["--registers"], "needs --format jsonl"),
        (["--max-stack", "0"], "above 0"),
        (["--min-percent", "200"], "from 0 to 100"),
        (["-u", "builtin", "-u", "libdw"], "one unwinder"),
    ],
)
def test_bad_options_are_refused(options, complaint, tmp_path):
    assert complaint in unwindiff("unwind", *options, save(tmp_path, WHOLE), status=2).stderr


def test_a_full_disk_is_an_error(tmp_path):
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            [UNWINDIFF, "unwind", save(tmp_path, WHOLE)], stdout=full, stderr=subprocess.PIPE
        )
    assert result.returncode == 2 and b"No space left" in result.stderr


def test_a_recording_that_shrinks_while_it_is_read_is_an_error(tmp_path):
    path = tmp_path / "perf.data"
    path.write_bytes(holding(*(EVENT.sample(10 + i, stack=bytes(64)) for i in range(20000))))
    command = [UNWINDIFF, "unwind", "--format", "jsonl", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as reader:
        reader.stdout.readline()  # the full pipe now holds it up
        path.write_bytes(b"")
        _, errors = reader.communicate()
    assert reader.returncode == 2
    assert b"cut short" in errors
