"""Input that users really send, after a bootstrap and after a cold start."""

import datetime
import enum
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_skel import SkelError, SkeletonClassifier
from tests.model.plant import (
    FEATURES,
    IDLE,
    LEAK,
    around,
    at,
    decisions,
    eventful,
    healthy,
    names,
    propose,
    reloaded,
    started,
    stored,
)

each_start = pytest.mark.parametrize("start", ["bootstrap", "learn_many"])
NORMAL = np.random.default_rng(0).normal(size=(400, 3))


@each_start
def test_order_and_container_do_not_matter(start):
    X = eventful()[0]
    X.iloc[::7, 1] = np.nan
    expected = decisions(started(start).observe_many(X))
    rows = X[list(started(start).features)].to_numpy()
    masked = np.ma.array(np.nan_to_num(rows, nan=99), mask=np.isnan(rows))
    frames = [X.iloc[:, ::-1], X.astype("Float64"), X.astype(object), X.to_dict("records")]
    for same in [*frames, rows, rows.tolist(), np.asfortranarray(rows), masked]:
        assert decisions(started(start).observe_many(same)) == expected
    polars = pl.DataFrame(X.to_dict("list")).fill_nan(None)
    assert started(start).observe_many(polars).rows() == expected


@each_start
def test_missing_features_and_new_keys(start):
    model, x = started(start), {"temp": 8.0, "flow": 8.0}
    holes = [x | {"noise": hole} for hole in (None, np.nan, pd.NA)]
    assert {model.score_one(hole) for hole in holes} == {model.score_one(x)}
    assert [model.observe_one(hole).label for hole in holes] == ["busy"] * 3
    with pytest.raises(SkelError, match="'temp'"):
        model.observe_one({"noise": None})
    assert model.predict_one({"other": 1.0}) == "idle"
    model.observe_one(x | {"other": 1.0})
    assert ("other" in model.features) == (start != "bootstrap")


@each_start
@pytest.mark.parametrize("bad", [np.inf, -1e300, 10**400, "7", datetime.date(2020, 1, 1), [1]])
def test_a_bad_value_is_refused_by_name_and_changes_nothing(start, bad):
    model, x = started(start), at(IDLE) | {"flow": bad}
    before = stored(model)
    for call in (model.observe_one, model.learn_one, model.score_one):
        with pytest.raises(ValueError, match="'flow'"):
            call(x, "a new label")
    with pytest.raises(ValueError, match=r"Row 1.*'flow'"):
        model.observe_many([at(IDLE), x], ["a", "b"])
    assert stored(model) == before


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_time_is_no_number(frame):
    X = frame({"temp": [1.0], "when": [datetime.datetime(2020, 1, 1)]})
    with pytest.raises(SkelError, match="'when'"):
        SkeletonClassifier().bootstrap(X)


@each_start
@pytest.mark.parametrize(
    "rows",
    [NORMAL * [1, 1, 0], NORMAL[:, [0, 0, 1]], NORMAL[:, :1], NORMAL * 0, NORMAL.reshape(20, 60)],
    ids=["constant", "duplicate", "one feature", "identical", "wide"],
)
def test_degenerate_seeds(start, rows):
    model = SkeletonClassifier()
    getattr(model, start)(rows, ["a"] * len(rows))
    assert (model.observe_many(rows).label == "a").mean() > 0.9
    if model.score_one({0: 99.0}):  # it is calibrated
        assert model.score_many(rows[:1] + 99).item() > 1
    if not rows[:, -1].any():
        assert model.score_many(rows[:1] + np.array([0, 0, 1e-3])).item() > 1


@each_start
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), ([1e-9, 1, 1e9], 0), (1, 1e9)])
def test_units_do_not_matter(start, scale, offset):
    (seed, y), X, model = healthy(600), eventful()[0], SkeletonClassifier()
    getattr(model, start)(seed * scale + offset, y)
    expected = started(start).observe_many(X)
    assert list(model.observe_many(X * scale + offset).label) == list(expected.label)


@each_start
@pytest.mark.parametrize("label", ["x", 0, 2.5, True, np.int8(3), np.bool_(0), np.str_("é")])
def test_a_label_keeps_its_type_even_with_one_row(start, label):
    (X, y), model = healthy(600), SkeletonClassifier()
    getattr(model, start)(pd.concat([X, around(LEAK, 1)]), [*y, label])
    answer = reloaded(model).predict_one(around(LEAK, 1).iloc[0].to_dict())
    assert (answer, type(answer)) == (label, type(label))


@pytest.mark.parametrize("dtype", ["Int64", "category", object])
@pytest.mark.parametrize("column", [pd.Series, pd.array])
def test_whole_labels_with_gaps_stay_whole(dtype, column):
    model = SkeletonClassifier()
    model.learn_many(NORMAL[:3], column([1, None, 2], dtype=dtype))
    assert list(map(repr, names(model))) == ["1", "2"]


@pytest.mark.parametrize("dtype", ["string[pyarrow]", "string[python]"])
def test_text_labels_in_pieces_and_with_gaps_teach_what_their_list_does(dtype):
    labels = ["b", None, "a", "b", "é", None]
    pieces = [
        pd.Series(["unused", *labels[:3]], dtype=dtype)[1:],
        pd.Series(labels[3:], dtype=dtype),
    ]
    model, twin = SkeletonClassifier(), SkeletonClassifier()
    found = model.observe_many(NORMAL[:6], pd.concat(pieces))
    assert found.equals(twin.observe_many(NORMAL[:6], labels))
    assert names(model) == ["b", "a", "é"]


def test_what_cannot_be_saved_is_refused_at_once():
    model = SkeletonClassifier()
    for label in ("\ud800", (1, 2), [1], 2**70, np.datetime64(1, "ns")):
        with pytest.raises(SkelError, match="label"):
            model.learn_one({"a": 1.0}, label)
    with pytest.raises(SkelError, match="name a feature"):
        model.learn_one({datetime.date(2020, 1, 1): 1.0})
    with pytest.raises(SkelError, match="list or a series"):
        model.learn_many(NORMAL[:1], {0: "a"})
    model.learn_one({("a", 1): 1.0}, enum.StrEnum("State", ["idle"]).idle)
    assert reloaded(model).predict_one({("a", 1): 1.0}) == "idle"


@each_start
def test_a_stuck_sensor_is_one_proposal_and_a_class_returns_to_its_name(start):
    model = started(start)
    leak = propose(model, LEAK)
    model.observe_many([at((-30, 0, 0))] * 5000)
    model.observe_many(healthy(100_000)[0])
    assert len(model.proposals) == 2
    assert model.observe_one(at(LEAK)).label == leak


def test_an_array_is_named_by_any_sequence():
    model = SkeletonClassifier().bootstrap(NORMAL, features=pd.Index(FEATURES))
    assert model.features == tuple(FEATURES)


@pytest.mark.parametrize("seed", range(12))
def test_many_is_the_loop_at_any_cuts(seed):
    rng, (X, y) = np.random.default_rng(seed), eventful(1500, seed)
    X.iloc[:, 1:] = X.iloc[:, 1:].mask(rng.random((1500, 2)) < 0.1)
    X["late"] = np.where(np.arange(1500) > rng.integers(600), rng.normal(size=1500), np.nan)
    y = [label if rng.random() < (0, 0.03, 1)[seed % 3] else None for label in y]
    one, many = (started() if seed % 2 else SkeletonClassifier() for _ in range(2))
    expected = list(map(tuple, map(one.observe_one, X.to_dict("records"), y)))
    cuts = [0, *sorted(rng.integers(1500, size=seed * 3)), 1500]
    parts = [many.observe_many(X[a:b], y[a:b]) for a, b in itertools.pairwise(cuts)]
    assert [decision for part in parts for decision in decisions(part)] == expected
    assert stored(one) == stored(many)


def test_a_list_of_decisions_makes_the_frame_of_observe_many():
    X = healthy(20)[0]
    loop = pd.DataFrame(list(map(started().observe_one, X.to_dict("records"))))
    assert loop.to_dict("list") == started().observe_many(X).to_dict("list")


def test_a_label_that_finds_no_room_after_the_warm_up_refuses_the_whole_batch():
    model = SkeletonClassifier(max_classes=2)
    with pytest.raises(SkelError, match="more than 2"):
        model.observe_many(healthy(400)[0], [None] * 399 + ["late"])
    assert model.readings == 0
