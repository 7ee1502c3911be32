"""Every target, on every architecture, put to every unwinder. docs/suite.md is the manual."""

import json
from functools import lru_cache

import pytest

from conformance.captures import record
from conformance.cases import find_cases
from conformance.claims import verify_claims
from conformance.gathering import ADDRESSES
from conformance.gdb_comparison import assert_judge_agrees
from conformance.in_process import in_process_cases
from conformance.plugin import work_folder
from conformance.unwinders import IN_PROCESS, UNWINDERS, name_of
from conformance.verdicts import assert_check_passes
from driver.audits import AUDITED, audit

pytestmark = pytest.mark.conformance

cases = lru_cache(find_cases)


def on_one_worker(chosen):
    """A second worker that got one of a case's tests would sit idle until the first had recorded it."""
    return [pytest.param(case, id=str(case), marks=pytest.mark.xdist_group(str(case))) for case in chosen]


def pytest_generate_tests(metafunc):
    options = metafunc.config.option
    if metafunc.function is test_in_process:
        metafunc.parametrize("case", on_one_worker(in_process_cases(options.full)))
        metafunc.parametrize("unwinder", IN_PROCESS)
        return
    chosen = [
        case
        for case in cases(options.full)
        if metafunc.function is not test_audit or case.architecture.name in AUDITED
    ]
    metafunc.parametrize("case", on_one_worker(chosen))
    if "unwinder" in metafunc.fixturenames:
        metafunc.parametrize("unwinder", options.unwinder or [*UNWINDERS, "gdb"], ids=name_of)


# The tests of a case run one after another, so only the last one's evidence is worth keeping.
recorded = lru_cache(maxsize=1)(record)


@pytest.fixture
def cache_folder(request):
    return work_folder(request.config) / "cases"


def test_target(case, cache_folder, request):
    evidence = recorded(case, cache_folder)
    verify_claims(evidence)
    request.node.user_properties.append((ADDRESSES, json.dumps(evidence.sampled_addresses())))


def test_unwinder(case, unwinder, cache_folder, request):
    evidence = recorded(case, cache_folder)
    assert_check_passes(request, unwinder, evidence.capture)
    if unwinder != "gdb":
        assert_judge_agrees(evidence, unwinder)


def test_audit(case, cache_folder):
    """Execution contradicts no verdict. Nothing of a bad-cfi target's fault is left undecided."""
    files = audit("--against", recorded(case, cache_folder).capture)
    if case.target.kind == "bad-cfi":
        assert sum(file["against"]["undecided_and_wrong"] for file in files if "against" in file) == 0


def test_in_process(case, unwinder, cache_folder, request):
    evidence = recorded(case, cache_folder, tuple(IN_PROCESS))
    assert_check_passes(request, unwinder, evidence.capture)
