"""Commands and their results on the wire.

A command too large for one message, such as a whole model, goes in pieces under one key. It takes
effect at its last piece, whose header says from where to gather the rest.
"""

from collections.abc import Iterator

import msgspec
from kafka import TopicPartition

from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.reader import Reader, Record
from stream_skel.kafka.transactions import Message
from stream_skel.service.commands import Envelope, Received

FORWARDED = "/forwarded"
"""Added to a command's id, it makes the id of what its partition passes on to the others."""
ID_HEADER = "command"
"""On every event that a command caused."""
PIECE_HEADER = "piece"
"""On every piece but the last."""


class Receipt(msgspec.Struct, tag_field="event", tag="result"):
    """One partition's result for one command, on the events topic."""

    command: str
    partition: int
    concerned: bool
    error: str | None
    forwarded: bool


def cut(key: str, whole: bytes, earliest: int = 0) -> list[Message]:
    """The pieces of `whole`, which will be written at the offset `earliest` or later."""
    *first, last = (
        whole[start : start + MAX_MESSAGE_BYTES]
        for start in range(0, len(whole), MAX_MESSAGE_BYTES)
    )
    leading: list[Message] = [(key.encode(), piece, [(PIECE_HEADER, b"")]) for piece in first]
    return [*leading, (key.encode(), last, [("from", b"%d" % earliest)] if first else None)]


def pieces(envelope: Envelope, earliest: int) -> list[Message]:
    return cut(envelope.id, envelope.encode(), earliest)


def _whole(reader: Reader, place: TopicPartition, last: Record) -> bytes:
    earliest = dict(last.headers).get("from")
    if earliest is None or not earliest.isdigit():
        return bytes(last.value or b"")
    records = reader.read_kept(place, int(earliest), last.offset + 1)
    return b"".join(record.value or b"" for record in records if record.key == last.key)


def receive(reader: Reader, place: TopicPartition, start: int, end: int) -> Iterator[Received]:
    """The commands that end between two offsets."""
    records = reader.read_kept(place, start, end)
    for record in [each for each in records if PIECE_HEADER not in dict(each.headers)]:
        key = (record.key or b"").decode(errors="replace")
        yield Received.decode(record.offset, key, _whole(reader, place, record))
