"""Commands and their results on the wire.

A command too large for one message, such as a wide model's skeletons, goes in pieces under one
key. It takes effect at its last piece, whose header says from where to gather the rest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from kafka import TopicPartition

from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.reader import Reader, Record
from stream_skel.kafka.transactions import Message
from stream_skel.pipeline.commands import Command

MAX_ID = 200
FORWARDED = "/forwarded"
"""Added to a command's id, it makes the id of what its partition passes on to the others."""
ID_HEADER = "command"
"""On every event that a command caused."""


class Envelope(msgspec.Struct, omit_defaults=True):
    """A command on the commands topic."""

    id: str
    command: Command
    model: str | None = None
    """The fingerprint of the model that it is meant for."""


class Receipt(msgspec.Struct, tag_field="event", tag="result"):
    """One partition's result for one command, on the events topic."""

    command: str
    partition: int
    concerned: bool
    error: str | None
    forwarded: bool


class Received(NamedTuple):
    """A message of the commands topic: a command, or why it is none."""

    offset: int
    id: str
    envelope: Envelope | None
    error: str | None = None


def pieces(envelope: Envelope, earliest: int) -> list[Message]:
    """The messages of a command that will be written at the offset `earliest` or later."""
    whole, key = msgspec.json.encode(envelope), envelope.id.encode()
    *first, last = (
        whole[start : start + MAX_MESSAGE_BYTES]
        for start in range(0, len(whole), MAX_MESSAGE_BYTES)
    )
    leading: list[Message] = [(key, piece, [("piece", b"")]) for piece in first]
    return [*leading, (key, last, [("from", b"%d" % earliest)] if first else None)]


def _whole(reader: Reader, place: TopicPartition, last: Record) -> bytes:
    earliest = dict(last.headers).get("from")
    if earliest is None:
        return bytes(last.value or b"")
    chunks = reader.read(place, max(int(earliest), reader.start(place)), last.offset + 1)
    return b"".join(r.value or b"" for chunk in chunks for r in chunk if r.key == last.key)


def receive(reader: Reader, place: TopicPartition, start: int, end: int) -> Iterator[Received]:
    """The commands that end between two offsets."""
    chunks = reader.read(place, max(start, reader.start(place)), end)
    for record in [r for chunk in chunks for r in chunk if "piece" not in dict(r.headers)]:
        try:
            envelope = msgspec.json.decode(_whole(reader, place, record), type=Envelope)
        except (ValueError, RecursionError) as error:
            name = (record.key or b"")[:MAX_ID].decode(errors="replace")
            yield Received(record.offset, name, None, f"The message is not a command: {error}.")
        else:
            yield Received(record.offset, envelope.id[:MAX_ID], envelope)
