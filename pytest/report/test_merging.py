"""Merged results, JUnit XML and Markdown."""

import json
import re
from xml.etree import ElementTree

import pytest

from driver.command import unwindiff


def save(path, results, **members):
    path.write_text(json.dumps({**results, **members}))
    return path


def report(option, *operands, status=0):
    return unwindiff("report", *operands, option, "-", status=status)


@pytest.fixture
def shards(tmp_path, checked):
    return [
        save(tmp_path / f"{index}.json", part.load(), shard={"index": index, "count": 2})
        for index, part in enumerate(checked.values(), 1)
    ]


def test_shards_in_a_folder_merge_to_all_their_runs(tmp_path, checked, shards):
    merged = json.loads(report("--json", tmp_path).stdout)
    assert merged["runs"] == [run for part in checked.values() for run in part.load()["runs"]]
    assert (merged["passed"], merged["problems"], "shard" in merged) == (False, [], False)


def test_a_missing_shard_fails_and_shows_in_every_output(tmp_path, checked):
    alone = save(
        tmp_path / "alone", checked["x86_64"].load(), runs=[], passed=True, shard={"index": 2, "count": 4}
    )
    for option in ("--json", "--junit", "--markdown", "--html"):
        result = report(option, alone, status=1)
        assert "shards 1,3-4 of 4 are missing" in result.stderr
        assert "shards 1,3-4 of 4 are missing" in result.stdout
    assert json.loads(report("--json", alone, status=1).stdout)["passed"] is False


def test_a_repeated_shard_fails_and_counts_once(shards):
    result = report("--json", *shards, shards[0], status=1)
    assert "shard 1 of 2 is repeated" in result.stderr
    assert len(json.loads(result.stdout)["runs"]) == 4


def test_shards_go_together_by_name_and_count(tmp_path, checked, shards):
    results = checked["x86_64"].load()
    whole = {"index": 1, "count": 1}
    report("--json", *shards, save(tmp_path / "named", results, runs=[], shard={**whole, "name": "corpus"}))
    stale = save(tmp_path / "stale", results, runs=[], shard=whole)
    assert "one split 2 ways and one 1" in report("--json", *shards, stale, status=1).stderr


def test_results_without_runs_do_not_pass(tmp_path):
    empty = save(tmp_path / "empty", {"version": 1, "runs": []})
    assert report("--markdown", empty).stdout.startswith("## unwindiff: failed")


def test_a_run_that_is_given_twice_counts_once(checked):
    path = checked["x86_64"].path
    assert len(json.loads(report("--json", path, path).stdout)["runs"]) == 2


def test_junit_has_a_case_for_each_run_and_passes_only_what_passed(tmp_path, checked):
    failing = checked["x86_64"].load()["runs"][1]
    failing["findings"][0]["symbol"] += "\x01\uffff]]>&"
    excused = [{**finding, "fails": False, "expected": "known"} for finding in failing["findings"]]
    runs = [
        failing,
        {**failing, "unwinder": "expected", "passed": True, "findings": excused},
        {**failing, "unwinder": "clean", "passed": True, "findings": [], "outcomes": {"correct": 9}},
        {**failing, "unwinder": "absent", "passed": True, "findings": [], "outcomes": {"unsupported": 9}},
        {**failing, "unwinder": "silent", "passed": False, "findings": [], "outcomes": {"unasked": 9}},
    ]
    path = save(tmp_path / "results", {"version": 1}, runs=runs, problems=["a <problem>"])
    root = ElementTree.fromstring(report("--junit", path).stdout)
    assert {case.get("classname"): case[0].tag for case in root.iter("testcase")} == {
        "(probable bugs)": "failure",
        "x86_64.second": "failure",
        "x86_64.expected": "skipped",
        "x86_64.clean": "system-out",
        "x86_64.absent": "skipped",
        "x86_64.silent": "failure",
        "problems": "error",
    }
    assert [root.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["7", "3", "1", "2"]
    assert root.find(".//testcase[@classname='x86_64.clean']").get("name") == "app kind=basic"
    text = root.find(".//testcase[@classname='x86_64.second']/failure").text
    assert "in </script><b>\\x01\\uffff]]>&, app" in text and "unwindiff explain" in text


def test_markdown_has_the_totals_and_keeps_symbols_and_paths_in_code_spans(checked):
    text = unwindiff("report", checked["x86_64"].path).stdout
    run = checked["x86_64"].load()["runs"][1]
    samples, correct = run["samples"], run["outcomes"]["correct"]
    assert text.startswith("## unwindiff: failed\n")
    assert f"| {samples} | {correct} | {samples - correct} | 0 | 0 | **1 failed** |" in text
    assert "`</script><b>`" in text
    assert "<" not in re.sub(r"(`+)(?!`).*?(?<!`)\1(?!`)", "", text)
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in text.splitlines() if line.startswith("|")} == {10}


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "bad.json"),
        ('{"version": 2, "runs": []}', "not the version 1 results"),
        ('{"version": 1, "runs": [{"unwinder": "libdw", "frames": 5}]}', 'run 1: "input" is missing'),
        ('{"version": 1, "runs": [], "shard": {"index": 3, "count": 2}}', '"shard" must be'),
    ],
)
def test_bad_results_are_refused_and_nothing_is_written(tmp_path, text, words):
    (tmp_path / "bad.json").write_text(text)
    assert words in unwindiff("report", tmp_path, "--html", tmp_path / "page", status=2).stderr
    assert not (tmp_path / "page").exists()


def test_no_output_replaces_an_input_or_another_output(tmp_path, shards):
    before = shards[0].read_text()
    for operand in (shards[0], tmp_path):
        result = unwindiff("report", operand, "--html", "./1.json", status=2, cwd=tmp_path)
        assert "would replace" in result.stderr
    assert shards[0].read_text() == before
    assert "two outputs" in unwindiff("report", *shards, "--html=-", "--junit=-", status=2).stderr
