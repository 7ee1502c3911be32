"""What a replay cannot notice about the expectations and the corpus, because it ignores absent targets."""

import json
from fnmatch import filter as matching

from conformance.corpus import CAPTURES, corpus_captures, corpus_cases
from conformance.targets import find_targets
from conformance.verdicts import EXPECTATIONS, FROZEN_EXPECTATIONS


def test_every_target_that_an_expectation_names_exists():
    names = [target.name for target in find_targets()]
    entries = [
        entry
        for path in EXPECTATIONS.glob("*.json")
        for entry in json.loads(path.read_text())["expectations"]
    ]
    named = [entry["target"] for entry in entries if "target" in entry]
    patterns = [pattern for each in named for pattern in ([each] if isinstance(each, str) else each)]
    assert patterns and [pattern for pattern in patterns if not matching(names, pattern)] == []


def test_every_expectation_names_its_outcomes_and_on_frozen_captures_one_outcome_and_a_count():
    for path in EXPECTATIONS.glob("*.json"):
        for entry in json.loads(path.read_text())["expectations"]:
            assert "*" not in json.dumps(entry["outcome"]), entry
            assert path != FROZEN_EXPECTATIONS or (
                isinstance(entry["outcome"], str) and entry["count"]
            ), entry


def test_the_corpus_has_every_kind_of_fault_on_each_of_its_architectures():
    frozen = {(capture.parent.name, capture.name.rpartition("-")[2]) for capture in corpus_captures()}
    architectures = {architecture for _, architecture in frozen}
    assert architectures >= {"i386", "x86_64", "aarch64"}
    possible = {(case.target.kind, case.architecture.name) for case in corpus_cases()}
    assert frozen == {
        (kind, architecture) for kind, architecture in possible if architecture in architectures
    }


def test_the_corpus_is_small_and_holds_only_our_own_programs():
    files = [path for path in CAPTURES.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 5_000_000
    modules = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert [
        path for path in modules if "/root/tmp/corpus-" not in str(path) and path.suffix != ".debug"
    ] == []
    assert [path for path in modules if b"/targets/" in path.read_bytes()] == []
