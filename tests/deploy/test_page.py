"""A page's way through real Prometheus and Alertmanager, and the Slack template, to a receiver."""

import html
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from werkzeug.exceptions import NotFound
from werkzeug.middleware.http_proxy import ProxyMiddleware
from werkzeug.serving import make_server

from scripts.local import browser as browsers
from scripts.local.stack import Stack, get
from stream_skel import Monitor
from stream_skel.cli.demo_fleet import Mishap, Station
from stream_skel.cli.demo_story import START
from stream_skel.console import server as console
from stream_skel.console.targets import InProcess
from stream_skel.monitoring import Metrics, serving
from stream_skel.monitoring.paging import rounded
from tests.alerts.test_on_call import _fleet_seeded, between, fleet
from tests.console.visiting import is_in_view, log_in, wait_for

SOURCE = '<!channel> "north" & pump/1'


@pytest.fixture
def slack():
    """Stands where Slack's webhook would, and keeps each message's one attachment."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.messages += [each | {"to": self.path} for each in message["attachments"]]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.messages = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_one_page_for_each_trouble_says_what_happened(prometheus_tools, slack, tmp_path):
    mishaps = [Mishap("pump-1", "cavitation", 20), Mishap("pump-1", "cooling flush", 420)]
    station = Station(1, mishaps, 1200, START)
    monitor = Monitor.bootstrap(station.seed.assign(pump=SOURCE), by="pump")

    def next_alert():
        """Readings come one at a time until an alert opens, whenever that is."""
        for _ in range(600):
            for event in monitor.observe(station.take(1).assign(pump=SOURCE)).events:
                if event["event"] == "opened":
                    return monitor.alert(event["id"])
        pytest.fail("No alert opened.")

    alert = next_alert()

    def pages():
        assert not [message for message in slack.messages if "shadow" in str(message)]
        return [message for message in slack.messages if "open alert" in message["title"]]

    with Stack(tmp_path, brokers="") as stack:
        url = stack.enter_context(console.serving(InProcess(monitor, "plant"), 0)).url
        stack.console = url.removeprefix("http://").rstrip("/")
        for topic, shadow in [("plant", None), ("shadowed", "next")]:
            (metrics := Metrics(topic, shadow=shadow)).watch(monitor)
            stack.workers[topic] = f"127.0.0.1:{stack.enter_context(serving(metrics, 0))}"
        stack.monitor("1s", slack=f"http://127.0.0.1:{slack.server_port}/")

        [page] = stack.wait("the page", pages)
        label = alert.label or "unknown"
        assert page["title"] == html.escape(f"{SOURCE} has an open alert: {label}.", quote=False)
        since, blamed, *_ = page["text"].splitlines()
        assert since == f"Since {alert.opened.time}."
        worst = alert.sensors[0]
        actual, expected = (
            rounded(worst.actual, worst.expected),
            rounded(worst.expected, worst.actual),
        )
        assert blamed == f"{worst.name} ({worst.trouble}): {actual:g}, expected {expected:g}"
        link, runbook = map(html.unescape, re.findall(r"<(.+?)\|", page["text"]))
        assert page["title_link"] == link
        assert f"<code>{alert.id}</code>" in html.unescape(get(link).decode())
        assert f'id="{runbook.partition("#")[2]}"' in get(runbook).decode()

        monitor.mark_fault(alert.id, "cavitation")
        stack.wait("the name", lambda: "alert: cavitation." in str(stack.alerts()))
        # A second page for the first trouble would come before the page for the second.
        since = f"Since {next_alert().opened.time}."
        stack.wait("the second trouble's page", lambda: since in pages()[-1]["text"])
        assert len(pages()) == 2
        assert not stack.query('ALERTS{topic="shadowed"}')


def test_an_incident_pages_once_for_each_time_that_it_is_worse(prometheus_tools, slack, tmp_path):
    drop = -1.0 * between(1500, 1100) - 6 * between(1500, 1130)
    live, monitor = fleet(a=drop, b=drop, c=drop), Monitor(_fleet_seeded())
    monitor.observe(live[4 * 1000 : 4 * 1130])

    def pages():
        return [(each["to"], each["title"]) for each in slack.messages if "incident" in str(each)]

    with Stack(tmp_path, brokers="") as stack:
        (metrics := Metrics("plant")).watch(monitor)
        stack.workers["plant"] = f"127.0.0.1:{stack.enter_context(serving(metrics, 0))}"
        stack.monitor("1s", slack=f"http://127.0.0.1:{slack.server_port}/")
        stack.wait("the warning", pages)
        monitor.observe(live[4 * 1130 : 4 * 1140])
        stack.wait("the critical page", lambda: len(pages()) > 1)
        monitor.configure(limits={"pressure": (3, None)})
        monitor.observe(live[4 * 1140 : 4 * 1145])
        stack.wait("the page for the limit", lambda: len(pages()) > 2)
        held = [a for a in stack.alerts() if a["labels"]["alertname"] == "StreamSkelAlertOpen"]
    title = "3 sources have an open alert, as one incident."
    worse = "3 sources have got much worse, as one incident."
    assert pages() == [("/warnings", title), ("/critical", title), ("/critical", worse)]
    assert all(a["status"]["inhibitedBy"] for a in held if a["labels"]["severity"] == "warning")


@contextmanager
def proxy(**consoles):
    """One host with each console under a path of its name. Gives the host."""
    paths = {name: {"target": url, "remove_prefix": True} for name, url in consoles.items()}
    server = make_server("127.0.0.1", 0, ProxyMiddleware(NotFound(), paths), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def test_a_pages_links_lead_through_a_proxy_and_the_login(
    prometheus_tools, lacking, slack, tmp_path
):
    if problem := browsers.missing_tools():
        lacking(problem)
    station = Station(1, [], 1200, START)
    monitor = Monitor.bootstrap(station.seed.assign(pump=SOURCE), by="pump")
    monitor.observe(station.take(120).assign(pump=SOURCE, vibration=lambda f: f.vibration + 50))
    [alert] = monitor.alerts

    with Stack(tmp_path, brokers="") as stack, browsers.chromium() as browser:
        consoles = {
            name: stack.enter_context(
                console.serving(InProcess(monitor, name), 0, password=f"{name}'s password")
            ).url
            for name in ("pumps", "fans")
        }
        host = stack.enter_context(proxy(**consoles))
        stack.console = f"{host}/pumps"
        (metrics := Metrics("plant")).watch(monitor)
        stack.workers["plant"] = f"127.0.0.1:{stack.enter_context(serving(metrics, 0))}"
        stack.monitor("1s", slack=f"http://127.0.0.1:{slack.server_port}/")
        page, *_ = stack.wait(
            "the page", lambda: [each for each in slack.messages if "open alert" in each["title"]]
        )
        link, runbook = map(html.unescape, re.findall(r"<(.+?)\|", page["text"]))

        def follow(address):
            """From another site, as from a chat."""
            browser.get("data:text/html," + quote(f'<a href="{html.escape(address)}">Open</a>'))
            browser.find_element(By.TAG_NAME, "a").click()

        follow(link)
        wait_for(browser, "The console's password")
        log_in(browser, "pumps's password")
        wait_for(browser, f"Its id is {alert.id}")

        browser.get(f"http://{host}/fans/")
        log_in(browser, "fans's password")
        wait_for(browser, "Log out ben")
        follow(link)  # the other console's login has left this one alone
        wait_for(browser, "What was it?")
        browser.find_element(By.ID, "fault-name").send_keys("knock", Keys.ENTER)
        wait_for(browser, "Named “knock” by ben")
        assert monitor.alert(alert.id).answer.name == "knock"

        browser.find_element(By.CSS_SELECTOR, "header button").click()
        wait_for(browser, "The console's password")
        follow(runbook)
        wait_for(browser, "The console's password")
        log_in(browser, "pumps's password")
        wait_for(browser, "StreamSkelAlertOpen")
        assert browser.current_url == runbook and is_in_view(browser, "h2:target")
