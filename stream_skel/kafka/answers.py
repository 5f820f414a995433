"""An outcome as messages: decisions, events and dead letters, each small enough for Kafka."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_skel.kafka import decoding
from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.messages import MAX_KEY_BYTES, DeadLetter, Unpacked
from stream_skel.kafka.transactions import Headers, Message
from stream_skel.pipeline.encoding import Choice, decision_records, encode
from stream_skel.pipeline.records import Event, Outcome

_QUOTED_BYTES = 16_384
ERROR_CHARACTERS = 2_000


def _arrays(decisions: list[Any]) -> Iterator[bytes]:
    """One JSON array or, where that would be too large, several."""
    whole = encode(decisions)
    if len(whole) <= MAX_MESSAGE_BYTES - MAX_KEY_BYTES or len(decisions) == 1:
        yield whole
    else:
        half = len(decisions) // 2
        yield from _arrays(decisions[:half])
        yield from _arrays(decisions[half:])


def decisions(group: Unpacked, outcome: Outcome, choice: Choice) -> list[Message]:
    """An answer for each message that has a chosen decision, under that message's key."""
    rows, records = decision_records(outcome, choice)
    owners = group.owners[rows]
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    edges = [*starts.tolist(), len(rows)]
    answers: list[Message] = []
    for owner, start, end in zip(owners[starts].tolist(), edges, edges[1:], strict=False):
        key = group.records[owner].key
        if owner in group.arrays:
            answers += [(key, array, None) for array in _arrays(records[start:end])]
        else:
            answers.append((key, encode(records[start]), None))
    return answers


def events(happened: list[Event], headers: Headers | None = None) -> list[Message]:
    """Each event under its source's name."""
    return [(e.source.encode() if e.source else None, encode(e), headers) for e in happened]


def refused(group: Unpacked, outcome: Outcome) -> list[DeadLetter]:
    """The group's refused messages and readings, in the order of the topic."""
    letters = list(group.dead)
    for row, (reason, error) in {**outcome.refusals, **group.refusals}.items():
        owner = int(group.owners[row])
        index = int(group.batch.position["index"][row]) if owner in group.arrays else None
        letters.append(DeadLetter(group.records[owner], reason, error, index))
    return sorted(letters, key=lambda letter: (letter.record.offset, letter.index_in_array or 0))


def dead_letters(letters: list[DeadLetter]) -> list[Message]:
    """For each, why it was refused, where the whole is to be found, and how it starts."""
    elements = functools.lru_cache(maxsize=1)(decoding.elements)
    messages: list[Message] = []
    for record, reason, error, index in letters:
        text = (record.value or b"") if index is None else bytes(elements(record.value)[index])
        value = {
            "reason": reason,
            "error": error[:ERROR_CHARACTERS],
            "partition": record.partition,
            "offset": record.offset,
            "index": index,
            "message": text[:_QUOTED_BYTES].decode(errors="backslashreplace"),
            "cut": len(text) > _QUOTED_BYTES,
        }
        messages.append((record.key and record.key[:MAX_KEY_BYTES], encode(value), None))
    return messages
