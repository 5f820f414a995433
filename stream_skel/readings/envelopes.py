"""Where the readings are in a JSON value: behind a wrapper, or several in an array."""

import base64
import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_skel.readings import names
from stream_skel.readings.batch import Refusal
from stream_skel.readings.documents import parse_json
from stream_skel.readings.names import Row

WRAPPER_KEYS = frozenset({"payload", "after", "__deleted"})
"""A flat object with none of these keys is a reading as it stands."""
DELETED = Refusal("tombstone", "It tells of a deleted row.")

_CONNECT_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_SAMPLED = 100  # rows that show whether a seed comes in batches


def _decimal(unscaled: Any, scale: Any) -> Any:
    """Kafka Connect's decimal: an integer's bytes, in base64 if in JSON. Else `unscaled` as is."""
    with contextlib.suppress(ValueError, TypeError):
        data = base64.b64decode(unscaled, validate=True) if type(unscaled) is str else unscaled
        return float(f"{int.from_bytes(data, signed=True)}e{-int(scale)}")
    return unscaled


def _with_decimals(value: Any, schema: Any) -> Any:
    """A payload with a number for each decimal that its Kafka Connect schema describes."""
    match schema, value:
        case {"name": name, "parameters": {"scale": scale}}, str() if name == _CONNECT_DECIMAL:
            return _decimal(value, scale)
        case {"fields": [*fields]}, dict():
            own = {str(field.get("field")): field for field in fields if isinstance(field, dict)}
            return {key: _with_decimals(cell, own.get(key)) for key, cell in value.items()}
    return value


def _is_scaled(cell: Any) -> bool:
    """Whether this is Debezium's decimal for a column with no fixed scale. It needs no schema."""
    return (
        type(cell) is dict
        and cell.keys() == {"scale", "value"}
        and isinstance(cell["value"], str | bytes)
        and type(cell["scale"]) is int
    )


def _decoded(inner: Any) -> Any:
    """An object that was wrapped as JSON text, as MongoDB's change events have it."""
    is_json = isinstance(inner, str) and inner.startswith("{")
    return parse_json(inner.encode(errors="surrogatepass")) if is_json else inner


def _unwrap(row: Row, features: Sequence[str]) -> Row | Refusal:
    """What Kafka Connect's wrapper and a change event hold, unless a feature reaches into them."""
    for key, companion in (("payload", "schema"), ("after", "op")):
        if companion in row and isinstance(inner := _decoded(row.get(key, ...)), dict | None):
            if any(name.startswith(f"{key}.") for name in features):
                break
            if inner is None:
                return DELETED
            when = {"ts_ms": row["ts_ms"]} if "ts_ms" in row and "ts_ms" not in inner else {}
            row = _with_decimals(inner, row.get("schema")) | when
    if str(row.get("__deleted")).lower() == "true":
        return DELETED
    if dict in map(type, row.values()):
        return row | {k: _decimal(v["value"], v["scale"]) for k, v in row.items() if _is_scaled(v)}
    return row


def _arrays(row: Row) -> dict[str, list[Row]]:
    """The fields that hold an array of objects."""
    return {
        name: cell
        for name, cell in names.leaves(row).items()
        if isinstance(cell, list) and cell and all(isinstance(item, dict) for item in cell)
    }


def _split(row: Row, field: str) -> list[Any]:
    """The items of the array in `field`, each with the fields that stand around the array."""
    key, _, rest = (field, "", "") if field in row else field.partition(".")
    items = _split(row[key], rest) if rest and isinstance(row.get(key), dict) else row.get(key)
    if not isinstance(items, list):
        return [row]
    around = {name: cell for name, cell in row.items() if name != key}
    return [around | item if isinstance(item, dict) else item for item in items]


def unpack(value: Any, features: Sequence[str] = (), batch: str | None = None) -> Any:
    """The reading in a JSON value, or a list if it holds an array of them.

    `batch` is the field for that array. A model that was seeded with single readings has none, and
    opens an object's only array if its `features` are not found outside. What is no reading stays
    as it is, and a deleted row becomes `DELETED`.

    >>> unpack({"schema": {}, "payload": {"op": "c", "before": None, "after": {"flow": 3}}})
    {'flow': 3}
    >>> unpack({"pump": "a", "metrics": [{"flow": 1}, {"flow": 2}]}, ["flow"])
    [{'pump': 'a', 'flow': 1}, {'pump': 'a', 'flow': 2}]
    """
    if isinstance(value, list):
        parts = (listed(unpack(i, features, batch)) if isinstance(i, dict) else [i] for i in value)
        return [found for part in parts for found in part]
    row = _unwrap(value, features) if isinstance(value, dict) else value
    if not isinstance(row, dict):
        return row
    if batch is not None and isinstance(names.reach(row, batch), list):
        return _split(row, batch)
    lacks_features = features and all(names.reach(row, name) is None for name in features)
    if lacks_features and len(arrays := _arrays(row)) == 1:
        return _split(row, *arrays)
    return row


def listed(found: Any) -> list[Any]:
    return found if isinstance(found, list) else [found]


def refusal_of(found: Any) -> Refusal:
    """Why something that stands in the place of a reading is none."""
    if isinstance(found, Refusal):
        return found
    return Refusal("not_reading", "A reading is a JSON object. Name each value.")


def flatten(found: list[Any]) -> tuple[list[Any], dict[int, int]]:
    """The readings found in several values, and by its place the length of each array of them."""
    if list not in set(map(type, found)):
        return found, {}
    arrays = {place: len(one) for place, one in enumerate(found) if type(one) is list}
    return [reading for one in found for reading in listed(one)], arrays


def counts(size: int, arrays: dict[int, int]) -> np.ndarray:
    """(size,) how many readings each value held, given the `arrays` of `flatten`."""
    held = np.ones(size, int)
    held[list(arrays)] = list(arrays.values())
    return held


def _count_numbers(row: Row) -> int:
    return sum(isinstance(cell, int | float) for cell in names.leaves(row).values())


def _find_batch(rows: list[Row]) -> str | None:
    """The array that holds a seed's readings: most rows have it, and most numbers are in it."""
    rows = rows[:: 1 + len(rows) // _SAMPLED]
    found = [name for row in rows for name in _arrays(row)]
    field = max(found, key=found.count, default=None)
    if field is None or 2 * found.count(field) <= len(rows):
        return None
    items = [item for row in rows for item in _arrays(row).get(field, ())]
    return field if sum(map(_count_numbers, items)) > sum(map(_count_numbers, rows)) else None


def unpack_seed(values: list[Any]) -> tuple[list[Row], str | None]:
    """The readings in a seed's JSON values, and the field in which these hold arrays of them."""

    def readings(batch: str | None) -> list[Row]:
        found = (one for value in values for one in listed(unpack(value, (), batch)))
        return [one for one in found if isinstance(one, dict)]

    rows = readings(None)
    batch = _find_batch(rows)
    return rows if batch is None else readings(batch), batch
