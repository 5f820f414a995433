"""The classifier stage: its decisions, its events, and what answers do to classes."""

import numpy as np
import pandas as pd

from stream_skel import Monitor
from tests.pipeline.flows import TELNET, UPLOAD, events, flows, pages, watching


def classes(monitor):
    return {c["name"]: (c["status"], c["alert"]) for c in monitor.classes()}


def paged(monitor, attack, seed=2):
    """An attack's page, once it has a proposal and is over."""
    return pages(monitor, flows(200, seed, attack), flows(500, seed + 1))[0]["id"]


def labels(monitor, attack):
    return monitor.observe(flows(4, 9, attack)).decisions.label.mode().iloc[0]


def test_a_reading_is_strange_only_past_a_novelty_of_1_whether_by_its_numbers_or_its_words():
    stream = pd.concat([flows(500, 1), flows(300, 2, TELNET, 0.3), flows(300, 3, UPLOAD, 0.1)])
    stream.iloc[::7, stream.columns.get_loc("service")] = None
    decisions = watching().observe(stream).decisions
    strange = (decisions.status != "known").to_numpy()
    assert strange[(stream.service == "telnet").to_numpy()].all()
    assert strange[:500].mean() < 0.02 < 0.05 < strange[800:].mean()
    assert (decisions.novelty[strange] > 1).all()


def test_a_proposal_is_told_with_its_word():
    (event,) = events(watching().observe(flows(200, 1, TELNET)), "proposed")
    assert next(iter(event["features"])) == "service"
    assert "service 'telnet'" in event["message"]


def test_a_false_pages_proposal_becomes_healthy_and_no_other_does():
    monitor = watching()
    paged(monitor, UPLOAD)
    alert, before = paged(monitor, TELNET, 4), classes(monitor)
    monitor.mark_normal(alert)
    assert classes(monitor)[labels(monitor, TELNET)] == ("known", False)
    assert classes(monitor)[labels(monitor, UPLOAD)] == ("proposed", True)
    monitor.undo(alert)
    assert classes(monitor) == before


def test_a_named_faults_proposal_gets_the_name_and_leaves_healthy_readings_alone():
    monitor = watching()
    alert, before = paged(monitor, TELNET), classes(monitor)
    monitor.mark_fault(alert, "break-in")
    assert labels(monitor, TELNET) == "break-in"
    assert classes(monitor)["break-in"] == ("known", True)
    assert "break-in" not in set(monitor.observe(flows(5000, 5)).decisions.label)
    monitor.undo(alert)
    assert classes(monitor) == before


def test_taking_back_the_first_of_two_answers_leaves_the_second_its_name():
    monitor = watching()
    first, second = paged(monitor, TELNET), paged(monitor, UPLOAD, 4)
    for alert in (first, second):
        monitor.mark_fault(alert, "intruder")
    monitor.undo(first)
    assert (labels(monitor, TELNET), labels(monitor, UPLOAD)) == ("new-1", "intruder")
    monitor.undo(second)
    assert "intruder" not in classes(monitor)


def test_a_false_page_for_a_named_fault_does_not_make_the_fault_healthy():
    monitor = watching()
    monitor.mark_fault(paged(monitor, TELNET), "break-in")
    monitor.mark_normal(paged(monitor, TELNET, 4))
    assert pages(monitor, flows(100, 6, TELNET))[0]["class"] == "break-in"


def test_closing_makes_a_proposal_healthy_only_if_the_latest_readings_are_of_it():
    for after, status in [(flows(1, 3), "known"), (flows(10, 3), "proposed")]:
        monitor = watching()
        monitor.close(pages(monitor, flows(200, 2, TELNET), after)[0]["id"])
        assert classes(monitor)[labels(monitor, TELNET)][0] == status


def test_a_new_sensor_is_taken_on_beside_text_and_every_class_stays():
    def wider(table, level=5):
        return table.assign(hops=np.random.default_rng(len(table)).normal(level, 0.5, len(table)))

    monitor = watching()
    monitor.mark_fault(paged(monitor, TELNET), "break-in")
    before = classes(monitor)
    monitor.rebaseline(wider(flows(2000, 4)))
    assert classes(monitor) == before
    assert not pages(monitor, wider(flows(2000, 5)))
    assert (
        pages(monitor, wider(flows(100, 6, TELNET)), wider(flows(500, 7)))[0]["class"] == "break-in"
    )
    assert next(iter(pages(monitor, wider(flows(100, 8), 15))[0]["features"])) == "hops"


def test_a_new_bootstrap_inherits_named_classes_and_what_was_marked_normal():
    old, irc = watching(), UPLOAD | {"service": "irc", "sent": 900}
    old.mark_fault(paged(old, TELNET), "break-in")
    old.mark_normal(pages(old, flows(7, 4, irc), flows(500, 5))[0]["id"])
    monitor = Monitor.bootstrap(flows(4000, 6), inherit=old)
    assert not pages(monitor, flows(7, 7, irc), flows(500, 8))
    assert pages(monitor, flows(100, 9, TELNET))[0]["class"] == "break-in"


def test_classes_say_when_they_were_seen():
    def timed(table, day):
        return table.assign(time=pd.date_range(f"2026-03-0{day}", periods=len(table), freq="s"))

    monitor = Monitor.bootstrap(timed(flows(4000), 1))
    monitor.observe(timed(pd.concat([flows(120, 1, TELNET), flows(100, 2)]), 2))
    assert "2026-03-02T00:01:59Z" in monitor.classes()[-1].values()


def test_a_class_keeps_its_name_through_a_slow_fault_and_through_its_repair():
    def sensors(count, shift=0.0):
        table = pd.DataFrame(np.random.default_rng(count).normal(size=(count, 3)), columns=[*"abc"])
        return table.assign(a=table.a + shift)

    monitor = Monitor.bootstrap(sensors(2000))
    outcome = monitor.observe(sensors(5000, np.linspace(0, 10, 5000)))
    assert events(outcome, "opened")
    assert (outcome.decisions.status == "known").mean() > 0.95
    assert (monitor.observe(sensors(3000)).decisions.status[500:] == "known").mean() > 0.97
