import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor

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
