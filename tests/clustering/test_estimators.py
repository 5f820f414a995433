"""What SoftAgglomerative and CMeans both promise."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from stream_skel import CMeans, SkelError, SoftAgglomerative
from tests.clustering.samples import blobs, same

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODELS = [
    SoftAgglomerative(),
    SoftAgglomerative(3),
    SoftAgglomerative(3, 1.3, 1.0, 30, n_subsets=2, covariance="full"),
    CMeans(),
    CMeans(3, "fuzzy"),
    CMeans(3, "possibilistic"),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


def test_scikit_learns_checks(model, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one check is skipped
    assert {result["status"] for result in check_estimator(model)} == {"passed"}


def test_constant_empty_and_duplicate_columns_do_no_harm(model):
    rows, classes = blobs()
    rows = np.column_stack([np.full(len(rows), 0.1), rows, rows, np.full(len(rows), np.nan)])
    assert same(model.fit_predict(rows), classes)


def test_missing_cells_are_judged_on_the_rest(model):
    rows, classes = blobs(features=8, gap=20)
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    rows[0] = np.nan
    assert adjusted_rand_score(model.fit_predict(rows)[1:], classes[1:]) > 0.95
    assert (model.predict(rows) == model.labels_).all()


@pytest.mark.parametrize("value", [2.5, np.nan])
def test_identical_rows_are_one_cluster(model, value):
    assert not model.fit_predict(np.full((40, 3), value)).any()


def test_one_row(model):
    if model.n_clusters:
        with pytest.raises(SkelError, match="n_clusters=3 is more than n_samples=1"):
            model.fit([[1.0, 2.0]])
        model.set_params(n_clusters=1)
    assert model.fit_predict([[1.0, 2.0]]).tolist() == [0]
    assert model.predict([[5.0, 5.0]]).tolist() == [0]


def test_more_features_than_rows(model):
    if isinstance(model, SoftAgglomerative):
        model.set_params(covariance="auto")
    rows, classes = blobs((14, 14, 14), 100, gap=60)
    rows = np.tile(rows, 30)  # 3,000 features: far too many for a covariance matrix
    assert same(model.fit_predict(rows), classes)


def test_rows_beyond_the_sample_are_refined_too(model):
    rows, classes = blobs((4000, 3000, 3000), gap=16)
    assert same(model.fit_predict(rows), classes)
    assert (model.predict(rows[:100]) == model.labels_[:100]).all()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("value", [np.inf, -1e300])
def test_a_wild_value_is_refused_by_its_features_name(model, frame, value):
    with pytest.raises(SkelError, match="Feature 'flow' reaches"):
        model.fit(frame({"heat": [1.0, 2, 3], "flow": [1.0, value, 3]}))


@pytest.mark.parametrize("table", [[["a", "b"]] * 3, [1.0, 2, 3], np.empty((0, 2))])
def test_what_is_not_a_table_of_numbers_is_refused(model, table):
    with pytest.raises(SkelError, match="not a table of numbers"):
        model.fit(table)


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (SoftAgglomerative, {"n_clusters": 0}),
        (SoftAgglomerative, {"n_clusters": 2.5}),
        (SoftAgglomerative, {"softness": 0.9}),
        (SoftAgglomerative, {"linkage_power": np.nan}),
        (SoftAgglomerative, {"subset": 2, "n_clusters": 3}),
        (SoftAgglomerative, {"distance_threshold": -1}),
        (SoftAgglomerative, {"distance_threshold": 1, "n_clusters": 2}),
        (SoftAgglomerative, {"covariance": "tied"}),
        (SoftAgglomerative, {"n_subsets": 0}),
        (SoftAgglomerative, {"metrics": ["absolute"]}),
        (SoftAgglomerative, {"metrics": {"wind": "circular"}}),
        (CMeans, {"kind": "soft"}),
        (CMeans, {"fuzziness": 1, "kind": "fuzzy"}),
        (CMeans, {"seed": -1}),
        (CMeans, {"tol": "small"}),
    ],
)
def test_a_bad_option_is_refused_by_name(estimator, options):
    with pytest.raises(SkelError, match=next(iter(options))):
        estimator(**options).fit(blobs()[0])
