"""The normal's kernels beside their twins, on readings that resemble their neighbours."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stream_skel import Monitor
from stream_skel.pipeline.normal import learning, limits, mixture, statistics
from stream_skel.pipeline.normal.judging import DEVIATION, EXPECTED, expect_rows, trace_sensor
from stream_skel.pipeline.normal.layout import HEAD, SENSOR, Work
from stream_skel.pipeline.normal.tuning import CHANNELS, OF_READING, TUNING
from stream_skel.readings import read_frame
from tests.pipeline.normal import naive


def related(n, d, seed=0):
    mixing = np.random.default_rng(99).normal(size=(3, d))
    rng = np.random.default_rng(seed)
    causes = lfilter([0.44], [1, -0.9], rng.normal(size=(n, 3)), axis=0)
    return pd.DataFrame(50 + causes @ mixing + rng.normal(0, 0.5, (n, d))).add_prefix("s")


def blocks(monitor):
    return monitor.fleet[None].context.stages["normal"].blocks


def plain_sensors(d):
    sensors = np.zeros(d, SENSOR)
    sensors["scale"], sensors["low"], sensors["high"], sensors["usual_swing"] = 1, -2, 2, 100
    return sensors


@pytest.mark.parametrize("lags", [False, True])
@pytest.mark.parametrize("absent", [[], [1], [0, 3]])
def test_what_is_expected_agrees_with_conditioning_each_skeleton(lags, absent):
    d, rng = 4, np.random.default_rng(0)
    duty = np.repeat(rng.integers(0, 3, 60), 50)
    values = related(3000, d).to_numpy() - 50 + np.outer(duty, [1, -1, 2, 0])
    rows = np.hstack([values, statistics.recent_means(values, TUNING.lag)][: 1 + lags])
    floors = np.full(rows.shape[1], 0.01)
    moments = mixture._moments(rows, np.array([duty == way for way in range(3)], float))
    bank = mixture.bank_of(moments, floors, d, d * lags)
    sensors, out, sent = plain_sensors(d), np.empty((d, 5, 300)), values[:300].copy()
    sent[:, absent], sensors["is_input"] = np.nan, 1  # so that no sensor is set aside as wrong
    room = tuple(Work.empty(*bank.means.shape))

    state = sensors, np.zeros(len(floors)), np.zeros(1, HEAD)
    expect_rows(sent, np.empty((300, 0)), tuple(bank), room, *state, out, np.empty(300))

    counts, errors = bank.skeletons["count"], []
    shapes = counts, bank.means, learning.regularised(counts, bank.covariances, floors)
    for i, j in zip(range(100, 300, 5), np.resize(range(d), 40), strict=True):
        known = [c for c in range(len(floors)) if c % d not in (j, *absent)]
        centre, deviation = naive.conditional(rows[i], j, known, *shapes)
        if j in absent or not absent:
            assert out[j, [EXPECTED, DEVIATION], i] == pytest.approx([centre, deviation], abs=1e-3)
        else:  # with a partner absent it errs toward the value itself, and so toward silence
            errors.append(abs(rows[i, j] - out[j, EXPECTED, i]) - abs(rows[i, j] - centre))
    assert np.mean(errors or [-1]) < 0


def test_the_channels_agree_with_their_twin():
    level, expected, by_clock = related(400, 3).to_numpy().T - 50
    level[100:110] += 9
    deviation, (sensor,) = 1 + np.abs(by_clock), (sensors := plain_sensors(1))
    sensor["follows"], sensor["pull"] = 0.5, 2
    trace = np.empty((len(CHANNELS), 400), np.float32)
    rows = np.array([level, expected, deviation, np.ones(400), np.zeros(400)])

    trace_sensor(rows, np.array([0.7]), by_clock.copy(), sensors.copy(), np.zeros(8), trace)

    twin = naive.channels(level, expected, deviation, 0.7, by_clock, sensor)
    np.testing.assert_allclose(trace, twin, atol=1e-4, rtol=1e-4)


def test_trouble_agrees_with_its_twin():
    monitor, rng = Monitor.bootstrap(related(2000, 1)), np.random.default_rng(2)
    (block,), source = blocks(monitor), monitor.fleet[None]
    limits.switch_off(block.channels[0], np.arange(len(CHANNELS)) != OF_READING)
    block.channels["above"][0, OF_READING], seen = 30, []
    blips = np.repeat(rng.choice([0, 0, 0, 0, 32, 36, 90], 400), rng.integers(1, 15, 400))
    source.stages[2].process = lambda stretch, real=source.stages[2].process: (
        seen.append(stretch),
        real(stretch),
    )

    monitor.process(
        read_frame(monitor.settings.schema, related(len(blips), 1, 1).add(blips, axis=0), ())
    )

    (stretch,) = seen
    twin = np.array(naive.in_trouble(np.abs(stretch.departure[:, 0])))
    assert ((stretch.trouble[:, 0] > 0) == twin).all()
    assert np.count_nonzero(np.diff(twin)) > 15


def test_a_skeleton_learns_what_a_batch_would_and_its_axes_follow_by_first_order_steps(monkeypatch):
    seed, live = related(600, 5), related(30_000, 5, seed=1)
    monitor = Monitor.bootstrap(seed)
    monkeypatch.setattr(learning, "decompose", exact := Mock(wraps=learning.decompose))
    monitor.observe(live)

    (block,) = blocks(monitor)
    bank, sensors = block.bank, block.sensors
    everything = ((pd.concat([seed, live]) - sensors["centre"]) / sensors["scale"]).to_numpy()
    assert bank.skeletons["count"].item() > 25_000
    np.testing.assert_allclose(bank.covariances[0, :5, :5], np.cov(everything.T), atol=0.06)
    target = learning.regularised(bank.skeletons["count"], bank.covariances, block.floors)[0]
    ratios = np.linalg.eigvals(bank.precisions[0] @ target).real
    assert np.abs(ratios - 1).max() < 0.06
    assert exact.call_count < np.log(25_000 / 600) / TUNING.step_share / 5


def test_the_count_of_skeletons_is_that_of_the_ways_of_running():
    steady = related(2400, 4)
    duty = np.arange(2400) // 100 % 2
    two_ways = steady.add(12 * duty, axis=0).assign(s3=steady.s3 * (1 + 3 * duty) - 150 * duty)

    counts = [len(blocks(Monitor.bootstrap(t))[0].bank.skeletons) for t in (steady, two_ways)]

    assert counts == [1, 2]


def test_wide_readings_are_judged_block_by_block():
    d = 2 * TUNING.block + 10
    monitor, live = Monitor.bootstrap(related(1500, d)), related(600, d, seed=1)
    live.iloc[500:, d - 3] += 6

    (page,) = [e for e in monitor.observe(live).events if e["event"] == "opened"]

    assert [len(block.places) for block in blocks(monitor)] == [TUNING.block, TUNING.block, 10]
    assert (list(page["features"]), page["at"]["row"] // 10) == ([f"s{d - 3}"], 50)
