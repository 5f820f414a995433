"""The faults that have no name yet. Each proposal is one of them, from the moment it is made.

The monitors of a service do not talk as they read. So a new fault's id is made from its main
features, and each monitor that meets the same trouble arrives at the same id.
"""

import itertools
from collections.abc import Container, Mapping
from typing import Any

import msgspec
import numpy as np

from stream_skel.model.records import Change, ClassInfo
from stream_skel.pipeline.library.answers import fault_id
from stream_skel.pipeline.library.signature import Signature, Vectors, of_shifts
from stream_skel.pipeline.library.tuning import TUNING


class NewProposal(msgspec.Struct):
    stages: dict[str, Any]
    """Those of the chain that made it. A rebaseline that fails puts others in their place."""
    signature: Signature
    is_news: bool = True
    """False where its readings are under an alert that has a name already."""


def signature_of(proposal: Change | ClassInfo) -> Signature:
    """From what sets it apart. Each value of a text feature is a trouble of its own."""
    example, moves = next(iter(proposal.examples), {}), dict[str, float]()
    for feature, move in (proposal.apart or {}).items():
        word = example.get(feature)
        moves[f"{feature}={word}" if isinstance(word, str) else str(feature)] = move
    return of_shifts(np.array(list(moves.values())), list(moves))


def own_id(signature: Signature) -> str:
    """The id of a fault that is like no earlier one."""
    levels = {feature: level for feature, (level, *_) in signature.items()}
    least = TUNING.main * max(map(abs, levels.values()), default=0)
    return fault_id(
        sorted((name, level > 0) for name, level in levels.items() if abs(level) >= least)
    )


def first_free(id: str, taken: Container[str], why: str) -> str:
    """`id`, or else the first of the ids made from it and `why` that is not taken."""
    later = (fault_id(id, why, count) for count in itertools.count())
    return next(each for each in itertools.chain([id], later) if each not in taken)


def oldest_alike(signature: Signature, faults: Mapping[str, Signature]) -> str | None:
    """The oldest and not the nearest, so that a replay of the readings finds the same one."""
    features = sorted({feature for each in (signature, *faults.values()) for feature in each})
    earlier = Vectors.of(list(faults.values()), features)
    nearness = earlier.nearness(Vectors.of([signature], features))[:, 0]
    return next(itertools.compress(faults, nearness >= TUNING.alike), None)
