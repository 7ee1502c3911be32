"""Our adapters for libunwind and libdw, and the example, against what the program really did."""

import platform
from pathlib import Path

import pytest

from conformance.corpus import CAPTURES
from conformance.evidence import expand_ranges
from driver.architectures import ARCHITECTURES
from driver.command import REPOSITORY, check, unwind, unwindiff
from driver.packages import loses_the_root, package_version
from perf.binaries import BIAS, library
from perf.builder import EVENT, Recording

EXAMPLE = REPOSITORY / "unwinders" / "example" / "frame_pointer.py"
PACKAGES = {"libunwind": "libunwind-dev", "libdw": "libdw-dev"}

# By name, so that a libunwind that is missing for one of them fails and is not passed over.
each_architecture = pytest.mark.parametrize("arch", ["i386", "x86_64", "aarch64"])
each_library = pytest.mark.parametrize("unwinder", PACKAGES)


def fields(line, *names):
    return [[frame[name] for name in names] for frame in line["frames"]]


def reachable(truth, unwinder):
    return fields(truth, "pc", "sp")[: -1 if loses_the_root(unwinder, truth["arch"]) else None]


@each_architecture
@each_library
def test_plain_calls_are_right_with_every_register(record, arch, unwinder):
    run = check("-u", unwinder, record(arch))[unwinder]
    assert run.get("unsupported") is None
    assert run["outcomes"]["short" if loses_the_root(unwinder, arch) else "correct"] > 0
    assert run["registers_checked"] > 0 and run["stack_pointers_checked"] == run["frames_checked"] > 0
    assert run["emulated"] == (unwinder == "libunwind" and arch != platform.machine())
    assert package_version(PACKAGES[unwinder]).startswith(run["unwinder_version"])


@each_architecture
@each_library
def test_the_first_sample_ends_at_the_true_root(record, arch, unwinder):
    found, truth = unwind(record(arch), unwinder)[0], unwind(record(arch), "execution")[0]
    assert (fields(found, "pc", "sp"), found["stop"]) == (reachable(truth, unwinder), "root")


@pytest.mark.parametrize(
    "unwinder, arch", [("libdw", "x86_64"), ("libunwind", "x86_64"), ("libunwind", "aarch64")]
)
def test_a_signal_gives_a_trampoline_and_then_an_interrupted_frame(record, unwinder, arch):
    capture = record(arch, "handler")
    truth = fields(unwind(capture, "execution")[0], "pc", "kind")
    assert [kind for _, kind in truth[:4]] == ["interrupted", "trampoline", "interrupted", "return"]
    assert fields(unwind(capture, unwinder)[0], "pc", "kind")[:4] == truth[:4]


@each_architecture
def test_libdw_does_not_claim_root_at_the_end_of_the_dump(record, arch):
    assert "root" not in {line["stop"] for line in unwind(record(arch, "leaf", 256), "libdw")}


def test_a_frame_that_libdw_repeats_is_judged_but_not_listed_without_end():
    capture = CAPTURES / "root" / "entry_stub.repeating-aarch64"
    loops = {line["sample"]: line for line in unwind(capture, "libdw") if line["stop"] == "loop"}
    assert loops and all(
        fields(line, "pc", "sp")[-3:] == fields(line, "pc", "sp")[-1:] * 3 for line in loops.values()
    )
    assert loops.keys().isdisjoint(expand_ranges(check("-u", "libdw", capture)["libdw"]["correct_ranges"]))


@each_architecture
def test_libunwind_is_given_a_search_table_where_the_file_has_none(tmp_path, arch):
    flags = ["-static", "-Wl,--no-eh-frame-hdr"]
    program = ARCHITECTURES[arch].compile(Path(__file__).with_name("calls.c"), tmp_path / "calls", *flags)
    unwindiff("record", "-o", tmp_path / "capture", "--gdb", "off", "--from", "leaf", "--", program)
    found, truth = (unwind(tmp_path / "capture", name)[0] for name in ("libunwind", "execution"))
    assert fields(found, "pc", "sp") == reachable(truth, "libunwind")


@each_library
def test_a_process_without_readable_files_still_has_its_innermost_frame(tmp_path, unwinder):
    recording = Recording([EVENT.mapping(1, 0x1000, 0x1000, "/absent"), EVENT.sample(2, 0x1234)])
    assert unwind(recording.save(tmp_path), unwinder)[0]["frames"][0]["pc"] == "0x1234"


@each_library
def test_rules_are_not_kept_for_another_file_at_the_same_address(tmp_path, unwinder):
    def load(time, offset):
        source = tmp_path / f"{offset}.s"
        source.write_text(f"f: .cfi_startproc; .cfi_def_cfa_offset {offset}; nop; .cfi_endproc\n")
        binary = library(tmp_path / f"lib{offset}.so", source)
        return binary.load(time) + EVENT.sample(time + 1, BIAS + binary.address("f"), stack)

    stack = (0x111).to_bytes(8, "little") + (0x222).to_bytes(8, "little")
    lines = unwind(Recording([load(1, 8), load(3, 16)]).save(tmp_path), unwinder)
    assert lines[0]["frames"][0]["pc"] == lines[1]["frames"][0]["pc"]
    assert [line["frames"][1]["pc"] for line in lines] == ["0x111", "0x222"]


@each_architecture
def test_the_example_follows_frame_pointers(record, arch):
    capture = record(arch, "middle")
    pairs = zip(unwind(capture, EXAMPLE), unwind(capture, "execution"), strict=True)
    agreements = [fields(found, "pc")[:4] == fields(truth, "pc")[:4] for found, truth in pairs]
    # At a function's first instruction the frame pointer is still the caller's.
    assert not agreements[0] and any(agreements)
    assert check("-u", EXAMPLE, capture, status=1)["frame-pointer"]["registers_checked"] == 0


def test_the_example_is_short():
    assert len(EXAMPLE.read_text().splitlines()) < 100
