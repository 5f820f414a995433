"""Full sources' rows: into their backlogs where they can go, and else down their chains."""

from collections.abc import Sequence
from itertools import compress, groupby

import numpy as np

from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.live.advancing import advance
from stream_skel.pipeline.normal.clock import hours_of
from stream_skel.pipeline.results import Results

_FEW = 32  # readings from each source of a batch, past which stretches are quicker than backlogs
_NONE = np.zeros(0, np.int64)

Names = Sequence[str | None]


def decide(fleet: Fleet, results: Results, rows: np.ndarray, names: Names) -> None:
    """`names` has each row's source. It is quickest where each source's rows are together."""
    batch = results.batch
    is_live = len(rows) <= _FEW * (1 if batch.sources is None else len(batch.sources.values))
    while (
        is_live and results.explanation is None and (count := _advance(fleet, results, rows, names))
    ):
        if count == len(rows):
            return
        is_left = ~results.decided[rows]
        rows, names = rows[is_left], list(compress(names, is_left.tolist()))
    for name, run in groupby(names):
        count = len(list(run))
        fleet.changing_source(name).process(results, rows[:count])
        rows = rows[count:]


def _advance(fleet: Fleet, results: Results, rows: np.ndarray, names: Names) -> int:
    """Decide each calm source's rows until its backlog stops, and give their number.

    A source with a garbled value or a new label takes none.
    """
    batch, existing, given = results.batch, fleet.backlogs.get, _NONE
    backlogs = [existing(name) or fleet.backlog(name) for name in names]
    if batch.labels is not None or batch.garbled is not None:
        pairs = zip(backlogs, results.given(rows) or [None] * len(rows), strict=True)
        codes = [backlog and backlog.code_of(label) for backlog, label in pairs]
        left_out = {name for name, code in zip(names, codes, strict=True) if code is None}
        left_out.update(
            () if batch.garbled is None else compress(names, batch.garbled[rows].any(1))
        )
        backlogs = [None if name in left_out else existing(name) for name in names]
        given = np.array([code or 0 for code in codes])
    if (some := next(filter(None, backlogs), None)) is None:
        return 0
    addresses = np.array([backlog.address if backlog else 0 for backlog in backlogs])
    hours = hours_of(batch.times[rows], fleet.settings) if some.row.needs_hours else _NONE
    classes = np.empty(len(rows), np.int64)
    count = advance(
        some.packed, addresses, rows, batch.numbers, batch.times, hours, given,
        classes, results.decided, results.status, results.novelty,
    )  # fmt: skip
    results.labels[rows] = some.row.names[classes]
    for place in addresses.nonzero()[0].tolist():
        if not fleet.backlogs[name := names[place]].attend(results, rows.item(place)):
            del fleet.backlogs[name]
    return count
