"""Messages as batches, and the choice of some of their rows."""

import copy
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from stream_skel.readings import Decoded, Refusal, Schema, read_messages
from stream_skel.readings.registry import Registry
from stream_skel.service.quarantine import FAILED, Quarantine, place_of

POSITION = ("partition", "offset", "index")
"""What a decision says of where its reading is."""
_INDEX_BITS = 16
"""Enough for the index of a reading in the longest array."""


class Fields(msgspec.Struct, frozen=True):
    """What is read from a reading besides what the model's schema names."""

    label: str | None = None
    carry: tuple[str, ...] = ()
    registry: bool = False
    """Whether a schema registry is asked how to read it."""


def _read(
    records: Sequence[Any], schema: Schema, fields: Fields, registry: Registry | None
) -> Iterator[Decoded]:
    for group in read_messages(schema.with_label(fields.label), records, fields.carry, registry):
        where = {
            name: np.fromiter(map(attrgetter(name), group.messages), np.int64)[group.owners]
            for name in ("partition", "offset")
        }
        group.batch.position = where | group.batch.position
        yield group


def refused(record: Any, refusal: Refusal, schema: Schema) -> Decoded:
    """This one message as a refused row. It is not read."""
    (group,) = _read([msgspec.structs.replace(record, value=None)], schema, Fields(), None)
    group.messages, group.batch.refusals = [record], {0: refusal}
    return group


def unpack(
    records: Sequence[Any],
    schema: Schema,
    fields: Fields,
    registry: Registry | None,
    quarantine: Quarantine,
) -> Iterator[Decoded]:
    """The messages, in batches of a bounded size. Raises RegistryUnavailableError."""
    for run, crash in quarantine.screen(records):
        if crash:
            yield refused(run[0], Refusal(FAILED, crash), schema)
        else:
            with quarantine.watching(map(place_of, run)):
                yield from _read(run, schema, fields, registry)


def row_ids(group: Decoded) -> np.ndarray:
    """(n,) numbers that tell a partition's readings apart, however they were batched."""
    position = group.batch.position
    return position["offset"] << _INDEX_BITS | position["index"]


def only(group: Decoded, kept: np.ndarray) -> Decoded:
    """The group with the rows that the mask `kept` marks."""
    if kept.all():
        return group
    part = copy.copy(group)
    part.batch, part.owners = group.batch.take(kept), group.owners[kept]
    return part
