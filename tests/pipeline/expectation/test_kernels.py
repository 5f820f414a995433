import numpy as np
import pytest

from stream_skel.pipeline.expectation import wander
from stream_skel.pipeline.expectation.fitting import fit_normal
from stream_skel.pipeline.expectation.judging import Readings, Verdicts, judge
from stream_skel.pipeline.expectation.modes import fill_modes
from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, TUNING
from tests.pipeline.expectation import naive


def related(n, d, seed=0):
    mixing = np.random.default_rng(99).normal(size=(3, d))
    rng = np.random.default_rng(seed)
    return 50 + rng.normal(size=(n, 3)) @ mixing + rng.normal(0, 0.5, (n, d))


def judged(normal, rows, trace=None):
    verdicts, row = Verdicts.empty(*rows.shape), -1
    while row < len(rows):
        normal.sensors["ended"] = 0
        readings = Readings(rows, np.zeros(rows.shape, bool))
        row = judge(readings, normal, verdicts, row + 1, *([] if trace is None else [trace]))
    return verdicts


@pytest.mark.parametrize("d", [1, 2, 7])
def test_the_channels_agree_with_their_twin(d):
    fitted, rows = fit_normal(related(1000, d), 1.0), related(300, d, seed=1)
    rows[100:110, 0] += 40  # far past the knee
    unlimited = Normal(d)
    unlimited.weights = fitted.weights
    for field in ("centre", "scale", "low", "high", "softness"):
        unlimited.sensors[field] = fitted.sensors[field]
    trace = np.empty((len(CHANNELS), d, len(rows)), np.float32)
    judged(unlimited, rows, trace)
    expected = naive.channels(rows, fitted.sensors, fitted.weights)
    np.testing.assert_allclose(trace, expected, atol=1e-5, rtol=1e-5)


def test_a_sensor_is_expected_where_a_regression_on_the_others_puts_it():
    seed, rows = related(5000, 6), related(200, 6, seed=1)
    verdicts = judged(fit_normal(seed, 1.0), rows)
    residuals = naive.regression_residuals(seed, rows)
    assert np.abs(rows - verdicts.expected - residuals).mean() < 0.05 * residuals.std()


def test_trouble_agrees_with_its_twin():
    normal = fit_normal(related(2000, 1), 1.0)
    for side in ("above", "below"):  # only the jump, which smooths nothing
        normal.channels[side][:, JUMP + 1 :] = np.inf
    rng = np.random.default_rng(2)
    blips = np.repeat(rng.choice([0, 0, 0, 6, 9, 15], 400), rng.integers(1, 15, 400))
    verdicts = judged(normal, related(len(blips), 1, seed=1) + blips[:, None])
    expected = naive.in_trouble(np.abs(verdicts.departure[:, 0]))
    assert (verdicts.trouble[:, 0] > 0).tolist() == expected
    assert np.count_nonzero(np.diff(expected)) > 20


def test_following_agrees_with_its_twin():
    rng = np.random.default_rng(0)
    values, departure = rng.normal(size=(500, 1)).cumsum(0), np.zeros((500, 1))
    departure[100:150], departure[300:302] = 3, -2
    followers, features = np.zeros(1, wander.FOLLOWER), np.empty_like(values)
    followers["gain"], followers["level"] = 0.1, np.nan
    wander.follow(values, departure, followers, features)
    expected = naive.followed(values[:, 0], 0.1, np.abs(departure[:, 0]) > 1)
    np.testing.assert_allclose(features[:, 0], expected, atol=1e-12)


def test_wide_readings_are_judged_block_by_block():
    d = 2 * TUNING.block + 10
    normal, rows = fit_normal(related(1500, d), 1.0), related(600, d, seed=1)
    rows[500:, d - 3] += 6
    trouble = judged(normal, rows).trouble
    assert normal.weights.shape == (d, TUNING.block)
    assert not trouble[:500].any() and np.flatnonzero(trouble[-1]).tolist() == [d - 3]


def test_the_nearest_mode_agrees_with_its_twin_and_stays_when_all_are_far():
    rng = np.random.default_rng(0)
    means, precisions = rng.normal(0, 4, (5, 3)), rng.uniform(0.5, 1, 3)
    rows = np.r_[means[rng.integers(0, 5, 200)] + rng.normal(size=(200, 3)), [[1e9] * 3]]
    modes = np.full(len(rows), -1)
    fill_modes(rows, means, precisions, np.zeros(3), 0, modes)
    assert modes[:-1].tolist() == naive.nearest_modes(rows[:-1], means, precisions).tolist()
    assert modes[-1] == modes[-2] != 0
