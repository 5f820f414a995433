import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris

from stream_skel import CMeans
from tests.clustering.samples import blobs, same

pytestmark = pytest.mark.filterwarnings("error")
IRIS = load_iris().data


def weighted_means(rows, weights):
    return weights.T @ rows / weights.sum(axis=0)[:, None]


def test_the_crisp_model_is_k_means():
    model = CMeans(3, scale=False, tol=0).fit(IRIS)
    assert same(model.labels_, KMeans(3, n_init=10, random_state=0).fit_predict(IRIS))
    assert (model.memberships_ == np.eye(3)[model.labels_]).all()
    assert model.cluster_centers_ == pytest.approx(weighted_means(IRIS, model.memberships_))


@pytest.mark.parametrize("m", [1.001, 1.5, 2, 3])
def test_the_fuzzy_model_satisfies_equations_11_and_12(m):
    model = CMeans(3, "fuzzy", fuzziness=m, scale=False, tol=1e-10).fit(IRIS)
    logs = np.log(cdist(IRIS, model.cluster_centers_)) * 2 / (m - 1)
    expected = 1 / np.exp(np.minimum(logs[:, :, None] - logs[:, None, :], 500)).sum(axis=2)
    assert model.memberships_ == pytest.approx(expected)
    assert model.cluster_centers_ == pytest.approx(weighted_means(IRIS, expected**m))


def test_the_possibilistic_model_satisfies_equation_13():
    rows, _ = blobs()
    options = {"n_clusters": 3, "scale": False, "tol": 1e-10}
    fuzzy, model = (CMeans(kind=kind, **options).fit(rows) for kind in ("fuzzy", "possibilistic"))
    squares = cdist(rows, fuzzy.cluster_centers_, "sqeuclidean")
    penalties = np.average(squares, axis=0, weights=fuzzy.memberships_**2)
    expected = 1 / (1 + cdist(rows, model.cluster_centers_, "sqeuclidean") / penalties)
    assert model.memberships_ == pytest.approx(expected)
    assert model.cluster_centers_ == pytest.approx(weighted_means(rows, expected**2))
    assert model.memberships([[99.0] * 4]).sum() < 0.01
    assert fuzzy.memberships([[99.0] * 4]).sum() == pytest.approx(1)


def test_possibilistic_centroids_of_touching_clusters_stay_apart():
    assert np.bincount(CMeans(3, "possibilistic").fit_predict(IRIS)).min() > 30


@pytest.mark.parametrize("kind", ["crisp", "fuzzy", "possibilistic"])
def test_rows_that_sit_on_centroids_belong_to_them(kind):
    rows = np.repeat([[1.0, 7, 5], [3, 7, 9]], 4, axis=0)
    model = CMeans(2, kind).fit(rows)
    assert model.memberships_ == pytest.approx(np.repeat(np.eye(2), 4, axis=0), abs=1e-6)
    assert model.cluster_centers_ == pytest.approx(rows[[0, 4]])
    assert CMeans(3, kind).fit_predict(rows).tolist() == [0] * 4 + [1] * 4
