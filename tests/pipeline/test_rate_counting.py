"""Which flagged readings count toward a surge, and what a seed says is usual."""

from types import SimpleNamespace

import numpy as np
import pytest

from stream_skel.model.records import STATUSES
from stream_skel.pipeline.rates.counting import clumping, counted, usual_share


def counts(left_out=(), warming=False, **fields):
    """Whether a reading counts that is flagged."""
    usual = {"flagged": True, "status": STATUSES.index("unknown"), "labels": "leak", "novelty": 2.0}
    arrays = usual | {"explained": False, "sudden": True} | fields
    stretch = SimpleNamespace(**{name: np.array([value]) for name, value in arrays.items()})
    stretch.warming, stretch.explained = (
        warming,
        None if arrays["explained"] is None else stretch.explained,
    )
    return len(counted(stretch, set(left_out))) == 1


def test_only_a_sudden_reading_counts_where_a_normal_judges_the_runs():
    assert counts()
    assert not counts(sudden=False)
    assert counts(sudden=False, explained=None)


def test_a_known_class_counts_even_then_and_alone_during_a_warm_up():
    named = {"status": STATUSES.index("known"), "novelty": 0.3}
    assert counts(**named)
    assert not counts(left_out=["leak"], **named)
    assert counts(warming=True, **named)
    assert not counts(warming=True)


def test_clumping_is_the_size_of_a_clump():
    rng = np.random.default_rng(0)
    alone = np.sort(rng.choice(100_000, 1000, replace=False))
    assert clumping([alone], 100_000) == pytest.approx(1, abs=0.05)
    fours = np.unique(alone[::4, None] + np.arange(4))
    assert clumping([fours], 100_000) == pytest.approx(4, abs=0.5)


def test_a_short_seed_leaves_more_room_for_the_usual_share():
    assert usual_share(0.01, 100_000) == 0.01
    assert 0.015 < usual_share(0.01, 500) < usual_share(0.01, 100) < 0.05
