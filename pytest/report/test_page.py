"""The HTML report, in headless Chromium."""

import json
import re
import subprocess

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from driver.architectures import ARCHITECTURES
from driver.command import unwindiff
from report.browser import open_page, wait_for
from report.page import functions, open_results, press, rows, tab_to, texts

HOSTILE = "</script><b>"


def test_symbols_and_paths_stay_text_and_nothing_is_loaded(browser, page):
    open_page(browser, page, "arch=x86_64&outcome=wrong-frame")
    assert HOSTILE in wait_for(browser, ".stacks").text
    assert functions(browser) == [HOSTILE]
    assert "<i>|`@DATA@" in wait_for(browser, ".body").text
    assert texts(browser, "b, i") == [] and len(texts(browser, "script")) == 2
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_matrix_is_unwinder_by_architecture_by_kind(browser, page, checked):
    open_page(browser, page)
    Select(browser.find_element("id", "measure")).select_by_value("share")
    header, *body = rows(browser, "#matrix tr")
    assert header == ["Architecture", "Unwinder", "All", "basic", "signal", "Incorrect", "Not judged"]
    assert [body[0][0], body[2][0]] == ["aarch64", "x86_64"]
    run = checked["x86_64"].load()["runs"][1]
    share = f"✗ {1000 * run['outcomes']['correct'] // run['samples'] / 10:.1f}%"
    assert body[3][1:] == [share, share, "", str(run["samples"] - run["outcomes"]["correct"]), "0"]


@pytest.mark.parametrize("name", ["x86_64", "aarch64"])
def test_each_instruction_is_marked_for_each_unwinder(browser, page, checked, name):
    planted = checked[name].planted
    command = [ARCHITECTURES[name].tool("objdump"), f"--disassemble={HOSTILE}", "--no-show-raw-insn"]
    listing = subprocess.run([*command, planted.program], capture_output=True, text=True).stdout
    open_page(browser, page, f"arch={name}&outcome=wrong-frame")
    wait_for(browser, ".listing")
    header, *body = rows(browser, ".listing tr")
    assert header == ["first", "second", "Address", "Instruction"]
    assert [row[:3] for row in body] == [
        ["✓", "✗ F", f"0x{address}"] for address in re.findall(r"^ +(\w+):\t", listing, re.MULTILINE)
    ]
    assert texts(browser, ".row")[0].startswith("CFA=")
    assert texts(browser, ".stacks thead th") == ["", "execution", "second"]
    assert [text[:2] for text in texts(browser, ".stacks .differs")] == ["sp"]


def test_unwinders_that_fail_on_one_sample_stand_side_by_side(browser, page):
    open_page(browser, page, "arch=x86_64&search=ancient")
    wait_for(browser, ".stacks")
    assert texts(browser, ".stacks thead th") == ["", "execution", "first", "second"]
    browser.find_elements("css selector", ".choices button")[1].click()
    assert texts(browser, ".stacks thead th") == ["", "execution", "second", "first"]
    assert texts(browser, ".stacks td.fails") == ["≠ stop: planted"] * 2


def test_filters_narrow_the_list_and_are_kept_in_the_address(browser, page):
    open_page(browser, page)
    assert functions(browser) == [HOSTILE, HOSTILE, "ancient", "ancient"]
    browser.find_element("name", "differ").click()
    assert functions(browser) == [HOSTILE, HOSTILE]
    Select(browser.find_element("name", "kind")).select_by_value("signal")
    assert browser.current_url.endswith("#kind=signal&differ=on")
    assert functions(browser) == [HOSTILE]
    Select(browser.find_element("name", "unwinder")).select_by_value("first")
    assert texts(browser, "#count") == ["No finding matches the filters."]
    wait_for(browser, "[type=reset]").click()
    assert len(functions(browser)) == 4


def test_the_keyboard_alone_leads_from_the_matrix_to_a_finding(browser, page):
    open_page(browser, page)
    tab_to(browser, "#matrix button")
    press(browser, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    assert browser.current_url.endswith("#unwinder=second&arch=aarch64&kind=signal&own=on")
    press(browser, "/", "app", Keys.ENTER, Keys.ENTER)
    assert "wrong-frame" in wait_for(browser, ".choices").text


CONTRASTS = """
const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((total, value, index) => total + value * [0.2126, 0.7152, 0.0722][index], 0);
const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
};
const nodes = [...document.querySelectorAll("header *, main *")].filter((node) => node.textContent);
const ratios = nodes.map((node) => {
    const both = [getComputedStyle(node).color, behind(node)].map((colour) => luminance(colour) + 0.05);
    return Math.max(...both) / Math.min(...both);
});
return [luminance(behind(document.body)), Math.min(...ratios)];
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_the_contrast_that_wcag_asks_for(browser, page, scheme):
    open_page(browser, page, "arch=x86_64&outcome=wrong-frame", scheme)
    wait_for(browser, ".stacks")
    background, least_contrast = browser.execute_script(CONTRASTS)
    assert (background > 0.5) == (scheme == "light")
    assert least_contrast >= 4.5


@pytest.mark.parametrize(
    "change, words",
    [({"input": "gone.capture"}, "gone.capture"), ({"capture_hash": "0"}, "has changed since")],
)
def test_an_input_that_is_gone_or_changed_gives_a_note_and_no_marks(
    browser, tmp_path, checked, change, words
):
    results = checked["x86_64"].load()
    results["runs"] = [{**run, **change} for run in results["runs"]]
    open_results(browser, tmp_path, results, "search=ancient")
    assert words in wait_for(browser, ".note").text
    assert texts(browser, ".listing") == [] and texts(browser, ".stacks") != []


def test_a_long_list_comes_in_pages(browser, tmp_path, checked):
    results = checked["x86_64"].load()
    run = results["runs"][0]
    run["findings"] = [{**run["findings"][0], "symbol": f"f{number}"} for number in range(150)]
    open_results(browser, tmp_path, {**results, "runs": [run]})
    assert len(functions(browser)) == 100
    wait_for(browser, "#more").click()
    assert len(functions(browser)) == 150


def test_a_comparison_links_what_broke_to_its_finding(browser, tmp_path, checked):
    planted = checked["x86_64"].planted
    builds = [planted.capture.with_name(name) for name in ("first", "second")]
    unwindiff("compare", *builds, planted.capture, "--html", tmp_path / "report.html", status=1)
    open_page(browser, tmp_path / "report.html")
    wait_for(browser, "#sections a").click()
    wait_for(browser, ".listing")
    assert functions(browser) == [HOSTILE]


def test_completeness_and_the_cfi_of_chosen_code_are_shown(browser, tmp_path, checked):
    options = ["-u", "builtin", "--only", "app:main", "--min-complete", 50, "--json", "-"]
    results = json.loads(unwindiff("check", *options, checked["x86_64"].planted.capture).stdout)
    results["cfi"][0]["findings"] = checked["x86_64"].load()["runs"][0]["findings"]
    open_results(browser, tmp_path, results)
    wait_for(browser, ".listing")
    assert texts(browser, ".listing th")[:2] == ["builtin", "CFI alone"]
    assert rows(browser, "#sections tbody tr")[0][1:3] == ["builtin", "100%"]
