"""What is said of each message or reading that was refused."""

from collections.abc import Iterator
from typing import Any

from stream_skel.pipeline.encoding import encode
from stream_skel.pipeline.records import Outcome
from stream_skel.readings import Decoded, Schema
from stream_skel.readings.messages import readings_in
from stream_skel.readings.registry import Registry

QUOTED_BYTES = 16_384
ERROR_CHARACTERS = 2_000


def of(
    group: Decoded, outcome: Outcome, schema: Schema, registry: Registry | None = None
) -> Iterator[tuple[Any, bytes]]:
    """For each refused row, its message and its letter: why, where it is, and how it starts."""
    opened, readings = None, []
    for row, (reason, error) in outcome.refusals.items():
        record = group.messages[owner := int(group.owners[row])]
        index = int(group.batch.position["index"][row]) if owner in group.arrays else None
        if index is not None and record is not opened:
            opened, readings = record, readings_in(schema, record, registry)
        text = (record.value or b"") if index is None else encode(readings[index])
        yield (
            record,
            encode(
                {
                    "reason": reason,
                    "error": error[:ERROR_CHARACTERS],
                    "partition": record.partition,
                    "offset": record.offset,
                    "index": index,
                    "message": text[:QUOTED_BYTES].decode(errors="backslashreplace"),
                    "cut": len(text) > QUOTED_BYTES,
                }
            ),
        )
