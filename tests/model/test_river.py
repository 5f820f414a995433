"""River's contract, the papers' choices, and a model's size."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from river import anomaly, checks, ensemble, evaluate, metrics, preprocessing

from stream_skel import SkeletonClassifier
from tests.model.plant import (
    BUSY,
    IDLE,
    LEAK,
    around,
    at,
    decisions,
    eventful,
    healthy,
    started,
    stored,
)


def test_every_check_of_river():
    assert not SkeletonClassifier()._unit_test_skips()
    checks.check_estimator(SkeletonClassifier())


@pytest.mark.parametrize(
    "wrap",
    [lambda m: preprocessing.StandardScaler() | m, lambda m: ensemble.BaggingClassifier(m, 3, 0)],
)
def test_delayed_labels_in_a_pipeline_and_an_ensemble(wrap):
    X, y = eventful()
    stream, model = zip(X.to_dict("records"), y, strict=True), wrap(SkeletonClassifier())
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy(), delay=20).get() > 0.9


@pytest.mark.parametrize(
    ("kind", "level"), [(anomaly.QuantileFilter, 0.99), (anomaly.ThresholdFilter, 1.0)]
)
def test_filters(kind, level):
    model = kind(SkeletonClassifier(), level)
    for x in healthy(1500)[0].to_dict("records"):
        model.learn_one(x)
    assert [model.classify(model.score_one(at(centre))) for centre in (IDLE, LEAK)] == [False, True]


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m)), lambda m: m.clone({}, True)],
)
def test_a_copy_decides_alike_and_shares_nothing(duplicate):
    model, X = started(seed=3), eventful()[0]
    twin, before = duplicate(model), stored(model)
    expected = decisions(twin.observe_many(X))
    assert stored(model) == before
    assert decisions(model.observe_many(X)) == expected


def test_size_is_bounded_over_a_million_readings():
    model, rng = started(max_proposals=8, max_skeletons=32), np.random.default_rng(0)
    usual = healthy(9_800)[0].to_numpy()
    for _ in range(100):
        model.observe_rows(np.vstack([usual, rng.normal(rng.normal(0, 60, 3), 1, (200, 3))]))
        assert len(stored(model)) < 150_000
        assert len(model.proposals) <= 8
    assert model.counts.proposals_made > 30
    assert [model.predict_one(at(centre)) for centre in (IDLE, BUSY)] == ["idle", "busy"]


@pytest.mark.parametrize(
    "settings",
    [{"clusterer": name} for name in ("soft", "crisp", "fuzzy", "possibilistic")]
    + [{"thresholds": "class"}, {"thresholds": "pooled"}, {"disturbance": "rotation"}],
    ids=str,
)
def test_each_choice_finds_the_classes_and_the_intruder(settings):
    model = SkeletonClassifier(**settings).bootstrap(healthy(600)[0] * [3, 2, 1])
    assert len(model.classes) == 2
    assert (model.observe_many(healthy(500, 1)[0] * [3, 2, 1]).status == "known").mean() > 0.9
    assert (model.observe_many(around((40, -40, 40), 200)).status != "known").mean() > 0.9


def test_memberships_are_equations_37_to_39():
    model, x = started(), at((3, 2, 1))
    geometry = model.geometry()
    idle, busy = (model.memberships_one(x)[name] for name in ("idle", "busy"))
    # The two classes are unit Gaussians, and the full disturbance is √((m² + d) / 2).
    D = [np.sqrt((((np.array((3, 2, 1)) - c) ** 2).sum() ** 2 + 3) / 2) for c in (IDLE, BUSY)]
    assert not len(geometry.cr)
    assert [idle, busy] == pytest.approx(1 - D / np.sum(D), abs=0.05)
    model.observe_many(around(LEAK, 5))
    degrees = model.memberships_one(at(LEAK))
    assert sum(degrees.values()) == pytest.approx(2)
    assert max(degrees, key=degrees.get) == "CR"


def test_the_import_is_light():
    code = "from stream_skel import SkeletonClassifier; import sys; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "stream_skel.model" in loaded
    assert not loaded & {"kafka", "matplotlib", "rich", "prometheus_client", "stream_skel.cli"}


def test_a_model_has_bins_only_once_its_skeletons_miss_a_label():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1200, 5)) + 9 * (np.arange(1200) % 2)[:, None]
    model = SkeletonClassifier().bootstrap(rows[:600])
    model.learn_many(rows[600:])
    assert len(model.classes) == 2 and not model.engine.bank.terms.size
    model.bootstrap(rows[:600], np.arange(600) % 2).learn_many(rows[600:], np.arange(600) % 2)
    assert not model.engine.bank.terms.size
    model.learn_many(rows, np.where(rows[:, 0] > 0, "high", "low"))
    assert model.engine.bank.terms.any()
