"""Groups of faults that a scripted adapter plants at known instructions of program.S."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance.evidence import samples_of
from driver.command import unwindiff
from judge.scripts import Cases, cut
from report.browser import open_page, start_browser, wait_for

IN_RBX = "On x86_64, scripted stops early where the step needs"


class Planted(Cases):
    def samples(self, kind):
        return {self.sample_at(f"{kind}_{number}") + step for number in (1, 2, 3) for step in (0, 1)}

    def stopping(self, *sample_sets):
        answers = self.answers()
        for sample in set().union(*sample_sets):
            cut(1)(answers[sample])
        return self.adapter(answers)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return Planted(tmp_path_factory.mktemp("groups"), str(Path(__file__).with_name("program.S")))


@pytest.fixture(scope="module")
def anchored(planted):
    return planted.samples("anchored")


@pytest.fixture(scope="module")
def computed(planted):
    return planted.samples("computed")


@pytest.fixture(scope="module")
def two_bugs(planted, anchored, computed):
    path = planted.folder / "two-bugs.json"
    unwindiff("check", "-u", planted.stopping(anchored, computed), "--json", path, planted.capture, status=1)
    return path


def check(adapter, *arguments, status=1):
    return json.loads(unwindiff("check", "-u", adapter, "--json", "-", *arguments, status=status).stdout)


def samples_by_group(results, fails=True):
    groups = [group for group in results["groups"] if group["fails"] == fails]
    return [{sample for finding in group["findings"] for sample in samples_of(finding)} for group in groups]


def write_entries(path, entries):
    path.write_text(json.dumps({"version": 1, "expectations": [{**each, "reason": "x"} for each in entries]}))
    return path


def propose(results):
    return json.loads(unwindiff("expect", "--propose", "-", results, status=1).stdout)["expectations"]


def test_two_bugs_are_two_groups_even_where_one_finding_has_both(two_bugs, anchored, computed):
    results = json.loads(two_bugs.read_text())
    assert len(results["runs"][0]["findings"]) == 5
    assert sorted(samples_by_group(results), key=min) == [anchored, computed]
    assert [(group["failed_places"], group["passed_places"]) for group in results["groups"]] == [(6, 0)] * 2


def test_the_example_is_the_shallowest_stack_and_its_command_explains_it(planted, anchored):
    (group,) = check(planted.stopping(anchored), planted.capture)["groups"]
    example = group["example"]
    assert (example["sample"], example["depth"]) == (planted.sample_at("anchored_2"), 2)
    assert "second_anchored" in unwindiff(*example["command"].split()[1:], status=None).stdout


def test_a_correct_unwinder_has_no_group(planted):
    assert "groups" not in check(planted.stopping(), planted.capture, status=0)


def test_the_terminal_and_the_reports_lead_with_groups(planted, anchored, computed, two_bugs):
    checked = unwindiff("check", "-u", planted.stopping(anchored, computed), planted.capture, status=1)
    for text in checked.stdout, unwindiff("expect", two_bugs, status=1).stdout:
        assert text.startswith("2 probable bugs\n") and IN_RBX in text
    markdown = unwindiff("report", two_bugs).stdout
    assert markdown.index(IN_RBX) < markdown.index("| Architecture |")
    suite = ElementTree.fromstring(unwindiff("report", two_bugs, "--junit", "-").stdout)[0]
    assert (suite.get("name"), suite.get("failures")) == ("(probable bugs)", "2")


def test_the_page_leads_with_groups_that_link_to_their_findings(two_bugs, tmp_path):
    unwindiff("report", two_bugs, "--html", tmp_path / "report.html")
    browser = start_browser(tmp_path / "profile")
    try:
        open_page(browser, tmp_path / "report.html")
        assert wait_for(browser, "main h2").text == "Probable bugs"
        summaries = browser.find_elements("css selector", ".group > summary")
        next(summary for summary in summaries if IN_RBX in summary.text).click()
        assert "unwindiff explain" in wait_for(browser, ".group[open] pre").text
        browser.find_element("link text", "second_anchored").click()
        assert "second_anchored" in wait_for(browser, ".place[open] > summary").text
        assert browser.get_log("browser") == []
    finally:
        browser.quit()


def test_compare_groups_only_what_has_regressed(planted, anchored, computed, tmp_path):
    builds = planted.stopping(computed), planted.stopping(anchored, computed)
    path = tmp_path / "compared.json"
    assert unwindiff("compare", *builds, planted.capture, "--json", path, status=1).stdout.startswith(
        "1 probable bug\n"
    )
    for results in path.read_text(), unwindiff("report", path, "--json", "-").stdout:
        assert samples_by_group(json.loads(results)) == [anchored]


def test_merged_results_have_one_group_for_a_bug(planted, anchored, tmp_path):
    for name, capture in ("one", planted.capture), ("other", planted.record("other", "--gdb", "off")):
        (tmp_path / f"{name}.json").write_text(json.dumps(check(planted.stopping(anchored), capture)))
    (group,) = json.loads(unwindiff("report", tmp_path, "--json", "-").stdout)["groups"]
    assert group["count"] == 2 * len(anchored)


def test_results_without_features_are_grouped_by_function(two_bugs, tmp_path):
    results = json.loads(two_bugs.read_text())
    for finding in results["runs"][0]["findings"]:
        del finding["steps"]
    (tmp_path / "old.json").write_text(json.dumps(results))
    entries = propose(tmp_path / "old.json")
    assert len({entry["symbol"] for entry in entries}) == 5
    unwindiff("expect", "--expect", write_entries(tmp_path / "known.json", entries), tmp_path / "old.json")


def test_one_entry_covers_one_group_and_not_the_other_bug_in_its_function(
    planted, anchored, computed, two_bugs, tmp_path
):
    adapter, entries, left = planted.stopping(anchored, computed), propose(two_bugs), []
    for entry in entries:
        results = check(adapter, "--expect", write_entries(tmp_path / "one.json", [entry]), planted.capture)
        left += samples_by_group(results)
        assert sum(finding["fails"] for finding in results["runs"][0]["findings"]) == 3
    assert sorted(left, key=min) == [anchored, computed]
    check(adapter, "--expect", write_entries(tmp_path / "all.json", entries), planted.capture, status=0)


def test_features_that_mostly_pass_excuse_no_other_function(planted, anchored, tmp_path):
    some = {planted.sample_at("anchored_1"), planted.sample_at("anchored_2")}
    (tmp_path / "some.json").write_text(json.dumps(check(planted.stopping(some), planted.capture)))
    known = write_entries(tmp_path / "known.json", propose(tmp_path / "some.json"))
    check(planted.stopping(some), "--expect", known, planted.capture, status=0)
    new = {planted.sample_at("anchored_3")}
    assert samples_by_group(check(planted.stopping(some, new), "--expect", known, planted.capture)) == [new]


def test_without_keeps_an_entry_off_some_steps(planted, anchored, computed, tmp_path):
    entry = {"unwinder": "scripted", "outcome": "short", "without": "cfa-expression"}
    options = "--expect", write_entries(tmp_path / "known.json", [entry]), planted.capture
    assert samples_by_group(check(planted.stopping(anchored, computed), *options)) == [computed]


def test_an_entry_counts_each_frozen_capture_by_itself(planted, anchored, tmp_path):
    captures = [planted.record(name, "--gdb", "off", "--label", "frozen=true") for name in ("ice", "snow")]
    (tmp_path / "frozen.json").write_text(json.dumps(check(planted.stopping(anchored), *captures)))
    (entry,) = propose(tmp_path / "frozen.json")
    assert entry["count"] == {"ice": 6, "snow": 6}
    options = "--expect", write_entries(tmp_path / "known.json", [entry]), captures[0]
    check(planted.stopping(anchored), *options, status=0)
    (problem,) = check(planted.stopping(anchored - {min(anchored)}), *options)["problems"]
    assert "expects 6 samples" in problem and "matches 5" in problem


@pytest.mark.parametrize(
    "change, words",
    [
        ({"features": "debug_frame"}, 'no feature "debug_frame"'),
        ({"without": []}, '"without"'),
        ({"count": {"ice": 0}}, '"count"'),
    ],
)
def test_a_faulty_entry_is_refused(two_bugs, tmp_path, change, words):
    known = write_entries(tmp_path / "known.json", [{"unwinder": "scripted", "outcome": "short", **change}])
    assert words in unwindiff("expect", "--expect", known, two_bugs, status=2).stderr
