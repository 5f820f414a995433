"""Where the readings are in a message: behind a wrapper, or several in an array."""

import contextlib
from collections.abc import Iterable
from typing import Any

from stream_skel.readings import names
from stream_skel.readings.documents import RefusedError, parse_json
from stream_skel.readings.names import Row
from stream_skel.readings.schema import Schema

WRAPPER_KEYS = frozenset({"payload", "after"})


def _decoded(inner: Any) -> Any:
    """An object that was wrapped as JSON text, as MongoDB's change events have it."""
    if isinstance(inner, str) and inner.startswith("{"):
        with contextlib.suppress(RefusedError, UnicodeError):
            return parse_json(inner.encode())
    return inner


def unwrap(document: Row, kept: Iterable[str] = ()) -> Row | None:
    """What Kafka Connect's wrapper and a change event hold. None for a row that was deleted.

    A wrapper stays on if one of the fields in `kept` reaches into it.

    >>> unwrap({"schema": {}, "payload": {"op": "c", "before": None, "after": {"flow": 3}}})
    {'flow': 3}
    """
    for key, beside in (("payload", "schema"), ("after", "op")):
        inner = _decoded(document.get(key, ...))
        if beside in document and isinstance(inner, dict | None):
            if any(name.startswith(f"{key}.") for name in kept):
                break
            if inner is None:
                return None
            when = {"ts_ms": document["ts_ms"]} if "ts_ms" in document else {}
            document = inner | when if when.keys().isdisjoint(inner) else inner
    return document


def arrays(row: Row) -> list[str]:
    """The fields that hold an array of objects."""
    cells = ((name, names.reach(row, name)) for name in names.leaves(row))
    return [name for name, cell in cells if isinstance(cell, list) and _are_objects(cell)]


def _are_objects(cells: list[Any]) -> bool:
    return bool(cells) and all(isinstance(cell, dict) for cell in cells)


def split_batch(row: Row, field: str) -> list[Any] | None:
    """The readings in an array, each with the fields that stand around it.

    >>> split_batch({"pump": "a", "metrics": [{"flow": 1}, {"flow": 2}]}, "metrics")
    [{'pump': 'a', 'flow': 1}, {'pump': 'a', 'flow': 2}]
    """
    readings = names.reach(row, field)
    if not isinstance(readings, list):
        return None
    key = field if field in row else field.partition(".")[0]
    around = {name: cell for name, cell in row.items() if name != key}
    if key != field and isinstance(inner := row.get(key), dict):
        readings = split_batch(inner, field.partition(".")[2]) or []
    return [around | item if isinstance(item, dict) else item for item in readings]


def _count_numbers(row: Row) -> int:
    return sum(isinstance(names.reach(row, name), int | float) for name in names.leaves(row))


def find_batch(rows: list[Row]) -> str | None:
    """The array that holds a seed's readings: most rows have it, and most numbers are in it."""
    rows = rows[:: 1 + len(rows) // 100]
    found = [name for row in rows for name in arrays(row)]
    field = max(found, key=found.count, default=None)
    if field is None or 2 * found.count(field) <= len(rows):
        return None
    items = [item for row in rows if field in arrays(row) for item in names.reach(row, field)]
    return field if sum(map(_count_numbers, items)) > sum(map(_count_numbers, rows)) else None


def open_envelope(schema: Schema, document: Row) -> Row | list[Any] | None:
    """The reading or the readings in a JSON object. None for a row that was deleted."""
    row = unwrap(document, schema.feature_fields) if WRAPPER_KEYS & document.keys() else document
    if row is None:
        return None
    if schema.batch is not None and (readings := split_batch(row, schema.batch)) is not None:
        return readings
    # A model that was seeded with single readings also takes them in batches.
    lacks_features = all(names.reach(row, name) is None for name in schema.feature_fields)
    if lacks_features and len(fields := arrays(row)) == 1:
        return split_batch(row, fields[0])
    return row
