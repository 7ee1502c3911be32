"""Replays the frozen captures, which needs no compiler, no recording and no GDB."""

import pytest

from conformance.corpus import corpus_captures
from conformance.pins import assert_as_pinned
from conformance.unwinders import UNWINDERS, name_of
from conformance.verdicts import assert_check_passes
from driver.architectures import ARCHITECTURES

pytestmark = pytest.mark.corpus


def pytest_generate_tests(metafunc):
    metafunc.parametrize("architecture", ARCHITECTURES)
    metafunc.parametrize("unwinder", metafunc.config.option.unwinder or [*UNWINDERS, "gdb"], ids=name_of)


def test_replay(architecture, unwinder, request):
    captures = [capture for capture in corpus_captures() if capture.name.endswith(f"-{architecture}")]
    assert (
        captures
    ), f"the corpus has nothing for {architecture}: `make corpus ARCH={architecture}` records it"
    results = assert_check_passes(request, unwinder, *captures)
    if name_of(unwinder) == "builtin":
        assert_as_pinned(results["runs"])
