"""The numeric columns that stand for a text feature, and answers about them by feature.

A value becomes a point that its hash picks, so it needs no memory and each value has a place of
its own. One more column is 1 where the value or its combination was never seen. That column is
constant in the seed, so it makes the reading novel.
"""

import functools
import hashlib
import math
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stream_skel.model.records import Feature

AXES = 3  # of a value's point: fewer make values collide, and more drown the numeric features
WIDTH = AXES + 1
BLUR = 0.2
"""The least spread of a skeleton on those axes, in their standard deviations. A skeleton of one
value would otherwise be a needle, which the kept readings miss, so that it looks new."""
_AXES_OF = struct.Struct(f"<{AXES}H")
_MARK = "\0text"  # in a column's name, so that it clashes with no feature's


def columns_of(feature: Feature) -> list[Feature]:
    """The names of a text feature's columns: its point's axes, and last whether it is unseen."""
    return [(_MARK, feature, part) for part in range(WIDTH)]


def is_derived(column: Any) -> bool:
    return type(column) is tuple and column[:1] == (_MARK,)


def axes_among(columns: Iterable[Any]) -> list[int]:
    """The places of the columns that are axes of a value's point."""
    return [i for i, column in enumerate(columns) if is_derived(column) and column[2] < AXES]


def feature_of(column: Any) -> Feature:
    return column[1] if is_derived(column) else column


def features_of(columns: Iterable[Feature]) -> tuple[Feature, ...]:
    return tuple(dict.fromkeys(map(feature_of, columns)))


@functools.lru_cache(maxsize=4096)
def cells(word: str | None) -> tuple[float, ...]:
    """The columns of a value that was seen: its point in the unit cube, and 0. NaN if missing."""
    if word is None:
        return (math.nan,) * WIDTH
    digest = hashlib.blake2b(word.encode(), digest_size=2 * AXES).digest()
    return (*[axis / 65536 for axis in _AXES_OF.unpack(digest)], 0.0)


def _folded(
    by_column: Mapping[Feature, float], combine: Callable[[float, float], float]
) -> dict[Feature, float]:
    folded: dict[Feature, float] = {}
    for column, value in by_column.items():
        feature = feature_of(column)
        folded[feature] = (
            combine(folded.get(feature, 0.0), abs(value)) if is_derived(column) else value
        )
    return dict(sorted(folded.items(), key=lambda entry: -abs(entry[1])))


def shares_by_feature(shares: Mapping[Feature, float]) -> dict[Feature, float]:
    """Largest first. A text feature has the sum of its columns' shares."""
    return _folded(shares, float.__add__)


def moves_by_feature(moves: Mapping[Feature, float]) -> dict[Feature, float]:
    """Largest first. A text feature has its columns' largest move, which has no sign."""
    return _folded(moves, max)
