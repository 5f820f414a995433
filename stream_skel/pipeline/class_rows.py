"""A stretch's rows as the classifier takes them, and its decisions put back in their places."""

from collections.abc import Sequence

import numpy as np

from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import STATUSES, Decisions
from stream_skel.model.words import Words, spell
from stream_skel.pipeline.stage import Stretch

_UNKNOWN = STATUSES.index("unknown")


def words(stretch: Stretch, categories: Sequence[str]) -> list[Words]:
    columns = []
    for name, (codes, values) in zip(categories, stretch.categories, strict=True):
        places = codes.tolist()
        spelt = {place: None if place < 0 else spell(name, values[place]) for place in {*places}}
        columns.append(map(spelt.__getitem__, places))
    return list(zip(*columns, strict=True))


def observe(model: SkeletonClassifier, stretch: Stretch) -> Decisions:
    rows = stretch.features[:, : len(model.numeric_features)]
    given, words, explained = stretch.given, stretch.words, stretch.explained
    places = _with_a_value(rows, words)
    if places is None:
        return model.observe_rows(rows, given, words, explained)
    given = given and [given[place] for place in places]
    words = words and [words[place] for place in places]
    explained = None if explained is None else explained[places]
    return _spread(model.observe_rows(rows[places], given, words, explained), places, len(rows))


def _with_a_value(rows: np.ndarray, words: Sequence[Words]) -> np.ndarray | None:
    """The rows that the model can judge, or None for all. Health may have left a row no value."""
    if rows.size and not np.isnan(rows[:, 0].sum()):
        return None
    empty = np.isnan(rows).all(1)
    for row in np.flatnonzero(empty).tolist() if words else ():
        empty[row] = all(word is None for word in words[row])
    return np.flatnonzero(~empty) if empty.any() else None


def _spread(decisions: Decisions, places: np.ndarray, count: int) -> Decisions:
    """Decisions for `count` rows from those at `places`. The rest are unknown, but not strange."""

    def spread(values: np.ndarray, elsewhere: int = 0) -> np.ndarray:
        whole = np.full((count, *values.shape[1:]), elsewhere, values.dtype)
        whole[places] = values
        return whole

    return Decisions(
        spread(decisions.codes),
        decisions.labels,
        spread(decisions.status, _UNKNOWN),
        spread(decisions.novelty),
        spread(decisions.flagged),
        spread(decisions.blame),
        [change._replace(row=int(places[change.row])) for change in decisions.changes],
    )
