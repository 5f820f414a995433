"""The operator's calls. That a refused one changes nothing is in test_any_sequence."""

import numpy as np
import pytest

from stream_skel import SkelError
from stream_skel.model.names import MAX_ALIASES
from tests.model.plant import (
    IDLE,
    JAM,
    LEAK,
    around,
    at,
    healthy,
    names,
    propose,
    reloaded,
    started,
    stored,
)


def test_accept_rename_late_label_and_forget():
    model = started()
    model.accept(propose(model, LEAK), name="leak")
    model.rename("leak", "valve leak")
    for late in ("new-1", "leak"):
        assert model.observe_one(at(LEAK), late)[:2] == ("valve leak", "known")
    assert len(model.classes) == 3 and model.describe("leak").alert
    model.forget("valve leak")
    assert model.observe_one(at(LEAK))[:2] == ("new-1", "proposed")


def test_a_dismissed_name_is_never_used_again():
    model = started()
    model.dismiss(propose(model, LEAK))
    model.observe_one(at(LEAK), "new-1")
    model.observe_many([at(LEAK)], ["new-1"])
    with pytest.raises(SkelError, match="not reused"):
        model.rename("idle", "new-1")
    assert propose(model, LEAK) == "new-2"
    assert len(model.classes) == 3


def test_forgetting_a_merge_returns_every_alias():
    model = started()
    model.accept(propose(model, LEAK), name="leak")
    model.rename("leak", "valve leak")
    model.merge("valve leak", into="idle")
    with pytest.raises(SkelError, match="merged into"):
        model.rename("idle", "valve leak")
    model.forget("leak")
    assert model.describe("valve leak").aliases == ("new-1", "leak")
    assert [model.predict_one(at(c)) for c in (IDLE, LEAK)] == ["idle", "valve leak"]


def test_merges_and_renames_never_fill_the_model():
    model = started(max_classes=3, max_skeletons=8)
    for turn in range(200):
        model.learn_one(at(IDLE), turn)
        model.merge(turn, into="idle")
    for turn in range(1200):
        model.rename(model.describe(199).name if turn == 0 else f"n{turn - 1}", f"n{turn}")
    assert len(reloaded(model).describe("n1199").aliases) <= MAX_ALIASES + 8
    model.forget(199)
    assert 199 in names(model)


def test_a_sibling_adopts_a_class_and_refuses_a_damaged_one():
    model, sibling = started(), started()
    exported, twin = model.export_class(propose(model, LEAK)), propose(sibling, LEAK)
    before = stored(sibling)
    for damage in ({"size": "x"}, {"counts": exported["counts"] * 0}, {"features": list("abc")}):
        with pytest.raises(SkelError, match="Export it again"):
            sibling.adopt_class(exported | damage, "leak")
    assert stored(sibling) == before
    sibling.adopt_class(exported, "leak")
    assert sibling.describe(twin).name == sibling.observe_one(at(LEAK)).label == "leak"


def test_rebaseline_relearns_normal_and_keeps_faults():
    model = started()
    model.accept(propose(model, JAM), name="jam")
    model.rebaseline(healthy(600, 2)[0] + np.array([0, 0, 6]))
    assert (
        model.observe_many(healthy(500, 3)[0] + np.array([0, 0, 6])).status == "known"
    ).mean() > 0.95
    assert (model.observe_many(around(JAM, 50)).label == "jam").mean() > 0.9


def test_a_drift_is_undone_in_the_features_that_are_given():
    model = started()
    model.observe_many(around(IDLE, 10_000) + np.outer(np.linspace(0, -5, 10_000), (1, 0, 1)))
    assert model.drift("idle").features["temp"] < -4

    model.undo_drift(["temp"])

    moves = model.drift("idle").features
    assert abs(moves.get("temp", 0)) < 0.1 and moves["noise"] < -4
    assert model.observe_one(at((0, 0, -5)))[:2] == ("idle", "known")
    with pytest.raises(SkelError, match="no numeric feature"):
        model.undo_drift(["oil"])
