"""Monitors on the simulated pump, and their metrics as a scrape reads them."""

import functools
from itertools import islice

import numpy as np
import pandas as pd
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from stream_skel import Monitor, simulation
from stream_skel.monitoring import Metrics
from stream_skel.monitoring.catalogue import PREFIX
from stream_skel.readings import read_frame

AWKWARD = 'é "x"\\n\n<script>$a_{$ 漏'


@functools.cache
def _readings(n, seed, eventful):
    taken = islice(simulation.pump(seed, wears=eventful, leaks=eventful), n)
    return pd.DataFrame([reading | {"mode": mode} for reading, mode in taken])


def readings(n, seed=1, eventful=False):
    """A frame with the true classes in `mode`."""
    return _readings(n, seed, eventful).copy()


def on_duty(n, **offsets):
    frame = readings(4 * n + 200).query("mode == 'duty'").head(n).reset_index(drop=True)
    return frame.assign(**{sensor: frame[sensor] + by for sensor, by in offsets.items()})


@functools.cache
def _seeded(sources):
    seed = readings(1000, seed=0)
    if not sources:
        return Monitor.bootstrap(seed, label="mode").parts()
    seeds = pd.concat([seed.assign(pump=name) for name in sources])
    return Monitor.bootstrap(seeds, by="pump", label="mode").parts()


def monitor(*sources, prefix=""):
    return Monitor(_seeded(sources), prefix)


def wandering_monitor():
    """Temperature wanders by nature; vibration was steady, and has crept up by 3 sd since."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(9000, 3)), columns=["temperature", "vibration", "flow"])
    frame["temperature"] = 20 + 0.1 * frame["temperature"] + np.sin(np.arange(9000) / 300)
    frame.loc[1000:, "vibration"] += np.linspace(0, 3, 8000)
    timed = Monitor.bootstrap(frame[:1000])
    timed.observe(frame[1000:])
    return timed


class Rig:
    """A watched monitor, on a clock that moves a minute with each scrape."""

    def __init__(self, monitor, partition=None):
        self.now, self.monitor = 1000.0, monitor
        self.metrics = Metrics("t", lambda: self.now)
        self.metrics.watch(monitor, partition)

    def feed(self, frame, source=None, label=None):
        frame = frame if source is None else frame.assign(pump=source)
        schema = self.monitor.settings.schema.with_label(label)
        outcome = self.monitor.process(read_frame(schema, frame))
        self.metrics.count(outcome)
        return outcome

    def apply(self, command):
        result = self.monitor.apply(command)
        assert result.error is None
        self.metrics.events(result.events)

    def scrape(self, after=60):
        self.now += after
        return Scrape.of(self.metrics)


class Scrape:
    def __init__(self, text):
        self.samples = [s for f in text_string_to_metric_families(text) for s in f.samples]

    @classmethod
    def of(cls, metrics):
        return cls(generate_latest(metrics).decode())

    def by(self, name, *labels):
        """The metric's sums, by one label's value or by a tuple of several."""
        sums = {}
        for sample in self.samples:
            if sample.name == PREFIX + name:
                key = tuple(sample.labels[label] for label in labels)
                key = key[0] if len(key) == 1 else key
                sums[key] = sums.get(key, 0) + sample.value
        return sums

    def total(self, name):
        return self.by(name)[()]

    def values_of(self, label):
        return {sample.labels[label] for sample in self.samples if label in sample.labels}
