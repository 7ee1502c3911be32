"""Every form that a recording can take gives the same samples."""

import hashlib
import random
import struct
import subprocess

import pytest

from driver.command import UNWINDIFF, check, unwind, unwindiff
from perf.builder import (
    BRANCH_COUNTERS,
    BRANCH_HW_INDEX,
    EVENT,
    PLAIN,
    ROUND,
    STACK_ADDRESS,
    X86_REGISTERS,
    Event,
    Field,
    Recording,
    compressed,
    record,
    save,
    words,
)
from perf.reading import TEST_PROGRAMS, dump, measure

STACKS = [random.Random(seed).randbytes(size) for seed, size in enumerate([0, 5, 8192, 40000, 24])]
SAMPLES = [EVENT.sample(10 + i, 0x1000 + i, stack) for i, stack in enumerate(STACKS)]
DATA = b"".join(SAMPLES)


def digest(stack):
    return hashlib.md5(stack).hexdigest()


def assert_has_the_samples(samples):
    found = [(sample["time"], sample["registers"]["rip"], sample["stack"]) for sample in samples]
    assert found == [(10 + i, 0x1000 + i, digest(stack)) for i, stack in enumerate(STACKS)]


FORMS = {
    "plain": [DATA],
    "compressed": [compressed(DATA)],
    "compressed-aligned": [compressed(DATA, 83)],
    "zstd-block-split": [compressed(DATA, piece_size=1001)],
    "zstd-block-split-aligned": [compressed(DATA, 83, piece_size=1001)],
    "record-split": [compressed(DATA[:9000]), ROUND, compressed(DATA[9000:], 83)],
    "record-header-split": [compressed(DATA[: len(SAMPLES[0]) + 3]), compressed(DATA[len(SAMPLES[0]) + 3 :])],
    "unknown-records": [record(60, b"newer!!!"), SAMPLES[0], record(4000, bytes(800)), *SAMPLES[1:]],
    "tracing-data": [record(66, struct.pack("<II", 400000, 0)), b"\xff" * 400000, DATA],
    "aux-trace": [SAMPLES[0], record(71, words(24, 0, 0, 0, 0)), b"\xff" * 24, *SAMPLES[1:]],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_samples(form, tmp_path):
    recording = Recording(FORMS[form])
    assert_has_the_samples(dump(recording.save(tmp_path)))
    assert_has_the_samples(dump(recording.as_pipe()))
    assert_has_the_samples(dump(save(tmp_path, recording.as_pipe())))


def test_a_file_can_be_redirected_to_standard_input(tmp_path):
    with Recording(SAMPLES).save(tmp_path).open("rb") as source:
        output = subprocess.check_output([UNWINDIFF, "unwind", "--format", "jsonl", "-"], stdin=source)
    assert len(output.splitlines()) == len(SAMPLES)


def random_event(chance, number, id_field):
    optional = [Field.READ, Field.RAW, Field.BRANCH_STACK, Field.CALLCHAIN, Field.WEIGHT, Field.DATA_SRC]
    if id_field == Field.IDENTIFIER:
        optional += [Field.IP, Field.ADDR, Field.ID, Field.STREAM_ID, Field.CPU]
    fields = Field.TID | Field.TIME | Field.PERIOD | Field.REGS_USER | Field.STACK_USER | id_field
    return Event(
        name=f"event-{number}",
        id=100 + number,
        fields=Field(fields | sum(name for name in optional if chance.random() < 0.5)),
        register_mask=chance.getrandbits(24) | 0x180,
        read_format=chance.getrandbits(5),
        branch_type=chance.choice([0, BRANCH_HW_INDEX]) | chance.choice([0, BRANCH_COUNTERS]),
    )


@pytest.mark.parametrize(
    "id_field", [Field.IDENTIFIER, Field.ID | Field.IP | Field.CPU], ids=["identifier", "id"]
)
@pytest.mark.parametrize("seed", range(5))
def test_each_event_has_its_own_layout_and_register_mask(seed, id_field):
    chance = random.Random(seed)
    events = [random_event(chance, number, id_field) for number in range(20)]
    stacks = [chance.randbytes(chance.randrange(100)) for _ in events]
    records = [event.sample(10 + 2 * i, 0x1000, stacks[i], period=i) for i, event in enumerate(events)]
    # These come last in the file, so only the time in their trailers puts each before its sample.
    records += [event.mapping(9 + 2 * i, 0x1000, 0x1000, f"/{event.name}") for i, event in enumerate(events)]

    samples = dump(Recording(records, events).as_pipe())

    assert len(samples) == len(events)
    for i, (sample, event) in enumerate(zip(samples, events)):
        wanted = [(bit, name) for bit, name in enumerate(X86_REGISTERS) if event.register_mask >> bit & 1]
        registers = {name: 0x100 + bit for bit, name in wanted if name.startswith("r")}
        assert sample["registers"] == {**registers, "rip": 0x1000, "rsp": STACK_ADDRESS}
        assert (sample["event"], sample["period"], sample["stack"]) == (event.name, i, digest(stacks[i]))
        assert [module["name"] for module in sample["modules"]] == [f"/{event.name}"]


@pytest.mark.parametrize("size", [96, 136, 256])
def test_older_and_newer_event_descriptions_are_read(size, tmp_path):
    assert_has_the_samples(dump(Recording(SAMPLES, [Event(attribute_size=size)]).save(tmp_path)))


def test_a_fixed_period_is_the_weight_of_samples_that_state_none():
    event = Event(fields=PLAIN & ~Field.PERIOD, fixed_period=5000)
    assert [sample["period"] for sample in dump(Recording([event.sample(1)], [event]).as_pipe())] == [5000]


def test_records_without_times_keep_the_order_of_the_file():
    event = Event(fields=PLAIN & ~Field.TIME)
    records = [event.sample(0, 3), event.mapping(0, 0x1000, 0x1000, "/later"), event.sample(0, 2)]
    samples = dump(Recording(records, [event]).as_pipe())
    assert [(sample["registers"]["rip"], len(sample["modules"])) for sample in samples] == [(3, 0), (2, 1)]


def test_samples_without_user_registers_are_not_counted(tmp_path):
    records = [EVENT.sample(1, abi=0), EVENT.sample(2), EVENT.sample(3, abi=0), EVENT.sample(4)]
    lines = unwind(Recording(records).save(tmp_path))
    assert [(line["sample"], line["time"]) for line in lines] == [(0, 2), (1, 4)]


def test_a_record_may_come_a_round_late(tmp_path):
    rounds = [[30, 10], [20, 50], [40, 70], [60]]
    records = [b"".join(map(EVENT.sample, times)) + ROUND for times in rounds]
    assert [sample["time"] for sample in dump(Recording(records).save(tmp_path))] == list(range(10, 80, 10))


def test_a_record_that_is_later_still_is_kept_with_a_warning(tmp_path):
    path = Recording([EVENT.sample(20), ROUND, ROUND, EVENT.sample(10)]).save(tmp_path)
    result = unwindiff("unwind", "--format", "jsonl", path)
    assert len(result.stdout.splitlines()) == 2
    assert "too late to be put in time order" in result.stderr


@pytest.mark.parametrize("pack", [bytes, compressed], ids=["plain", "compressed"])
def test_a_round_larger_than_memory_allows_is_still_sorted(pack, tmp_path):
    stacks = {time: words(time) * 7500 for time in range(1600, 0, -1)}
    path = Recording([pack(b"".join(EVENT.sample(time, 1, stack) for time, stack in stacks.items()))]).save(
        tmp_path
    )

    found = [(sample["time"], sample["stack"]) for sample in dump(path)]

    assert found == [(time, digest(stacks[time])) for time in sorted(stacks)]
    assert (
        measure(TEST_PROGRAMS / "dump_samples", path).megabytes
        < sum(map(len, stacks.values())) / 2**20 * 0.7
    )
    path.unlink()


@pytest.mark.parametrize("seed", range(24))
def test_the_reader_gives_back_what_the_writer_was_given(seed, tmp_path):
    subprocess.run([TEST_PROGRAMS / "round_trip", str(seed), tmp_path / "perf.data"], check=True)


# As <linux/perf_event.h> has it for PERF_SAMPLE_REGS_ABI_SIMD: four counts, and then the vectors.
VECTORS = words(2, 2, 0, 0, 0, 16, 8192, 8)


@pytest.mark.parametrize("fields", [PLAIN, PLAIN | Field.WEIGHT | Field.DATA_SRC], ids=["last", "not-last"])
@pytest.mark.parametrize(
    "bit, data", [(4, VECTORS), (8, b""), (1 << 40, words(0, 0, 0))], ids=["simd", "flag", "data"]
)
def test_a_newer_bit_in_the_abi_word_changes_nothing(bit, data, fields, tmp_path):
    event, stack = Event(fields=fields), words(0, 0, 8, 7)
    samples = [event.sample(1, stack=stack), event.sample(1, stack=stack, abi=2 | bit, after_registers=data)]
    plain, newer = dump(Recording(samples, [event]).save(tmp_path))
    assert plain == newer


def test_a_stack_that_newer_registers_hide_costs_only_its_own_sample(tmp_path):
    hidden = EVENT.sample(1, stack=bytes(64), abi=2 | 8)[:-8] + words(2**40)
    result = unwindiff("unwind", "--format", "jsonl", Recording([hidden, EVENT.sample(2)]).save(tmp_path))
    assert len(result.stdout.splitlines()) == 1 and "1 samples" in result.stderr and "newer" in result.stderr


def folder_of(folder, *parts):
    folder.mkdir()
    (folder / "data").write_bytes(Recording([EVENT.command(0, "app")], has_parts=True).as_file())
    for number, records in enumerate(parts):
        (folder / f"data.{number}").write_bytes(b"".join(records))
    return folder


def test_the_files_of_a_folder_are_merged_in_time_order(tmp_path):
    even, odd = ([EVENT.sample(time) for time in range(first, 300, 2)] for first in (2, 3))
    even[31:33] = even[32], even[31]
    folder = folder_of(tmp_path / "threads", even, [], [compressed(b"".join(odd))])
    assert [line["time"] for line in unwind(folder)] == list(range(2, 300))
    assert unwind(folder / "data") == unwind(folder)


def test_a_folder_is_hashed_whole_and_refused_without_one_of_its_files(tmp_path):
    one, other = (folder_of(tmp_path / str(time), [EVENT.sample(1)], [EVENT.sample(time)]) for time in (2, 3))
    hashes = {
        check("-u", "builtin", "--ask-gdb", "none", path)["builtin"]["capture_hash"] for path in (one, other)
    }
    assert len(hashes) == 2
    (one / "data.0").unlink()
    assert "there is no file" in unwindiff("unwind", one, status=2).stderr
