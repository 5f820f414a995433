"""Any sequence of readings, labels and commands leaves a model finite, bounded and reloadable."""

import math
import random

import numpy as np
import pytest

from stream_skel import SkelError, SkeletonClassifier
from tests.model.plant import decisions, reloaded, stored

NAMES = ["a", "b", "c", "d", 7, 2.5, "new-1", "new-2", "new-4", "class-1"]


def settings(pick):
    return {
        "disturbance": pick(["full", "full", "full", "rotation"]),
        "thresholds": pick(["auto", "class", "pooled"]),
        "clusterer": pick(["soft", "soft", "crisp", "fuzzy", "possibilistic"]),
        "cr_capacity": pick([64, 65, 512]),
        "cr_period": pick([16, 100, 1024]),
        "max_classes": pick([2, 6, 256]),
        "max_proposals": pick([1, 3, 64]),
        "max_skeletons": pick([2, 4, 8, 512]),
    }


class Script:
    def __init__(self, seed):
        self.pick, self.rng = random.Random(seed).choice, np.random.default_rng(seed)
        self.width = self.pick([1, 2, 3, 5, 17])
        self.centres = self.rng.normal(0, 15, (8, self.width))

    def rows(self):
        pick, rng = self.pick, self.rng
        count = pick([1, 7, 60, 60, 150, 300])
        centres = self.centres[rng.choice(rng.choice(8, pick([1, 1, 2, 3])), count)]
        rows = centres + rng.normal(0, pick([1, 1, 1, 1, 0, 1e-9, 30]), centres.shape)
        rows *= pick([1] * 14 + [1e90, 1e-90])
        rows[:, 1:][rng.random((count, self.width - 1)) < pick([0, 0, 0.3, 1])] = np.nan
        return rows

    def labels(self, count):
        some = [self.pick(NAMES), self.pick([None, None, *NAMES])]
        return self.pick([None, None, [self.pick(some) for _ in range(count)]])

    def step(self, model):
        """A call, as a method's name and its arguments."""
        pick, rows = self.pick, self.rows()
        names = [name for info in model.classes for name in (info.name, *info.aliases)] or ["x"]
        proposals = [info.name for info in model.proposals] or names
        calls = [("observe_many", rows, self.labels(len(rows)))] * 7 + [
            ("accept", pick(proposals), pick([None, *NAMES, *names])),
            ("merge", pick(names), pick(names)),
            ("merge", pick(proposals), pick(names)),
            ("rename", pick(names), pick(NAMES + names)),
            ("dismiss", pick(proposals)),
            ("forget", pick(names)),
            ("forget", pick(names)),
            ("set_alert", pick(names), pick([True, False])),
            ("rebaseline", rows),
        ]
        if model.classes:
            exported = model.export_class(pick(names))
            calls.append(("adopt_class", exported, pick(NAMES + names)))
        return pick(calls)


def attempt(model, method, *arguments):
    try:
        result = getattr(model, method)(*arguments)
    except SkelError as error:
        return str(error)
    return decisions(result) if method == "observe_many" else None


def inspect(model, row):
    """Ask every question, and check the answers."""
    x, known = dict(enumerate(row)), [c.name for c in model.classes if c.status == "known"]
    assert model.predict_one(x) in (known or [None])
    assert math.isfinite(model.score_one(x))
    assert sum(model.predict_proba_one(x).values()) == pytest.approx(1 if known else 0)
    assert all(0 <= share <= 1.001 for share in model.explain_one(x).values())
    assert all(0 <= degree <= 1 for degree in model.memberships_one(x).values())
    assert len(known) <= model.max_classes
    assert sum(info.skeletons for info in model.classes) <= model.max_skeletons
    for info in model.classes:
        drift = model.drift(info.name)
        assert info.skeletons > 0 and info.size >= 0
        assert np.isfinite([drift.shift, drift.spread, drift.rotation, *info.apart.values()]).all()
    assert all(np.isfinite(part).all() for part in list(vars(model.geometry()).values())[1:])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_sequence(seed):
    script = Script(seed)
    model = SkeletonClassifier(**settings(script.pick))
    if seed % 3:
        rows = script.rows()
        attempt(model, "bootstrap", rows, script.labels(len(rows)))
    for _ in range(40):
        call, before, twin = script.step(model), stored(model), reloaded(model)
        known = [info.name for info in model.classes if info.status == "known"]
        inspect(model, script.rows()[0])
        assert stored(model) == stored(twin) == before
        outcome = attempt(model, *call)
        assert outcome == attempt(twin, *call)
        assert stored(model) == stored(twin)
        if isinstance(outcome, str):
            assert stored(model) == before, outcome
        elif call[0] != "forget":
            assert all(model.describe(name).status == "known" for name in known)
