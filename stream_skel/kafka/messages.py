"""Messages to batches of readings. What is refused here never reaches a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_skel.readings.numbers import markers
from stream_skel.kafka.decoding import Refusals, RefusedError, decoder
from stream_skel.kafka.reader import Record
from stream_skel.pipeline.encoding import encode
from stream_skel.pipeline.records import Batch
from stream_skel.pipeline.settings import Settings

MAX_KEY_BYTES = 4_096
MAX_CARRIED_BYTES = 65_536
"""A decision repeats its reading's key and carried fields, and must fit in a message."""
POSITION = ("partition", "offset", "index")
REASONS = ("tombstone", "not_json", "not_reading", "too_large")
"""Those of a dead letter, besides the pipeline's own."""

_BATCH_READINGS = 20_000
_BATCH_CELLS = 1_000_000


class Fields(msgspec.Struct, frozen=True):
    """What is read from a reading besides its features and its source."""

    label: str | None = None
    carry: tuple[str, ...] = ()


class DeadLetter(NamedTuple):
    """A refused message or, with an index, one refused reading of an array."""

    record: Record
    reason: str
    error: str
    index_in_array: int | None = None


@dataclass
class _Gathered:
    records: list[Record] = field(default_factory=list)
    sizes: dict[int, int] = field(default_factory=dict)
    readings: list[Any] = field(default_factory=list)
    refusals: Refusals = field(default_factory=dict)
    dead: list[DeadLetter] = field(default_factory=list)


@dataclass(frozen=True)
class Unpacked:
    """Consecutive messages of one partition, as a batch."""

    batch: Batch
    records: list[Record]
    """The messages that hold readings."""
    arrays: dict[int, int]
    """For each array among `records`, by its index there, its length."""
    owners: np.ndarray
    """(n,) each row's index in `records`."""
    refusals: Refusals
    """These rows are blank in the batch, so the pipeline refuses them too and learns nothing."""
    dead: list[DeadLetter]
    """The messages that were refused whole."""
    end: int
    """The offset after the last message."""


def _others(settings: Settings, fields: Fields) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (settings.by, fields.label, *fields.carry))))


def _batch(group: _Gathered, last: Record, settings: Settings, fields: Fields) -> Unpacked:
    readings, refusals, width = group.readings, group.refusals, len(settings.columns)
    rows = np.empty((len(readings), width))
    for place in range(width):
        values = map(attrgetter(f"field{place}"), readings)
        rows[:, place] = np.fromiter(values, float, len(readings))
    if numbers := [marker for marker in markers(settings.missing) if isinstance(marker, float)]:
        rows[np.isin(rows, numbers)] = np.nan
    others: dict[str | None, list[Any]] = {
        name: list(map(attrgetter(f"field{place}"), readings))
        for place, name in enumerate(_others(settings, fields), width)
    }
    carried = {name: others[name] for name in fields.carry}
    if carried:
        sizes = sum(np.fromiter(map(len, map(encode, values)), int) for values in carried.values())
        for row in np.flatnonzero(sizes > MAX_CARRIED_BYTES).tolist():
            refusals[row] = ("too_large", f"The carried fields pass {MAX_CARRIED_BYTES:,} bytes.")
    rows[list(refusals)] = np.nan

    lengths = np.ones(len(group.records), int)
    lengths[list(group.sizes)] = list(group.sizes.values())
    owners = np.repeat(np.arange(len(lengths)), lengths)
    position = (
        np.full(len(owners), last.partition),
        np.fromiter(map(attrgetter("offset"), group.records), int)[owners],
        np.arange(len(owners)) - (np.cumsum(lengths) - lengths)[owners],
    )
    batch = Batch(
        rows,
        sources=others.get(settings.by),
        labels=others.get(fields.label),
        position=dict(zip(POSITION, position, strict=True)),
        carried=carried,
    )
    return Unpacked(
        batch, group.records, group.sizes, owners, refusals, group.dead, last.offset + 1
    )


def unpack(records: list[Record], settings: Settings, fields: Fields) -> Iterator[Unpacked]:
    """The messages of one partition, in batches of a bounded size."""
    limit = min(_BATCH_READINGS, _BATCH_CELLS // len(settings.columns))
    decode = decoder(settings.columns, _others(settings, fields), settings.missing).decode
    group = _Gathered()
    for record in records:
        readings = group.readings
        try:
            if record.key and len(record.key) > MAX_KEY_BYTES:
                raise RefusedError("too_large", f"The key has over {MAX_KEY_BYTES:,} bytes.")
            found = decode(record.value, group.refusals, len(readings))
        except RefusedError as refusal:
            group.dead.append(DeadLetter(record, *refusal.args))
        else:
            if type(found) is list:
                group.sizes[len(group.records)] = len(found)
                readings += found
            else:
                readings.append(found)
            group.records.append(record)
        if len(readings) >= limit or record is records[-1]:
            yield _batch(group, record, settings, fields)
            group = _Gathered()
