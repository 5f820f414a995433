"""An outcome as messages: decisions, events and dead letters, each small enough for Kafka."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.transactions import Headers, Message
from stream_skel.pipeline.encoding import Choice, decision_records, encode
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.readings import Decoded
from stream_skel.readings.messages import MAX_KEY_BYTES

_QUOTED_BYTES = 16_384
ERROR_CHARACTERS = 2_000

ByPartition = dict[int, list[Message]]
"""An answer goes under the number of the partition on which its reading came."""


class DeadLetter(NamedTuple):
    """A refused message or, with an index, one refused reading of an array."""

    record: ReadingRecord
    reason: str
    error: str
    index_in_array: int | None = None


def _arrays(decisions: list[Any]) -> Iterator[bytes]:
    """One JSON array or, where that would be too large, several."""
    whole = encode(decisions)
    if len(whole) <= MAX_MESSAGE_BYTES - MAX_KEY_BYTES or len(decisions) == 1:
        yield whole
    else:
        half = len(decisions) // 2
        yield from _arrays(decisions[:half])
        yield from _arrays(decisions[half:])


def decisions(group: Decoded, outcome: Outcome, choice: Choice) -> ByPartition:
    """An answer for each message that has a chosen decision, under that message's key."""
    rows, records = decision_records(outcome, choice)
    owners = group.owners[rows]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    edges = [*starts.tolist(), len(rows)]
    answers: ByPartition = defaultdict(list)
    for owner, start, end in zip(owners[starts].tolist(), edges, edges[1:], strict=False):
        message = group.messages[owner]
        if owner in group.arrays:
            arrays = _arrays(records[start:end])
            answers[message.partition] += [(message.key, array, None) for array in arrays]
        else:
            answers[message.partition].append((message.key, encode(records[start]), None))
    return answers


def events(happened: list[Event], headers: Headers | None = None) -> list[Message]:
    """Each event under its source's name."""
    return [(e.source.encode() if e.source else None, encode(e), headers) for e in happened]


def refused(group: Decoded, outcome: Outcome) -> list[DeadLetter]:
    """The group's refused messages and readings, in the order of the topic."""
    letters = [DeadLetter(record, *refusal) for record, refusal in group.dead]
    for row, (reason, error) in outcome.refusals.items():
        owner = int(group.owners[row])
        index = int(group.batch.position["index"][row]) if owner in group.arrays else None
        letters.append(DeadLetter(group.messages[owner], reason, error, index))
    return sorted(letters, key=lambda letter: (letter.record.offset, letter.index_in_array or 0))


def dead_letters(letters: list[DeadLetter], readings_in: Callable[[Any], list[Any]]) -> ByPartition:
    """For each, why it was refused, where the whole is to be found, and how it starts."""
    messages: ByPartition = defaultdict(list)
    opened, readings = None, []
    for record, reason, error, index in letters:
        if index is not None and record is not opened:
            opened, readings = record, readings_in(record)
        text = (record.value or b"") if index is None else encode(readings[index])
        value = {
            "reason": reason,
            "error": error[:ERROR_CHARACTERS],
            "partition": record.partition,
            "offset": record.offset,
            "index": index,
            "message": text[:_QUOTED_BYTES].decode(errors="backslashreplace"),
            "cut": len(text) > _QUOTED_BYTES,
        }
        key = record.key and record.key[:MAX_KEY_BYTES]
        messages[record.partition].append((key, encode(value), None))
    return messages
