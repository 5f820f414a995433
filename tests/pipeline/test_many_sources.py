"""Many short-lived sources: one shared model, alerts for each, and bounded memory."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import lifecycle, routing
from stream_skel.pipeline.shared import judging, light
from stream_skel.pipeline.shared.tuning import TUNING
from tests.alerts.test_on_call import _fleet_seeded
from tests.pipeline.streams import (
    LEAK,
    alike,
    clock,
    joined,
    leak_pages,
    name_leak,
    names,
    noise,
    pages,
    told,
)


def flows(n, seed, addresses=950):
    hosts = np.random.default_rng(seed).integers(addresses, size=n)
    return noise(n, seed, host=[f"10.0.{host // 250}.{host % 250}" for host in hosts])


def flood(n, first=0, shift=0):
    return noise(n, first, shift, pump=[f"name-{i}" for i in range(first, first + n)])


@pytest.fixture
def cramped(monkeypatch):
    """The limits, at a size that a test can reach."""
    small = {"most_light": 200, "most_watched": 10, "most_announced": 20, "sweep_every": 64}
    for module in (judging, lifecycle, light, routing):
        monkeypatch.setattr(module, "TUNING", TUNING._replace(**small))


@pytest.mark.parametrize("shared", [False, True])
def test_a_seed_of_many_addresses_judges_them_all_and_a_page_says_who(shared):
    monitor, live = Monitor.bootstrap(flows(3_000, 0), by="host", shared=shared), flows(6_000, 1)
    live.loc[3_000::20, ["flow", "host"]] = -15.0, "10.9.9.9"

    outcome = monitor.observe(live)

    assert np.mean(outcome.decisions.status[:3_000] == "known") > 0.97
    assert [source for source, _ in pages(outcome)] == ["10.9.9.9"]
    assert set(live.host[outcome.decisions.alerting]) == {"10.9.9.9"}
    monitor.mark_fault(monitor.alerts[0].id, "scan")
    assert pages(monitor.observe(noise(20, 2, LEAK, host="10.8.8.8"))) == [("10.8.8.8", "scan")]


def test_on_the_shared_model_a_sensor_pages_within_the_range_of_its_other_mode():
    seed = joined(noise(300, 1), noise(300, 2, 20)).assign(pump=["a", "b"] * 300)
    monitor = Monitor.bootstrap(seed, by="pump", shared=True)

    assert pages(monitor.observe(noise(60, 3, (12, 0, 0), pump="a")))[0][0] == "a"


def test_with_shared_no_source_ever_gets_a_model_of_its_own():
    monitor = alike(shared=True, warmup=50)

    outcome = monitor.observe(noise(500, 1, pump="a"))

    assert (outcome.events, monitor.fleet.part_keys()) == ([], ["settings", "library", "shared"])


def test_a_false_page_on_the_shared_model_stays_away_and_a_worse_one_comes():
    monitor = alike(shared=True)
    (page,) = told(monitor.observe(noise(100, 1, (8, 0, 0), pump="a")), "opened")

    monitor.mark_normal(page["id"])

    assert not pages(monitor.observe(noise(500, 2, (8, 0, 0), pump="a")))
    assert pages(monitor.observe(noise(50, 3, (40, 0, 0), pump="a")))


def test_strange_readings_under_ever_new_names_page_once_for_the_whole_fleet():
    assert [source for source, _ in pages(alike().observe(flood(2_000, shift=LEAK)))] == ["*"]


def test_a_flood_of_names_is_bounded_and_locks_out_no_real_source(cramped):
    monitor, sizes = alike(warmup=60), []
    monitor.observe(noise(20, 1, LEAK, pump="attacker"))
    monitor.observe(joined(noise(10, 2, LEAK), noise(45, 3)).assign(pump="unanswered"))

    events = []
    for turn in range(30):
        events += monitor.observe(
            joined(noise(2, turn, pump="real"), flood(300, 300 * turn))
        ).events
        sizes.append(len(monitor.fleet.part("shared")))

    assert [event["source"] for event in events if event["event"] == "ready"] == ["real"]
    assert len(events) < 60
    assert {"dropped", "idle"} & {event["event"] for event in events} == {"dropped"}
    assert len(monitor.sources) < 5 + 1 + 2 + 200 + 64
    assert max(sizes[15:]) < 1.2 * max(sizes[:15])
    remembered = {alert.source: alert.is_open for alert in monitor.alerts}
    assert remembered == {"attacker": True, "unanswered": False}


def test_more_attackers_than_there_is_room_for_page_as_the_whole_fleet(cramped):
    monitor = alike()

    paged = [pages(monitor.observe(noise(30, i, LEAK, pump=f"bad-{i}"))) for i in range(20)]

    assert [[source for source, _ in each] for each in paged[:3]] == [
        [f"bad-{i}"] for i in range(3)
    ]
    assert {alert.source for alert in monitor.alerts} == {"*", *(f"bad-{i}" for i in range(10))}


def days_later(monitor, days, n=40):
    """It takes two sources to move the fleet's clock."""
    return monitor.observe(noise(n, 3, pump=np.resize(["a", "z"], n), time=clock(n, days)))


def test_a_light_source_expires_by_event_time_unless_it_has_an_open_alert():
    monitor = alike(timed=True)
    days_later(monitor, 0)
    monitor.observe(noise(5, 1, pump="visitor", time=clock(5)))
    monitor.observe(noise(30, 2, LEAK, pump="attacker", time=clock(30)))

    assert not told(days_later(monitor, 6), "idle")
    assert [event["source"] for event in told(days_later(monitor, 9), "idle")] == ["visitor"]
    assert names(monitor) == [*"abcd*", "attacker", "z"]


def test_a_source_that_expires_leaves_its_named_fault_and_never_reuses_an_id():
    monitor = alike(timed=True)
    days_later(monitor, 0)
    first = name_leak(monitor, pump="e", time=clock(200))

    days_later(monitor, 9)

    assert "e" not in names(monitor)
    assert leak_pages(monitor, pump="e", time=clock(300, 9)) == ["leak"]
    assert monitor.alerts[0].id != first


def test_with_idle_full_sources_expire_too_but_not_with_an_alert_or_a_fault_of_their_own():
    monitor = alike(timed=True, idle="1h")
    name_leak(monitor, pump="b", time=clock(200))
    monitor.observe(noise(30, 2, LEAK, pump="c", time=clock(30)))
    monitor.fleet.take_changed()

    for days in (0.03, 0.06):
        days_later(monitor, days)

    assert names(monitor) == [*"abc*z"]
    assert ("source:d" in monitor.fleet.take_changed(), monitor.fleet.part("source:d")) == (
        True,
        None,
    )


def test_an_idle_source_makes_room_for_a_new_one():
    monitor = alike(timed=True, max_sources=4, warmup=50)
    days_later(monitor, 0)
    days_later(monitor, 9)

    outcome = monitor.observe(noise(50, 1, pump="e", time=clock(50, 9)))

    said = [(event["event"], event["source"]) for event in told(outcome, "idle", "ready")]
    assert said == [("idle", "b"), ("ready", "e")]


@pytest.mark.parametrize(("days", "readings"), [(30, 10), (3_000, 500), (-3_000, 500)])
def test_a_wrong_clock_expires_nothing(days, readings):
    monitor = alike(timed=True, idle="1h")
    days_later(monitor, 0)

    days_later(monitor, days, readings)
    days_later(monitor, 0.01)

    assert names(monitor) == list("abcd*z")
    assert sum(len(told(days_later(monitor, days), "idle")) for days in (0.03, 0.06)) == 3


def test_backlogs_that_come_one_source_after_another_cost_no_source_its_normal():
    monitor = alike(timed=True, idle="1d")

    for name in "abcd":
        outcome = monitor.observe(noise(600, pump=name, time=clock(600, step="5min")))
        assert not told(outcome, "idle")

    assert names(monitor) == list("abcd")


def test_an_outage_of_the_whole_fleet_costs_no_source_its_normal():
    monitor = alike(timed=True, idle="1h")
    days_later(monitor, 0)

    days_later(monitor, 30, 500)

    assert names(monitor) == list("abcd*z")
    assert sum(len(told(days_later(monitor, days), "idle")) for days in (30.03, 30.06)) == 3


@pytest.mark.parametrize("shared", [False, True])
def test_text_alone_is_enough_to_say_who(shared):
    rng = np.random.default_rng(0)
    words = pd.DataFrame({"service": rng.choice(["dns", "web"], 900), "host": list("abc") * 300})
    monitor = Monitor.bootstrap(words, by="host", warmup=100, shared=shared)
    monitor.rebaseline(words)
    live = joined(words[:150].assign(host="new"), words[:50].assign(host="evil", service="telnet"))

    outcome = Monitor(monitor.parts()).observe(live)

    assert (len(told(outcome, "ready")), pages(outcome)) == (not shared, [("evil", None)])


def test_a_source_that_is_only_looked_at_is_freed_without_the_collector():
    fleet = Monitor(_fleet_seeded()).fleet
    gc.disable()
    try:
        bank = weakref.ref(fleet.peek("a").model.engine.bank)
        assert bank() is None
    finally:
        gc.enable()
