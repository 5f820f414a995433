"""One kind of strange reading: its usual rate, the evidence of a rise, and its surge."""

from typing import Annotated

import msgspec

from stream_skel.model.records import Label
from stream_skel.model.words import Words
from stream_skel.pipeline.rates.evidence import Calm, Rise, steps
from stream_skel.pipeline.rates.likeness import Likeness
from stream_skel.pipeline.rates.strange import Strange, describe
from stream_skel.pipeline.rates.tuning import TUNING

Share = Annotated[float, msgspec.Meta(gt=0, le=1)]


class Surging(msgspec.Struct, array_like=True):
    """A surge that goes on. The alerts hear of it once it has lasted, unless it is answered."""

    key: int
    start: int
    began: int
    calm: Calm
    likeness: Likeness
    worst: str | None
    """The feature most to blame. A reading without it says nothing about the surge's end."""
    label: Label | None = None
    told: bool = False
    answered: bool = False


class Track(msgspec.Struct, array_like=True):
    seeded: Share
    """The share of readings that the seed suggests are of this kind."""
    learnt: float
    """The same, from the calm readings since."""
    last: int
    """The reading count at its last reading."""
    settled: int
    """And that up to which `learnt` has taken readings in."""
    thin: Rise = msgspec.field(default_factory=Rise)
    dense: Rise = msgspec.field(default_factory=Rise)
    latest: list[Strange] = []
    surge: Surging | None = None
    words: Words = ()
    """Those of a class's latest reading."""

    @property
    def usual(self) -> float:
        """The rate that is tested against."""
        return TUNING.margin * min(max(self.learnt, self.seeded), TUNING.most_learnt * self.seeded)

    @property
    def best_test(self) -> Rise:
        return self.dense if self.dense.evidence >= self.thin.evidence else self.thin

    def has_just_had(self, reading: Strange) -> bool:
        """Whether that reading's sender is among those of the run that is going on."""
        is_soon = reading.at - self.last <= 1 / self.usual
        return is_soon and any(each.sender == reading.sender for each in self.latest)

    def take(self, reading: Strange, clock: int) -> None:
        if self.surge:
            self.surge.calm.add(self.usual)
            self.surge.likeness.add(reading)
        else:
            self._test(reading.at, clock)
        self.last, self.latest = reading.at, [*self.latest, reading][-TUNING.kept :]

    def _test(self, at: int, clock: int) -> None:
        ordinary, usual = max(at - self.last - 1, 0), self.usual
        thin = steps(usual, TUNING.thin * usual)
        against = max(usual, TUNING.dense_against)
        dense = steps(against, max(TUNING.dense, TUNING.thin * against))
        if self.thin.is_spent(ordinary, thin[1]) and self.dense.is_spent(ordinary, dense[1]):
            self._learn(at)
        self.thin.add(ordinary, *thin, at, clock)
        self.dense.add(ordinary, *dense, at, clock)

    def _learn(self, at: int) -> None:
        """Only a run that came to nothing is learnt, so a surge never becomes usual."""
        readings = max(at - self.settled, 1)
        weight = readings / (readings + TUNING.usual_memory)
        self.learnt += weight * (self.thin.count / readings - self.learnt)
        self.settled, self.latest = at, []

    def start_surge(self, key: int) -> Surging:
        test = self.best_test
        self.latest = [reading for reading in self.latest if reading.at >= test.start]
        likeness = Likeness()
        for reading in self.latest:
            likeness.add(reading)
        calm = Calm((self.last - test.start + 1) / test.count, test.count)
        worst = next(iter(describe(self.latest).blame), None)
        self.surge = Surging(key, test.start, test.began, calm, likeness, worst)
        return self.surge

    def reset(self, at: int) -> None:
        """Start again with no surge and no evidence."""
        self.thin, self.dense, self.latest, self.surge = Rise(), Rise(), [], None
        self.last = self.settled = at
