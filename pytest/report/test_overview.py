"""The page's first screen, and its tables on the windows that people have."""

import json

import pytest
from selenium.webdriver.support.select import Select

from conformance.corpus import CAPTURES
from conformance.unwinders import IN_PROCESS, UNWINDERS
from driver.architectures import ARCHITECTURES
from driver.command import REPOSITORY, unwindiff
from report.browser import open_page, set_window, wait_for
from report.page import functions, open_results, rows, texts

HOSTILE = "</script><b>"


def box(browser, selector):
    return browser.execute_script(
        "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector
    )


def test_a_run_that_failed_leads_with_what_failed(browser, page, checked):
    open_page(browser, page)
    failing = [
        [f"✗ {run['unwinder']}", run["arch"], str(finding["count"]), f"{finding['symbol']} app"]
        for part in checked.values()
        for run in part.load()["runs"]
        for finding in run["findings"]
    ]
    listed = [[*row[:3], row[4]] for row in rows(browser, "#failures tbody tr")]
    assert texts(browser, "#verdict, #failures h2") == ["✗ failed", "What failed"]
    assert sorted(listed) == sorted(failing)
    assert box(browser, "#failures")["bottom"] < box(browser, "#own-faults")["top"]
    browser.find_element("link text", HOSTILE).click()
    assert HOSTILE in wait_for(browser, ".place[open] .stacks").text


def test_a_comparison_that_failed_leads_with_what_broke(browser, tmp_path, checked):
    planted = checked["x86_64"].planted
    builds = [planted.capture.with_name(name) for name in ("first", "second")]
    unwindiff("compare", *builds, planted.capture, "--html", tmp_path / "report.html", status=1)
    open_page(browser, tmp_path / "report.html")
    assert [(row[0], row[4]) for row in rows(browser, "#failures tbody tr")] == [("✗ new", f"{HOSTILE} app")]
    unwindiff("compare", *reversed(builds), planted.capture, "--html", tmp_path / "report.html")
    open_page(browser, tmp_path / "report.html")
    assert texts(browser, "#failures h2, #failures td") == ["Nothing failed"]


def test_wrong_cfi_is_not_counted_against_an_unwinder(browser, tmp_path, checked):
    """Both are wrong on some samples, and only "second" by its own fault."""
    blameless = unwindiff(
        "check", "-u", "builtin", "--json=-", CAPTURES / "bad-cfi/wrong_slot.planted-x86_64"
    )
    results = checked["x86_64"].load()
    results["runs"] = [*json.loads(blameless.stdout)["runs"], results["runs"][1]]
    builtin, second = results["runs"]
    open_results(browser, tmp_path, results)
    assert builtin["causes"]["bad-cfi"] > 0
    assert [row[1] for row in rows(browser, "#own-faults tbody tr")] == [
        f"○ 0 of {builtin['samples']}",
        f"✗ {second['causes']['unwinder']} of {second['samples']}",
    ]
    assert "%" not in wait_for(browser, "#matrix").text
    browser.find_element("name", "own").click()
    assert functions(browser) == [HOSTILE, "ancient"]


@pytest.fixture(scope="module")
def whole_suite(checked):
    """As many rows and columns as the suite has, with its longest names and figures."""
    results = checked["x86_64"].load()
    run = results["runs"][0]
    kinds = [path.name for path in (REPOSITORY / "targets").glob("*/") if path.is_dir()]
    finding = {**run["findings"][0], "count": 4321}
    large = {"samples": 19876, "outcomes": {"correct": 9876, "short": 4321}, "findings": [finding]}
    results["runs"] = [
        {**run, **large, "arch": arch, "unwinder": unwinder, "kind": kind, "input": kind}
        for arch in ARCHITECTURES
        for unwinder in (*UNWINDERS, *IN_PROCESS)
        for kind in kinds
        if kind != "support"
    ]
    return results


@pytest.mark.parametrize("width, height", [(1920, 1080), (1280, 800)])
def test_a_whole_suite_fits_the_window_and_its_headers_stay(browser, tmp_path, whole_suite, width, height):
    set_window(browser, width, height)
    open_results(browser, tmp_path, whole_suite)
    assert box(browser, ".signs")["bottom"] <= box(browser, "#own-faults")["top"] < height
    for measure in "share", "own":
        Select(browser.find_element("id", "measure")).select_by_value(measure)
        assert box(browser, "#matrix")["right"] <= width and box(browser, "#own-faults")["right"] <= width
    browser.execute_script("document.querySelector('#matrix tbody:last-child').scrollIntoView()")
    assert box(browser, "#matrix")["top"] < -height and abs(box(browser, "#matrix thead th")["top"]) < 2


def test_in_a_narrow_window_the_matrix_scrolls_under_its_headers(browser, tmp_path, whole_suite):
    set_window(browser, 800, 800)
    open_results(browser, tmp_path, whole_suite)
    browser.execute_script("document.querySelector('#matrix').parentElement.scrollTop = 600")
    assert abs(box(browser, "#matrix thead th")["top"] - box(browser, ":has(> #matrix)")["top"]) < 2
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 800
