"""`make bench-perf`: the speed of `unwind` beside `perf script`, and how its time and memory grow."""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from driver.command import UNWINDIFF, unwindiff
from perf.inlines import build_inlined
from perf.reading import Cost, measure
from perf.real import CLOCK, DWARF, record, why_recording_is_forbidden

SAMPLES = 50_000
GROWTH = 10
LEAST_SPEED_UP, MOST_TIME_RATIO, MOST_MEGABYTES = 6, 1.3 * GROWTH, 256
FREQUENCY = 10_000
REPEATS = 3
INLINED_SAMPLES, TRIAL_ROUNDS = 20_000, 20_000
LEAST_INLINED_SPEED_UP, MOST_INLINED_MEGABYTES = 10, 512

# One process with many functions and stacks of many depths. perf would stop early in a child, and gain time.
WORKLOAD = """
import json, re, sys, time, zlib
while time.process_time() < float(sys.argv[1]):
    text = json.dumps([{"key": str(i), "values": [i, i / 3]} for i in range(2000)])
    sorted(json.loads(text), key=lambda row: row["key"])
    zlib.compress(re.sub("[0-4]+", lambda match: match[0][::-1], text).encode())
"""


def repeated(source: Path, output: Path, times: int) -> Path:
    """The same records over again, later each time: recording so much would take minutes."""
    data = source.read_bytes()
    start, size = struct.unpack_from("<QQ", data, 40)
    records, clocks, offset = bytearray(data[start : start + size]), [], 0
    while offset < size:
        kind, _, length = struct.unpack_from("<IHH", records, offset)
        if kind < 64:
            # A sample starts with ip, pid and tid; any other record ends with its time.
            clocks.append(offset + (24 if kind == 9 else length - 8))
        offset += length
    features = bytearray(data[start + size :])
    for index in range(int.from_bytes(data[72:104], "little").bit_count()):
        struct.pack_into(
            "<Q", features, 16 * index, struct.unpack_from("<Q", features, 16 * index)[0] + (times - 1) * size
        )
    with output.open("wb") as file:
        file.write(data[:48] + struct.pack("<Q", times * size) + data[56:start])
        for _ in range(times):
            file.write(records)
            for clock in clocks:
                struct.pack_into("<Q", records, clock, struct.unpack_from("<Q", records, clock)[0] + 2**56)
        file.write(features)
    return output


def best(*command: object) -> Cost:
    return min((measure(*command) for _ in range(REPEATS)), key=lambda cost: cost.cpu_seconds)


def cpu_seconds_with_helpers(folder: Path, *command: object) -> float:
    """perf never waits for the addr2line that it starts, so `time` would leave that out."""
    counts = folder / "counts"
    counting = ["perf", "stat", "-x,", "-e", "task-clock", "-o", str(counts), "--", *map(str, command)]

    def once() -> float:
        subprocess.run(counting, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        return float(counts.read_text().splitlines()[-1].split(",")[0]) / 1000

    return min(once() for _ in range(REPEATS))


def report(name: str, cost: Cost) -> None:
    print(f"{name:42} {cost.cpu_seconds:7.2f} s CPU {cost.seconds:7.2f} s in all {cost.megabytes:6.0f} MB")


def compare(folder: Path) -> bool:
    options = (*CLOCK, *DWARF, "-F", FREQUENCY, "--no-buildid-cache")
    small = record(folder, options, sys.executable, "-c", WORKLOAD, SAMPLES / FREQUENCY)
    large = repeated(small, folder / "large.data", GROWTH)
    print(unwindiff("unwind", "--format", "tree", small).stdout.splitlines()[0])

    theirs = best("perf", "script", "-i", small, "-F", "ip,sym", "--no-inline")
    ours, grown = (best(UNWINDIFF, "unwind", "--format", "folded", path) for path in (small, large))
    report("perf script -F ip,sym --no-inline", theirs)
    report("unwindiff unwind --format folded", ours)
    report(f"the same, on {GROWTH} times the samples", grown)

    speed_up, time_ratio = theirs.cpu_seconds / ours.cpu_seconds, grown.cpu_seconds / ours.cpu_seconds
    print(f"{speed_up:.1f} times as fast as perf (at least {LEAST_SPEED_UP})")
    print(f"{time_ratio:.1f} times the time for {GROWTH} times the samples (at most {MOST_TIME_RATIO:.0f})")
    print(f"{grown.megabytes:.0f} MB resident (under {MOST_MEGABYTES})")
    return speed_up >= LEAST_SPEED_UP and time_ratio <= MOST_TIME_RATIO and grown.megabytes < MOST_MEGABYTES


def compare_inlined(folder: Path, compiler: str) -> bool:
    program = build_inlined(folder / "inlined", compiler)
    rounds = round(TRIAL_ROUNDS * INLINED_SAMPLES / FREQUENCY / best(program, TRIAL_ROUNDS).cpu_seconds)
    path = record(folder, (*CLOCK, *DWARF, "-F", FREQUENCY, "--no-buildid-cache"), program, rounds)
    print(f"\n{compiler}: {unwindiff('unwind', '--format', 'flat', path).stdout.splitlines()[0]}")

    command = UNWINDIFF, "unwind", "--inline", "--format", "folded", path
    theirs = cpu_seconds_with_helpers(folder, "perf", "script", "-i", path, "--inline")
    ours, megabytes = cpu_seconds_with_helpers(folder, *command), measure(*command).megabytes
    print(f"{'perf script --inline':42} {theirs:7.2f} s CPU")
    print(f"{'unwindiff unwind --inline --format folded':42} {ours:7.2f} s CPU")

    speed_up = theirs / ours
    print(f"{speed_up:.1f} times as fast as perf (at least {LEAST_INLINED_SPEED_UP})")
    print(f"{megabytes:.0f} MB resident (under {MOST_INLINED_MEGABYTES})")
    return speed_up >= LEAST_INLINED_SPEED_UP and megabytes < MOST_INLINED_MEGABYTES


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        if reason := why_recording_is_forbidden(Path(folder)):
            print(f"bench-perf cannot run: {reason}", file=sys.stderr)
            return 1
        passed = [compare(Path(folder)), *(compare_inlined(Path(folder), name) for name in ("g++", "rustc"))]
        return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
