import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from stream_skel import SkelError, SoftAgglomerative
from tests.clustering.samples import blobs, same

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("softness", "power"), [(1, 2), (1 + 1e-9, 1), (np.inf, 0), (50, np.inf), (2, -np.inf)]
)
def test_the_limits_of_both_parameters_find_blobs(softness, power):
    rows, classes = blobs(gap=30)
    assert same(SoftAgglomerative(3, softness, power, 40).fit_predict(rows), classes)


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize(("metric", "period"), [("circular", 2 * np.pi), (("circular", 24), 24)])
def test_a_circular_feature_wraps(count, metric, period):
    rows, classes = blobs((60, 60), 2, gap=0)
    table = pd.DataFrame({"idle": rows[:, 0], "at": (classes / 2 + rows[:, 1] / 40) % 1 * period})
    model = SoftAgglomerative(count, metrics={"at": metric})
    assert same(model.fit_predict(table), classes)
    assert (model.predict(table.assign(at=table["at"] - 3 * period)) == model.labels_).all()
    assert not same(SoftAgglomerative(count).fit_predict(table), classes)


def test_a_categorys_codes_have_no_order():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=150)
    rows = np.column_stack([classes, classes, rng.normal(size=150)])
    recoded = rows.copy()
    recoded[:, :2] = np.array([1000, -5, 1001])[classes, None]
    model = SoftAgglomerative(3, metrics=["equal", "equal", "absolute"])
    distances = model.fit(rows).merge_distances_
    assert same(model.fit_predict(recoded), classes)
    assert (model.merge_distances_ == distances).all()


@pytest.mark.parametrize("metric", ["angle", ("circular", 0), ("circular", "360"), 5])
def test_an_unknown_metric_is_refused(metric):
    with pytest.raises(SkelError, match="is not a metric"):
        SoftAgglomerative(metrics={0: metric}).fit(blobs()[0])


def test_merging_stops_at_a_distance():
    rows, classes = blobs(gap=40)
    within, between = SoftAgglomerative(3).fit(rows).merge_distances_[-3:-1]
    stopped = SoftAgglomerative(distance_threshold=(within + between) / 2)
    assert same(stopped.fit_predict(rows), classes)
    assert stopped.set_params(distance_threshold=np.inf).fit(rows).n_clusters_ == 1
    assert stopped.set_params(distance_threshold=0).fit(rows).subset_labels_.max() == 134


@pytest.mark.parametrize(
    ("softness", "least", "most"), [(1, 1, 1), (2, 0.7, 0.99), (np.inf, 0.5, 0.5)]
)
def test_weights_name_the_feature_that_defines_each_cluster(softness, least, most):
    rng = np.random.default_rng(0)
    flat, tall = (
        rng.normal((0, 0, 7), (1, 0.05, 0), (80, 3)),
        rng.normal((6, 6, 7), (0.05, 1, 0), (80, 3)),
    )
    model = SoftAgglomerative(2, softness, subset=40).fit(np.vstack([flat, tall]))
    weights = model.feature_weights_
    assert least <= weights[0, 1] <= most
    assert least <= weights[1, 0] <= most
    assert weights.sum(axis=1) == pytest.approx(1)
    assert not weights[:, 2].any()


def test_one_run_as_printed_tells_its_history():
    rows, _ = blobs(gap=4)
    model = SoftAgglomerative(3, subset=30, n_subsets=1, covariance="diagonal").fit(rows)
    assert len(set(model.subset_indices_)) == 30
    assert set(model.subset_labels_) == {0, 1, 2}
    moved = [step.moved for step in model.history_]
    assert moved[0] >= len(rows) - 30
    assert moved.index(0) == len(moved) - 1
    assert model.history_[-1].log_likelihood > model.history_[0].log_likelihood
    assert len(model.set_params(max_passes=1).fit(rows).history_) == 1


def test_more_subsets_never_fit_worse_and_sometimes_better():
    rows, _ = blobs((40,) * 5, 5, gap=5)

    def fit(seed, n_subsets):
        model = SoftAgglomerative(
            5, subset=20, seed=seed, n_subsets=n_subsets, covariance="diagonal"
        )
        return model.fit(rows).history_[-1].log_likelihood

    gains = [fit(seed, 8) - fit(seed, 1) for seed in range(6)]
    assert min(gains) > -0.01
    assert max(gains) > 1


def test_full_covariances_are_kept_only_where_they_fit_better():
    rows, classes = blobs((200, 200), 2, gap=0)
    crossing = np.column_stack([rows[:, 0], rows[:, 0] * (2 * classes - 1) + rows[:, 1] / 20])
    model = SoftAgglomerative(2).fit(crossing + np.outer(classes, (2, 0)))
    assert model.covariance_ == "full"
    assert adjusted_rand_score(model.labels_, classes) > 0.85
    round_rows = blobs((200, 200))[0]
    assert model.fit(round_rows).covariance_ == "diagonal"
    assert model.set_params(covariance="full").fit(round_rows).covariance_ == "full"


def test_one_wild_cell_does_not_blind_a_feature():
    rows, classes = blobs((200, 200), 2, gap=0)
    rows[:, 0] += 12 * classes
    rows[0, 0] = 1e90
    assert adjusted_rand_score(SoftAgglomerative(2).fit_predict(rows), classes) > 0.95


def test_a_huge_subset_is_refused():
    with pytest.raises(SkelError, match="10,000 rows"):
        SoftAgglomerative(subset=20_000).fit(np.zeros((20_000, 1)))


def test_a_million_rows_need_under_twice_their_own_size():
    rows, classes = blobs((125_000,) * 8, 16, gap=16)
    model = SoftAgglomerative(8).fit(rows[:500])
    tracemalloc.start()
    model.fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * rows.nbytes
    assert np.count_nonzero(np.bincount(8 * classes + model.labels_)) == 8 == model.n_clusters_
