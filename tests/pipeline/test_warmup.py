"""The one warm-up, and the sensors that wait in it."""

import msgspec
import numpy as np
import pytest

from stream_skel import Monitor
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import Batch, Schema
from stream_skel.readings.times import DAY
from tests.pipeline.streams import LEAK, START, clock, differences, joined, noise, pages, told

SETTINGS = Settings(schema=Schema(sensors=("row",)), warmup=100)
MONDAY = START.value // 1000 + DAY


def fed(warmup, count, alert=slice(0), start=MONDAY, step=1):
    """Gives the row numbers that it has kept."""
    rows, alerting = np.arange(count), np.zeros(count, bool)
    alerting[alert] = True
    warmup.take(
        Batch(rows[:, None] * 1.0, start + step * rows), rows, ~alerting, alerting, SETTINGS
    )
    return warmup.batch().numbers[:, 0]


def test_it_leaves_out_an_alert_and_what_led_up_to_it_and_then_goes_on_for_longer():
    kept = fed(warmup := Warmup(100), 100, slice(70, 90))
    assert kept.tolist() == [*range(6), *range(90, 100)]
    assert not warmup.ends(SETTINGS, False)
    fed(warmup, warmup.remaining)
    assert warmup.ends(SETTINGS, False)


def test_of_a_long_wait_it_keeps_only_the_latest_readings():
    fed(warmup := Warmup(100), 300)
    assert not warmup.ends(SETTINGS, True)
    assert warmup.batch().numbers[:, 0].tolist() == [*range(200, 300)]


def test_of_a_day_it_keeps_an_even_sample_with_no_more_lost_to_an_alert_than_its_lead_up():
    kept = fed(Warmup(for_a_day=True), 3000, slice(2500, 2600))
    assert 128 <= len(kept) <= 256 and kept[0] < 16
    assert not ((kept > 2450) & (kept < 2600)).any() and np.diff(kept).max() < 200


@pytest.mark.parametrize(
    ("first_day", "days", "is_ready"), [(0, 0.9, False), (0, 1.1, True), (5, 2.5, False)]
)
def test_where_the_clock_matters_it_waits_for_a_working_day(first_day, days, is_ready):
    start, step = MONDAY + first_day * DAY, int(days * DAY) // 100
    fed(warmup := Warmup(for_a_day=True), 100, start=start, step=step)
    assert warmup.is_ready(SETTINGS, False, start + 100 * step) == is_ready


@pytest.mark.parametrize("fields", [{"remaining": 0}, {"stride": 0}, {"texts": []}])
def test_a_saved_one_that_does_not_add_up_is_refused(fields):
    fed(warmup := Warmup(100), 10)
    state = msgspec.msgpack.encode(msgspec.structs.replace(warmup, **fields))
    with pytest.raises(ValueError, match="does not add up"):
        Warmup.from_state(msgspec.msgpack.decode(state), 1)


def lacking_oil():
    return Monitor.bootstrap(noise(600, oil=np.nan), columns=[*noise(1), "oil"], warmup=100)


def with_oil(count, seed, shift=0, oil=0.0):
    return noise(count, seed, shift, oil=np.random.default_rng([seed, 1]).normal(oil, 1, count))


def test_a_sensor_that_the_seed_lacks_learns_nothing_during_an_alert():
    monitor = lacking_oil()
    monitor.observe(joined(noise(20, 1, LEAK), with_oil(300, 2, LEAK, oil=30), with_oil(600, 3)))
    assert not pages(monitor.observe(with_oil(200, 4)))
    [page] = told(monitor.observe(with_oil(50, 5, oil=30)), "opened")
    assert next(iter(page["features"])) == "oil"


def test_a_sensor_that_the_seed_lacks_may_rise_for_ever_and_is_reported_only_once_it_has_learnt():
    live = noise(1500, 1, oil=np.arange(1500) / 60)
    live.loc[[*range(20, 150), *range(1300, 1500)], "oil"] = np.nan
    outcome = lacking_oil().observe(live)
    assert not pages(outcome)
    assert [event["at"]["row"] for event in told(outcome, "silent")] == [1399]


@pytest.mark.parametrize(("warmup", "glitches"), [(500, 3), (30, 1)])
def test_a_glitch_in_the_warm_up_of_a_sensor_sets_no_limit(warmup, glitches):
    monitor = Monitor.bootstrap(noise(600, oil=np.nan), columns=[*noise(1), "oil"], warmup=warmup)
    live = with_oil(700, 1)
    live.loc[range(20, 20 + glitches), "oil"] = 500.0
    assert not pages(monitor.observe(live))
    assert pages(monitor.observe(with_oil(100, 2, oil=30)))


def with_late_oil(oil, timed=False):
    """A monitor whose seed lacks the oil, and the readings that follow that seed."""
    table = noise(600 + len(oil), oil=np.append(np.full(600, np.nan), oil))
    columns, table = list(table), table.assign(time=clock(len(table))) if timed else table
    return Monitor.bootstrap(table[:600], columns=columns), table[600:]


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("every", [1, 4])
def test_a_late_meter_is_judged_by_its_increments_and_may_be_reset(timed, every):
    used = np.random.default_rng(1).normal(10, 1, 1400 * every)
    used[1200 * every :] *= 3
    total = 1e5 + used.cumsum()
    total[800 * every :] -= total[800 * every]
    monitor, live = with_late_oil(np.where(np.arange(len(used)) % every, np.nan, total), timed)
    healthy = monitor.observe(live[: 1200 * every])
    assert not pages(healthy) and not healthy.decisions.status.ne("known")[-300:].mean() > 0.05
    assert max(each["drift"]["shift"] for each in monitor.classes()) < 1
    [page] = told(monitor.observe(live[1200 * every :]), "opened")
    assert page["sensors"][0]["expected"] == pytest.approx(10, abs=1)


def test_a_late_angle_has_no_break_at_north():
    angle = np.random.default_rng(1).normal(0, 3, 1100) + 90 * (np.arange(1100) >= 1000)
    monitor, live = with_late_oil(angle % 360)
    assert not pages(monitor.observe(live[:1000]))
    assert pages(monitor.observe(live[1000:]))


def test_a_late_sensor_has_its_error_code_found():
    oil = np.random.default_rng(1).normal(50, 1, 1200)
    oil[5:1000:25], oil[1000:1010], oil[1150:] = -999, -999, 60
    monitor, live = with_late_oil(oil)
    assert not pages(monitor.observe(live[:1000]))
    [event] = told(monitor.observe(live[1000:1150]), "garbled")
    assert "the error code -999" in event["message"]
    assert pages(monitor.observe(live[1150:]))


def test_batches_and_restarts_change_nothing_for_a_sensor_that_waits():
    live = joined(with_oil(60, 1), with_oil(80, 2, LEAK), with_oil(300, 3))
    live.loc[::3, "oil"] = np.nan
    whole, cut = lacking_oil(), lacking_oil()
    whole.observe(live)
    for start in range(0, len(live), 37):
        cut.observe(live[start : start + 37])
        cut = Monitor(cut.parts())
    # An alert notes its row in the frame, which does depend on the cut.
    assert all("alerts.state.history" in path for path in differences(whole.parts(), cut.parts()))
