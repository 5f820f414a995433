"""Which of a seed's rows are distrusted, and what a rebaseline remembers."""

import numpy as np
import pytest

from stream_skel import Monitor
from tests.pipeline.streams import noise, pages

ROWS = np.arange(2000)


def distrusted(seed):
    lines = str(Monitor.bootstrap(seed).summary).splitlines()
    return [line.split()[1] for line in lines if line.startswith("Distrusted")]


@pytest.mark.parametrize(
    ("first", "shift", "names"),
    [(700, (0, 0, 20), ["heat"]), (700, (0, 20, 20), []), (0, (0, 20, 20), list(noise(1)))],
    ids=["a fault", "a way of running", "a start-up"],
)
def test_sensors_that_leave_together_are_believed_unless_they_are_starting(first, shift, names):
    is_away = (first <= ROWS) & (first + 50 > ROWS)
    assert distrusted(noise(2000, shift=np.outer(is_away, shift))) == names


def test_a_labelled_class_is_believed():
    is_away = ROWS // 50 == 14
    seed = noise(2000, shift=np.outer(is_away, (0, 0, 20)), duty=np.where(is_away, "purge", "run"))
    assert not pages(Monitor.bootstrap(seed, label="duty").observe(seed.drop(columns="duty")))


def test_a_glitch_does_not_stop_an_angle_from_being_one():
    vane = np.where(ROWS == 9, 999, np.random.default_rng(0).normal(0, 5, 2000) % 360)
    assert "an angle" in str(Monitor.bootstrap(noise(2000, vane=vane)).summary)


def test_a_meters_glitch_in_the_seed_blinds_nothing():
    used = np.random.default_rng(0).uniform(1, 2, 2100) * np.repeat([1, 3], [2000, 100])
    table = noise(2100, litres=np.where(np.arange(2100) == 900, 0, used.cumsum()))
    assert len(pages(Monitor.bootstrap(table[:2000]).observe(table[2000:]))) == 1


def test_a_rebaseline_remembers_an_error_code():
    monitor = Monitor.bootstrap(noise(2000, heat=lambda t: t.heat.mask(ROWS % 500 == 0, -127)))
    monitor.rebaseline(noise(2000, 1))
    assert "error code -127" in str(monitor.observe(noise(5, 2, heat=-127.0)).events)
