"""Which values of the text features, and which combinations of them, the seed batch had."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any, Self

from stream_skel.model.words import Words

MOST_ENTRIES = 4096
"""Values or combinations kept for one group of features."""
_MOST_COMBINED = 8  # features whose pairs are kept, those with the fewest values first

Group = tuple[int, ...]
"""Places among the text features."""


def _part(words: Words, group: Group) -> Words | None:
    """A reading's words in a group, or None if one is missing."""
    part = tuple([words[place] for place in group])
    return None if None in part else part


class Vocabulary:
    """The groups of features whose values the seed nearly exhausts, each with those values.

    The share of the seed whose value occurs only once tells how often a later reading will bring
    a new one (Good and Turing). Where that is often, as with a client's port, a new value is no
    evidence, and the group is left out.
    """

    def __init__(self) -> None:
        self._seen: dict[Group, dict[Words, None]] = {}
        """Single features first, then pairs, then all together."""

    @classmethod
    def learn(cls, seed: Sequence[Words], false_alarm_rate: float) -> Self:
        """Take groups for as long as they would together flag at most that share of the seed."""
        vocabulary, readings = cls(), Counter(seed)
        flagged: set[Words] = set()

        def take(group: Group) -> bool:
            parts = {words: part for words in readings if (part := _part(words, group))}
            counts: Counter[Words] = Counter()
            for words, part in parts.items():
                counts[part] += readings[words]
            lone = flagged | {words for words, part in parts.items() if counts[part] == 1}
            rare = len(lone - flagged) <= false_alarm_rate * counts.total()
            if not (rare and 0 < len(counts) <= MOST_ENTRIES):
                return False
            if len(lone) > false_alarm_rate * len(seed):
                return False
            flagged.update(lone)
            vocabulary._seen[group] = dict.fromkeys(counts)
            return True

        variety = [len(set(column)) for column in zip(*readings, strict=True)]
        places = sorted(range(len(variety)), key=variety.__getitem__)
        closed = [place for place in places if take((place,))][:_MOST_COMBINED]
        for pair in combinations(closed, 2):
            take(pair)
        if len(closed) > 2:
            take(tuple(closed))
        return vocabulary

    def add(self, readings: Iterable[Words]) -> None:
        """Take these readings' values as seen, as far as there is room."""
        distinct = dict.fromkeys(readings)
        for group, seen in self._seen.items():
            for words in distinct:
                if len(seen) < MOST_ENTRIES and (part := _part(words, group)):
                    seen[part] = None

    def unseen(self, words: Words) -> set[int]:
        """The features whose value is new, or that make up the smallest new combination."""
        new: set[int] = set()
        for group, seen in self._seen.items():
            part = _part(words, group)
            if part and part not in seen and new.isdisjoint(group):
                new.update(group)
        return new

    @property
    def places(self) -> list[int]:
        """The features that `unseen` looks at."""
        return [group[0] for group in self._seen if len(group) == 1]

    def values(self, place: int) -> list[str]:
        """The values of one feature, or none if a new one is no evidence."""
        return [word for (word,) in self._seen.get((place,), ()) if word is not None]

    def to_state(self) -> list[Any]:
        return [[list(group), list(map(list, seen))] for group, seen in self._seen.items()]

    @classmethod
    def from_state(cls, state: list[tuple[Group, list[Words]]], features: int) -> Self:
        vocabulary = cls()
        for group, seen in state:
            known = all(0 <= place < features for place in group)
            if not (known and all(len(part) == len(group) for part in seen)):
                raise ValueError("a vocabulary of other features")
            vocabulary._seen[group] = dict.fromkeys(seen)
        return vocabulary
