"""Messages into batches. What is read from a message depends on that message alone."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Protocol

import msgspec
import numpy as np

from stream_skel.readings import envelopes, names
from stream_skel.readings.batch import Batch, Refusal
from stream_skel.readings.columns import Cells, as_list
from stream_skel.readings.converting import convert
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells, read_flat
from stream_skel.readings.registry import Registry, parse
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import NO_TIME, plausible

MAX_ARRAY = 5_000
MAX_KEY_BYTES = 4_096
MAX_CARRIED_BYTES = 65_536
"""A decision repeats its reading's key and carried fields, and must fit in a message."""

_BATCH_MESSAGES = 20_000
_BATCH_BYTES = 2_000_000
_READING_BYTES = 40  # about the least that one takes as JSON
_BATCH_CELLS = 1_000_000


class Message(Protocol):
    """What is read from a message, whether Kafka, MQTT or a pipe brought it."""

    value: bytes | None
    key: bytes | None
    headers: Sequence[tuple[str, bytes | None]]
    timestamp: int | None
    """Milliseconds since 1970."""


def _header(message: Message, name: str) -> bytes | None:
    """The last header of this name. Case and spaces may differ, as in a field's name."""
    for header, value in reversed(message.headers or ()):
        if names.folded(header) == names.folded(name) and value is not None:
            return value
    return None


def _value_of(message: Message, registry: Registry | None) -> Any:
    """The decoded value, or a Refusal."""
    if message.value is None:
        return Refusal("tombstone", "The message has no value.")
    return parse(message.value, registry, _header(message, "__value_schema_id"))


def source_field(message: Message, name: str, by: Sequence[str], registry: Registry | None) -> Any:
    """One of the fields `by`, from a header or a key's field of that name, or from a plain key."""
    if (header := _header(message, name)) is not None:
        return header.decode(errors="replace")
    if not message.key:
        return None
    key: Any = message.key.decode(errors="replace")
    schema_id = _header(message, "__key_schema_id")
    if schema_id or key.startswith(("\0", "\1", "{", '"')):
        parsed = parse(message.key, registry, schema_id)
        key = key if isinstance(parsed, Refusal) else parsed
    if isinstance(key, dict) and "schema" in key:  # Kafka Connect's wrapper
        key = key.get("payload")
    if isinstance(key, dict):
        return names.pick(key, (name,))[0]
    return key if len(by) == 1 and str(key).isprintable() else None


@dataclass
class Decoded:
    """Consecutive messages, as a batch. A message that is refused whole has one refused row."""

    messages: Sequence[Any]
    batch: Batch
    """A reading's position is its "index" in its message."""
    owners: np.ndarray
    """(n,) each row's place in `messages`."""
    arrays: dict[int, int]
    """For each of `messages` that holds an array of readings, by its place, the array's length."""


def readings_in(schema: Schema, message: Message, registry: Registry | None = None) -> Any:
    """A message's reading, a list of its readings, or what stands in their place."""
    if message.key and len(message.key) > MAX_KEY_BYTES:
        return Refusal("too_large", f"The key has over {MAX_KEY_BYTES:,} bytes.")
    found = envelopes.unpack(_value_of(message, registry), schema.feature_fields, schema.batch)
    if isinstance(found, list) and len(found) > MAX_ARRAY:
        many = f"The array has {len(found):,} readings. Send {MAX_ARRAY:,} or fewer."
        return Refusal("too_large", many)
    return found


def _cells(
    schema: Schema, messages: Sequence[Any], others: tuple[str, ...], registry: Registry | None
) -> tuple[Cells, dict[int, int], int]:
    """The cells of the first messages, their `Decoded.arrays`, and how many messages those are."""
    keys = filter(None, map(attrgetter("key"), messages))
    flat = read_flat([*map(attrgetter("value"), messages)], schema.numeric_fields, others)
    longest_key = max(map(len, keys), default=0)
    if flat and longest_key <= MAX_KEY_BYTES and max(flat[1].values(), default=0) <= MAX_ARRAY:
        return *flat, len(messages)
    found, count = [], 0
    for message in messages:
        found.append(one := readings_in(schema, message, registry))
        count += len(one) if type(one) is list else 1
        if count * len(schema.features) >= _BATCH_CELLS:
            break
    readings, arrays = envelopes.flatten(found)
    return object_cells(readings, schema.numeric_fields, others), arrays, len(found)


def _next_count(schema: Schema, messages: Sequence[Any]) -> int:
    """How many messages make a batch of a bounded size. Each reading takes some bytes."""
    most = min(_BATCH_BYTES, _BATCH_CELLS * _READING_BYTES // len(schema.features))
    return 1 + int(np.cumsum([len(m.value or b"") for m in messages]).searchsorted(most))


def _fill_sources(
    cells: Cells,
    by: Sequence[str],
    messages: Sequence[Any],
    owners: np.ndarray,
    registry: Registry | None,
) -> None:
    """Where a reading does not name its source, take that of its message's headers or key."""
    for name in by:
        if None in (column := as_list(cells.columns[name])):
            named = functools.cache(lambda i, n=name: source_field(messages[i], n, by, registry))
            cells.columns[name] = [
                named(owner) if cell is None and row not in cells.refusals else cell
                for row, (cell, owner) in enumerate(zip(column, owners.tolist(), strict=True))
            ]


def _refuse_large(cells: Cells, carry: Sequence[str]) -> None:
    sizes = np.zeros(cells.size, int)
    for name in carry:
        sizes += np.fromiter(map(len, map(msgspec.json.encode, as_list(cells.columns[name]))), int)
    refusal = Refusal("too_large", f"The carried fields pass {MAX_CARRIED_BYTES:,} bytes.")
    cells.refusals |= dict.fromkeys(np.flatnonzero(sizes > MAX_CARRIED_BYTES).tolist(), refusal)


def read_messages(
    schema: Schema,
    messages: Sequence[Any],
    carry: Sequence[str] = (),
    registry: Registry | None = None,
) -> Iterator[Decoded]:
    """The messages, in batches of a bounded size. Raises RegistryUnavailableError."""
    others = (*schema.other_fields, *carry)
    start = 0
    while some := messages[start : start + _BATCH_MESSAGES]:
        some = some[: _next_count(schema, some)]
        cells, arrays, count = _cells(schema, some, others, registry)
        some, start, lengths = some[:count], start + count, envelopes.counts(count, arrays)
        owners = np.repeat(np.arange(count), lengths)
        _fill_sources(cells, schema.by, some, owners, registry)
        _refuse_large(cells, carry)
        batch = convert(schema, cells, carry)
        batch.position["index"] = np.arange(cells.size) - (lengths.cumsum() - lengths)[owners]
        if (untimed := batch.times == NO_TIME).any():
            stamps = np.array([*map(attrgetter("timestamp"), some)], np.float64)
            stamps = plausible(np.where(stamps > 0, stamps * 1000, np.nan))  # Kafka's none is -1
            batch.times = np.where(untimed, stamps[owners], batch.times)
        yield Decoded(some, batch, owners, arrays)


def documents_of(
    messages: Iterable[Any], by: Sequence[str] = (), registry: Registry | None = None
) -> list[Row]:
    """The readings in some messages as a seed for `infer_schema`, less those that are refused."""
    rows = []
    for message in messages:
        found = envelopes.listed(envelopes.unpack(_value_of(message, registry)))
        named = {name: source_field(message, name, by, registry) for name in by}
        for row in (item for item in found if isinstance(item, dict) and item):
            held = names.match(by, names.leaves(row))
            rows.append({k: v for k, v in named.items() if k not in held and v} | row)
    return rows
