"""Small generated streams, and ways to put them through a pipeline."""

import json

import numpy as np

from stream_skel.pipeline.encoding import decision_records, encode
from stream_skel.pipeline.records import Batch
from stream_skel.pipeline.seeding import seed_pipeline

COLUMNS = ("flow", "pressure", "heat")
LEAK = (-15, 0, 0)


def noise(n, seed=0, shift=0):
    return np.random.default_rng(seed).normal(size=(n, len(COLUMNS))) + shift


def wandering(n, seed=0):
    """`heat` takes a random walk."""
    rows = noise(n, seed)
    rows[:, 2] = 0.1 * rows[:, 2] + 0.1 * np.random.default_rng(seed + 1000).normal(size=n).cumsum()
    return rows


def single(**options):
    return seed_pipeline(noise(600), COLUMNS, normal="ok", **options)


def fleet(**options):
    """Source b's normal is far from source a's."""
    rows = np.vstack([noise(400), noise(400, 1, shift=50)])
    sources = ["a"] * 400 + ["b"] * 400
    return seed_pipeline(rows, COLUMNS, None, sources, by="pump", normal="ok", **options)


def feed(pipeline, rows, source=None, labels=None):
    sources = [source] * len(rows) if isinstance(source, str) else source
    return pipeline.process(Batch(rows, sources, labels, {"row": np.arange(len(rows))}))


def kinds(outcome, *wanted):
    return [event for event in outcome.events if event.kind in wanted]


def decisions(outcome, choice="all"):
    return json.loads(encode(decision_records(outcome, choice)[1]))


def propose(pipeline, source=None, shift=LEAK, seed=5):
    """Feed a fault until it is a proposal, then normal readings. Gives the proposal's name."""
    outcome = feed(pipeline, noise(600, seed, shift), source)
    feed(pipeline, noise(200, seed + 1, 50 * (source == "b")), source)
    return kinds(outcome, "proposed")[0].label
