"""The flame graph of `check --html`, in headless Chromium."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from driver.command import unwindiff
from perf.binaries import BIAS, X86_64, Binary
from perf.builder import EVENT, PLAIN, Event, Field, Recording, words
from report.browser import open_page

HOSTILE = "<!--<script></script><img src=x>@DATA@"
SOURCE = """
_start: .cfi_startproc; .cfi_undefined rip; nop; nop; .cfi_endproc; .size _start, 2
work: .cfi_startproc; nop; nop; .cfi_endproc; .size work, 2
rare: .cfi_startproc; nop; nop; .cfi_endproc; .size rare, 2
"""


def write_page(*arguments, page):
    unwindiff("check", "--ask-gdb", "none", "--html", page, *arguments)
    return page


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """60% are whole, a sliver of them in rare(). 30% stop in a missing file, and 10% where the dump ends."""
    folder = tmp_path_factory.mktemp("flame")
    (folder / "program.s").write_text(SOURCE)
    binary = Binary(
        X86_64.compile(folder / "program.s", folder / "app", "-shared", "-nostdlib", "-Wa,--noexecstack")
    )
    start, work, rare = (BIAS + binary.address(name) + 1 for name in ("_start", "work", "rare"))
    records = [
        EVENT.command(1, "app"),
        binary.load(1),
        EVENT.mapping(1, 0x1000, 0x1000, "/absent/libgone.so"),
        EVENT.sample(2, work, words(work, start), period=5995),
        EVENT.sample(3, rare, words(start), period=5),
        EVENT.sample(4, work, words(0x1010), period=3000),
        EVENT.sample(5, work, period=1000),
    ]
    return Recording(records).save(folder)


@pytest.fixture(scope="module")
def page(recording):
    return write_page("-u", "fp", "-u", "builtin-strict", recording, page=recording.with_name("flame.html"))


def boxes(browser, selector="button"):
    """The text, the row and the width in percent of each box that has text, as the browser lays them out."""
    script = """
        const graph = document.getElementById("graph"), whole = graph.getBoundingClientRect();
        return [...graph.querySelectorAll(arguments[0])].filter(box => box.textContent).map(box => {
            const {top, width} = box.getBoundingClientRect();
            const row = Math.round((top - whole.top) / 19);
            return [box.textContent, row, Math.round(100 * width / whole.width)];
        });"""
    return [tuple(box) for box in browser.execute_script(script, selector)]


def text_of(browser, selector):
    return browser.find_element("css selector", selector).text


def button(browser, parent, text):
    return browser.find_element("xpath", f"//*[@id='{parent}']//button[contains(., '{text}')]")


def test_broken_stacks_hang_under_their_cause_and_module_beside_the_advice(browser, page):
    open_page(browser, page)
    assert boxes(browser) == [
        ("all", 0, 100),
        *[("app", 1, 60), ("_start", 2, 60), ("work", 3, 60), ("work", 4, 60)],
        *[("dump-limit", 1, 10), ("app", 2, 10), ("app", 3, 10), ("work", 4, 10)],
        *[
            ("missing-module", 1, 30),
            ("libgone.so", 2, 30),
            ("app", 3, 30),
            ("[libgone.so]", 4, 30),
            ("work", 5, 30),
        ],
    ]
    assert "60.0% of 4 samples reach a verified root with builtin-strict" in text_of(browser, "h1")
    assert "30.0% stop in libgone.so" in text_of(browser, "#advice")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_a_click_or_a_key_zooms_in_and_out(browser, page):
    open_page(browser, page)
    whole = boxes(browser)
    button(browser, "graph", "dump-limit").click()
    assert boxes(browser) == [
        ("all", 0, 100),
        ("dump-limit", 1, 100),
        ("app", 2, 100),
        ("app", 3, 100),
        ("work", 4, 100),
    ]
    ActionChains(browser).send_keys(Keys.ESCAPE).perform()
    assert boxes(browser) == whole

    button(browser, "breaks", "30.0% missing-module in libgone.so").click()
    assert boxes(browser)[-1] == ("work", 5, 100)
    browser.find_element("id", "reset").click()
    assert boxes(browser) == whole

    button(browser, "graph", "_start").send_keys(Keys.ENTER)
    assert text_of(browser, "#details") == "60.0%, 0.0% by itself: _start in app"
    assert boxes(browser)[2] == ("_start", 2, 100)


@pytest.mark.parametrize(
    "wanted, share, count",
    [("WORK", "100.0%", 4), ("libgone", "30.0%", 2), ("rare", "0.1%", 0), ("(", "0.0%", 0)],
)
def test_a_search_marks_boxes_and_counts_each_stack_once(wanted, share, count, browser, page):
    open_page(browser, page)
    ActionChains(browser).send_keys("/" + wanted).perform()
    assert text_of(browser, "#matches").startswith(share) and len(boxes(browser, ".match")) == count


def test_each_unwinder_has_its_own_graph(browser, page):
    open_page(browser, page)
    Select(browser.find_element("id", "profile")).select_by_index(0)
    assert "with fp" in text_of(browser, "h1") and "_start" not in text_of(browser, "#graph")


def test_users_text_stays_text_and_events_stay_apart(browser, tmp_path):
    events = [
        Event(name, number, PLAIN | Field.IDENTIFIER) for number, name in enumerate((HOSTILE, "faults"), 1)
    ]
    records = [events[0].command(1, HOSTILE), events[0].mapping(1, 0x1000, 0x1000, "/<b>\udcff")]
    records += [events[0].sample(2), events[1].sample(3, 0x9000, words(0), period=50)]
    path = Recording(records, events).save(tmp_path).rename(tmp_path / "<i>@SCRIPT@.data")
    open_page(browser, write_page("-u", "builtin", path, page=tmp_path / "flame.html"))

    assert [box[0] for box in boxes(browser)] == [
        "all",
        "missing-module",
        "<b>\ufffd",
        HOSTILE,
        "[<b>\ufffd]",
    ]
    assert "<i>@SCRIPT@.data" in text_of(browser, "h1") and HOSTILE in text_of(browser, "#event")
    assert browser.find_elements("css selector", "b, i, img") == []
    Select(browser.find_element("id", "event")).select_by_index(1)
    assert boxes(browser)[1] == ("no-mapping", 1, 100)


def test_the_page_has_inlined_functions_on_request(browser, tmp_path):
    (tmp_path / "small.c").write_text(
        'static inline void inner(void) { __asm__("here: nop"); }\nvoid outer(void) { inner(); }\n'
    )
    binary = Binary(X86_64.compile(tmp_path / "small.c", tmp_path / "lib.so", "-g", "-shared", "-nostdlib"))
    path = Recording([binary.load(1), EVENT.sample(2, BIAS + binary.address("here"))]).save(tmp_path)
    open_page(browser, write_page("-u", "builtin", "--inline", "--lines", path, page=tmp_path / "flame.html"))
    assert boxes(browser, ".inlined") == [("inner (small.c:1)", 5, 100)]
    assert "need --html" in unwindiff("check", "--inline", path, status=2).stderr


def test_the_page_replaces_only_an_earlier_page(recording, page, tmp_path):
    notes = tmp_path / "notes.html"
    notes.write_text("mine")
    for target, complaint in ((recording, "would replace the input"), (notes, "is not a page")):
        before = target.read_bytes()
        assert complaint in unwindiff("check", "--html", target, recording, status=2).stderr
        assert target.read_bytes() == before
    notes.write_bytes(page.read_bytes())
    write_page("-u", "builtin", recording, page=notes)
    assert (
        notes.read_text()
        == unwindiff("check", "-u", "builtin", "--ask-gdb", "none", "--html", "-", recording).stdout
    )
