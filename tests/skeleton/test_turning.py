"""The step of axes in plain arrays, beside the same in numpy."""

import numpy as np
import pytest

from stream_skel.skeleton import turning
from stream_skel.skeleton.tuning import TUNING


def slow_step(covariance, axes):
    moment = axes.T @ covariance @ axes
    gaps = moment.diagonal() - moment.diagonal()[:, None]
    shares = moment * gaps / (gaps**2 + TUNING.damping * moment**2)
    axes = np.linalg.qr(axes + axes @ shares)[0]
    return axes, (axes.T @ covariance @ axes).diagonal()


@pytest.mark.parametrize("width", [1, 5, 40])
def test_a_step_agrees_with_its_slow_twin(width):
    rows = np.random.default_rng(0).normal(size=(5_000, width)) * np.geomspace(1, 30, width)
    before, after = (part.T @ part / len(part) for part in (rows[:4_800], rows))
    values, axes = map(np.ascontiguousarray, np.linalg.eigh(before))
    slow_axes, slow_values = slow_step(after, axes)
    precision = np.empty_like(after)

    assert turning.follow(after, axes, values)
    volume = turning.invert(axes, values, precision)

    np.testing.assert_allclose(values, slow_values)
    np.testing.assert_allclose(precision, slow_axes / slow_values @ slow_axes.T, atol=1e-12)
    assert volume == pytest.approx(np.log(slow_values).sum())


def test_a_step_owns_up_when_the_change_is_too_large():
    assert not turning.follow(np.array([[1.0, 0.9], [0.9, 1.0]]), np.eye(2), np.ones(2))
