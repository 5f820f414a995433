"""What strange readings are like: to describe a surge, and to know again what was marked normal."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.rates.tuning import TUNING

_WORDS = 16  # of one feature, that a likeness keeps


class Strange(msgspec.Struct, array_like=True):
    """One strange reading. Features are given by their names."""

    at: int
    label: Label | None
    novelty: float
    blamed: list[tuple[str, float, float | str]]
    """Its worst few features, each with its share of the blame and its value."""

    def most_blamed(self) -> list[tuple[str, float | str]]:
        chosen = self.blamed[:1] + [b for b in self.blamed[1:] if b[1] >= TUNING.blamed]
        return [(feature, value) for feature, _, value in chosen]


def commonest_label(readings: Sequence[Strange]) -> Label | None:
    return Counter(reading.label for reading in readings).most_common(1)[0][0]


def blame_and_words(readings: Sequence[Strange]) -> tuple[dict[str, float], dict[str, str]]:
    """Each feature's share of the blame, largest first, and each text feature's commonest value."""
    shares: dict[str, float] = {}
    values: Counter[tuple[str, str]] = Counter()
    for reading in readings:
        for feature, share, value in reading.blamed:
            shares[feature] = shares.get(feature, 0.0) + share
            if isinstance(value, str):
                values[feature, value] += 1
    total, worst = sum(shares.values()), sorted(shares, key=lambda feature: -shares[feature])
    words = dict(pair for pair, _ in reversed(values.most_common()))
    return {feature: shares[feature] / total for feature in worst}, words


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
