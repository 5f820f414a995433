"""Pipelines on the simulated pump, and their metrics as a scrape reads them."""

import functools
from itertools import islice

import numpy as np
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from stream_skel import simulation
from stream_skel.monitoring.catalogue import PREFIX
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.records import Batch
from stream_skel.pipeline.seeding import seed_pipeline

AWKWARD = 'é "x"\\n\n<script>$a_{$ 漏'


@functools.cache
def _readings(n, seed, eventful):
    taken = list(islice(simulation.pump(seed, wears=eventful, leaks=eventful), n))
    return np.array([list(reading.values()) for reading, _ in taken]), [y for _, y in taken]


def readings(n, seed=1, eventful=False):
    rows, labels = _readings(n, seed, eventful)
    return rows.copy(), list(labels)


@functools.cache
def _seeded(sources):
    rows, labels = readings(1000, seed=0)
    if not sources:
        return seed_pipeline(rows, simulation.FEATURES, labels).parts()
    names = [name for name in sources for _ in labels]
    rows, labels = np.tile(rows, (len(sources), 1)), labels * len(sources)
    return seed_pipeline(rows, simulation.FEATURES, labels, names, by="pump").parts()


def pipeline(*sources):
    return Pipeline(_seeded(sources))


def timed_pipeline():
    """Temperature wanders and is judged by its rate; vibration has crept up by 3 sd since."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(9000, 3))
    rows[:, 0] = 20 + 0.1 * rows[:, 0] + np.sin(np.arange(9000) / 300)
    rows[1000:, 1] += np.linspace(0, 3, 8000)
    timed = seed_pipeline(rows[:1000], ["temperature", "vibration", "flow"])
    assert timed.settings.rates == ("temperature",)
    timed.process(batch(rows[1000:]))
    return timed


def batch(rows, source=None, labels=None):
    sources = None if source is None else [source] * len(rows)
    return Batch(rows, sources, labels, {"row": np.arange(len(rows))})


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
