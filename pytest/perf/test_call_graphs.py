"""The formats and the filters of `unwind`."""

import json
import re
import shutil

import pytest

from driver.command import unwind, unwindiff
from perf.binaries import BIAS, Binary, library
from perf.builder import CONTEXT_KERNEL, CONTEXT_USER, EVENT, PLAIN, Event, Field, Recording, words

KERNEL_PC = 0xFFFFFFFF81000010
CHAINS = Event(fields=PLAIN & ~(Field.REGS_USER | Field.STACK_USER))


@pytest.fixture(scope="module")
def profile(plain_library, tmp_path_factory):
    """Leaves whose stack dump holds one return address, a missing file, and a kernel thread."""
    leaf, distant, hidden = (
        BIAS + plain_library.address(name) for name in ("leaf", "distant_leaf", "hidden")
    )
    records = [
        EVENT.command(1, "app"),
        plain_library.load(1),
        EVENT.mapping(1, 0x1000, 0x1000, "/absent/libgone.so"),
        EVENT.fork(1, 7, 9),
        EVENT.fork(1, 8, 8),
        EVENT.command(1, "a-name-that-was", 8),
        EVENT.command(1, "kworker", 2),
        EVENT.sample(1_500_000_000, hidden, words(leaf + 1), period=500, chain=[CONTEXT_KERNEL, KERNEL_PC]),
        EVENT.sample(1_600_000_000, distant, words(leaf + 1), period=100),
        EVENT.sample(1_700_000_000, distant, words(leaf + 1), period=196, tid=9),
        EVENT.sample(1_800_000_000, 0x1010, period=200, pid=8),
        EVENT.sample(1_900_000_000, abi=0, period=4, pid=2, chain=[CONTEXT_KERNEL, KERNEL_PC]),
    ]
    return Recording(records).save(tmp_path_factory.mktemp("profile"))


def printed(path, form, *options):
    return unwindiff("unwind", "--format", form, *options, path).stdout


def test_folded_stacks_are_weighted_by_period(profile):
    assert printed(profile, "folded").splitlines() == [
        "a-name-that-was;[libgone.so] 200",
        "app;leaf;distant_leaf 296",
        "app;leaf;hidden;[kernel] 500",
        "kworker;[kernel] 4",
    ]


def test_a_limit_on_depth_keeps_the_innermost_frames_and_says_so(profile):
    whole, cut = unwind(profile), unwind(profile, "builtin", "--max-stack", 1)
    assert [line["frames"] for line in cut] == [line["frames"][:1] for line in whole]
    assert [line["stop"] for line in cut] == ["frame-limit"] * 3 + [whole[3]["stop"]]
    assert "app;distant_leaf 296" in printed(profile, "folded", "--max-stack", 1)


def test_the_tree_has_shares_with_and_without_children(profile):
    assert printed(profile, "tree").splitlines() == [
        "# Samples: 5 of event 'cpu-clock'",
        "# Event count: 1000",
        "#",
        "# Children      Self  Command, then callers above their callees",
        "    79.60%     0.00%  app",
        "    79.60%     0.00%  `--leaf",
        "    50.00%     0.00%     |--hidden",
        "    50.00%    50.00%     |  [kernel]",
        "    29.60%    29.60%     `--distant_leaf",
        "",
        "    20.00%     0.00%  a-name-that-was",
        "    20.00%    20.00%  `--[libgone.so]",
        "",
    ]
    assert "0.40%  `--[kernel]" in printed(profile, "tree", "--min-percent", "0")


def test_text_reads_like_perf_script(profile, plain_library):
    lines = unwindiff("unwind", profile).stdout.split("\n\n")[0].splitlines()
    assert lines[:4] == [
        "app     7     1.500000:        500 cpu-clock: ",
        "\tffffffff81000010 [unknown] ([kernel.kallsyms])",
        f"\t{BIAS + plain_library.address('hidden'):16x} hidden+0x0 ({plain_library.path})",
        f"\t{BIAS + plain_library.address('leaf') + 1:16x} leaf+0x1 ({plain_library.path})",
    ]
    assert lines[4].startswith("# sample 0 stops here: ")


def test_jsonl_has_user_frames_alone_and_registers_on_request(profile, plain_library):
    (line,) = unwind(profile, "builtin", "--samples", "0", "--registers")
    caller, leaf = line["frames"][1], plain_library.address("leaf")
    assert caller.pop("registers")["rbx"] == "0x101"
    assert caller == {
        "pc": hex(BIAS + leaf + 1),
        "sp": "0x7ff00008",
        "kind": "return",
        "method": "cfi",
        "module": str(plain_library.path),
        "offset": hex(leaf + 1),
        "symbol": "leaf",
    }
    assert "registers" not in unwind(profile)[0]["frames"][0]


@pytest.mark.parametrize(
    "options, weight",
    [
        (["--pid", "7"], 796),
        (["--pid", "8,2"], 204),
        (["--tid", "9"], 196),
        (["--comm", "app", "--comm", "kworker"], 800),
        (["--comm", "a-name-that-was-too-long"], 200),
        (["--comm", "app", "--tid", "7"], 600),
        (["--samples", "3,0-1", "--samples", "1"], 800),
    ],
)
def test_filters_choose_samples(profile, options, weight):
    assert sum(int(line.split()[-1]) for line in printed(profile, "folded", *options).splitlines()) == weight


def test_a_filter_that_passes_nothing_shows_the_choices(profile):
    result = unwindiff("unwind", "--comm", "ap", profile)
    assert result.stdout == "" and "pid 7, command app, event cpu-clock" in result.stderr


def test_events_are_never_added_together(plain_library, tmp_path):
    cycles = Event("cycles:u", 1, PLAIN | Field.IDENTIFIER)
    faults = Event("faults", 2, (PLAIN | Field.IDENTIFIER) & ~(Field.REGS_USER | Field.STACK_USER))
    records = [cycles.mapping(1, 0x1000, 0x1000, "/a"), cycles.mapping(1, 0x2000, 0x1000, "/b")]
    records += [
        cycles.sample(2, period=900),
        faults.sample(3, period=2, chain=[CONTEXT_USER, 0x1000, 0x2008]),
    ]
    path = Recording(records, [cycles, faults]).save(tmp_path)

    assert printed(path, "folded") == "cycles:u;:7;[a] 900\nfaults;:7;[b];[a] 2\n"
    assert printed(path, "folded", "--event", "cycles") == ":7;[a] 900\n"
    assert printed(path, "tree").count("100.00%     0.00%  :7") == 2


def test_names_stay_text(tmp_path):
    name = "a;b\n\x1b[2J\udcff"
    records = [EVENT.command(1, name), EVENT.mapping(1, 0x1000, 0x1000, "/" + name), EVENT.sample(2)]
    path = Recording(records).save(tmp_path)
    safe = "a:b\\x0a\\x1b[2J\ufffd"

    assert printed(path, "folded") == f"{safe};[{safe}] 1\n"
    assert unwind(path)[0]["comm"] == "a;b\n\x1b[2J\ufffd"
    for form in ("text", "tree"):
        result = unwindiff("unwind", "--format", form, path)
        assert "\x1b" not in result.stdout + result.stderr


def test_the_flat_view_is_by_self_time_and_counts_a_recursion_once(plain_library, tmp_path):
    leaf, hidden = (BIAS + plain_library.address(name) + 1 for name in ("leaf", "hidden"))
    records = [
        plain_library.load(1),
        CHAINS.sample(2, period=6, chain=[CONTEXT_USER, hidden, leaf, leaf]),
        CHAINS.sample(3, period=3, chain=[CONTEXT_USER, leaf, leaf]),
        CHAINS.sample(4, period=1, chain=[CONTEXT_KERNEL, KERNEL_PC, CONTEXT_USER, hidden]),
    ]
    path = Recording(records, [CHAINS]).save(tmp_path)
    assert printed(path, "flat").splitlines()[3:] == [
        "#     Self  Children  Module       Function",
        "    60.00%    70.00%  libplain.so  hidden",
        "    30.00%    90.00%  libplain.so  leaf",
        "    10.00%    10.00%  [kernel]     [kernel]",
        "",
    ]
    assert "leaf" not in printed(path, "flat", "--min-percent", 31)
    assert printed(path, "folded", "--samples", 0, "--max-stack", 2) == ":7;leaf;hidden 6\n"


def test_deferred_chains_are_not_dropped_in_silence(tmp_path):
    sample = CHAINS.sample(2, chain=[CONTEXT_KERNEL, KERNEL_PC, 2**64 - 640, 77])
    result = unwindiff("unwind", "--format", "folded", Recording([sample], [CHAINS]).save(tmp_path))
    assert result.stdout == ":7;[kernel] 1\n" and "deferred" in result.stderr


def test_functions_without_symbols_go_by_the_starts_of_their_fdes(tmp_path):
    whole = library(tmp_path / "whole.so", "-fvisibility=hidden")
    stripped = Binary(shutil.copy(whole.path, tmp_path / "lib.so"))
    stripped.run("strip")
    leaf, hidden = whole.address("leaf"), whole.address("hidden")
    end = int(re.findall(rf"pc=0*{hidden:x}\.\.(\w+)", whole.run("readelf", "-wf"))[0], 16)
    chains = [[hidden + 1, leaf + 2], [hidden + 2, leaf + 3], [leaf, end], [end]]
    samples = [CHAINS.sample(2, chain=[CONTEXT_USER, *(BIAS + pc for pc in chain)]) for chain in chains]
    path = Recording([stripped.load(1), *samples], [CHAINS]).save(tmp_path)

    assert hidden < end < leaf, "the padding after hidden() has no FDE"
    assert set(printed(path, "folded").splitlines()) == {
        f":7;[lib.so+{leaf:#x}];[lib.so+{hidden:#x}] 2",
        f":7;[lib.so+{hidden:#x}];[lib.so+{leaf:#x}] 1",
        ":7;[lib.so] 1",
    }
    frame = json.loads(printed(path, "jsonl").splitlines()[0])["frames"][0]
    assert (frame["symbol"], frame["function_start"]) == (None, hex(hidden))
    assert f" [lib.so+{hidden:#x}]+0x1 (" in printed(path, "text")
