"""A machine that stops sending is an event, and nothing else is taken for that."""

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor

START = pd.Timestamp("2026-01-05", tz="UTC")
PUMPS = [f"pump-{n}" for n in range(8)]
SEED = 100  # beats


def fleet(first, last, minutes=1, pumps=PUMPS):
    """The pumps' readings of these beats, in time order. They take turns within a beat."""
    rng, count = np.random.default_rng(first), len(pumps)
    beats = np.arange(first * count, last * count) / count
    time = START + pd.to_timedelta(np.round(beats * minutes * 60), unit="s")
    flow = rng.normal(40, 1, len(beats))
    return pd.DataFrame({"time": time, "pump": pumps * (last - first), "flow": flow})


def without(frame, pumps, first, last, minutes=1):
    beats = (frame.time - START) / pd.Timedelta(minutes=minutes)
    return frame[~(frame.pump.isin(pumps) & beats.between(first, last, inclusive="left"))]


def roll(events):
    about_sources = (event for event in events if "sensor" not in event)
    return [
        (e["event"], e["source"]) for e in about_sources if e["event"] in ("silent", "recovered")
    ]


def silent(monitor):
    return [status.name for status in monitor.sources if status.silent]


@pytest.fixture(scope="module")
def parts():
    return {m: Monitor.bootstrap(fleet(0, SEED, m), by="pump").parts() for m in (1, 60)}


@pytest.fixture
def monitor(parts):
    return Monitor(parts[1])


@pytest.mark.parametrize("minutes", [1, 60])
@pytest.mark.parametrize("dead", [1, 5, 7])
def test_a_machine_that_stops_is_silent_until_it_returns(parts, minutes, dead):
    monitor, gone = Monitor(parts[minutes]), PUMPS[:dead]
    events = monitor.observe(without(fleet(100, 150, minutes), gone, 120, 150, minutes)).events
    assert roll(events) == [("silent", name) for name in gone] and silent(monitor) == gone
    told = [event for event in events if event["event"] == "silent"]
    waited = (pd.Timestamp(told[0]["time"]) - START) / pd.Timedelta(minutes=minutes) - 119
    assert 10 < waited < 13 if minutes == 1 else 2.5 < waited < 6
    assert told[-1]["severity"] == ("warning" if dead == 1 else "critical")
    outages = [event["message"] for event in events if event["event"] == "outage"]
    assert len(outages) == (dead > 4) and all("of 8 sources are silent" in o for o in outages)
    assert minutes > 1 or len({event["incident"] for event in told}) == 1
    events = monitor.observe(fleet(150, 170, minutes)).events
    assert roll(events) == [("recovered", name) for name in gone] and not silent(monitor)


def test_it_does_not_depend_on_batches_or_saves(parts):
    frame = without(without(fleet(100, 160), PUMPS[:2], 110, 140), PUMPS[7:], 100, 130)
    whole, cut = Monitor(parts[1]), Monitor(parts[1])
    expected, events = whole.observe(frame).events, []
    for start in range(0, len(frame), 13):
        cut = Monitor(cut.parts())
        events += cut.observe(frame[start : start + 13]).events
    assert len(roll(events)) == 6 and cut.parts() == whole.parts()
    assert [e | {"at": 0} for e in events] == [e | {"at": 0} for e in expected]


def shifted(frame, rows, **by):
    return frame.assign(time=frame.time.mask(rows, frame.time + pd.Timedelta(**by)))


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.sort_values("pump", kind="stable"),
        lambda f: without(f, PUMPS, 110, 140),
        lambda f: shifted(f, f.pump == "pump-3", hours=-5),
        lambda f: shifted(f, f.pump.isin(PUMPS[3:5]) & (f.index > 100), hours=5),
        lambda f: shifted(f, f.index == 100, days=50),
        lambda f: shifted(f, f.index.isin(range(100, 120)), days=5_000),
    ],
    ids=["sorted by source", "an outage", "one lags", "two leap", "a wrong time", "absurd times"],
)
def test_no_order_and_no_wrong_clock_silences_a_source_or_hides_one(monitor, change):
    assert roll(monitor.observe(change(fleet(100, 150))).events) == []
    later = without(change(fleet(150, 200)).sort_index(), PUMPS[:1], 0, 9_999)
    assert roll(monitor.observe(later[later.pump != "pump-0"]).events) == [("silent", "pump-0")]


def test_a_machine_that_rests_as_in_its_seed_is_not_missed():
    frame = fleet(0, 400, pumps=PUMPS[:2])
    for start in range(20, 400, 60):
        frame = without(frame, PUMPS[:1], start, start + 30)
    monitor = Monitor.bootstrap(frame[:300], by="pump")
    assert roll(monitor.observe(frame[300:]).events) == []


def test_announced_maintenance_is_no_silence_until_it_overruns(monitor):
    monitor.silence(START + pd.Timedelta("109min"), START + pd.Timedelta("140min"), "pump-0")
    frame = without(fleet(100, 170), PUMPS[:1], 110, 170)
    [event] = [event for event in monitor.observe(frame).events if event["event"] == "silent"]
    assert event["source"] == "pump-0" and event["time"].startswith("2026-01-05T02:30")


def test_the_wall_clock_tells_when_every_source_has_stopped(monitor):
    monitor.observe(fleet(100, 110))
    assert monitor.call_roll(0) == monitor.call_roll(500) == []
    monitor.observe(fleet(110, 111)[:1])
    *told, outage = monitor.call_roll(700)
    assert (outage.kind, outage.source, outage.severity) == ("outage", None, "critical")
    assert [event.source for event in told] == silent(monitor) == PUMPS[1:]
    assert "7 of 8 sources are silent" in told[0].message
    assert [event.source for event in monitor.call_roll(1_400)] == PUMPS[:1]
    assert monitor.retire("pump-7")[-1]["incident"] == told[-1].incident


def test_a_lone_machine_is_missed_by_the_wall_clock():
    monitor = Monitor.bootstrap(fleet(0, SEED, pumps=["a"]).drop(columns="pump"))
    live = fleet(100, 101, pumps=["a"])
    assert monitor.call_roll(0) == monitor.call_roll(700) == []
    monitor.observe(live)
    assert [event.kind for now in (800, 1_500) for event in monitor.call_roll(now)] == ["silent"]
    assert roll(monitor.observe(live).events) == [("recovered", None)]
