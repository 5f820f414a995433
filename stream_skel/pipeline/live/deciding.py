"""A batch's rows into their sources' backlogs."""

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter

import numpy as np

from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.live.advancing import advance
from stream_skel.pipeline.live.backlog import Backlog
from stream_skel.pipeline.normal.clock import hours_of
from stream_skel.pipeline.results import Results

_FEW = 32  # readings from each source of a batch, past which stretches are quicker than backlogs
_NONE = np.zeros(0, np.int64)
_PART_KEY, _NEEDS_HOURS = attrgetter("part_key"), attrgetter("needs_hours")


def suits(results: Results, rows: np.ndarray, sources: Sequence[str | None]) -> bool:
    return len(rows) <= _FEW * len(sources) and results.explanation is None


def _backlogs(
    fleet: Fleet, results: Results, rows: np.ndarray, names: Sequence[str | None]
) -> tuple[list[Backlog | None], np.ndarray]:
    """Each row's backlog and label. A source with a garbled value or a new label has no backlog."""
    batch, existing = results.batch, fleet.backlogs.get
    backlogs = [existing(name) or fleet.backlog(name) for name in names]
    if batch.labels is None and batch.garbled is None:
        return backlogs, _NONE
    pairs = zip(backlogs, results.given(rows) or [None] * len(rows), strict=True)
    codes = [backlog and backlog.code_of(label) for backlog, label in pairs]
    left_out = {name for name, code in zip(names, codes, strict=True) if code is None}
    if batch.garbled is not None:
        left_out.update(compress(names, batch.garbled[rows].any(1)))
    backlogs = [None if name in left_out else existing(name) for name in names]
    return backlogs, np.array([code or 0 for code in codes])


def decide(
    fleet: Fleet, results: Results, rows: np.ndarray, names: Sequence[str | None]
) -> np.ndarray | None:
    """Decide the rows of calm sources, whose `names` are given row by row. Gives the places of the
    rows that are left, if any. For any one source, they come after those that are decided."""
    batch, (backlogs, given) = results.batch, _backlogs(fleet, results, rows, names)
    if not (taking := list(filter(None, backlogs))):
        return np.arange(len(rows))
    fleet.changed.update(map(_PART_KEY, taking))
    needs_hours = any(map(_NEEDS_HOURS, taking))
    hours = hours_of(batch.times[rows], fleet.settings) if needs_hours else _NONE
    addresses = np.array([backlog.address if backlog else 0 for backlog in backlogs])
    classes = np.empty(len(rows), np.int64)
    count = advance(
        taking[0].packed, addresses, rows, batch.numbers, batch.times, hours, given,
        classes, results.decided, results.status, results.novelty,
    )  # fmt: skip
    labels, slots = results.labels, classes.tolist()
    for place, row in enumerate(rows.tolist()):
        if backlog := backlogs[place]:
            labels[row] = backlog.names[slots[place]]
    for place in addresses.nonzero()[0].tolist():
        if not fleet.backlogs[name := names[place]].attend():
            fleet.backlogs.pop(name).finish(results, rows.item(place))
    return None if count == len(rows) else (~results.decided[rows]).nonzero()[0]
