"""Readings taken from their dicts by the kernel, against plain look-ups."""

import collections
import json
import sys
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest

from stream_skel import SkeletonClassifier


class Doubling(dict):
    """A subclass is read as `dict` reads it, every time."""

    def get(self, key):
        return 2 * self[key]


NAMES = ["flow rate", 7, ("inlet", "heat")]
VALUES = [-1.0, 2.0, 0.0]
PLAIN = dict(zip(NAMES, VALUES, strict=True))
FORMS = {
    "reversed": dict(reversed(PLAIN.items())),
    "equal keys": {json.loads('"flow rate"'): -1.0, np.int64(7): 2.0, (*NAMES[2],): 0.0},
    "other keys": {"at": "noon", **PLAIN, None: None},
    "integers": dict(zip(NAMES, [-1, np.int32(2), False], strict=True)),
    "other numbers": dict(zip(NAMES, [Fraction(-1), Decimal(2), np.float32(0)], strict=True)),
    "ordered": collections.OrderedDict(PLAIN),
    "subclass": Doubling(PLAIN),
    "proxy": MappingProxyType(PLAIN),
    "series": pd.Series(VALUES, pd.Index(NAMES, tupleize_cols=False)),
}


def started():
    rows = np.random.default_rng(0).normal(size=(200, 3)) * [1, 3, 9]
    return SkeletonClassifier().bootstrap(rows, ["idle"] * 200, features=NAMES)


@pytest.mark.parametrize("first", FORMS)
def test_every_form_of_a_reading_gives_its_values_whichever_came_first(first):
    model = started()
    expected = model.score_many(np.array([VALUES]))[0]
    for form in (first, *FORMS):
        assert model.score_one(FORMS[form]) == expected
        assert model._engine.bank.gathered.tolist() == VALUES


def test_an_absent_key_is_a_hole_and_is_not_made_by_a_default():
    model, x = started(), collections.defaultdict(float, {7: 2.0})
    model.score_one(PLAIN)
    assert model.score_one(x) == model.score_many(np.array([[np.nan, 2.0, np.nan]]))[0]
    assert list(x) == [7]


@pytest.mark.parametrize("bad", [None, 3, "flow", VALUES, PLAIN | {7: "2"}, PLAIN | {7: 10**400}])
def test_what_is_no_reading_is_refused_and_leaves_no_error_behind(bad):
    model = started()
    model.score_one(PLAIN)
    for call in (model.observe_one, model.predict_one, model.predict_proba_one):
        with pytest.raises(ValueError, match=r"dict|Feature 7"):
            call(bad)
    assert model.observe_one(PLAIN).label == "idle"


def test_no_reference_is_kept_or_lost():
    model, value = started(), float("1.25")
    x = PLAIN | {7: value}
    model.observe_one(x)
    held = x, value, model._engine.reading_keys, NAMES[2]
    before = list(map(sys.getrefcount, held))
    for _ in range(100):
        model.observe_one(x)
    assert list(map(sys.getrefcount, held)) == before
