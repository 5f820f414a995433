"""One strange reading, and what a number of them have in common."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.rates.tuning import TUNING
from stream_skel.pipeline.stage import Context, Stretch

_LEAST_SHARE = 0.05  # of a reading's blame, for any but the worst


class Blamed(NamedTuple):
    feature: str
    share: float
    value: float | str
    """As the classifier got it."""
    actual: float = math.nan
    expected: float = math.nan


class Strange(msgspec.Struct, array_like=True):
    at: int
    """The source's reading count."""
    label: Label | None
    novelty: float
    blamed: list[Blamed]
    """Worst first."""
    sender: str | None
    """Its own source, where one chain judges many."""

    @classmethod
    def flagged(cls, context: Context, stretch: Stretch, row: int) -> Self:
        """A reading that the classifier flags."""
        sensors, shares = context.settings.sensors, stretch.blame[row].tolist()
        blamed: list[Blamed] = []
        for j in sorted(range(len(shares)), key=shares.__getitem__, reverse=True):
            if not shares[j] > (_LEAST_SHARE if blamed else 0):
                break
            if j < len(sensors):
                value, actual = stretch.features.item(row, j), stretch.actual.item(row, j)
                expected = stretch.expected.item(row, j)
                blamed.append(Blamed(sensors[j], shares[j], value, actual, expected))
            elif (word := stretch.words[row][j - len(sensors)]) is not None:
                blamed.append(
                    Blamed(context.settings.categories[j - len(sensors)], shares[j], word)
                )
        label, novelty = stretch.labels[row], stretch.novelty.item(row)
        return cls(stretch.first + row, label, novelty, blamed, _sender(context, stretch, row))

    @classmethod
    def rare(cls, context: Context, stretch: Stretch, row: int, place: int) -> Self:
        """A reading with a rare value of the text feature at `place`."""
        blamed = Blamed(context.settings.categories[place], 1.0, stretch.words[row][place] or "")
        return cls(stretch.first + row, None, 0.0, [blamed], _sender(context, stretch, row))

    def most_blamed(self) -> list[tuple[str, float | str]]:
        others = [each for each in self.blamed[1:] if each.share >= TUNING.blamed]
        return [(each.feature, each.value) for each in self.blamed[:1] + others]


def _sender(context: Context, stretch: Stretch, row: int) -> str | None:
    sources = stretch.batch.sources
    name = None if sources is None else sources.values[sources.codes[stretch.rows[row]]]
    return None if name == context.name else name


def _majority(names: Iterable[str | None], total: int) -> str | None:
    name, count = Counter(names).most_common(1)[0]
    return name if 2 * count > total else None


def commonest_label(readings: Sequence[Strange]) -> Label | None:
    return Counter(reading.label for reading in readings).most_common(1)[0][0]


class Description(NamedTuple):
    """The fields of a `Surge` that say what its readings are like."""

    blame: dict[str, float]
    words: dict[str, str]
    values: dict[str, tuple[float, float]]
    sender: str | None


def describe(readings: Sequence[Strange]) -> Description:
    by_feature: dict[str, list[Blamed]] = {}
    for reading in readings:
        for each in reading.blamed:
            by_feature.setdefault(each.feature, []).append(each)
    sums = {name: sum(each.share for each in own) for name, own in by_feature.items()}
    described = Description({}, {}, {}, _majority((r.sender for r in readings), len(readings)))
    for name in sorted(sums, key=lambda name: -sums[name]):
        own = by_feature[name]
        described.blame[name] = sums[name] / sum(sums.values())
        # The middle one stands for them, since some are ordinary readings that came by chance.
        typical = sorted(own, key=lambda each: each.value)[len(own) // 2]
        if not isinstance(typical.value, str):
            described.values[name] = typical.actual, typical.expected
        elif (word := _majority((str(each.value) for each in own), len(readings))) is not None:
            described.words[name] = word
    return described
