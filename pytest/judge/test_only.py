import json

import pytest

from driver.command import check, unwindiff
from judge.scripts import cut


def audit(cases, only, *options, status):
    result = unwindiff(
        "check", "--only", only, "--strict-cfi", "--json", "-", *options, cases.capture, status=status
    )
    return json.loads(result.stdout)["cfi"][0]


def test_a_failure_elsewhere_is_neither_a_finding_nor_correct(cases):
    adapter = cases.editing(in_leaf=cut(1), misdescribed=cut(1))
    run = check("-u", adapter, "--only", "cases:middle", cases.capture, status=0)["scripted"]
    assert run["outcomes"] == {"correct": 5, "unjudged": 1}


@pytest.mark.parametrize(
    "function, label, cause",
    [("undescribed_push", "after_push", "bad-cfi"), ("wrong_slot", "misdescribed", "bad-cfi")],
)
def test_wrong_cfi_is_found_even_if_the_unwinder_gets_through(cases, function, label, cause):
    (finding,) = audit(cases, f"cases:{function}", "-u", cases.editing(), status=1)["findings"]
    assert finding["cause"] == cause
    assert [place["offset"] for place in finding["addresses"]] == [hex(cases.labels[label])]


@pytest.mark.parametrize("function", ["epilogue", "red_zone", "forgetful", "framed"])
def test_right_cfi_passes_whatever_the_libraries_make_of_it(cases, function):
    assert audit(cases, f"cases:{function}", status=0)["findings"] == []


def test_instructions_that_never_ran_are_listed(cases):
    (function,) = audit(cases, "cases:branching", status=0)["never_ran"]
    assert [instruction["text"] for instruction in function["instructions"]] == ["hlt"]


def test_code_that_no_sample_touches_is_an_error(cases):
    assert "cases:absent" in unwindiff("check", "--only", "cases:absent", cases.capture, status=2).stderr
