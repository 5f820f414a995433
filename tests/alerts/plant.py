"""A pump with steady sensors, for tests through `Monitor`."""

import functools

import numpy as np
import pandas as pd

from stream_skel import Monitor

LEVELS = pd.Series({"flow": 41.0, "pressure": 60.0, "current": 12.0, "vibration": 30.0})


class Plant:
    """Readings come once a second, and never repeat."""

    def __init__(self, by=False):
        self.rng, self.clock = np.random.default_rng(1), 100_000
        self.monitor, self.pump = Monitor(_seeded(by)), "a" if by else None

    def readings(self, n, pump=None, **moves):
        table = readings(self.rng, self.clock, n, pump or self.pump, **moves)
        self.clock += n
        return table

    def play(self, n, pump=None, **moves):
        return self.observe(self.readings(n, pump, **moves))

    def observe(self, table, **options):
        """Gives the pages."""
        self.outcome = self.monitor.observe(table, **options)
        return [event for event in self.outcome.events if event["event"] == "opened"]

    def incident(self, pump=None, **moves):
        """A fault and its repair. Gives its one alert."""
        (page,) = self.play(150, pump, **moves)
        assert not self.play(600, pump)
        return self.monitor.alert(page["id"])


def time(second):
    return f"{pd.Timestamp('2026-03-01') + pd.Timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}"


def readings(rng, start, n, pump, **moves):
    """Pump b has other levels, and three times the noise."""
    table = pd.DataFrame(rng.normal(size=(n, len(LEVELS))), columns=LEVELS.index)
    for name, move in moves.items():
        table[name] += move
    table = 3 * table + 2 * LEVELS if pump == "b" else table + LEVELS
    table["time"] = pd.date_range(time(start), periods=n, freq="s")
    return table if pump is None else table.assign(pump=pump)


def seed(by):
    rng = np.random.default_rng(0)
    return pd.concat(readings(rng, 0, 1000, pump) for pump in ("ab" if by else [None]))


@functools.cache
def _seeded(by):
    monitor = Monitor.bootstrap(seed(by), by="pump" if by else None)
    return {key: monitor.fleet.part(key) for key in monitor.fleet.part_keys()}
