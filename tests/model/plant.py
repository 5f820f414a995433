"""A small plant for the model's tests: two healthy classes, and faults wherever they are asked."""

import numpy as np
import pandas as pd

from stream_skel import SkeletonClassifier, storage

FEATURES = ["temp", "flow", "noise"]
IDLE, BUSY = (0, 0, 0), (8, 8, 0)
LEAK, JAM, SURGE = (0, 0, 20), (-20, 0, 0), (0, -20, 0)


def around(centre, count, seed=0):
    rows = np.random.default_rng([seed, count]).normal(centre, 1, (count, 3))
    return pd.DataFrame(rows, columns=FEATURES)


def healthy(count, seed=0):
    busy = np.random.default_rng(seed).random(count) < 0.4
    return around(IDLE, count, seed) + np.outer(busy, BUSY), np.where(busy, "busy", "idle").tolist()


def at(centre):
    return dict(zip(FEATURES, map(float, centre), strict=True))


def started(start="bootstrap", **settings):
    """A model that knows idle and busy, from a bootstrap or from a cold start."""
    model = SkeletonClassifier(**settings)
    (model.bootstrap if start == "bootstrap" else model.learn_many)(*healthy(600))
    return model


def propose(model, centre):
    """Feed a fault until it has a proposal, and give that proposal's name."""
    last = model.observe_many(around(centre, 150)).iloc[-1]
    assert last.status == "proposed"
    return last.label


def eventful(count=900, seed=1):
    """Healthy readings with a leak in their second half, and every reading's true label."""
    X, y = healthy(count, seed)
    leaks = (np.arange(count) > count // 2) & (np.random.default_rng(seed + 1).random(count) < 0.4)
    X[leaks] = around(LEAK, count, seed)[leaks]
    return X, np.where(leaks, "leak", y).tolist()


def stored(model):
    return storage.encode(model.to_state())


def reloaded(model):
    return SkeletonClassifier.from_state(storage.decode(stored(model), "the model"))


def decisions(frame):
    return list(frame.itertuples(index=False, name=None))


def names(model):
    return [info.name for info in model.classes]
