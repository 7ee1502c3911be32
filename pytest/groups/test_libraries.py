"""The groups of libunwind and libdw on the frozen corpus. `make check-groups` is for the whole suite."""

import json
from collections import Counter

import pytest

from conformance.corpus import corpus_captures
from conformance.verdicts import general_expectations
from driver.command import unwindiff
from groups.faults import LIBRARIES, Group, complaints, groups_with_faults, is_documented


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_faults_of_a_library_fall_into_few_groups_that_do_not_mix_them(library):
    options = ["--allow-new-versions", *(f"--expect={path}" for path in general_expectations())]
    result = unwindiff("check", "-u", library, "--json", "-", *options, *corpus_captures(), status=None)
    runs = json.loads(result.stdout)["runs"]
    if not is_documented(library, runs):
        pytest.skip(f"docs/findings.md counts the faults of another version of {library}")
    groups = groups_with_faults(runs)[library]
    assert groups and complaints(library, groups) == []


@pytest.mark.parametrize("groups", [[Group("", Counter("ab"))], [Group("", Counter("a"))] * 100])
def test_a_mixed_group_or_too_many_groups_are_told(groups):
    assert len(complaints("libdw", groups)) == 1
