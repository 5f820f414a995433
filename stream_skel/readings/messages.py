"""Messages into batches. What is read from a message depends on that message alone."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
import numpy as np

from stream_skel.readings import envelopes, names
from stream_skel.readings.batch import Batch, Refusal
from stream_skel.readings.columns import Cells, as_list
from stream_skel.readings.converting import convert
from stream_skel.readings.documents import RefusedError, parse_json
from stream_skel.readings.flat import flat_decoder
from stream_skel.readings.names import Row
from stream_skel.readings.objects import object_cells
from stream_skel.readings.schema import Schema
from stream_skel.readings.times import NO_TIME

if TYPE_CHECKING:
    from stream_skel.readings.registry import Registry

MAX_ARRAY = 5_000
MAX_KEY_BYTES = 4_096
MAX_CARRIED_BYTES = 65_536
"""A decision repeats its reading's key and carried fields, and must fit in a message."""
REASONS = ("tombstone", "not_json", "not_avro", "not_reading", "too_large")
"""Why a whole message may be refused."""

_BATCH_READINGS = 20_000
_BATCH_CELLS = 1_000_000
_NOT_A_READING = Refusal("not_reading", "A reading is a JSON object.")


class Message(Protocol):
    value: bytes | None
    key: bytes | None
    headers: Sequence[tuple[str, bytes | None]]
    timestamp: int | None
    """Milliseconds since 1970."""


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


def _parse(data: bytes, registry: "Registry | None") -> Any:
    if not data.startswith(b"\0"):  # a schema registry's header does
        return parse_json(data)
    from stream_skel.readings.registry import parse_framed

    return parse_framed(data, registry)


def readings_in(schema: Schema, message: Message, registry: "Registry | None" = None) -> Any:
    """A message's reading, or a list of its readings. Raises RefusedError."""
    if message.value is None:
        raise RefusedError("tombstone", "The message has no value.")
    found = _parse(message.value, registry)
    if isinstance(found, list):
        items = (envelopes.open_envelope(schema, i) if isinstance(i, dict) else i for i in found)
        return [*itertools.chain(*(i if isinstance(i, list) else [i] for i in items))]
    if not isinstance(found, dict):
        raise RefusedError("not_reading", "A message is a JSON object, or an array of them.")
    if (found := envelopes.open_envelope(schema, found)) is None:
        raise RefusedError("tombstone", "The message tells of a deleted row.")
    return found


def _beside(message: Message, name: str, alone: bool, registry: "Registry | None") -> Any:
    """A field from the headers or the key. A plain key stands for one that is wanted `alone`."""
    for header, value in reversed(message.headers or ()):
        if names.folded(header) == names.folded(name) and value is not None:
            return value.decode(errors="replace")
    key = message.key
    if key and key.startswith((b"\0", b"{", b'"')):
        with contextlib.suppress(RefusedError):
            found = _parse(key, registry)
            found = found.get("payload", found) if isinstance(found, dict) else found
            if isinstance(found, dict):
                return names.reach(found, names.match([name], found).get(name, name))
            return found if alone else None
    return key.decode(errors="replace") if key and alone else None


def _fill_sources(by: Sequence[str], cells: Cells, part: Decoded, registry: Any) -> None:
    """Where a reading does not name its source, its message may."""
    for name in by:
        column = as_list(cells.columns.get(name, [None] * cells.size))
        if None in column:
            owners = {part.owners[row] for row, cell in enumerate(column) if cell is None}
            found = {i: _beside(part.messages[i], name, len(by) == 1, registry) for i in owners}
            pairs = zip(column, part.owners.tolist(), strict=True)
            cells.columns[name] = [found[owner] if cell is None else cell for cell, owner in pairs]


def _gather(messages: Iterator[Message], decode: Any, limit: int) -> tuple[Decoded, list[Any]]:
    """The next messages, up to about `limit` readings."""
    part, readings = Decoded(), []
    kept, message = part.messages, None
    for message in messages:
        try:
            if message.key and len(message.key) > MAX_KEY_BYTES:
                raise RefusedError("too_large", f"The key has over {MAX_KEY_BYTES:,} bytes.")
            found = decode(message)
            if type(found) is list and len(found) > MAX_ARRAY:
                many = f"The array has {len(found):,} readings. Send {MAX_ARRAY:,} or fewer."
                raise RefusedError("too_large", many)
        except RefusedError as error:
            part.dead.append((message, error.refusal))
            continue
        if type(found) is list:
            part.arrays[len(kept)] = len(found)
            readings += found
        else:
            readings.append(found)
        kept.append(message)
        if len(readings) >= limit:
            break
    part.last = message
    return part, readings


def _next_cells(
    schema: Schema, messages: Sequence[Message], others: tuple[str, ...], registry: Any
) -> tuple[Decoded, Cells]:
    numeric = schema.numeric_fields
    limit = min(_BATCH_READINGS, 1 + _BATCH_CELLS // len(schema.features))
    if flat := flat_decoder(messages[0].value, numeric, others):
        with contextlib.suppress(ValueError, TypeError):
            part, readings = _gather(iter(messages), lambda m: flat.decode(m.value), limit)
            return part, flat.cells(readings)
    part, readings = _gather(iter(messages), lambda m: readings_in(schema, m, registry), limit)
    odd = {row: _NOT_A_READING for row, item in enumerate(readings) if type(item) is not dict}
    for row in odd:
        readings[row] = {}
    cells = object_cells(readings, numeric, others)
    cells.refusals = odd
    return part, cells


def _refuse_large(cells: Cells, carry: Sequence[str]) -> None:
    sizes = np.zeros(cells.size, int)
    for name in filter(cells.columns.__contains__, carry):
        sizes += np.fromiter(map(len, map(msgspec.json.encode, as_list(cells.columns[name]))), int)
    refusal = Refusal("too_large", f"The carried fields pass {MAX_CARRIED_BYTES:,} bytes.")
    cells.refusals |= dict.fromkeys(np.flatnonzero(sizes > MAX_CARRIED_BYTES).tolist(), refusal)


def read_messages(
    schema: Schema,
    messages: Sequence[Any],
    carry: Sequence[str] = (),
    registry: "Registry | None" = None,
) -> Iterator[Decoded]:
    """The messages, in batches of a bounded size. Raises RegistryUnavailableError."""
    while messages:
        part, cells = _next_cells(schema, messages, (*schema.other_fields, *carry), registry)
        messages = messages[len(part.messages) + len(part.dead) :]
        lengths = np.ones(len(part.messages), int)
        lengths[list(part.arrays)] = list(part.arrays.values())
        part.owners = np.repeat(np.arange(len(lengths)), lengths)
        _fill_sources(schema.by, cells, part, registry)
        _refuse_large(cells, carry)
        part.batch = batch = convert(schema, cells, carry)
        batch.position["index"] = np.arange(cells.size) - (lengths.cumsum() - lengths)[part.owners]
        if (untimed := batch.times == NO_TIME).any():
            stamps = np.array([message.timestamp or 0 for message in part.messages], np.int64)
            stamps = np.where((stamps > 0) & (stamps < 1e14), stamps * 1000, NO_TIME)
            batch.times = np.where(untimed, stamps[part.owners], batch.times)
        yield part


def documents_of(
    messages: Iterable[Any], by: Sequence[str] = (), registry: "Registry | None" = None
) -> list[Row]:
    """The readings in some messages as a seed for `infer_schema`, less those that are refused."""
    rows = []
    for message in messages:
        with contextlib.suppress(RefusedError):
            found = [] if message.value is None else _parse(message.value, registry)
            beside = {name: _beside(message, name, len(by) == 1, registry) for name in by}
            for item in found if isinstance(found, list) else [found]:
                if isinstance(item, dict) and (row := envelopes.unwrap(item)):
                    held = names.match(by, list(names.leaves(row)))
                    rows.append({k: v for k, v in beside.items() if k not in held and v} | row)
    return rows
