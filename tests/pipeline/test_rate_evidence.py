"""The sums that skip ordinary readings, against twins that take every reading."""

import math

import numpy as np
import pytest

from stream_skel.pipeline.rates.evidence import Calm, Rise, steps
from stream_skel.pipeline.rates.strange import Strange
from stream_skel.pipeline.rates.track import Track
from stream_skel.pipeline.rates.tuning import TUNING


def log_ratio(strange, rate, other):
    return math.log(rate / other if strange else (1 - rate) / (1 - other))


@pytest.mark.parametrize("rate", [0.01, 0.03, 0.3])
def test_the_rise_is_pages_cumulative_sum(rate):
    rise, total, last = Rise(), 0.0, -1
    for at, strange in enumerate(np.random.default_rng(0).random(5000) < rate):
        total = max(total + log_ratio(strange, 0.04, 0.013), 0)
        if strange:
            rise.add(at - last - 1, *steps(0.013, 0.04), at, at)
            assert rise.evidence == pytest.approx(total)
            last = at


@pytest.mark.parametrize("seed", range(5))
def test_a_surge_ends_where_the_sum_for_calm_is_reached(seed):
    usual = 0.013
    raised = TUNING.thin * usual  # the least rate by which an end is judged
    stream = np.random.default_rng(seed).random(5000) < 0.015
    calm, total = Calm(gap=1000.0, count=1000), 0.0
    for strange in stream:
        total = max(total + log_ratio(strange, usual, raised), 0)
        if strange:
            calm.add(usual)
        else:
            calm.ordinary += 1
        needed = TUNING.ends_at + math.log(calm.count * (1 - 1 / calm.gap) / TUNING.short)
        assert calm.is_proven(usual) == (total >= needed)
        if total >= needed:
            return
    pytest.fail("The surge never ended.")


def surges(track, rates):
    for at in np.flatnonzero(np.random.default_rng(0).random(len(rates)) < rates).tolist():
        track.take(Strange(at, None, 2.0, [], None), at)
        if track.best_test.evidence >= TUNING.opens_at:
            return True
    return False


def test_chance_makes_no_surge_in_a_million_readings_even_if_the_seed_erred():
    assert not surges(Track(0.01, 0.01, 0, 0), np.full(1_000_000, 0.015))


def test_the_usual_rate_follows_a_slow_rise_but_only_so_far():
    assert not surges(Track(0.01, 0.01, 0, 0), np.linspace(0.01, 0.03, 300_000))
    assert surges(Track(0.01, 0.01, 0, 0), np.linspace(0.01, 0.08, 1_000_000))
