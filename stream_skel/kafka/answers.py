"""An outcome as messages: decisions, events and dead letters, each small enough for Kafka."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.messages import MAX_ECHO_BYTES, DeadLetter, Readings, Unpacked
from stream_skel.kafka.transactions import Headers, Message
from stream_skel.stream.encoding import Choice, decision_records, encode
from stream_skel.stream.records import Event, Outcome

_QUOTED_BYTES = 16_384
ERROR_CHARACTERS = 2_000


def _arrays(decisions: list[Any]) -> Iterator[bytes]:
    """One JSON array or, where that would be too large, several."""
    whole = encode(decisions)
    if len(whole) <= MAX_MESSAGE_BYTES - MAX_ECHO_BYTES or len(decisions) == 1:
        yield whole
    else:
        half = len(decisions) // 2
        yield from _arrays(decisions[:half])
        yield from _arrays(decisions[half:])


def decisions(
    group: Unpacked, readings: Readings, outcome: Outcome, choice: Choice
) -> list[Message]:
    """An answer for each message that has a chosen decision, under that message's key."""
    rows, records = decision_records(outcome, choice)
    owners, starts = np.unique(readings.owners[rows], return_index=True)
    edges = [*starts.tolist(), len(rows)]
    answers: list[Message] = []
    for owner, start, end in zip(owners.tolist(), edges, edges[1:], strict=False):
        key = group.records[owner].key
        if owner in group.sizes:
            answers += [(key, array, None) for array in _arrays(records[start:end])]
        else:
            answers.append((key, encode(records[start]), None))
    return answers


def events(happened: list[Event], headers: Headers | None = None) -> list[Message]:
    """Each event under its source's name."""
    return [(e.source.encode() if e.source else None, encode(e), headers) for e in happened]


def refused(group: Unpacked, readings: Readings, outcome: Outcome) -> list[DeadLetter]:
    """The group's refused messages and readings, in the order of the topic."""
    letters = list(group.dead)
    for row, (reason, error) in {**outcome.refusals, **readings.refusals}.items():
        owner = int(readings.owners[row])
        index = int(readings.batch.position["index"][row]) if owner in group.sizes else None
        letters.append(DeadLetter(group.records[owner], reason, error, index, group.readings[row]))
    return sorted(letters, key=lambda letter: (letter.record.offset, letter.index_in_array or 0))


def dead_letter(letter: DeadLetter) -> Message:
    """Why it was refused, where the whole is to be found, and how it starts."""
    record = letter.record
    text = (record.value or b"") if letter.index_in_array is None else encode(letter.reading)
    value = {
        "reason": letter.reason,
        "error": letter.error[:ERROR_CHARACTERS],
        "partition": record.partition,
        "offset": record.offset,
        "index": letter.index_in_array,
        "message": text[:_QUOTED_BYTES].decode(errors="backslashreplace"),
        "cut": len(text) > _QUOTED_BYTES,
    }
    return record.key and record.key[:MAX_ECHO_BYTES], encode(value), None
