"""A source that a message names beside its value: in a header, or in its key."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.readings import names
from stream_skel.readings.columns import Cells, as_list
from stream_skel.readings.documents import RefusedError
from stream_skel.readings.registry import Registry, parse


def beside(message: Any, name: str, by: Sequence[str], registry: Registry | None) -> Any:
    """One of the fields `by`, from a header or a key of that name, or else from a plain key."""
    for header, value in reversed(message.headers or ()):
        if names.folded(header) == names.folded(name) and value is not None:
            return value.decode(errors="replace")
    if not message.key:
        return None
    key: Any = message.key.decode(errors="replace")
    if key.startswith(("\0", "{", '"')):
        with contextlib.suppress(RefusedError):
            key = parse(message.key, registry)
    if isinstance(key, dict) and "schema" in key:  # Kafka Connect's wrapper
        key = key.get("payload")
    if isinstance(key, dict):
        return names.reach(key, names.match([name], key).get(name, name))
    return key if len(by) == 1 and str(key).isprintable() else None


def fill_sources(
    cells: Cells, by: Sequence[str], messages: list[Any], owners: np.ndarray, registry: Any
) -> None:
    """Where a reading does not name its source, take that of its message, `messages[owner]`."""
    for name in by:
        column = as_list(cells.columns.get(name, [None] * cells.size))
        if None in column:
            pairs = list(zip(column, owners.tolist(), strict=True))
            nameless = {owner for cell, owner in pairs if cell is None}
            found = {owner: beside(messages[owner], name, by, registry) for owner in nameless}
            cells.columns[name] = [found[owner] if cell is None else cell for cell, owner in pairs]
