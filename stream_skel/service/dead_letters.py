"""What is said of each message or reading that was refused."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from stream_skel.pipeline.encoding import encode
from stream_skel.pipeline.records import Outcome
from stream_skel.readings import Decoded, Schema
from stream_skel.readings.messages import readings_in
from stream_skel.readings.registry import Registry

QUOTED_BYTES = 16_384
ERROR_CHARACTERS = 2_000


class DeadLetter(NamedTuple):
    """A refused message or, with an index, one refused reading of an array."""

    record: Any
    reason: str
    error: str
    index_in_array: int | None = None


def of(group: Decoded, outcome: Outcome) -> list[DeadLetter]:
    """The group's refused messages and readings, in the order in which they came."""
    letters = [DeadLetter(record, *refusal) for record, refusal in group.dead]
    for row, (reason, error) in outcome.refusals.items():
        owner = int(group.owners[row])
        index = int(group.batch.position["index"][row]) if owner in group.arrays else None
        letters.append(DeadLetter(group.messages[owner], reason, error, index))
    return sorted(letters, key=lambda letter: (letter.record.offset, letter.index_in_array or 0))


def as_json(
    letters: list[DeadLetter], schema: Schema, registry: Registry | None = None
) -> Iterator[bytes]:
    """For each, why it was refused, where the whole is to be found, and how it starts."""
    opened, readings = None, []
    for record, reason, error, index in letters:
        if index is not None and record is not opened:
            opened, readings = record, readings_in(schema, record, registry)
        text = (record.value or b"") if index is None else encode(readings[index])
        yield encode(
            {
                "reason": reason,
                "error": error[:ERROR_CHARACTERS],
                "partition": record.partition,
                "offset": record.offset,
                "index": index,
                "message": text[:QUOTED_BYTES].decode(errors="backslashreplace"),
                "cut": len(text) > QUOTED_BYTES,
            }
        )
