"""Headless Chromium, for the console's tests and its picture in the README.

python -m scripts.local.browser docs/alert.png
"""

import shutil
import sys

from selenium import webdriver

from stream_skel.cli.demo_story import STEPS, Story
from stream_skel.console.rendering import address
from stream_skel.console.server import serving
from stream_skel.console.targets import InProcess


def missing_tools() -> str | None:
    """What to install before a browser can start, or None."""
    if shutil.which("chromium") and shutil.which("chromedriver"):
        return None
    return "Chromium or its driver is missing. On Debian: apt install chromium chromium-driver."


def chromium() -> webdriver.Chrome:
    """Both programs are named, so that Selenium downloads neither."""
    options = webdriver.ChromeOptions()
    options.binary_location = str(shutil.which("chromium"))
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [
        "--headless",
        "--hide-scrollbars",
        "--no-sandbox",  # it cannot start as root, or in most containers
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def resize(browser: webdriver.Chrome, width: int, height: int) -> None:
    """Set the page's own size. A window cannot be as narrow as a phone."""
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def _picture_of_an_alert(path: str) -> None:
    story = Story(for_console=True)
    for _ in range(STEPS):
        story.step()
    alert = next(a for a in story.monitor.alerts if a.is_open and a.source == "pump-3")
    with serving(InProcess(story.monitor, "demo"), 0) as access, chromium() as browser:
        browser.get(access.url + address("alert", id=alert.id))
        resize(browser, 1160, 100)
        resize(browser, 1160, browser.execute_script("return document.body.scrollHeight") - 40)
        browser.save_screenshot(path)


if __name__ == "__main__":
    _picture_of_an_alert(sys.argv[1])
