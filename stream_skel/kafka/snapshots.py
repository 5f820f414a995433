"""The format of the state topic.

A snapshot is the latest copy of each of a monitor's parts, and then a head. Each part is saved
at an offset of its own, so one source's alert does not rewrite a thousand. Parts and heads are in
the container of `storage`, and a part is cut into chunks with the keys `<index>/<part's name>`.
"""

import sys
from collections.abc import Iterable
from typing import Annotated, NamedTuple, TypeVar

import crc32c
import msgspec

from stream_skel import storage
from stream_skel.errors import ModelFileError
from stream_skel.kafka.client import Record
from stream_skel.kafka.cluster import BATCH_BYTES
from stream_skel.kafka.moved import Cursor
from stream_skel.kafka.transactions import Message
from stream_skel.service.messages import Fields

HEAD_KEY = b"head"

T = TypeVar("T")
Offset = Annotated[int, msgspec.Meta(ge=0, le=sys.maxsize)]


class Moves(msgspec.Struct, frozen=True):
    """A partition's position and its replay's start, once its moved topic has been used."""

    now: Cursor
    replay: Cursor
    noted: Offset
    """The partition's own notes in the moved topic are before this offset."""


class Checkpoint(msgspec.Struct, frozen=True, omit_defaults=True):
    """The metadata of a committed offset."""

    head: Offset
    """The offset of the head in the state topic."""
    replay: Offset
    """The first message that some part has not learnt."""
    commands: Offset
    """The next command to apply."""
    moves: Moves | None = None


class Origin(msgspec.Struct, frozen=True):
    """The model file from which a partition's state grew."""

    digest: str
    partitions: int
    """How many the service began with. A later one reads all its readings, whatever `--start`."""
    since: Offset = 0
    """The first command that was meant for this model."""
    deployed: bool = False
    """Whether the command just before `since` brought the model. If not, `--model` did."""
    replaced: tuple[str, ...] = ()
    """The fingerprints of the latest models that deployments have replaced."""


class Head(msgspec.Struct, frozen=True):
    """Whose snapshot this is, and which parts make it up."""

    group: str
    model: str
    fields: Fields
    """A replay must read the messages as they were first read."""
    first: Offset
    """No part is before this offset of the state topic."""
    checksum: int
    """The sum of the parts' CRCs."""
    position: Offset
    replay: Offset
    commands: Offset
    moves: Moves | None = None
    origin: Origin | None = None
    """Format 1 did not record it."""


class Part(msgspec.Struct, frozen=True):
    """One part of a monitor, which has learnt up to the `Cursor.sequence` in `through`."""

    name: str
    through: Offset
    data: bytes
    """Empty for a source of the seed that has been retired, so that the seed does not renew it."""


class PartCopy(NamedTuple):
    """What a writer must remember of a part's latest copy in the state topic."""

    offset: int
    """The copy is at this offset or later."""
    written_before: int
    """The bytes written to the topic before it, counted from any fixed start."""
    size: int
    crc: int


def _decode(data: bytes, kind: type[T], name: str) -> T:
    try:
        return msgspec.convert(storage.decode(data, name), kind)
    except msgspec.ValidationError as error:
        raise ModelFileError(f"{name} is malformed ({error}).") from None


def encode_head(head: Head) -> Message:
    return HEAD_KEY, storage.encode(msgspec.to_builtins(head)), None


def decode_head(record: Record) -> Head:
    return _decode(record.value or b"", Head, f"its head at offset {record.offset}")


def encode_part(part: Part, offset: int, written: int) -> tuple[list[Message], PartCopy]:
    """The part's chunks, to be written at `offset` or later and after `written` bytes."""
    whole = storage.encode(msgspec.structs.asdict(part))
    chunks: list[Message] = [
        (f"{index}/{part.name}".encode(), whole[start : start + BATCH_BYTES], None)
        for index, start in enumerate(range(0, len(whole), BATCH_BYTES))
    ]
    return chunks, PartCopy(offset, written, len(whole), crc32c.crc32c(whole))


def tombstones(name: str, copy: PartCopy) -> list[Message]:
    """What deletes a part from the compacted topic."""
    count = len(range(0, copy.size, BATCH_BYTES))
    return [(f"{index}/{name}".encode(), None, None) for index in range(count)]


def decode_parts(records: Iterable[Record], head: Head) -> list[tuple[Part, PartCopy]]:
    """The latest copy of each part, oldest first, from the messages between `first` and a head."""
    latest: dict[bytes, tuple[int, int, list[bytes]]] = {}
    written = 0
    for record in records:
        index, slash, name = (record.key or b"").partition(b"/")
        chunk = record.value or b""
        if slash and index == b"0":
            latest.pop(name, None)
            if record.value is not None:
                latest[name] = (record.offset, written, [chunk])
        elif name in latest and index == b"%d" % len(latest[name][2]):
            latest[name][2].append(chunk)
        written += len(chunk)
    parts = []
    for name in list(latest):
        offset, before, chunks = latest.pop(name)
        whole = b"".join(chunks)
        called = f"its part {name.decode(errors='replace')!r} at offset {offset}"
        copy = PartCopy(offset, before - written, len(whole), crc32c.crc32c(whole))
        parts.append((_decode(whole, Part, called), copy))
    if sum(copy.crc for _, copy in parts) != head.checksum:
        raise ModelFileError("its parts fail the head's checksum: some are missing or foreign.")
    return parts
