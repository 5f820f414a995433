import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from stream_skel import SoftAgglomerative
from stream_skel.clustering.counting import renumber
from stream_skel.clustering.partition import partition
from stream_skel.clustering.valleys import Halves, deepest_valley, places_between
from tests.clustering import naive
from tests.clustering.samples import blobs, same

ONE_BLOB = {
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "correlated": lambda rng, n, d: rng.normal(size=(n, d)) @ rng.random((d, d)),
    "heavy": lambda rng, n, d: rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(3, (n, 1))),
    "skewed": lambda rng, n, d: rng.exponential(size=(n, d)),
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "rounded": lambda rng, n, d: rng.normal(size=(n, d)).round(),
}


def estimator(rows, count, seed=0):
    return SoftAgglomerative(count, seed=seed).fit_predict(rows)


def test_projection_matches_its_twin():
    rows, classes = blobs((40, 31), 3, gap=4)
    rows = rows @ [[1, 0.9, 0], [0, 0.4, 0], [0, 0, 2]]
    first, second = rows[classes == 0], rows[classes == 1]
    expected = naive.places(np.r_[first, second], len(first))
    halves = (Halves(rows.T, np.flatnonzero(classes == c)) for c in (0, 1))
    np.testing.assert_allclose(np.sort(places_between(*halves)), np.sort(expected))


@pytest.mark.parametrize("spread", [0.05, 0.2, 0.5])
@pytest.mark.parametrize(("narrowest", "handicap"), [(2, 1.2), (3, 20.0)])
def test_valley_depth_matches_its_twin(spread, narrowest, handicap):
    values = np.random.default_rng(0).normal(np.arange(300) % 3 > 0, spread)
    expected = naive.valley_depth(values, narrowest, handicap)
    assert deepest_valley(values, narrowest, handicap)[0] == pytest.approx(expected)


def test_clusters_are_numbered_by_their_first_rows():
    labels = np.array([7, 7, 2, 9, 2])
    assert renumber(labels).tolist() == [7, 2, 9]
    assert labels.tolist() == [0, 0, 1, 2, 1]


@pytest.mark.parametrize("shape", ONE_BLOB)
def test_one_blob_is_one_cluster(shape):
    rng = np.random.default_rng(0)
    for n, d in [(30, 5), (200, 1), (200, 2), (200, 16), (100, 150), (3000, 3)]:
        assert not partition(ONE_BLOB[shape](rng, n, d), None).any(), (n, d)


@pytest.mark.parametrize("sizes", [(20, 20), (100, 100), (190, 10), (40,) * 7])
def test_separate_blobs_are_counted(sizes):
    rows, classes = blobs(sizes, 16, gap=20)
    found = [partition(rows, None, seed=seed) for seed in range(9)]
    assert all(len(set(zip(labels, classes, strict=True))) == labels.max() + 1 for labels in found)
    assert sum(same(labels, classes) for labels in found) > 4  # chance may cut a small blob in two


@pytest.mark.parametrize(
    ("cluster", "count"), [(partition, None), (estimator, None), (estimator, 2)]
)
def test_one_telling_feature_is_found_among_idle_ones(cluster, count):
    rows, classes = blobs((100, 100), 60, gap=0)
    rows[:, 7] += 14 * classes
    assert same(cluster(rows, count), classes)


@pytest.mark.parametrize(
    ("cluster", "count"), [(partition, None), (estimator, None), (estimator, 2)]
)
def test_classes_side_by_side_in_correlated_features_are_parted(cluster, count):
    rows, classes = blobs((300, 300), 3, gap=0)
    rows[:, 0] += 10 * classes
    assert same(cluster(rows @ [[1, -1, 0], [30, 30, 30], [0, 1, 1]], count), classes)


@pytest.mark.parametrize(
    ("cluster", "count"), [(partition, None), (estimator, None), (estimator, 3)]
)
@pytest.mark.parametrize("seed", range(3))
def test_slanted_blobs_are_parted(cluster, count, seed):
    rows, classes = make_blobs(1500, random_state=170)
    labels = cluster(rows @ [[0.6, -0.6], [-0.4, 0.8]], count, seed=seed)
    assert adjusted_rand_score(labels, classes) > 0.99


@pytest.mark.parametrize("most", [1, 3])
def test_the_count_is_capped(most):
    rows, _ = blobs((30,) * 6, 8, gap=20)
    assert partition(rows, None, max_clusters=most).max() + 1 == most
