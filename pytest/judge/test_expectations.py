import json

import pytest

from driver.command import unwindiff
from judge.scripts import R12, claim, cut

ENTRY = {
    "unwinder": "scripted",
    "outcome": "short",
    "cause": "unwinder",
    "symbol": "leaf",
    "reason": "planted",
}


@pytest.fixture(scope="module")
def frozen(cases):
    return cases.record("frozen", "--gdb", "off", "--label", "frozen=true", "--label", "target=cases")


@pytest.fixture
def expecting(tmp_path):
    def write(*entries):
        path = tmp_path / "expected.json"
        path.write_text(json.dumps({"version": 1, "expectations": entries}))
        return path

    return write


@pytest.mark.parametrize(
    "change, status",
    [
        ({}, 0),
        ({"symbol": ["framed", "le*"], "arch": "amd64", "register": "rsp"}, 0),
        ({"min_version": "1.9", "max_version": "1.10"}, 0),
        ({"max_version": "1.9"}, 1),
        ({"max_version": "1.1"}, 1),
        ({"min_version": "1.10.3"}, 1),
        ({"versions": ["1.6", "1.10"]}, 0),
        ({"versions": ["1.1", "1.9", "1.11"]}, 1),
        ({"symbol": "framed"}, 1),
        ({"outcome": "wrong-frame"}, 1),
        ({"arch": "i386"}, 1),
        ({"register": "rbx"}, 1),
        ({"qemu": "*.*"}, 0),
        ({"qemu": "1.*"}, 1),
        ({"excuse": "dump-limit"}, 1),
        ({"labels": {"libc": "*"}}, 1),
    ],
)
def test_an_entry_excuses_only_what_it_names(cases, expecting, change, status):
    adapter = cases.adapter(cases.answers(in_leaf=cut(1)), version="1.10.2")
    unwindiff(
        "check", "-u", adapter, "--expect", expecting({**ENTRY, **change}), cases.capture, status=status
    )


def test_an_expected_failure_is_never_counted_as_correct(cases, expecting):
    options = ["-u", cases.editing(in_leaf=cut(1)), "--expect", expecting(ENTRY), "--json", "-"]
    (run,) = json.loads(unwindiff("check", *options, cases.capture).stdout)["runs"]
    assert run["outcomes"]["short"] == 1
    assert (run["findings"][0]["expected"], run["findings"][0]["fails"]) == ("planted", False)


@pytest.mark.parametrize("change, words", [({}, "matches nothing"), ({"target": "cases"}, "unexpected pass")])
def test_an_idle_entry_fails_on_frozen_captures_and_warns_on_fresh_ones(
    cases, frozen, expecting, change, words
):
    options = ["check", "-u", cases.editing(), "--expect", expecting({**ENTRY, **change})]
    assert words in unwindiff(*options, frozen, status=1).stdout
    assert words in unwindiff(*options, cases.capture, status=0).stdout


def test_a_count_is_exact_on_frozen_captures(cases, frozen, expecting):
    options = ["check", "-u", cases.editing(in_leaf=cut(1)), frozen, "--expect"]
    unwindiff(*options, expecting({**ENTRY, "count": 1}), status=0)
    assert "expects 2 samples" in unwindiff(*options, expecting({**ENTRY, "count": 2}), status=1).stdout


def test_an_entry_for_an_absent_target_fails_on_the_whole_corpus(cases, frozen, expecting):
    options = ["check", "-u", cases.editing(), "--expect", expecting({**ENTRY, "target": "gone"}), frozen]
    unwindiff(*options, status=0)
    unwindiff(*options, "--whole-corpus", status=1)


@pytest.mark.parametrize("name", ["scripted", "libdw"])
def test_a_new_version_of_the_users_own_unwinder_is_held_to_the_gate(cases, expecting, name):
    adapter = cases.adapter(cases.answers(in_leaf=cut(1)), version="2.0")
    options = ["--expect", expecting({**ENTRY, "unwinder": name, "max_version": "1"}), "--allow-new-versions"]
    unwindiff("check", "-u", f"{name}={adapter}", *options, cases.capture, status=1)


@pytest.mark.parametrize("bound, status", [("min_version", 1), ("max_version", 0)])
def test_a_new_version_of_the_systems_library_is_announced_and_only_reported(cases, expecting, bound, status):
    options = ["--expect", expecting({**ENTRY, "unwinder": "libdw", bound: "0.1"}), "--allow-new-versions"]
    output = unwindiff(
        "check", "-u", "libdw", "--fail-on", "no-cfi", *options, cases.capture, status=status
    ).stdout
    assert ("no expectation covers the system's libdw" in output) == (status == 0)


def test_a_name_in_another_case_is_pointed_out(cases, expecting):
    options = [
        "-u",
        f"mine={cases.editing(in_leaf=cut(1))}",
        "--expect",
        expecting({**ENTRY, "unwinder": "Mine"}),
    ]
    assert (
        "is for 'Mine', so it does not apply to 'mine'"
        in unwindiff("check", *options, cases.capture, status=1).stdout
    )


def test_a_proposal_for_a_frozen_capture_has_its_count(cases, frozen, tmp_path):
    adapter = cases.editing(in_leaf=cut(1))
    for capture, count in (frozen, 1), (cases.capture, None):
        unwindiff("check", "-u", adapter, "--json", tmp_path / "results.json", capture, status=1)
        proposal = json.loads(
            unwindiff("expect", "--propose", "-", tmp_path / "results.json", status=1).stdout
        )
        assert [entry.get("count") for entry in proposal["expectations"]] == [count]


def test_an_unsupported_pair_can_be_expected(cases, expecting):
    expected = expecting({"unwinder": "scripted", "outcome": "unsupported", "reason": "no port"})
    unwindiff("check", "-u", cases.adapter([], unsupported="no port"), "--expect", expected, cases.capture)


@pytest.mark.parametrize(
    "change, words",
    [
        ({"symbl": "leaf"}, '"symbl"'),
        ({"cause": "bad_cfi"}, '"bad_cfi"'),
        ({"arch": "vax"}, '"vax"'),
        ({"reason": " "}, '"reason"'),
        ({"symbol": []}, '"symbol"'),
        ({"max_version": 1.6}, '"max_version"'),
        ({"unwinder": "*"}, "no expected failures"),
    ],
)
def test_a_faulty_entry_is_refused_by_name(cases, expecting, change, words):
    error = unwindiff(
        "check", "--expect", expecting(ENTRY, {**ENTRY, **change}), cases.capture, status=2
    ).stderr
    assert "entry 2" in error and words in error


def test_a_file_saved_on_windows_reads_the_same(cases, expecting):
    path = expecting(ENTRY)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b", ", b",\r\n"))
    unwindiff("check", "-u", cases.editing(in_leaf=cut(1)), "--expect", path, cases.capture)


def test_a_proposal_drops_idle_entries_and_needs_reasons_for_new_ones(cases, expecting, tmp_path):
    results, proposal = tmp_path / "results.json", tmp_path / "proposal.json"
    adapter = cases.editing(in_leaf=cut(1), after_pop=claim(1, R12))
    other = {**ENTRY, "unwinder": "other"}
    unwindiff("check", "-u", adapter, "--json", results, cases.capture, status=1)
    expected = expecting(ENTRY, {**ENTRY, "symbol": "fixed"}, other)
    unwindiff("expect", "--expect", expected, "--propose", proposal, results, status=1)

    *kept, new = json.loads(proposal.read_text())["expectations"]
    assert kept == [ENTRY, other]
    assert (new["outcome"], new["symbol"]) == ("wrong-register", "epilogue")
    unwindiff("expect", "--expect", proposal, results, status=2)
    unwindiff("expect", "--expect", expecting(*kept, {**new, "reason": "planted"}), results, status=0)
