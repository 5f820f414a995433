import itertools
import statistics

import numpy as np
import pytest

from stream_skel import simulation
from stream_skel.pipeline import window
from stream_skel.pipeline.seeding import seed_pipeline, with_time_features
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.wandering import present
from tests.pipeline.streams import COLUMNS, feed, kinds, noise, wandering


def found(rows, labels=None):
    """The columns that become rates, and those that are smoothed."""
    settings = Settings(columns=tuple(map(str, range(rows.shape[1]))))
    settings = with_time_features(settings, [(rows, labels)], None, None)
    return list(map(int, settings.rates)), list(map(int, settings.smoothed))


def slow_rate(values, gain, low, high):
    baseline, recent = values[0], [values[0]] * 2
    for value in values:
        yield value - baseline
        recent.append(value)
        baseline = np.clip((1 - gain) * baseline + gain * statistics.median(recent[-3:]), low, high)


def slow_smooth(values, gain, jump, mean):
    recent = [mean] * 2
    for value in values:
        recent.append(value)
        if abs(value - mean) <= jump:
            yield (mean := (1 - gain) * mean + gain * value)
        else:
            yield value
            if abs(statistics.median(recent[-3:]) - mean) > jump:
                mean = statistics.median(recent[-3:])


def slow_follow(values, centre, gate, pull, limit):
    offset = 0.0
    for value in values:
        yield value - offset
        if abs(error := value - offset - centre) < gate:
            offset = np.clip(
                offset + window._FOLLOW_GAIN * np.clip(error, -pull, pull), -limit, limit
            )


def test_the_kernel_agrees_with_its_slow_twin():
    rng = np.random.default_rng(0)
    rows = wandering(9_000) + np.repeat(rng.choice([0, 0, 0, 20, 300], (300, 3)), 30, axis=0)
    rows[:, 1] += np.linspace(0, 15, len(rows))
    rows[rng.random(rows.shape) < 0.02] = 1e4
    rows[rng.random(rows.shape) < 0.05] = np.nan
    made = window.Window(
        with_time_features(Settings(columns=COLUMNS), [(wandering(900), None)], None, None)
    )
    made.fit(wandering(900))
    _, gain, jump, low, high, centre, spread, pull, *_ = made.state.copy()

    features = made.transform(rows)

    np.testing.assert_array_equal(np.isnan(features), np.isnan(rows))
    for j in range(3):
        values = present(rows[:, j])
        if j == 2:
            expected = slow_rate(values, gain[j], low[j], high[j])
        else:
            smooth = slow_smooth(values, gain[j], jump[j], centre[j])
            expected = slow_follow(
                smooth, centre[j], window._SMOOTHED_GATE * spread[j], pull[j], high[j]
            )
        np.testing.assert_allclose(present(features[:, j]), list(expected), atol=1e-9)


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


def test_slow_drift_in_a_steady_column_is_followed_and_shown_up_to_a_limit():
    rows = wandering(41_000)
    rows[1_000:, 0] += np.linspace(0, 16, 40_000)
    pipeline = seed_pipeline(rows[:1_000], COLUMNS)

    assert not feed(pipeline, rows[1_000:11_000]).alerting.any()
    assert pipeline.status()[0].levels["flow"] == pytest.approx(4, abs=0.6)
    feed(pipeline, rows[11_000:])
    assert pipeline.status()[0].levels["flow"] < 10


def test_a_start_up_transient_does_not_blind_its_source():
    rows, trimmed = wandering(1_500), {}
    rows[:40] += 300
    rows[1_300:, 0] += 6

    pipeline = seed_pipeline(rows[:1_000], COLUMNS, trimmed=trimmed.__setitem__)

    assert trimmed == {None: 40}
    assert feed(pipeline, rows[1_000:]).alerting[-100:].all()
