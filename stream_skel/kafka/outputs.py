"""An outcome as messages: decisions, events and dead letters, each small enough for Kafka."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.transactions import Headers, Message
from stream_skel.pipeline.encoding import Choice, decision_records, encode
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.readings import Decoded, Schema
from stream_skel.readings.messages import MAX_KEY_BYTES
from stream_skel.readings.registry import Registry
from stream_skel.service import dead_letters

ByPartition = dict[int, list[Message]]
"""An answer goes under the number of the partition on which its reading came."""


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


def dead(
    group: Decoded, outcome: Outcome, schema: Schema, registry: Registry | None
) -> ByPartition:
    messages: ByPartition = defaultdict(list)
    for record, value in dead_letters.of(group, outcome, schema, registry):
        messages[record.partition].append((record.key and record.key[:MAX_KEY_BYTES], value, None))
    return messages
