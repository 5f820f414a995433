"""Commands and their results on the wire.

A command too large for one message, such as a whole model, goes in pieces under one key. It takes
effect at its last piece, whose header says from where to gather the rest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from kafka import TopicPartition

from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.reader import Reader, Record
from stream_skel.kafka.transactions import Message
from stream_skel.model.records import Label
from stream_skel.pipeline.commands import AnyCommand, Command

MAX_ID = 200
FORWARDED = "/forwarded"
"""Added to a command's id, it makes the id of what its partition passes on to the others."""
ID_HEADER = "command"
"""On every event that a command caused."""
PIECE_HEADER = "piece"
"""On every piece but the last."""


class Deploy(Command, frozen=True):
    """Replace every partition's state with a model. See `seeds.Seed`."""

    parts: dict[str, bytes]
    digest: str
    fingerprint: str


class Adopt(Command, frozen=True):
    """Without `by`: learn the skeletons that partition `origin` accepted or merged as `name`."""

    name: Label
    origin: int
    skeletons: bytes


class Forwarded(Command, frozen=True):
    """All that one partition passes on to the others, as the result of one command."""

    commands: list[AnyCommand | Adopt]


ServiceCommand = AnyCommand | Deploy | Adopt | Forwarded


class Envelope(msgspec.Struct, omit_defaults=True):
    """A command on the commands topic."""

    id: str
    command: ServiceCommand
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


def cut(key: str, whole: bytes, earliest: int = 0) -> list[Message]:
    """The pieces of `whole`, which will be written at the offset `earliest` or later."""
    *first, last = (
        whole[start : start + MAX_MESSAGE_BYTES]
        for start in range(0, len(whole), MAX_MESSAGE_BYTES)
    )
    leading: list[Message] = [(key.encode(), piece, [(PIECE_HEADER, b"")]) for piece in first]
    return [*leading, (key.encode(), last, [("from", b"%d" % earliest)] if first else None)]


def pieces(envelope: Envelope, earliest: int) -> list[Message]:
    return cut(envelope.id, msgspec.json.encode(envelope), earliest)


def _whole(reader: Reader, place: TopicPartition, last: Record) -> bytes:
    earliest = dict(last.headers).get("from")
    if earliest is None:
        return bytes(last.value or b"")
    records = reader.read_kept(place, int(earliest), last.offset + 1)
    return b"".join(record.value or b"" for record in records if record.key == last.key)


def receive(reader: Reader, place: TopicPartition, start: int, end: int) -> Iterator[Received]:
    """The commands that end between two offsets."""
    records = reader.read_kept(place, start, end)
    for record in [each for each in records if PIECE_HEADER not in dict(each.headers)]:
        try:
            envelope = msgspec.json.decode(_whole(reader, place, record), type=Envelope)
        except (ValueError, RecursionError) as error:
            name = (record.key or b"")[:MAX_ID].decode(errors="replace")
            yield Received(record.offset, name, None, f"The message is not a command: {error}.")
        else:
            yield Received(record.offset, envelope.id[:MAX_ID], envelope)
