"""What becomes of a candidate. Each case differs from a plain one in the least that decides it."""

import numpy as np
import pytest

from stream_skel.policy.rounds import Round
from stream_skel.policy.verdicts import Candidate
from stream_skel.skeleton.bank import NONE
from tests.skeleton.banks import empty_bank, plant

BUSY = {
    "size": 30,
    "distinct": 30,
    "correlated": False,
    "onset": 900,
    "run": 1,
    "seeded": 0,
    "mirrored": 0,
    "surrounds": False,
    "rate": 0.3,
    "excess": 50.0,
    "evidence": 40.0,
    "crowded": 0.0,
    "gain": 1.0,
    "width": 1.0,
    "rejected": 1.0,
    "detached": 1.0,
    "overshoot": 20.0,
    "unbroken": 0.3,
}
SCATTER = BUSY | {"rate": 0.05, "crowded": 0.5}
HALO = BUSY | {"width": 3.0, "surrounds": True}
COUNT = BUSY | {"rate": 0.05, "distinct": 3}
RARE = BUSY | {"rate": 0.02, "evidence": 3.0, "gain": 4.0}
RUN = BUSY | {"correlated": True, "evidence": 3.0, "unbroken": 0.9, "overshoot": 60.0}
MODE = BUSY | {"evidence": 0.0, "seeded": 5, "excess": 1.0, "gain": 8.0}

CASES = {
    "a busy region past the threshold": (BUSY, "new"),
    "... with little evidence": (BUSY | {"evidence": 3.0}, "nothing"),
    "... inside the threshold, on one side": (BUSY | {"rejected": 0.2}, "new"),
    "... inside it on both sides": (BUSY | {"rejected": 0.2, "mirrored": 25}, "nothing"),
    "... past it on both sides": (BUSY | {"mirrored": 25}, "new"),
    "... with few members": (BUSY | {"size": 15}, "new"),
    "... with few, and wide": (BUSY | {"size": 15, "width": 1.8}, "nothing"),
    "... with few, and correlated": (BUSY | {"size": 15, "correlated": True}, "nothing"),
    "a slice of scattered outliers": (SCATTER, "nothing"),
    "... with none around it": (SCATTER | {"crowded": 0.1}, "new"),
    "... that are not outliers": (SCATTER | {"rejected": 0.2}, "new"),
    "... too busy for a slice": (SCATTER | {"rate": 0.2}, "new"),
    "outliers all around a class": (HALO, "nothing"),
    "... beside it": (HALO | {"surrounds": False}, "new"),
    "... no wider than it": (HALO | {"width": 1.0}, "new"),
    "... that are most of the stream": (HALO | {"rate": 0.8}, "new"),
    "a count's rare values": (COUNT, "nothing"),
    "... wildly far out": (COUNT | {"overshoot": 1000.0}, "new"),
    "... that come often": (COUNT | {"rate": 0.3}, "new"),
    "... that are many": (COUNT | {"distinct": 30}, "new"),
    "a rare class, compact and clear": (RARE, "new"),
    "... that the seed batch had": (RARE | {"seeded": 1}, "nothing"),
    "... in a class's tail": (RARE | {"detached": 0.5}, "nothing"),
    "... with its like opposite": (RARE | {"mirrored": 5}, "nothing"),
    "... that gains little": (RARE | {"gain": 1.0}, "nothing"),
    "... wide": (RARE | {"width": 3.0}, "nothing"),
    "... wide, and gaining much": (RARE | {"width": 3.0, "gain": 15.0}, "new"),
    "one run, far out": (RUN, "new"),
    "... barely out": (RUN | {"overshoot": 20.0}, "nothing"),
    "... out for a few readings only": (RUN | {"rejected": 0.2}, "nothing"),
    "... broken": (RUN | {"unbroken": 0.3}, "nothing"),
    "... in a shuffled stream": (RUN | {"correlated": False}, "nothing"),
    "a mode that the seed batch fitted badly": (MODE, "known"),
    "... hardly had": (MODE | {"seeded": 1}, "nothing"),
    "... had far less often": (MODE | {"excess": 5.0}, "nothing"),
    "... fitted nearly as well": (MODE | {"gain": 2.0}, "nothing"),
}


@pytest.mark.parametrize(("fields", "expected"), CASES.values(), ids=CASES)
def test_a_candidate_gets_its_verdict(fields, expected):
    bank = empty_bank(3)
    parent = plant(bank, np.zeros(3), np.eye(3))
    bank.head["clock"], bank.head["persistence"] = 1000, 0.9 if fields["correlated"] else 0.5
    values = np.random.default_rng(0).normal(size=(fields["distinct"], 3))
    members = values[np.arange(fields["size"]) % len(values)]
    owner = Round(bank, None, None)._owner(Candidate(parent=parent, **fields), members)
    assert (
        owner == {"nothing": None, "new": NONE, "known": bank.skeletons[parent]["owner"]}[expected]
    )
