"""Messages to batches of readings. What is refused here never reaches a model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_skel.kafka.reader import Record
from stream_skel.stream.encoding import encode
from stream_skel.stream.records import Batch
from stream_skel.stream.settings import Settings
from stream_skel.tables.formats import markers
from stream_skel.tables.names import column, depth

MAX_ARRAY = 5_000
MAX_DEPTH = 500
"""Well under the recursion limit, so that a refusal does not depend on the caller's stack."""
MAX_ECHO_BYTES = 65_536
"""The limit on a key, and on a reading's carried fields, since a decision repeats both."""
POSITION = ("partition", "offset", "index")
REASONS = ("tombstone", "not_json", "not_reading", "too_large")
"""Those of a dead letter, besides the pipeline's own."""

_BATCH_READINGS = 20_000
_BATCH_CELLS = 1_000_000
_NUMBERS = {float, int, bool, type(None)}

_decode = msgspec.json.Decoder().decode
_decode_infinities = msgspec.json.Decoder(float_hook=float).decode
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]|\\.)*+"?|NaN|Infinity', re.DOTALL)
_CONSTANTS = {b"NaN": b"null", b"Infinity": b"1e999"}

Reading = dict[str, Any]


class Fields(msgspec.Struct, frozen=True):
    """What is read from a reading besides its features and its source."""

    label: str | None = None
    carry: tuple[str, ...] = ()


class DeadLetter(NamedTuple):
    """A refused message or, with `index`, one refused reading of an array."""

    record: Record
    reason: str
    error: str
    index_in_array: int | None = None
    reading: Any = None


@dataclass
class Unpacked:
    """The readings of consecutive messages of one partition."""

    records: list[Record] = field(default_factory=list)
    """The messages that hold readings."""
    sizes: dict[int, int] = field(default_factory=dict)
    """For each array among `records`, by its index there, its length."""
    readings: list[Any] = field(default_factory=list)
    dead: list[DeadLetter] = field(default_factory=list)
    end: int = 0
    """The offset after the last message."""


class _RefusedError(Exception):
    """The arguments are a reason and a sentence."""


def _parse(value: bytes | None) -> Any:
    """The JSON in a message. NaN and Infinity, which Python's `json` writes, are understood."""
    if value is None:
        raise _RefusedError("tombstone", "The message has no value.")
    try:
        try:
            return _decode(value)
        except msgspec.DecodeError:
            strict = _STRING_OR_CONSTANT.sub(lambda m: _CONSTANTS.get(m[0], m[0]), value)
            return _decode_infinities(strict)
    except ValueError as error:
        raise _RefusedError("not_json", f"The message is not JSON in UTF-8: {error}.") from None
    except RecursionError:
        raise _RefusedError("too_large", f"The message nests over {MAX_DEPTH} deep.") from None


def _document(record: Record) -> Reading | list[Any]:
    value, key = record.value, record.key
    document = _parse(value)
    if type(document) is dict:
        count = 1
    elif type(document) is not list:
        raise _RefusedError("not_reading", "A message is a JSON object, or an array of them.")
    elif (count := len(document)) > MAX_ARRAY:
        raise _RefusedError(
            "too_large", f"The array has {count:,} readings. Send {MAX_ARRAY:,} or fewer."
        )
    if key is not None and len(key) > MAX_ECHO_BYTES:
        raise _RefusedError("too_large", f"The key has over {MAX_ECHO_BYTES:,} bytes.")
    if len(value) > 2 * MAX_DEPTH:
        openings = value.count(b"{") + value.count(b"[")
        # Each reading beside the deepest takes one opening, unless some are not objects.
        spare = count - 1 if type(document) is list and set(map(type, document)) == {dict} else 0
        if openings - spare > MAX_DEPTH and depth(document) > MAX_DEPTH:
            raise _RefusedError("too_large", f"The message nests over {MAX_DEPTH} deep.")
    return document


def unpack(records: list[Record], width: int) -> Iterator[Unpacked]:
    """Parse the messages, in groups whose readings of `width` features make a bounded batch."""
    limit = min(_BATCH_READINGS, _BATCH_CELLS // width)
    group = Unpacked()
    for record in records:
        try:
            document = _document(record)
        except _RefusedError as refusal:
            group.dead.append(DeadLetter(record, *refusal.args))
        else:
            if isinstance(document, dict):
                group.readings.append(document)
            else:
                group.sizes[len(group.records)] = len(document)
                group.readings += document
            group.records.append(record)
        if len(group.readings) >= limit or record is records[-1]:
            group.end = record.offset + 1
            yield group
            group = Unpacked()


Refusals = dict[int, tuple[str, str]]
"""A reason and a sentence, by row."""


def _feature(
    values: list[Any], name: str, missing: tuple[str, ...], refusals: Refusals
) -> np.ndarray:
    """One feature's column. None becomes NaN, and a huge integer infinity."""
    if _NUMBERS.issuperset(map(type, values)):
        try:
            return np.array(values, float)
        except OverflowError:
            pass
    for row, value in enumerate(values):
        if type(value) is int:
            values[row] = float(str(value))
        elif value in missing:
            values[row] = None
        elif type(value) not in _NUMBERS:
            shown = encode(value)[:40].decode(errors="ignore")
            refusals.setdefault(row, ("value", f"The feature {name!r} is {shown}, not a number."))
            values[row] = None
    return np.array(values, float)


@dataclass(frozen=True)
class Readings:
    """A batch, and for each of its rows the message that it came in."""

    batch: Batch
    owners: np.ndarray
    """(n,) indexes into `Unpacked.records`."""
    refusals: Refusals
    """These rows are blank in the batch, so the pipeline refuses them too and learns nothing."""


def to_batch(group: Unpacked, partition: int, settings: Settings, fields: Fields) -> Readings:
    """The group's readings as the pipeline takes them."""
    readings, refusals = group.readings, Refusals()
    columns, by = settings.columns, settings.by
    if not {dict}.issuperset(map(type, readings)):
        for row, reading in enumerate(readings):
            if type(reading) is not dict:
                refusals[row] = ("not_reading", "A reading is a JSON object.")
        readings = [{} if row in refusals else r for row, r in enumerate(readings)]

    rows = np.empty((len(readings), len(columns)))
    for place, name in enumerate(columns):
        rows[:, place] = _feature(column(readings, name), name, settings.missing, refusals)
    if numbers := [marker for marker in markers(settings.missing) if isinstance(marker, float)]:
        rows[np.isin(rows, numbers)] = np.nan
    carried = {name: column(readings, name) for name in fields.carry}
    if carried:
        sizes = sum(np.fromiter(map(len, map(encode, values)), int) for values in carried.values())
        for row in np.flatnonzero(sizes > MAX_ECHO_BYTES).tolist():
            refusals[row] = ("too_large", f"The carried fields have over {MAX_ECHO_BYTES:,} bytes.")
    rows[list(refusals)] = np.nan

    lengths = np.ones(len(group.records), int)
    lengths[list(group.sizes)] = list(group.sizes.values())
    owners = np.repeat(np.arange(len(lengths)), lengths)
    position = (
        np.full(len(owners), partition),
        np.array([record.offset for record in group.records], int)[owners],
        np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners],
    )
    batch = Batch(
        rows,
        sources=column(readings, by) if by else None,
        labels=column(readings, fields.label) if fields.label else None,
        position=dict(zip(POSITION, position, strict=True)),
        carried=carried,
    )
    return Readings(batch, owners, refusals)
