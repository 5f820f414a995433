import numba
import numpy as np
import pytest

from stream_skel.skeleton import algebra
from stream_skel.skeleton.layout import padded
from tests.skeleton.banks import some_covariance


@numba.njit
def apply_all(a, b, vector, size, product, mixed, factor):
    algebra.multiply(a, b, product)
    algebra.transpose(b, mixed)
    algebra.blend(mixed, 2.0, a, -3.0)
    algebra.add_outer(mixed, 0.5, vector, 4.0)
    return algebra.whitener(a, size, factor)


@pytest.mark.parametrize("d", [1, 3, 16, 17, 50])
def test_padded_algebra_agrees_with_numpy(d):
    rng = np.random.default_rng(d)
    a, b, product, mixed, factor = np.zeros((5, padded(d, 4), padded(d)))
    left, right, vector = some_covariance(d, rng), rng.normal(size=(d, d)), np.zeros(padded(d))
    a[:d, :d], b[:d, :d], vector[:d] = left, right, rng.normal(size=d)
    log_determinant = apply_all(a, b, vector, d, product, mixed, factor)
    assert product[:d, :d] == pytest.approx(left.T @ right)
    outer = np.outer(vector[:d], vector[:d])
    assert mixed[:d, :d] == pytest.approx(0.5 * (2 * right.T - 3 * left) + 4 * outer)
    assert factor[:d, :d] @ factor[:d, :d].T == pytest.approx(np.linalg.inv(left))
    assert log_determinant == pytest.approx(np.linalg.slogdet(left)[1])
    for matrix in (product, mixed, factor):
        assert not matrix[d:].any() and not matrix[:, d:].any()
