"""A file's rows in the order in which they are judged. Long form may be sorted by tag."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from stream_skel.readings import Schema
from stream_skel.readings.columns import Cells, as_list
from stream_skel.readings.ordering import needs_sorting, time_order


def joined(parts: Sequence[Cells], numeric: Sequence[str] = ()) -> Cells:
    """A file's parts as one. `numeric` names the columns of their `numbers`."""
    columns: dict[str, Any] = {name: [] for part in parts for name in (*numeric, *part.columns)}
    whole = Cells(0, columns, lines=np.concatenate([np.empty(0, int), *(p.lines for p in parts)]))
    for part in parts:
        own = {} if part.numbers is None else dict(zip(numeric, part.numbers.T, strict=True))
        for name, column in (own | part.columns).items():
            columns[name] += as_list(column)
        whole.refusals.update({whole.size + row: why for row, why in part.refusals.items()})
        whole.size += part.size
    return whole


def in_time_order(
    schema: Schema, read: Callable[[], Iterator[Cells]], *, can_repeat: bool
) -> Iterator[tuple[Cells, np.ndarray]]:
    """Parts, each with the numbers of its rows. Only a file that needs sorting is held whole."""
    if can_repeat and needs_sorting(schema, read()):
        whole = joined(list(read()), schema.numeric_fields)
        yield from whole.parts(time_order(schema, whole), schema.rows_a_batch)
        return
    count = 0
    for cells in read():
        for part, rows in cells.parts(np.arange(cells.size), schema.rows_a_batch):
            yield part, count + rows
        count += cells.size
