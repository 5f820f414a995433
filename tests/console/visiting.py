"""A fleet to look at, and ways to use its console with and without a browser."""

import base64
import functools
import threading
from datetime import UTC, datetime
from html.parser import HTMLParser
from unittest import mock
from urllib.parse import urljoin
from xml.etree import ElementTree

import msgspec
from selenium.common import StaleElementReferenceException
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from stream_skel import Monitor
from stream_skel.cli.demo_story import STEPS, Story
from stream_skel.console.targets import InProcess
from stream_skel.errors import SkelError
from stream_skel.pipeline import commands
from stream_skel.pipeline.alerts.records import Alert, Moment, Reply, newest_first
from stream_skel.pipeline.settings import Settings
from stream_skel.readings import Schema

AWKWARD = '"><script>alert(1)</script> {{7*7}} $x_{$ &amp; é/../漏?a=#%41'


@functools.cache
def _lived():
    with mock.patch("stream_skel.cli.demo_story.datetime", wraps=datetime) as clock:
        clock.now.return_value = datetime(2026, 3, 2, 12, 30, tzinfo=UTC)
        story = Story(for_console=True)
    for _ in range(STEPS):
        story.step()
    return story.monitor.parts()


def lived():
    return Monitor(_lived())


def open_alert(monitor, source="pump-5"):
    return next(alert for alert in monitor.alerts if alert.is_open and alert.source == source)


class Page(HTMLParser):
    def __init__(self, html, status=200):
        super().__init__()
        self.status, self.elements, self._texts = status, [], []
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._texts.append(data)

    def all(self, tag, attribute):
        return [
            each[attribute] for name, each in self.elements if name == tag and attribute in each
        ]

    @property
    def token(self):
        return next(each["value"] for _, each in self.elements if each.get("name") == "token")


class Client:
    """Follows links and sends forms as a browser with no JavaScript would."""

    def __init__(self, app):
        app.testing = True
        self.http = app.test_client()

    def get(self, address):
        response = self.http.get(urljoin("/", address), follow_redirects=False)
        if response.location:
            return self.get(response.location)
        return Page(response.text, response.status_code)

    def press(self, address, do, **fields):
        """It goes ahead if it is asked to confirm, and `asked` then has the question."""
        form = {"token": self.get(address).token, "do": do, **fields}
        response = self.http.post(urljoin("/", address), data=form)
        self.asked = Page(response.text).text if response.status_code == 200 else None
        if self.asked:
            response = self.http.post(urljoin("/", address), data=form | {"confirmed": "yes"})
        assert response.status_code == 303, response.text
        return self.get(response.location)


class Unreliable(InProcess):
    """A target that a test can hold up or cut off."""

    def __init__(self, monitor):
        super().__init__(monitor, "the plant")
        self.answering, self.changing = threading.Event(), threading.Event()
        self.answering.set(), self.changing.set()
        self.failure = None

    def ask(self, query):
        self.answering.wait()
        if self.failure:
            raise SkelError(self.failure)
        return super().ask(query)

    def change(self, command):
        self.changing.wait()
        return super().change(command)


class Crowd(InProcess):
    """A monitor's sources and alerts, listed many times over under long names."""

    def __init__(self, monitor, copies):
        super().__init__(monitor, "a crowded plant")
        self._prefixes = [
            f"north-works/hall-{n}/{'unbroken' * 8 * (n == 0)}" for n in range(copies)
        ]

    def ask(self, query):
        result, replace = super().ask(query), msgspec.structs.replace
        if query.source is None and isinstance(query, commands.ListSources):
            result.sources = [
                replace(s, name=prefix + s.name)
                for prefix in self._prefixes
                for s in result.sources
            ]
        if query.source is None and isinstance(query, commands.ListAlerts):
            result.alerts = [
                replace(a, id=prefix + a.id, source=prefix + a.source, incident=prefix + a.id)
                for a in result.alerts
                for prefix in self._prefixes
            ][: query.limit]
        return result


class Listing(InProcess):
    """Lists these sources and alerts, whatever a detector would have found."""

    def __init__(self, statuses, alerts=()):
        self.title, self._statuses, self._alerts = "a plant", statuses, newest_first(alerts)

    def ask(self, query):
        if isinstance(query, commands.ShowAlert):
            return commands.Result(alerts=[each for each in self._alerts if each.id == query.id])
        if isinstance(query, commands.ListAlerts):
            alerts = [
                alert
                for alert in self._alerts
                if (alert.is_open or not query.open) and not (alert.answer and query.unanswered)
                if query.incident in (None, alert.incident)
            ]
            return commands.Result(alerts=alerts[: query.limit])
        return commands.Result(sources=self._statuses, settings=Settings(schema=Schema(sensors=())))


def history(count):
    """Alerts numbered from the oldest. The first two are still open, and the odd ones answered."""
    return [
        Alert(
            id=str(number),
            source="pump-1",
            label=None,
            opened=Moment(10 * number),
            resolved=Moment(10 * number + 5) if number > 1 else None,
            readings=5,
            sensors=[],
            incident=str(number),
            answer=Reply("fault", "leak") if number % 2 else None,
        )
        for number in range(count)
    ]


def texts_in(picture):
    svg = base64.b64decode(picture.removeprefix("data:image/svg+xml;base64,"))
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def text_of(browser):
    return browser.execute_script("return document.body?.innerText ?? ''")


def is_in_view(browser, selector):
    """Whether the middle of an element is on the screen, with nothing over it."""
    script = """
        const element = document.querySelector(arguments[0]), box = element.getBoundingClientRect();
        const shown = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return element.contains(shown);
    """
    return browser.execute_script(script, selector)


def log_in(browser, password):
    (name := browser.find_element(By.ID, "name")).clear()
    name.send_keys("ben", Keys.TAB, password, Keys.ENTER)


def wait_for(browser, words, hurry=True):
    """Wait until the page shows `words`. With `hurry`, it renews itself sooner than for a user."""
    waiting = WebDriverWait(browser, 120, 0.1, [StaleElementReferenceException])
    if hurry:
        browser.execute_script("if (window.refreshIn) { refreshMs = 300; refreshIn(300) }")
    try:
        waiting.until(lambda _: words in text_of(browser))
    except Exception as error:
        raise AssertionError(f"{words!r} never came. The page says:\n{text_of(browser)}") from error
