"""What a surge's readings were like, to know them again once they are marked normal."""

import msgspec

from stream_skel.pipeline.rates.strange import Strange
from stream_skel.pipeline.rates.tuning import TUNING

_WORDS = 16  # of one feature, that a likeness keeps


class _Values(msgspec.Struct, array_like=True):
    """Those that one feature had where it was blamed."""

    count: int = 0
    low: float = float("inf")
    high: float = float("-inf")
    words: list[str] = []

    def add(self, value: float | str) -> None:
        self.count += 1
        if not isinstance(value, str):
            self.low, self.high = min(self.low, value), max(self.high, value)
        elif value not in self.words and len(self.words) < _WORDS:
            self.words.append(value)

    def covers(self, value: float | str) -> bool:
        if isinstance(value, str):
            return value in self.words
        leeway = TUNING.leeway * (self.high - self.low)
        return self.low - leeway <= value <= self.high + leeway


class Likeness(msgspec.Struct, array_like=True):
    """The features that a surge's readings blamed, with their values and how novel they were."""

    count: int = 0
    novelty: float = 0.0
    features: dict[str, _Values] = {}

    def add(self, reading: Strange) -> None:
        self.count += 1
        self.novelty = max(self.novelty, reading.novelty)
        for feature, value in reading.most_blamed():
            self.features.setdefault(feature, _Values()).add(value)

    def covers(self, reading: Strange) -> bool:
        """Whether a reading is strange in the same way, and not much more so."""
        if not reading.blamed or reading.novelty > (1 + TUNING.leeway) * self.novelty:
            return False
        return all(
            (values := self.features.get(feature))
            and values.count >= TUNING.typical * self.count
            and values.covers(value)
            for feature, value in reading.most_blamed()
        )
