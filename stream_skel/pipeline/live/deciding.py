"""A batch's rows into their sources' backlogs."""

from collections.abc import Sequence

import numpy as np

from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.live.advancing import LAST, LEFT, advance
from stream_skel.pipeline.normal.clock import hours_of
from stream_skel.pipeline.results import Results

_FEW = 32  # readings from each source of a batch, past which stretches are quicker than backlogs
_NO_HOURS = np.zeros(0, np.int64)


def suits(results: Results, rows: np.ndarray, sources: Sequence[str | None]) -> bool:
    return len(rows) <= _FEW * len(sources) and results.explanation is None


def _not_plain(results: Results, rows: np.ndarray, names: Sequence[str | None]) -> set[str | None]:
    """The sources that sent a label or a garbled value."""
    batch = results.batch
    if batch.labels is None and batch.garbled is None:
        return set()
    special = np.zeros(len(rows), bool) if batch.garbled is None else batch.garbled[rows].any(1)
    if batch.labels is not None:
        special |= batch.labels.codes[rows] >= 0
    return {names[place] for place in special.nonzero()[0].tolist()}


def decide(
    fleet: Fleet, results: Results, rows: np.ndarray, names: Sequence[str | None]
) -> np.ndarray:
    """Decide the rows of calm sources, whose `names` are given row by row. Gives the places of the
    rows that are left, which for any one source come after those that are decided."""
    batch, not_plain = results.batch, _not_plain(results, rows, names)
    backlogs = list(map(fleet.backlogs.get, names))
    if not_plain or None in backlogs:
        own = {name: fleet.backlog(name) for name in dict.fromkeys(names) if name not in not_plain}
        backlogs = list(map(own.get, names))
    taking = list(filter(None, backlogs))
    if not taking:
        return np.arange(len(rows))
    fleet.changed.update([backlog.part_key for backlog in taking])
    needs_hours = any(backlog.needs_hours for backlog in taking)
    classes = np.empty(len(rows), np.int64)
    undecided = advance(
        taking[0].packed,
        np.array([0 if backlog is None else backlog.address for backlog in backlogs]),
        rows,
        batch.numbers,
        batch.times,
        hours_of(batch.times[rows], fleet.settings) if needs_hours else _NO_HOURS,
        classes,
        results.status,
        results.novelty,
    )
    labels, decided = results.labels, results.decided
    for row, name, backlog, slot in zip(rows.tolist(), names, backlogs, classes.tolist()):  # noqa: B905
        if slot == LAST:
            fleet.backlogs.pop(name).finish(results, row)
        elif backlog is not None and slot != LEFT:
            labels[row], decided[row] = backlog.names[slot], True
    return (classes == LEFT).nonzero()[0] if undecided else rows[:0]
