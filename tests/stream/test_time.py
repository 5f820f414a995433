import itertools
import statistics

import numpy as np
import pytest

from stream_skel import simulation
from stream_skel.stream import window
from stream_skel.stream.seeding import seed_pipeline
from stream_skel.stream.settings import Settings
from stream_skel.stream.wandering import agree, habits
from tests.stream.streams import COLUMNS, feed, kinds, noise, wandering


def found(rows, labels=None):
    habit = agree([habits(rows, labels, ())])
    return np.flatnonzero(habit.wanders).tolist(), np.flatnonzero(habit.white).tolist()


def slow_features(values, rate, gain, jump, low, high, level):
    recent = None if np.isnan(level) else [level, level]
    for value in values:
        if np.isnan(value):
            yield value
            continue
        if recent is None:
            level, recent = value, [value, value]
        recent = [*recent[-2:], value]
        if rate:
            yield value - level
            level = np.clip((1 - gain) * level + gain * statistics.median(recent), low, high)
        elif abs(value - level) <= jump:
            yield (level := (1 - gain) * level + gain * value)
        else:
            yield value
            if abs(statistics.median(recent) - level) > jump:
                level = statistics.median(recent)


def test_the_kernel_agrees_with_its_slow_twin():
    rng = np.random.default_rng(0)
    rows = wandering(3_000) + np.repeat(rng.choice([0, 0, 20, 300], (100, 3)), 30, axis=0)
    rows[rng.random(rows.shape) < 0.02] = 1e4
    rows[rng.random(rows.shape) < 0.05] = np.nan
    made = window.Window(
        Settings(columns=COLUMNS, smoothed=("flow",), rates=("heat",), fleet_ranges=(0.0,))
    )
    made.fit(wandering(300))
    start = made.state[window._GAIN : window._LAST].copy()
    made.state[window._LAST :] = start[-1]

    features = made.transform(rows)

    np.testing.assert_array_equal(features[:, 1], rows[:, 1])
    for column, rate in [(0, False), (2, True)]:
        expected = list(slow_features(rows[:, column], rate, *start[:, column]))
        np.testing.assert_allclose(features[:, column], expected, atol=1e-9)


def test_a_random_walk_wanders_in_any_units_and_the_noise_beside_it_is_smoothed():
    for seed, (scale, offset) in enumerate([(1, 0), (1e-9, 0), (1e9, 0), (1, 1e9)] * 5):
        assert found(wandering(1_000, seed) * scale + offset) == ([2], [0, 1])


@pytest.mark.parametrize("n", [30, 100, 150, 1_000])
def test_a_shuffled_seed_gets_no_time_features(n):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        others = [rng.standard_cauchy(n), rng.random(n) < 0.1, rng.lognormal(0, 3, n), np.ones(n)]
        rows = np.column_stack([wandering(n, seed), *others])
        assert found(rng.permutation(rows)) == ([], [])


@pytest.mark.parametrize("spell", [12, 60, 300])
def test_switching_between_modes_is_not_wandering(spell):
    for seed in range(10):
        modes = np.repeat(np.random.default_rng(seed).integers(3, size=1_200 // spell), spell)
        rows = noise(1_200, seed) + 15 * modes[:, None]
        assert found(rows) == found(rows, modes.tolist()) == ([], [])


def test_the_simulated_pump_gets_no_time_features():
    readings, labels = zip(*itertools.islice(simulation.pump(), 1_500), strict=True)
    rows = np.array([list(reading.values()) for reading in readings])
    assert found(rows) == found(rows, labels) == ([], [])


def test_a_table_sorted_within_its_classes_is_not_in_time_order():
    groups = [noise(500, k, 3 * k) for k in range(3)]
    rows = np.vstack([group[np.argsort(group[:, 0])] for group in groups])
    assert found(rows) == found(rows, np.repeat(range(3), 500).tolist()) == ([], [])


def test_a_wandering_level_holds_no_alarm_unless_it_is_taken_raw():
    rows = wandering(6_000)
    rows[:, 2] += np.linspace(0, 20, 6_000)
    rows[3_000:, 2] += np.minimum(np.arange(3_000) / 20, 15)
    for options, alarms in [({}, False), ({"rates": [], "smoothed": []}, True)]:
        pipeline = seed_pipeline(rows[:1_000], COLUMNS, **options)
        assert feed(pipeline, rows[1_000:]).alerting.any() == alarms


def test_a_slow_rise_reaches_the_level_limit():
    rows = wandering(11_000)
    rows[1_000:, 2] += np.linspace(0, 200, 10_000)

    outcome = feed(seed_pipeline(rows[:1_000], COLUMNS), rows[1_000:])

    assert next(iter(kinds(outcome, "opened")[0].features)) == "heat"
    assert outcome.alerting[-3_000:].all()


def test_a_meter_may_count_for_ever():
    rows = noise(30_000)
    rows[:, 2] = np.random.default_rng(1).uniform(1, 2, 30_000).cumsum()
    assert not feed(seed_pipeline(rows[:500], COLUMNS), rows[500:]).alerting.any()


def test_smoothing_shows_a_small_step():
    rows = wandering(2_000)
    rows[1_500:1_700, 0] += 2.5

    (opened,) = kinds(feed(seed_pipeline(rows[:1_000], COLUMNS), rows[1_000:]), "opened")

    assert 500 < opened.at["row"] < 560
