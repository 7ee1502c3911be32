"""The hand-written functions of listings/, which cases.py describes."""

import pytest

from audit.cases import make_listing, read_cases
from audit.listings import finding_at


@pytest.mark.parametrize("case", read_cases(), ids=str)
def test_each_instruction_gets_its_verdict(case, tmp_path):
    listing, words = make_listing(case, tmp_path)
    file, addresses = listing.audit()
    wanted, found = [], []
    for index, address in sorted(addresses.items()):
        finding = finding_at(file, address) or {"verdict": "proved"}
        if words[index] != "padding":
            wanted.append(f"{listing.lines[index].strip()} @ {words[index] or 'proved'}")
            found.append(f"{listing.lines[index].strip()} @ {finding.get('reason', finding['verdict'])}")
    assert found == wanted
    if "padding" in words:
        assert sum(file["instructions"].values()) == len(wanted)


@pytest.mark.parametrize("case", [case for case in read_cases() if "@ refuted" in case.text], ids=str)
def test_the_printed_directives_leave_nothing_refuted(case, tmp_path):
    listing, _ = make_listing(case, tmp_path)
    assert [
        finding for finding in listing.mended().audit()[0]["findings"] if finding["verdict"] == "refuted"
    ] == []
