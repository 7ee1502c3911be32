"""A right answer with one value spoiled fails the check, unless that very value depended on an excuse."""

import copy
from random import Random

import pytest

from conformance.evidence import samples_of
from driver.command import check
from judge.scripts import R12, RBP, RBX, Cases

REGISTERS = RBX, RBP, R12
# In the order in which excuses.S runs them, with the values of the caller's frame that each one's row loses.
# Memory that is missing excuses no claim, but only a stop.
EXCUSES = [
    ("no-cfi", {"pc", "sp", *REGISTERS}),
    ("jit", {"pc", "sp", *REGISTERS}),
    ("wrong CFA", {"pc", "sp"}),
    ("wrong slot", {RBX}),
    ("dump-limit", set()),
    ("popped-slot", set()),
    ("red-zone", set()),
]
CALLER = 3  # of the function with the excuse, where that is not the innermost
SPIN = 120


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return Cases(tmp_path_factory.mktemp("excuses"), "excuses.S")


def spinning_samples(cases):
    spins = [
        range(cases.labels[name], cases.labels[f"{name}_end"])
        for name in ("in_spinning", "after_pop", "live_below_sp")
    ]
    found = [
        index
        for index, answer in enumerate(cases.truth)
        if any(answer["frames"][0]["pc"] in spin for spin in spins)
    ]
    assert len(found) == SPIN * len(EXCUSES)
    return found


def is_excused(excuse, depth, field, claims_sp):
    name, lost = excuse
    if field == "stop" and name == "dump-limit":
        return depth >= CALLER
    field = "pc" if field == "stop" else field
    # An answer that has the caller's pc and no SP has not shown that it knows where the next pc is.
    return (depth == CALLER and field in lost) or (
        depth == CALLER + 1 and field == "pc" and "sp" in lost and not claims_sp
    )


def spoil(answer, depth, field, random):
    if field == "stop":
        answer.update(frames=answer["frames"][:depth], stop=random.choice(("root", "gave-up")))
    elif field == "extra":
        answer["frames"].append({"pc": random.choice(answer["frames"])["pc"], "registers": {}})
    else:
        values = answer["frames"][depth]["registers"] if field in REGISTERS else answer["frames"][depth]
        values[field] ^= random.choice((1, 8, 16, 1 << 20))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("claims_registers", [True, False], ids=["registers", "no registers"])
@pytest.mark.parametrize("claims_sp", [True, False], ids=["SP", "no SP"])
def test_the_check_fails_unless_the_spoiled_value_depended_on_the_excuse(
    cases, claims_sp, claims_registers, seed
):
    random = Random(seed)
    answers = copy.deepcopy(cases.truth)
    for frame in (frame for answer in answers for frame in answer["frames"]):
        frame["registers"] = frame["registers"] if claims_registers else {}
        if not claims_sp:
            del frame["sp"]
    fields = ["pc", "pc", "stop", "extra", *["sp"] * claims_sp, *REGISTERS * claims_registers]
    spoiled = {}
    for order, index in enumerate(spinning_samples(cases)):
        excuse, answer = EXCUSES[order // SPIN], answers[index]
        depth, field = random.randrange(len(answer["frames"])), random.choice(fields)
        spoil(answer, depth, field, random)
        # A root is a claim too.
        is_false_root = excuse[0] == "dump-limit" and answer["stop"] == "root"
        spoiled[index] = (
            excuse[0],
            depth,
            field,
            is_false_root or not is_excused(excuse, depth, field, claims_sp),
        )

    run = check("-u", cases.adapter(answers), cases.capture, status=1)["scripted"]
    fails = {sample: finding["fails"] for finding in run["findings"] for sample in samples_of(finding)}
    assert {spoiled.get(index, index) for index in fails.keys() ^ spoiled.keys()} == set()
    assert {case for index, case in spoiled.items() if fails[index] != case[-1]} == set()
    assert {(name, True) for name, _ in EXCUSES} | {("no-cfi", False)} <= {
        (case[0], case[-1]) for case in spoiled.values()
    }
