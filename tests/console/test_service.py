"""The console in Chromium, before real workers on a real broker."""

import json
import re
import signal
from urllib.error import HTTPError

import pytest
from kafka import KafkaProducer
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By

from scripts.local.broker import free_port
from scripts.local.stack import Stack, get
from stream_skel import Monitor
from stream_skel.cli import main
from stream_skel.cli.demo_fleet import Mishap, Station
from stream_skel.cli.demo_story import SEED_READINGS, START
from tests.console.visiting import text_of, wait_for

TOPIC = "console"


@pytest.fixture(scope="module", autouse=True)
def brokerless(tmp_path_factory):
    """A console whose broker is not there. Its first try times out while the other test runs."""
    with Stack(tmp_path_factory.mktemp("brokerless"), f"127.0.0.1:{free_port()}") as stack:
        stack.serve_console(TOPIC)
        with pytest.raises(HTTPError, match="503"):
            get(f"http://{stack.console}/")
        yield f"http://{stack.console}/"


def records(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso"))


def test_an_answer_reaches_a_service_and_waits_while_no_worker_runs(
    browser, broker, tmp_path, capsys
):
    station = Station(2, [Mishap("pump-2", "cavitation", 20)], SEED_READINGS, START)
    monitor = Monitor.bootstrap(station.seed.assign(mode="running"), by="pump", label="mode")
    readings = station.take(120)
    with Stack(tmp_path, broker.address) as stack:
        monitor.save(stack.model)
        monitor.observe(readings)
        assert [alert for alert in monitor.alerts if alert.is_open]  # or a wait would be in vain
        stack.serve(TOPIC)
        stack.serve_console(TOPIC)
        browser.get(f"http://{stack.console}/")
        wait_for(browser, "Nothing needs attention.")
        producer = KafkaProducer(bootstrap_servers=broker.address)
        producer.send(TOPIC, json.dumps(records(readings)).encode()).get()
        producer.close()
        wait_for(browser, "Most to blame")

        browser.find_element(By.CSS_SELECTOR, "a[href^='alert?']").click()
        wait_for(browser, "What was it?")
        assert browser.find_element(By.TAG_NAME, "img").get_attribute("alt").startswith("vibration")
        browser.find_element(By.ID, "fault-name").send_keys("knock", Keys.ENTER)
        wait_for(browser, "Named “knock”")
        assert main(["alerts", "list", "--brokers", broker.address, "--topic", TOPIC]) == 0
        assert "knock" in capsys.readouterr().out

        stack.stop(f"serve-{TOPIC}")
        wait_for(browser, "No worker is answering")
        browser.find_element(By.CSS_SELECTOR, "#normal button").click()
        wait_for(browser, "Still waiting: mark")
        stack.serve(TOPIC)
        wait_for(browser, "Done: mark")
        wait_for(browser, "False alarm by")
        browser.get(f"http://{stack.console}/source?name=pump-2")
        wait_for(browser, "Each sensor against its band")

        browser.find_element(By.LINK_TEXT, "Silence it for maintenance").click()
        wait_for(browser, "Upper limit")
        browser.find_element(By.NAME, "why").send_keys("overhaul", Keys.ENTER)
        wait_for(browser, "pump-2: overhaul")
        browser.find_element(By.NAME, "high").send_keys("-1", Keys.ENTER)
        wait_for(browser, "Done: change when flow pages")
        producer = KafkaProducer(bootstrap_servers=broker.address)
        producer.send(TOPIC, json.dumps(records(station.take(5))).encode()).get()
        producer.close()
        browser.get(f"http://{stack.console}/alerts?show=open")
        wait_for(browser, "with a limit of -1")
        table = text_of(browser).partition("Most to blame")[2]
        assert "pump-1" in table and "pump-2" not in table and "more" not in table


def test_answers_wait_for_one_absent_worker_of_two_and_are_applied_once(
    browser, broker, tmp_path, monkeypatch
):
    # However slow the browser, the other worker must not take the absent one's partition over.
    monkeypatch.setenv("STREAM_SKEL_KAFKA_SESSION_TIMEOUT_MS", "290000")
    topic, station = "console-pair", Station(2, [], SEED_READINGS, START)
    monitor = Monitor.bootstrap(station.seed.assign(mode="running"), by="pump", label="mode")
    readings = station.take(120).assign(vibration=lambda frame: frame.vibration + 50)

    def holders():
        """The workers' names in the order of their partitions, once each has one."""
        lag = rb'stream_skel_consumer_lag_messages{[^}]*partition="(\d)"'
        held = {
            name: re.findall(lag, get(f"http://{at}/metrics")) for name, at in stack.workers.items()
        }
        return sorted(held.values()) == [[b"0"], [b"1"]] and sorted(held, key=held.get)

    def visit_alert(pump):
        browser.get(f"http://{stack.console}/alerts?source={pump}")
        wait_for(browser, "Most to blame")
        browser.find_element(By.CSS_SELECTOR, "a[href^='alert?']").click()
        wait_for(browser, "What was it?")

    def press(form, outcome):
        browser.find_element(By.CSS_SELECTOR, f"#{form} button").click()
        wait_for(browser, outcome)

    with Stack(tmp_path, broker.address) as stack:
        monitor.save(stack.model)
        workers = {name: stack.serve(topic, "--partitions", "2", name=name) for name in "ab"}
        stack.serve_console(topic)
        absent = workers[stack.wait("a partition for each worker", holders)[1]]
        producer = KafkaProducer(bootstrap_servers=broker.address)
        for partition, (_, own) in enumerate(readings.groupby("pump")):
            producer.send(topic, json.dumps(records(own)).encode(), partition=partition).get()
        producer.close()

        visit_alert("pump-1")
        wait_for(browser, "An answer is for all 2 sources")
        browser.find_element(By.CSS_SELECTOR, "#close [name=alone]").click()
        press("close", "Done: close")
        wait_for(browser, "Closed by")
        press("undo", "Done: take back")
        wait_for(browser, "Unanswered")

        visit_alert("pump-2")
        assert "Closed" not in text_of(browser).partition("The rest of its incident")[0]
        absent.send_signal(signal.SIGSTOP)
        browser.find_element(By.ID, "fault-name").send_keys("knock")
        press("fault", "Still waiting: name")
        assert "Done: name" not in text_of(browser) and "What is to blame" in text_of(browser)
        absent.send_signal(signal.SIGCONT)
        wait_for(browser, "Done: name")
        wait_for(browser, "Named “knock”")
        assert text_of(browser).count("Named “knock”") == 1
        visit_alert("pump-1")  # of the same incident, on the other worker
        wait_for(browser, "Named “knock”")


def test_it_starts_with_no_broker_and_says_so(browser, brokerless):
    browser.get(brokerless)
    wait_for(browser, "Cannot reach the service on console.")
    assert "Nothing needs attention" not in text_of(browser)
