"""Reads and works the report's page."""

import json
from pathlib import Path
from typing import Any

from driver.command import unwindiff
from report.browser import open_page, wait_until, webdriver


def texts(browser: Any, selector: str) -> list[str]:
    script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent.trim())"
    return list(browser.execute_script(script, selector))


def rows(browser: Any, selector: str) -> list[list[str]]:
    script = (
        "return [...document.querySelectorAll(arguments[0])].map(r => [...r.cells].map(c => c.textContent))"
    )
    return list(browser.execute_script(script, selector))


def functions(browser: Any) -> list[str]:
    return sorted(texts(browser, ".place > summary > code"))


def open_results(browser: Any, folder: Path, results: dict[str, Any], filters: str = "") -> None:
    (folder / "results.json").write_text(json.dumps(results))
    unwindiff("report", folder / "results.json", "--html", folder / "report.html")
    open_page(browser, folder / "report.html", filters)


def press(browser: Any, *keys: str) -> None:
    webdriver.ActionChains(browser).send_keys(*keys).perform()


def tab_to(browser: Any, selector: str) -> None:
    for _ in range(40):
        press(browser, webdriver.Keys.TAB)
        if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")


def go_back(browser: Any, selector: str, expected: list[str]) -> None:
    """The page follows its address a moment after that has changed."""
    browser.back()
    wait_until(browser, lambda: texts(browser, selector) == expected)
