"""The faults that have no name yet. Each proposal is one of them, from the moment it is made.

The monitors of a service do not talk as they read, so a new fault's id is made from its main
features, and those that meet the same trouble at once mostly arrive at the same id. They then send
each other what they saw, and all go through it in one order, as a single monitor would have.
"""

import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from stream_skel.model.records import Change, ClassInfo
from stream_skel.pipeline.library.answers import Origin, fault_id
from stream_skel.pipeline.library.signature import Signature, nearness, of_shifts
from stream_skel.pipeline.library.tuning import TUNING


class NewProposal(msgspec.Struct):
    stages: dict[str, Any]
    """Those of the chain that made it. A rebaseline that fails puts others in their place."""
    signature: Signature
    is_news: bool = True
    """False where its readings are under an alert that has a name already."""


class Sighting(msgspec.Struct, frozen=True, tag=True):
    """A trouble that was like no earlier one that its monitor knew of."""

    number: int
    """Its place in the order: after all of those."""
    id: str
    """The one that its monitor gave it."""
    signature: Signature
    by: str
    """That monitor's prefix. Two of them may give unlike troubles one id."""

    @property
    def key(self) -> str:
        return self.by + self.id

    @property
    def origin(self) -> Origin:
        return Origin(self.id, by=self.by)


class Unnamed:
    """No answer has a say in which fault a proposal is, so taking one back leaves no trace."""

    def __init__(self) -> None:
        self._sightings: dict[str, Sighting] = {}
        """By key, oldest first."""
        self._firsts: dict[str, Sighting] = {}
        """By its id, the sighting that stands for each fault."""
        self.moved: dict[str, str] = {}
        """By key, the present id of each sighting that has lost its own to another monitor's."""

    def __iter__(self) -> Iterator[Sighting]:
        return iter(self._sightings.values())

    def add(self, sightings: Iterable[Sighting]) -> None:
        """Each is the oldest fault that it is like, in whatever order they have come."""
        every = sorted((*self, *sightings), key=lambda each: (each.number, each.key))
        distinct: dict[str, Sighting] = {}
        for sighting in every:
            distinct.setdefault(sighting.key, sighting)
        kept = list(distinct.values())[-TUNING.faults :]
        signatures = [each.signature for each in kept]
        are_alike, firsts = nearness(signatures, signatures) >= TUNING.alike, dict[str, int]()
        self._sightings, self.moved = {each.key: each for each in kept}, {}
        for place, (key, sighting) in enumerate(self._sightings.items()):
            older = itertools.compress(firsts, are_alike[place, list(firsts.values())])
            id = next(older, None) or first_free(sighting.id, firsts, "unlike")
            firsts.setdefault(id, place)
            if id != sighting.id:
                self.moved[key] = id
        self._firsts = {id: kept[place] for id, place in firsts.items()}

    def like(self, signatures: Sequence[Signature]) -> Origin | None:
        """The oldest and not the nearest, so that a replay of the readings finds the same one."""
        firsts = self._firsts.values()
        are_alike = nearness([each.signature for each in firsts], signatures) >= TUNING.alike
        found = itertools.compress(firsts, map(any, are_alike))
        return next((each.origin for each in found), None)

    def sight(self, signature: Signature, by: str) -> Sighting:
        """Take on a trouble that is like no other."""
        number = max((each.number for each in self), default=0) + 1
        taken = {*self._firsts, *(each.id for each in self)}
        new = Sighting(number, first_free(own_id(signature), taken, "unlike"), signature, by)
        self.add([new])
        return new

    def id_of(self, origin: Origin) -> str:
        return self.moved.get(origin.by + origin.fault, origin.fault)

    def present_id(self, id: str) -> str:
        """What has become of an id that a monitor gave."""
        lost = (now for key, now in self.moved.items() if self._sightings[key].id == id)
        return id if id in self._firsts else next(lost, id)

    def first_sighting(self, origin: Origin) -> Sighting | None:
        return self._firsts.get(self.id_of(origin))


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
