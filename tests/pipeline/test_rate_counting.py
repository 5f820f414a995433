"""Which flagged readings count toward a surge, and what a seed says is usual."""

from types import SimpleNamespace

import numpy as np
import pytest

from stream_skel.model.records import STATUSES
from stream_skel.pipeline.rates.counting import clumping, counted, usual_share


def counts(before=(0.2,) * 5, own_bands=True, left_out=(), eagerness=1.0, **fields):
    """Whether a reading counts that is 5 out in the first of two sensors, with a band of 4."""
    usual = {"flagged": True, "status": STATUSES.index("unknown"), "labels": "leak", "novelty": 2.0}
    usual |= {"features": [5, 0], "actual": [5, 0], "expected": [0, 0], "band": [4, 4]}
    flags = {"timed": False, "warming": False, "words": ()}
    arrays = (
        usual
        | {"blame": [0.9, 0.1], "trouble": [0, 0]}
        | {k: v for k, v in fields.items() if k not in flags}
    )
    stretch = SimpleNamespace(
        **{name: np.array([value]) for name, value in arrays.items()},
        **{name: fields.get(name, value) for name, value in flags.items()},
    )
    return len(counted(stretch, np.array(before), set(left_out), own_bands, eagerness)) == 1


def test_a_sensors_own_band_overrules_a_reading_that_only_it_makes_strange():
    assert counts()
    assert not counts(band=[6, 4])
    assert not counts(timed=True)
    assert counts(band=[6, 4], blame=[0.5, 0.5])
    assert counts(band=[6, 4], words=[("dns",)], blame=[0.9, 0.1, 0])
    assert counts(band=[6, 4], own_bands=False)
    assert counts(band=[np.inf, 4])


def test_without_text_a_proposals_reading_must_also_be_novel():
    tail = {"status": STATUSES.index("proposed"), "novelty": 0.8}
    assert not counts(**tail)
    assert not counts(eagerness=0.3)
    assert counts(words=[("dns",)], blame=[0.9, 0.1, 0], **tail)


def test_where_neighbours_are_alike_only_a_leap_or_a_new_word_counts():
    timed = {"timed": True, "band": [1, 1]}
    assert counts(**timed)
    assert not counts(before=[0.9, 0.9, 0.9, 0.9, 0.2], **timed)
    assert not counts(before=[0.2, 0.2, 0.2, 0.2, 2.0], **timed)
    assert not counts(trouble=[1, 0], **timed)
    assert counts(before=[2.0] * 5, words=[("telnet",)], blame=[0, 0, 1], **timed)


def test_a_known_class_counts_even_then_and_alone_during_a_warm_up():
    named = {"status": STATUSES.index("known"), "novelty": 0.3, "timed": True}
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
