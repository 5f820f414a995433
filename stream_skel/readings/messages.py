"""Messages into batches. What is read from a message depends on that message alone."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Protocol

import msgspec
import numpy as np

from stream_skel.readings import envelopes, names
from stream_skel.readings.batch import Batch, Refusal
from stream_skel.readings.columns import Cells, as_list
from stream_skel.readings.converting import convert
from stream_skel.readings.documents import RefusedError
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells, read_flat
from stream_skel.readings.registry import Registry, parse
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import NO_TIME, plausible

MAX_ARRAY = 5_000
MAX_KEY_BYTES = 4_096
MAX_CARRIED_BYTES = 65_536
"""A decision repeats its reading's key and carried fields, and must fit in a message."""
REASONS = ("tombstone", "not_json", "not_avro", "not_reading", "too_large")
"""Why a whole message may be refused."""

_BATCH_MESSAGES = 20_000
_BATCH_BYTES = 2_000_000
_READING_BYTES = 40  # about the least that one takes as JSON
_BATCH_CELLS = 1_000_000


class Message(Protocol):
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
    """The decoded value. Raises RefusedError."""
    if message.value is None:
        raise RefusedError("tombstone", "The message has no value.")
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
        with contextlib.suppress(RefusedError):
            key = parse(message.key, registry, schema_id)
    if isinstance(key, dict) and "schema" in key:  # Kafka Connect's wrapper
        key = key.get("payload")
    if isinstance(key, dict):
        return names.pick(key, (name,))[0]
    return key if len(by) == 1 and str(key).isprintable() else None


@dataclass
class Decoded:
    """Consecutive messages, as a batch."""

    batch: Batch = field(init=False)
    """A reading's position is its "index" in its message."""
    owners: np.ndarray = field(init=False)
    """(n,) each reading's place in `messages`."""
    last: Any = None
    """The last message, whether it was refused or not."""
    messages: list[Any] = field(default_factory=list)
    """Those that hold readings."""
    arrays: dict[int, int] = field(default_factory=dict)
    """For each of `messages` that holds an array of readings, by its place, the array's length."""
    dead: list[tuple[Any, Refusal]] = field(default_factory=list)
    """The messages that were refused whole."""


def readings_in(schema: Schema, message: Message, registry: Registry | None = None) -> Any:
    """A message's reading, or a list of its readings. Raises RefusedError."""
    if message.key and len(message.key) > MAX_KEY_BYTES:
        raise RefusedError("too_large", f"The key has over {MAX_KEY_BYTES:,} bytes.")
    found = envelopes.unpack(_value_of(message, registry), schema.feature_fields, schema.batch)
    if not isinstance(found, dict | list):
        raise RefusedError(*envelopes.refusal_of(found))
    if isinstance(found, list) and len(found) > MAX_ARRAY:
        many = f"The array has {len(found):,} readings. Send {MAX_ARRAY:,} or fewer."
        raise RefusedError("too_large", many)
    return found


def _read_flat(
    messages: Sequence[Any], numeric: tuple[str, ...], others: tuple[str, ...]
) -> tuple[Decoded, Cells] | None:
    """The short cut, which gives up if any message is out of the ordinary."""
    keys = filter(None, map(attrgetter("key"), messages))
    flat = read_flat([*map(attrgetter("value"), messages)], numeric, others)
    if flat is None or max(map(len, keys), default=0) > MAX_KEY_BYTES:
        return None
    cells, arrays = flat
    part = Decoded(last=messages[-1], messages=list(messages), arrays=arrays)
    return None if max(arrays.values(), default=0) > MAX_ARRAY else (part, cells)


def _read_any(
    schema: Schema, messages: Sequence[Any], others: tuple[str, ...], registry: Registry | None
) -> tuple[Decoded, Cells]:
    part, found, count = Decoded(), [], 0
    for message in messages:
        part.last = message
        try:
            one = readings_in(schema, message, registry)
        except RefusedError as error:
            part.dead.append((message, error.refusal))
            continue
        part.messages.append(message)
        found.append(one)
        count += len(one) if type(one) is list else 1
        if count * len(schema.features) >= _BATCH_CELLS:
            break
    readings, part.arrays = envelopes.flatten(found)
    return part, object_cells(readings, schema.numeric_fields, others)


def _next_count(schema: Schema, messages: Sequence[Any]) -> int:
    """How many messages make a batch of a bounded size. Each reading takes some bytes."""
    most = min(_BATCH_BYTES, _BATCH_CELLS * _READING_BYTES // len(schema.features))
    return 1 + int(np.cumsum([len(m.value or b"") for m in messages]).searchsorted(most))


def _fill_sources(
    cells: Cells, by: Sequence[str], part: Decoded, registry: Registry | None
) -> None:
    """Where a reading does not name its source, take that of its message's headers or key."""
    for name in by:
        if None in (column := as_list(cells.columns[name])):
            pairs = list(zip(column, part.owners.tolist(), strict=True))
            nameless = {owner for cell, owner in pairs if cell is None}
            found = {i: source_field(part.messages[i], name, by, registry) for i in nameless}
            cells.columns[name] = [found[owner] if cell is None else cell for cell, owner in pairs]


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
        flat = _read_flat(some, schema.numeric_fields, others)
        part, cells = flat or _read_any(schema, some, others, registry)
        start += len(part.messages) + len(part.dead)
        lengths = envelopes.counts(len(part.messages), part.arrays)
        part.owners = np.repeat(np.arange(len(lengths)), lengths)
        _fill_sources(cells, schema.by, part, registry)
        _refuse_large(cells, carry)
        part.batch = batch = convert(schema, cells, carry)
        batch.position["index"] = np.arange(cells.size) - (lengths.cumsum() - lengths)[part.owners]
        if (untimed := batch.times == NO_TIME).any():
            stamps = np.array([*map(attrgetter("timestamp"), part.messages)], np.float64)
            stamps = plausible(np.where(stamps > 0, stamps * 1000, np.nan))  # Kafka's none is -1
            batch.times = np.where(untimed, stamps[part.owners], batch.times)
        yield part


def documents_of(
    messages: Iterable[Any], by: Sequence[str] = (), registry: Registry | None = None
) -> list[Row]:
    """The readings in some messages as a seed for `infer_schema`, less those that are refused."""
    rows = []
    for message in messages:
        with contextlib.suppress(RefusedError):
            found = envelopes.listed(envelopes.unpack(_value_of(message, registry)))
            named = {name: source_field(message, name, by, registry) for name in by}
            for row in (item for item in found if isinstance(item, dict) and item):
                held = names.match(by, names.leaves(row))
                rows.append({k: v for k, v in named.items() if k not in held and v} | row)
    return rows
