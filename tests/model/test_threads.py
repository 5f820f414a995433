"""Several threads on one model."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_skel import SkeletonClassifier
from tests.model.plant import FEATURES, around, at, reloaded, started


@pytest.fixture
def frequent_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize("start", [started, SkeletonClassifier])
def test_four_threads_lose_no_reading_and_leave_a_state_that_loads(start):
    model = start()

    def work(thread):
        for turn in range(8):  # each turn is a new class, so rounds and growth keep coming
            X = around((30 * thread, 30 * turn, 0), 200, turn)
            label = f"class {thread} {turn}" if turn % 2 else None
            for x in X[:150].to_dict("records"):
                model.observe_one(x, label)
                model.predict_one(x)
            model.observe_many(X[150:])
            assert set(model.explain_one(at((0, 0, 0)))) == set(FEATURES)
            assert pickle.loads(pickle.dumps(model)).readings >= 200 * (turn + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert reloaded(model).readings == 4 * 8 * 200
