"""Smooth, healthy sensors that a glitch or a change of skeleton must not make page."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from tests.pipeline.normal.machine import Machine


@pytest.mark.parametrize("length", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_a_short_glitch_in_a_smooth_sensor_does_not_page_afterwards(seed, length):
    machine = Machine(seed)
    table, swing = machine.readings(5000), 5 * np.sin(np.arange(5000) / 15)
    table["oil"] = 60 + swing + machine.wander(5000, 1, 300) + machine.rng.normal(0, 0.02, 5000)
    for start in (4200, 4500, 4800):
        table.loc[start : start + length - 1, "oil"] = -9999
    assert machine.watch(table[:4000]).play(table[4000:]) == []


@pytest.mark.parametrize("seed", [0, 9])
def test_a_sensor_has_not_jumped_when_only_its_expected_value_has(seed):
    """A river's sensors glide through days and seasons, from one skeleton to the next."""
    machine, n = Machine(seed), 14_000
    season = machine.wander(n, 1, 2000)
    day = np.sin(np.arange(n) * 2 * np.pi / 96) * (1 + machine.wander(n, 0.3, 300))

    def gliding(size, memory):
        return lfilter([0.1], [1, -0.9], machine.wander(n, size, memory))

    river = {
        "temperature": 10 + 3 * day + 3 * season,
        "oxygen": 9 - 0.8 * np.roll(day, -8) - season + gliding(0.3, 500),
        "acidity": 8 + 0.2 * np.roll(day, 5) + gliding(0.1, 500),
        "salts": 400 + gliding(30, 800) - 10 * day,
    }
    table = pd.DataFrame(river) + machine.rng.normal(0, [0.01, 0.005, 0.002, 0.1], (n, 4))
    assert machine.watch(table[:5000]).play(table[5000:13_000]) == []
