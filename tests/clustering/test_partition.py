import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from stream_skel import SkelError
from stream_skel.clustering.partition import METHODS, _standardised, partition
from tests.clustering.samples import blobs, same

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [3, None])
class TestEveryWay:
    def test_finds_blobs(self, method, count):
        rows, classes = blobs()
        rows.flags.writeable = False
        assert same(partition(rows, count, method), classes)

    def test_units_change_nothing_even_among_ties(self, method, count):
        rows = blobs(gap=4)[0].round()
        expected = partition(rows, count, method)
        changed = np.asfortranarray(rows * [1e-9, 1e9, 0.3, 1] + [0, 0, 0.1, 1e9])
        assert (partition(changed, count, method) == expected).all()


CELLS = st.sampled_from([0.0, 1.0, 1e-300, 1e-160, 1e100]) | st.floats(-1e6, 1e6)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=24), elements=CELLS),
    st.none() | st.integers(1, 30),
    st.sampled_from(METHODS),
)
def test_any_table_gets_consecutive_repeatable_labels(rows, count, method):
    before = rows.copy()
    labels = partition(rows, count, method)
    assert list(dict.fromkeys(labels)) == list(range(labels.max() + 1))
    assert labels.max() < min(count or 32, len(np.unique(rows, axis=0)))
    assert (labels == partition(rows, count, method)).all()
    assert (rows == before).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_feature_whose_squares_underflow_is_constant(method):
    rows, classes = blobs()
    rows = np.column_stack([rows, 1e-160 * rows[::-1, 0]])
    assert same(partition(rows, 3, method), classes)


def test_standardising_matches_its_twin():
    rows = np.insert(blobs()[0] + 1e6, 1, 0.1, axis=1)
    varying = np.delete(rows, 1, axis=1)
    expected = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    np.testing.assert_allclose(_standardised(rows).T, expected, atol=1e-8)


def test_an_unknown_method_is_refused():
    with pytest.raises(SkelError, match=r"'ward'.*soft, crisp"):
        partition(np.eye(3), 2, "ward")


def test_it_imports_no_heavy_library():
    code = "import sys, stream_skel.clustering.partition; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numba" in loaded
    assert not loaded & {"sklearn", "pandas", "scipy.stats"}
