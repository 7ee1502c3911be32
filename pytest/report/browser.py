"""Headless Chromium, which is given nothing but local files."""

import importlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any, Callable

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


def find_working(*names: str) -> str:
    """The first that runs. Ubuntu's packages install stubs, which fail unless the snap is there too."""
    for name in names:
        path = shutil.which(name)
        if path and subprocess.run([path, "--version"], capture_output=True).returncode == 0:
            return path
    raise AssertionError(
        f"none of {', '.join(names)} runs; install chromium and chromium-driver,"
        " or on Ubuntu Google Chrome and its chromedriver"
    )


def start_browser(profile: Path) -> Any:
    options = webdriver.ChromeOptions()
    options.binary_location = find_working("chromium", "google-chrome", "chromium-browser")
    for flag in [*_FLAGS, f"--user-data-dir={profile}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=service.Service(find_working("chromedriver")), options=options)


def wait_until(browser: Any, condition: Callable[[], object]) -> Any:
    return waiting.WebDriverWait(browser, _TIMEOUT_SECONDS, poll_frequency=0.05).until(lambda _: condition())


def wait_for(browser: Any, selector: str) -> Any:
    """The first element that matches, once there is one."""
    return wait_until(browser, lambda: browser.find_element("css selector", selector))


def set_window(browser: Any, width: int, height: int) -> None:
    """The size of what the page sees, without the browser's own parts."""
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def open_page(browser: Any, page: Path, filters: str = "", scheme: str = "light") -> None:
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
    browser.get("about:blank")
    browser.get(f"{page.as_uri()}#{filters}")
    wait_for(browser, "main:not([hidden]), #fallback:not([hidden]) [role=alert]")
