"""The search of the library's examples for those like an alert."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline.library.lessons import Example
from stream_skel.pipeline.library.signature import Signature, Vectors, is_of_words
from stream_skel.pipeline.library.tuning import TUNING


class Candidate(NamedTuple):
    name: Label
    votes: float
    nearness: float
    """That of its nearest example."""
    is_near: bool
    """Whether any example is near enough to give its name."""


class Candidates(list[Candidate]):
    """The few faults that an alert is most like, best first."""

    @property
    def sure(self) -> Label | None:
        """The likeliest name, if it is near and clearly ahead of the next."""
        if not self or not self[0].is_near:
            return None
        best, *rivals = self
        return (
            best.name if all(best.votes >= TUNING.ahead * each.votes for each in rivals) else None
        )

    @property
    def offered(self) -> list[Label]:
        return [each.name for each in self if each.nearness >= TUNING.akin]

    def allow(self, name: Label | None) -> bool:
        """Whether the alert may be of this fault, where something else says that it is."""
        return not self or (self[0].name == name and self[0].nearness >= TUNING.agreeing)


class Index:
    """Every example's signatures as vectors over one model's sensors."""

    def __init__(self, examples: Sequence[Example], sensors: Sequence[str]) -> None:
        examples = [example for example in examples if example.signatures]
        self.sensors = sensors
        self.sightings: dict[str, Label | None] = {}
        """By key, the name that was found for each that has been looked up. Only a cache."""
        self._names = list(dict.fromkeys(example.name for example in examples))
        self._faults = np.array([self._names.index(example.name) for example in examples], int)
        is_rough = np.array([example.is_rough for example in examples], bool)
        self._allowances = TUNING.rough * is_rough
        sure = np.interp(len(sensors), TUNING.few_and_many, TUNING.sure)
        self._least = np.where(is_rough, TUNING.alike, sure)
        self._starts = np.cumsum([0, *(len(example.signatures) for example in examples)])[:-1]
        signatures = [each for example in examples for each in example.signatures]
        words = {feature for each in signatures for feature in each if is_of_words(feature)}
        self._features = [*sensors, *sorted(words)]
        self._vectors = Vectors.of(signatures, self._features)

    def search(self, signatures: Sequence[Signature]) -> Candidates:
        """For the signatures of one alert. A nearer example has a larger vote."""
        if not (self._names and signatures):
            return Candidates()
        each = self._vectors.nearness(Vectors.of(signatures, self._features)).max(1)
        near = np.maximum.reduceat(each, self._starts)
        votes = np.bincount(self._faults, np.exp((near - near.max()) / TUNING.vote))
        near += self._allowances
        are_near = set(self._faults[near >= self._least])
        return Candidates(
            Candidate(self._names[k], votes[k], near[self._faults == k].max(), k in are_near)
            for k in np.argsort(-votes, kind="stable")[: TUNING.offered]
        )
