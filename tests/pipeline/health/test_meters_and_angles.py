from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline.health import angles, habits
from stream_skel.pipeline.health.checking import SENSOR
from tests.pipeline.streams import noise

SEED, SIZE, CHANGE = 2000, 3000, 2500
ROWS = np.arange(SIZE)
BEATS = ROWS.astype(float)
LIVE = ROWS >= SEED


def pages(table, seed=SEED):
    events = Monitor.bootstrap(table[:seed]).observe(table[seed:]).events
    return [event for event in events if event["event"] == "opened"]


def meter(taken, stamped, factor=1.0):
    """Times count the seed's beats. From row CHANGE on, it uses `factor` times as much."""
    rates = np.random.default_rng(0).normal(10, 0.3, SIZE) * np.where(ROWS < CHANGE, 1, factor)
    time = pd.Timestamp("2026-01-01") + pd.to_timedelta(60 * stamped, unit="s")
    return pd.DataFrame({"time": time, "kwh": np.cumsum(rates * np.diff(taken, prepend=-1))})


def buffered(size):
    return np.where(LIVE, ROWS // size * size + size - 1 + ROWS % size / 6000, BEATS)


def at_intervals(intervals):
    return (np.cumsum(np.where(LIVE, intervals, 1.0)),) * 2


TIMINGS = {
    "buffered by 5": (BEATS, buffered(5)),
    "buffered by 100": (BEATS, buffered(100)),
    "jittering": (BEATS, BEATS + LIVE * np.random.default_rng(1).uniform(-1 / 3, 1 / 3, SIZE)),
    "with gaps": at_intervals(np.where(ROWS % 50 < 4, 10, 1)),
    "twice as often": at_intervals(0.5),
    "half as often": at_intervals(2),
}


@pytest.mark.parametrize("timing", TIMINGS)
def test_a_meter_does_not_page_for_its_times(timing):
    assert pages(meter(*TIMINGS[timing])) == []


@pytest.mark.parametrize("factor", [0.5, 2])
@pytest.mark.parametrize("timing", TIMINGS)
def test_a_meter_pages_for_its_rate_whatever_its_times(timing, factor):
    page = pages(meter(*TIMINGS[timing], factor))[0]
    assert CHANGE <= SEED + page["at"]["row"] < CHANGE + 20 and "kwh" in page["features"]


def vane(start, jump=0):
    """It sways in its seed of 600 rows, and then veers by 400 degrees."""
    veer = np.clip(ROWS - 600, 0, None) / 6 + jump * (ROWS >= CHANGE)
    noise = np.random.default_rng(0).normal(0, 2, SIZE)
    return pd.DataFrame({"wind_dir": (start + 15 * np.sin(ROWS / 50) + veer + noise) % 360})


@pytest.mark.parametrize("start", [100, 200, 355])
def test_an_angle_that_wanders_may_go_all_round_and_pages_for_a_jump(start):
    assert pages(vane(start), 600) == []
    assert CHANGE <= 600 + pages(vane(start, jump=120), 600)[0]["at"]["row"] < CHANGE + 20


@pytest.mark.parametrize(
    ("low", "sent", "judged", "expected", "shown"),
    [
        (90, 283, -77, -83, 277),
        (90, 40, 760, 700, 340),
        (90, 1, 361, 359, -1),
        (-20, 170, 530, 560, -160),
    ],
    ids=["a turn below", "a jump past north", "in its band at north", "a scale from -180"],
)
def test_an_angle_is_shown_on_its_own_scale(low, sent, judged, expected, shown):
    sensors = np.zeros(1, SENSOR)
    sensors["turn"], sensors["low"] = 360, low
    cells = {"numbers": sent, "actual": judged, "expected": expected, "band": 5, "trouble": 0}
    stretch = SimpleNamespace(**{name: np.full((1, 1), x, float) for name, x in cells.items()})
    angles.put_on_scale(stretch, sensors)
    assert (stretch.actual.item(), stretch.expected.item()) == (sent, shown)


def test_an_angle_that_is_held_or_switched_has_a_heading_to_keep():
    noise = np.random.default_rng(0).normal(0, 2, SIZE)
    assert not habits.veers((358 + noise) % 360, 360)
    assert not habits.veers(20 + 60 * (ROWS // 200 % 2) + noise, 360)


@pytest.mark.parametrize("start", [100, 200, 355])
def test_a_page_gives_an_angle_on_its_own_scale(start):
    table = vane(start, jump=120)
    page = pages(table, 600)[0]
    (blamed,), row = page["sensors"], 600 + page["at"]["row"]
    assert blamed["actual"] == pytest.approx(table.wind_dir[row], abs=10)
    assert blamed["expected"] == pytest.approx(vane(start).wind_dir[row], abs=30)


def test_a_meter_that_leaps_by_more_than_any_value_is_still_judged():
    litres = np.random.default_rng(0).uniform(1, 3, 600).cumsum()
    monitor = Monitor.bootstrap(noise(600, litres=litres))

    outcome = monitor.observe(noise(50, 1, litres=np.resize([-9e99, 9e99], 50)))

    assert (outcome.decisions.novelty[1::2] > 1).all()
