"""The values of a text feature that the seed had, but seldom.

An attack can look just like a rare kind of healthy traffic, as a sweep looks like a few pings. No
one reading of it is strange, and only its rate gives it away.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from stream_skel.model.words import Word
from stream_skel.pipeline.rates.counting import clumping
from stream_skel.pipeline.rates.track import Track
from stream_skel.pipeline.rates.tuning import TUNING


class RareWords(msgspec.Struct):
    """A rare value is a kind of reading. None is the kind of all values that the seed lacked."""

    common: list[str]
    shares: dict[Word, float]
    """Each kind's usual share of the readings, erring high."""
    clumping: float
    tracks: dict[Word, Track] = {}

    @classmethod
    def learn(cls, words: Sequence[Word], strange: float) -> Self | None:
        """None if no value is rare, most are new, or they come in runs, as a machine's modes do.

        `strange` is the usual share of strange readings. A value that the seed lacked is left to
        the classifier, unless such values come more often than that.
        """
        counts, total = Counter(word for word in words if word is not None), len(words)
        listed = dict(counts.most_common(TUNING.words))
        open_ended = sum(c == 1 or w not in listed for w, c in counts.items()) > strange * total
        listed = {word: count for word, count in listed.items() if count > 1 or not open_ended}
        common = {word for word, count in listed.items() if count > TUNING.rare * total}
        rows: dict[Word, list[int]] = defaultdict(list)
        for row, word in enumerate(words):
            if word is not None and word not in common and (open_ended or word in listed):
                rows[word if word in listed else None].append(row)
        if sum(map(len, rows.values())) > TUNING.all_rare * total:  # a long tail, as of ports
            common, rows = set(listed), {None: rows[None]}
        if not 0 < sum(map(len, rows.values())) <= TUNING.all_rare * total:
            return None
        factor = clumping(list(map(np.array, rows.values())), total)
        shares = {kind: (len(own) + math.sqrt(len(own))) / total for kind, own in rows.items()}
        return cls(sorted(common), shares, factor) if factor < TUNING.most_clumping else None

    def find(self, words: Sequence[Word]) -> list[tuple[int, Word]]:
        """The rows that have a rare value, each with its kind."""
        passed_over, shares = {None, *self.common}, self.shares
        rare = [(row, word) for row, word in enumerate(words) if word not in passed_over]
        kinds = [(row, word if word in shares else None) for row, word in rare]
        return [(row, kind) for row, kind in kinds if kind in shares]

    def call_common(self, word: Word) -> None:
        if word is not None and word in self.shares and word not in self.common:
            self.common.append(word)
