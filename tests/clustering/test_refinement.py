import numpy as np
import pytest
from scipy.stats import multivariate_normal

from stream_skel.clustering.pruning import prune
from stream_skel.clustering.refinement import Mixture, Table
from tests.clustering import naive
from tests.clustering.samples import blobs, same


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_diagonal_pass_matches_its_twin(missing):
    rows, labels = blobs((600, 500, 12), gap=3)
    rows[np.random.default_rng(0).random(rows.shape) < missing] = np.nan
    labels[:50] = -1
    columns, floors = np.ascontiguousarray(rows.T), np.array([0, 0.1, 0.5, 1])
    mixture = Mixture.of(Table(columns, floors), labels)
    expected = naive.gaussians(rows, labels, floors)
    for found, wanted in zip(
        (mixture.sizes, mixture.means, mixture.variances), expected, strict=True
    ):
        np.testing.assert_allclose(found, wanted)
    joint, before = naive.log_joint(rows, *expected), labels.copy()
    moved, likelihood = mixture.assign(columns, labels)
    assert (labels == joint.argmax(axis=1)).all()
    assert moved == (labels != before).sum()
    assert likelihood == pytest.approx(joint.max(axis=1).sum())


def test_a_full_pass_scores_the_multivariate_normal():
    rows, labels = blobs((3000, 2500), 3, gap=3)
    rows = rows @ [[1, 0.8, 0], [0, 0.6, 0.5], [0, 0, 1]]
    columns = np.ascontiguousarray(rows.T)
    mixture = Mixture.of(Table(columns, np.zeros(3)), labels, full=True)
    joint = []
    for c, whitener in enumerate(mixture.whiteners):
        covariance, own = np.linalg.inv(whitener.T @ whitener), rows[labels == c]
        np.testing.assert_allclose(covariance, np.cov(own.T), atol=0.01)
        density = multivariate_normal(own.mean(axis=0), covariance).logpdf(rows)
        joint.append(density + np.log(len(own) / len(rows)))
    assert mixture.assign(columns, labels)[1] == pytest.approx(np.max(joint, axis=0).sum())
    assert (labels == np.argmax(joint, axis=0)).all()


def test_refinement_mends_errors_and_ends_where_nothing_moves():
    rows, classes = blobs()
    start = np.where(np.arange(len(rows)) % 4, classes, 0)
    refined = Table.of(np.ascontiguousarray(rows.T)).refine(start, 100)
    assert (refined.labels == classes).all()
    assert [step.moved > 0 for step in refined.history][-2:] == [True, False]


def test_pruning_joins_the_halves_of_each_blob():
    rows, classes = blobs()
    halves = 2 * classes + np.arange(len(rows)) % 2
    assert same(prune(Table.of(np.ascontiguousarray(rows.T)), halves, 3), classes)
