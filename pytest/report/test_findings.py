"""A finding on the page: its address, its command, its details, and the search for it."""

import json
import os
import shutil
import subprocess
from urllib.parse import urlencode

import pytest
from selenium.webdriver import Keys

from conformance.corpus import CAPTURES
from driver.command import BUILD, unwindiff
from report.browser import open_page, set_window, wait_for, wait_until
from report.page import functions, go_back, open_results, press, tab_to, texts

HOSTILE = "</script><b>"
CHOSEN = ".place[open] .choices [aria-pressed=true]"


def corpus_results(name, *unwinders):
    options = [f"--unwinder={unwinder}" for unwinder in unwinders]
    return json.loads(unwindiff("check", *options, "--json=-", CAPTURES / name, status=None).stdout)


def test_an_open_finding_has_an_address_and_back_undoes_each_step(browser, page):
    open_page(browser, page)
    press(browser, "/", "ancient x86", Keys.ENTER)
    browser.find_element("name", "fails").click()
    wait_for(browser, ".choices button:nth-child(2)").click()
    address, chosen = browser.current_url, texts(browser, CHOSEN)
    assert "finding=" in address and "second" in chosen[0]

    go_back(browser, CHOSEN, [chosen[0].replace("second", "first")])
    browser.back()
    go_back(browser, "#count", ["6 findings in 2 functions, listed by build: 4 in all"])
    wait_for(browser, ".place > summary").click()
    wait_for(browser, CHOSEN)
    assert "#finding=" in browser.current_url
    go_back(browser, ".place[open]", [])
    assert browser.current_url.startswith(page.as_uri())

    open_page(browser, page, address.partition("#")[2].partition("fails=on&")[2])
    assert texts(browser, CHOSEN) == chosen and "x86_64" in wait_for(browser, ".place[open] > summary").text


def test_an_address_opens_a_finding_beyond_the_first_page(browser, tmp_path, checked):
    results = checked["x86_64"].load()
    run = results["runs"][0]
    run["findings"] = [
        {**run["findings"][0], "symbol": f"f{number}", "id": f"{number}"} for number in range(150)
    ]
    open_results(browser, tmp_path, {**results, "runs": [run]}, "finding=140")
    assert texts(browser, ".place[open] > summary > code") == ["f140"]
    assert 0 <= browser.execute_script("return document.activeElement.getBoundingClientRect().top + 1") < 1000


@pytest.mark.parametrize(
    "part, words",
    [
        ("colour=red", "no filter “colour”"),
        ("unwinder=<b>", "“<b>” is no choice for unwinder"),
        ("differ=off", "“off” is no choice for differ"),
        ("finding=123", "no finding 123"),
    ],
)
def test_what_an_address_asks_in_vain_is_said(browser, page, part, words):
    open_page(browser, page, f"arch=x86_64&{part}")
    assert words in wait_for(browser, "#ignored").text
    assert functions(browser) == [HOSTILE, "ancient"]
    browser.find_element("name", "differ").click()
    assert texts(browser, "#ignored") == [""]


def copy_by_keyboard(browser):
    browser.execute_cdp_cmd(
        "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
    )
    tab_to(browser, ".command")
    press(browser, Keys.TAB, Keys.ENTER)
    wait_until(browser, lambda: texts(browser, ".copy + [role=status]") != [""])
    assert texts(browser, ".copy + [role=status]") == ["Copied."]
    return browser.execute_async_script("navigator.clipboard.readText().then(arguments[0])")


def run_elsewhere(command, folder):
    folder.mkdir()
    environment = {**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"}
    result = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result


def test_the_command_of_a_suite_that_failed_works_once_its_captures_are_gone(browser, tmp_path):
    adapter = tmp_path / "it's an adapter"
    adapter.write_text(f"#!/bin/sh\nexec {BUILD}/tests/adapter-planted shift 0 0xffffffffffff\n")
    adapter.chmod(0o755)
    options = ["-j0", "-u", f"mine={adapter}", "-k", "test_unwinder and assembly_leaf.pushes-x86_64"]
    unwindiff("suite", *options, "--work", tmp_path / "work", status=1)
    results = json.loads((tmp_path / "work/results/conformance.json").read_text())
    shutil.rmtree(tmp_path / "work/cases")

    open_page(browser, tmp_path / "work/report.html")
    wait_for(browser, "#failures td a").click()
    shown = wait_for(browser, ".permalink").text
    finding = next(found for found in results["runs"][0]["findings"] if found["id"] == shown)
    command = copy_by_keyboard(browser)
    assert str(tmp_path / "work") not in command
    output = run_elsewhere(command, tmp_path / "elsewhere").stdout
    assert (
        output.startswith(f"sample {finding['first_sample']}:")
        and "mine: wrong-frame, cause unwinder" in output
    )


def test_the_command_of_the_corpus_names_no_path(browser, tmp_path):
    results = corpus_results("bad-cfi/wrong_slot.planted-i386", "builtin")
    finding = results["runs"][0]["findings"][0]
    open_results(browser, tmp_path, results, f"finding={finding['id']}")
    command = copy_by_keyboard(browser)
    assert str(BUILD) not in command
    assert finding["example"]["sentence"] in run_elsewhere(command, tmp_path / "elsewhere").stdout


def test_reproduce_follows_a_finding_that_has_moved_and_says_if_it_is_gone():
    name = "bad-cfi/wrong_slot.planted-i386"
    finding = corpus_results(name, "builtin")["runs"][0]["findings"][0]
    command = ["reproduce", "-u", "builtin", "--corpus", name, "--finding"]
    moved = unwindiff(*command, finding["id"], "--sample", 0)
    assert moved.stdout.startswith(f"sample {finding['first_sample']}:") and ", not 0" in moved.stderr
    assert "does not occur here" in unwindiff(*command, "abc", "--sample", 0).stderr
    assert "does not have finding abc" in unwindiff(*command, "abc", status=2).stderr
    assert (
        "no capture bad-cfi" in unwindiff("reproduce", "--corpus", "bad-cfi", "--sample", 0, status=2).stderr
    )
    assert "no case basic/none" in unwindiff("reproduce", "basic/none", "--sample", 0, status=2).stderr


def test_a_wrong_register_is_shown_beside_the_true_one(browser, tmp_path):
    results = corpus_results("bad-cfi/distant_effect.planted-aarch64", "builtin")
    finding = next(found for found in results["runs"][0]["findings"] if found["outcome"] == "wrong-register")
    open_results(browser, tmp_path, results, f"finding={finding['id']}")
    claimed, true = (
        f"x29 {word.strip(':')}" for word in finding["example"]["sentence"].split() if "0x" in word
    )
    assert texts(browser, ".stacks .differs") == [claimed]
    assert texts(browser, ".stacks tr:has(.differs) td:first-of-type div")[3:] == [true]


def test_no_instruction_is_cut_off_beside_many_unwinders(browser, tmp_path, checked):
    results = checked["x86_64"].load()
    results["runs"] = [{**results["runs"][1], "unwinder": f"libunwind-local-{number}"} for number in range(9)]
    set_window(browser, 1280, 800)
    open_results(browser, tmp_path, results, "outcome=wrong-frame")
    listing = wait_for(browser, ".listing")
    browser.execute_script(
        "document.querySelector('.listing td:last-child').append('<a_long_symbol>'.repeat(8))"
    )
    assert listing.get_property("scrollWidth") <= listing.get_property("clientWidth")


def test_builds_of_one_function_are_one_function_and_their_titles_are_words(browser, tmp_path, checked):
    results = checked["x86_64"].load()
    run = results["runs"][0]
    results["runs"] = [
        {**run, "input": f"{number}", "labels": labels}
        for number, labels in enumerate([{"frozen": "true"}, {"level": "O2"}, {"threads": "4"}])
    ]
    open_results(browser, tmp_path, results)
    assert texts(browser, "#count") == ["3 findings in 1 function, listed by build: 3 in all"]
    titles = [text.split(" · ")[1] for text in texts(browser, ".place > summary > .quiet")]
    assert titles == ["app frozen", "app O2", "app threads=4"]

    variants = [
        corpus_results(f"dump-limit/deep_recursion.{size}-x86_64", "builtin") for size in ("8k", "16k")
    ]
    open_results(
        browser, tmp_path, {**results, "runs": [each["runs"][0] for each in variants]}, "search=descend"
    )
    assert " in 1 function, listed by build: 2 " in texts(browser, "#count")[0]


@pytest.mark.parametrize(
    "search, found",
    [
        ("second x86_64 wrong-frame", [HOSTILE]),
        ("first wrong-frame", []),
        ("TABLE forgets", ["ancient"]),
        ('"forgets the table"', ["ancient"]),
        ('"table forgets"', []),
    ],
)
def test_the_search_takes_several_words_and_covers_reasons(browser, tmp_path, checked, search, found):
    results = checked["x86_64"].load()
    results["runs"][0]["findings"][0]["expected"] = "it forgets the table"
    open_results(browser, tmp_path, results, urlencode({"search": search}))
    assert functions(browser) == found
