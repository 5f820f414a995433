"""A source's trends, beside what pandas makes of the same readings' expected values."""

import numpy as np
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import trends
from stream_skel.pipeline.commands import ShowTrends
from tests.alerts.test_on_call import SEED, between, pump, seeded


def trends_of(monitor):
    return monitor.apply(ShowTrends(("bearing", "gone"))).trends


@pytest.fixture(scope="module")
def live():
    frame = pump(9000, heat=20.0 * between(9000, 5000, 5030))[SEED:].reset_index(drop=True)
    return frame.assign(bearing=frame.bearing.mask(between(6000, 5700, 5722)))


def test_each_point_is_the_mean_of_its_run_and_a_short_trouble_is_not_averaged_away(live):
    monitor = seeded()
    seen = monitor.observe(live, explain=True)
    shown = trends_of(monitor)
    assert [len(trend.readings) for trend in shown] == [trends.POINTS, 37]
    for trend in shown:
        *means, furthest = np.array(trend.sensors["bearing"])
        frames = seen.actual, seen.expected, seen.low, seen.high
        for mean, frame in zip(means, frames, strict=True):
            values = frame.bearing.mask(live.bearing.isna())
            slow = values.groupby(np.arange(len(live)) // trend.run).mean()
            points = np.array(trend.readings) // trend.run
            assert mean == pytest.approx(slow[points].to_numpy(), abs=1e-4, nan_ok=True)
        assert trend.times == [live.time[row].value // 1000 for row in trend.readings]
    assert np.flatnonzero(furthest > 55).tolist() == [2000 // 160] and max(means[0]) < 50


def test_they_are_the_same_however_the_readings_are_cut_and_saved(live):
    whole, pieces = seeded(), seeded()
    whole.observe(live[:1500])
    for start in range(0, 1500, 107):
        pieces.observe(live[start : min(start + 107, 1500)])
        pieces = Monitor(pieces.parts())
    assert repr(trends_of(pieces)) == repr(trends_of(whole))
