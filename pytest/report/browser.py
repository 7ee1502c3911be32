"""Headless Chromium, which is given nothing but local files."""

import importlib
import os
import shutil
from pathlib import Path
from typing import Any

# Debian's Selenium carries no type information.
webdriver: Any = importlib.import_module("selenium.webdriver")
service: Any = importlib.import_module("selenium.webdriver.chrome.service")
waiting: Any = importlib.import_module("selenium.webdriver.support.wait")

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,1000",
]
# Only a guard against a hang.
_TIMEOUT_SECONDS = 120


def _find(*names: str) -> str:
    found = [path for name in names if (path := shutil.which(name))]
    assert found, f"{names[0]} is not installed; it is in the packages chromium and chromium-driver"
    return found[0]


def start_browser(profile: Path) -> Any:
    options = webdriver.ChromeOptions()
    options.binary_location = _find("chromium", "chromium-browser", "google-chrome")
    for flag in [*_FLAGS, f"--user-data-dir={profile}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=service.Service(_find("chromedriver")), options=options)


def wait_for(browser: Any, selector: str) -> Any:
    """The first element that matches, once there is one."""
    wait = waiting.WebDriverWait(browser, _TIMEOUT_SECONDS, poll_frequency=0.05)
    return wait.until(lambda _: browser.find_element("css selector", selector))


def open_page(browser: Any, page: Path, filters: str = "", scheme: str = "light") -> None:
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.get("about:blank")
    browser.get(f"{page.as_uri()}#{filters}")
    wait_for(browser, "main:not([hidden]), #fallback:not([hidden]) [role=alert]")
