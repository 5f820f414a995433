"""Page's cumulative sums on whether each reading is strange: is the rate up, and is it back?

Between two strange readings a sum only falls, by the same step each time. So it is brought up to
date at the strange readings alone, and an ordinary reading costs nothing.
"""

import math

import msgspec

from stream_skel.pipeline.rates.tuning import TUNING

_HIGHEST = 0.9  # a rate tested against must leave room above it


def steps(usual: float, raised: float) -> tuple[float, float]:
    """What a strange reading adds to the evidence for the `raised` rate, and another takes off."""
    usual = min(usual, _HIGHEST)
    raised = min(raised, (1 + usual) / 2)
    return math.log(raised / usual), math.log((1 - usual) / (1 - raised))


class Rise(msgspec.Struct, array_like=True):
    """The evidence that the rate is up, and the run of readings that it comes from."""

    evidence: float = 0.0
    count: int = 0
    """Of strange readings in the run."""
    start: int = 0
    """The reading count at the first of them."""
    began: int = 0
    """The same moment on the clock by which trouble must last."""

    def is_spent(self, ordinary: int, fall: float) -> bool:
        return self.evidence <= ordinary * fall

    def add(self, ordinary: int, rise: float, fall: float, at: int, clock: int) -> None:
        """Take in a number of ordinary readings, and the strange one after them."""
        if self.is_spent(ordinary, fall):
            self.evidence, self.count, self.start, self.began = rise, 1, at, clock
        else:
            self.evidence += rise - ordinary * fall
            self.count += 1


class Calm(msgspec.Struct, array_like=True):
    """The evidence that a surge's rate is back at the usual one."""

    gap: float
    """The mean number of readings to a strange one in the surge."""
    count: int
    evidence: float = 0.0
    ordinary: int = 0
    """Readings since the last strange one, which `evidence` does not yet hold."""

    def _steps(self, usual: float) -> tuple[float, float]:
        return steps(usual, max(1 / self.gap, TUNING.thin * usual))

    def is_proven(self, usual: float) -> bool:
        gaps = self.count * (1 - 1 / self.gap)
        needed = TUNING.ends_at + math.log(max(gaps / TUNING.short, 1.0))
        return self.evidence + self.ordinary * self._steps(usual)[1] >= needed

    def add(self, usual: float) -> None:
        """Take in a strange reading."""
        fall, rise = self._steps(usual)
        self.evidence = max(self.evidence + self.ordinary * rise - fall, 0.0)
        self.count += 1
        self.gap += (self.ordinary + 1 - self.gap) / min(self.count, TUNING.gap_memory)
        self.ordinary = 0
