"""The kernels that decide and learn, against their twins, one reading at a time.

The twins measure every skeleton and in double precision, while the search gives up on hopeless
ones. A reading in a hundred may therefore differ.
"""

import numpy as np
import pytest
from scipy.signal import lfilter

from stream_skel import SkeletonClassifier
from tests.policy import naive


def learnt(bank, twin, expected):
    """Whether the one skeleton in `expected`, and no other, has changed as it says."""
    means, covariances, d = twin.bank.means.copy(), twin.bank.covariances.copy(), twin.d
    if expected:
        k, means[k, :d], covariances[k, :d, :d] = expected
    slots = list(twin.owner)
    return np.allclose(bank.means[slots], means[slots], 0, 1e-6) and np.allclose(
        bank.covariances[slots], covariances[slots], 0, 1e-6
    )


@pytest.mark.parametrize("keep", [0.0, 0.9], ids=["shuffled", "correlated"])
def test_deciding_and_learning_without_labels(keep):
    rng = np.random.default_rng(0)
    rows = lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.normal(size=(2500, 3)), axis=0)
    model, stream = SkeletonClassifier().bootstrap(rows[:1000], ["a"] * 1000), rows[1000:]
    stream[:, 0] += np.linspace(0, 3, 1500).clip(max=0.8)  # drift
    stream[400:900, 1] += np.linspace(9, 2, 500)  # a fault that fades
    stream[1100:, 2] += 4 * (rng.random(400) < 0.3)  # an intruder at the edge
    bank, decided, changed, seen = model._engine.bank, [], [], set()
    for row in stream:
        twin, rounds = naive.Twin(bank, row), model.counts.rounds
        decision, (status, k) = model.observe_one(dict(enumerate(row))), twin.decide()
        name = None if status == "unknown" else model._engine.register.names[twin.owner[k]]
        decided.append((decision.label, decision.status) == (name, status))
        assert decision.novelty == pytest.approx(twin.novelty, rel=1e-3)
        if model.counts.rounds == rounds:
            changed.append(learnt(bank, twin, twin.learn_unlabelled()))
        seen.add(status)
    assert seen == {"known", "proposed", "unknown"}
    assert np.mean(decided) > 0.99 and np.mean(changed) > 0.99


def test_learning_with_labels():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=1100)
    rows = rng.normal(size=(1100, 3)) + 12 * labels[:, None]
    rows[600:, 0] -= rng.choice([0, 6, 30, 90], 500, p=[0.9, 0.06, 0.02, 0.02])  # new modes
    model = SkeletonClassifier().bootstrap(rows[:500], labels[:500])
    engine, agreed, starts = model._engine, [], 0
    for row, label in zip(rows[500:], labels[500:], strict=True):
        twin = naive.Twin(engine.bank, row)
        expected = twin.learn_labelled(engine.register.slots[label])
        model.learn_one(dict(enumerate(row)), label)
        if expected:
            agreed.append(learnt(engine.bank, twin, expected))
        else:
            (new,) = set(engine.bank.skeletons_of()) - set(twin.owner)
            assert engine.bank.means[new, :3] == pytest.approx(twin.x)
            starts += 1
    assert starts >= 3 and np.mean(agreed) > 0.99
