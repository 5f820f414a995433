"""One kind of strange reading: its usual rate, the evidence of a rise, and its surge."""

import msgspec

from stream_skel.model.records import Label
from stream_skel.model.words import Words
from stream_skel.pipeline.rates.evidence import Calm, Rise, steps
from stream_skel.pipeline.rates.likeness import Likeness
from stream_skel.pipeline.rates.strange import Strange, describe
from stream_skel.pipeline.rates.tuning import TUNING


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
    orphan: bool = False
    """Whether its class is gone."""

    def needs_no_look(self) -> bool:
        """Whether its next reading is only counted, as most of a long surge's are."""
        count, settled = self.calm.count, self.told or self.answered
        return settled and count > TUNING.looked_at and count % TUNING.sampled != 0


class Track(msgspec.Struct, array_like=True):
    seeded: float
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

    def add(self, at: int, clock: int) -> Rise:
        """Take in a reading outside a surge. Gives the test that now has most evidence."""
        ordinary, usual, self.last = max(at - self.last - 1, 0), self.usual, at
        thin = steps(usual, TUNING.thin * usual)
        against = max(usual, TUNING.dense_against)
        dense = steps(against, max(TUNING.dense, TUNING.thin * against))
        if self.thin.is_spent(ordinary, thin[1]) and self.dense.is_spent(ordinary, dense[1]):
            self._learn(at)
        self.thin.add(ordinary, *thin, at, clock)
        self.dense.add(ordinary, *dense, at, clock)
        return self.dense if self.dense.evidence >= self.thin.evidence else self.thin

    def _learn(self, at: int) -> None:
        """Only a run that came to nothing is learnt, so a surge never becomes usual."""
        readings = max(at - self.settled, 1)
        weight = readings / (readings + TUNING.usual_memory)
        self.learnt += weight * (self.thin.count / readings - self.learnt)
        self.settled, self.latest = at, []

    def keep(self, reading: Strange) -> None:
        self.latest.append(reading)
        del self.latest[: -TUNING.kept]

    def start_surge(self, key: int, test: Rise) -> Surging:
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
