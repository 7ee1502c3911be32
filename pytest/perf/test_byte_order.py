"""perf.data from a big-endian machine. The real perf, which swaps such a file, confirms how it is built."""

from dataclasses import replace

import pytest

from driver.command import unwind
from perf.builder import EVENT, PLAIN, Field, Recording, big_endian, compressed, save, words
from perf.real import run_perf

SP, PC, STACK = 15, 33, 0x3FFFF000
S390 = replace(
    EVENT, register_mask=2**34 - 1, fields=PLAIN | Field.IDENTIFIER | Field.RAW | Field.BRANCH_STACK
)
OTHER = replace(S390, name="task-clock", id=0x1234)


def sample(event, time, pc, tid):
    """Two frames of a back chain. A frame has its callee's return address in its word 14."""
    stack = [0] * 60
    stack[0], stack[20], stack[34], stack[54] = STACK + 160, STACK + 320, 0x10200, 0x10300
    return event.sample(time, pc, words(*stack), tid=tid, period=time * 1000, registers={SP: STACK, PC: pc})


def recording(layout):
    with big_endian():
        records = [
            S390.command(1, "worker"),
            S390.mapping(2, 0x10000, 0x1000, "/absent/program", 0x4000),
            S390.fork(3, 7, 8),
            sample(OTHER, 5, 0x10104, 8),
            sample(S390, 4, 0x10100, 7),
        ]
        whole = Recording(
            [compressed(b"".join(records))] if layout == "compressed" else records, [S390, OTHER], "s390x"
        )
        return whole.as_pipe() if layout == "pipe" else whole.as_file()


@pytest.mark.parametrize("layout", ["file", "pipe", "compressed"])
def test_every_field_is_read(layout, tmp_path):
    lines = unwind(save(tmp_path, recording(layout)), "fp")
    assert [
        [line[key] for key in ("arch", "comm", "pid", "tid", "time", "period", "event")] for line in lines
    ] == [
        ["s390x", "worker", 7, 7, 4, 4000, "cpu-clock"],
        ["s390x", "worker", 7, 8, 5, 5000, "task-clock"],
    ]
    assert [(frame["pc"], frame["module"]) for frame in lines[1]["frames"]] == [
        (pc, "/absent/program") for pc in ("0x10104", "0x10200", "0x10300")
    ]


def test_perf_reads_the_same(tmp_path):
    path = save(tmp_path, recording("file"))
    printed = run_perf(tmp_path, "script", "-i", path, "-G", "-F", "comm,pid,tid,period,ip").stdout.decode()
    assert [line.split() for line in printed.splitlines()] == [
        ["worker", "7/7", "4000", "10100"],
        ["worker", "7/8", "5000", "10104"],
    ]
