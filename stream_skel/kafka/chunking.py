"""Commands, queries and replies on the wire.

One that is too large for a message, such as a whole model, goes in chunks under one key. It takes
effect at its last chunk, whose header says from where to gather the rest.
"""

from collections.abc import Iterator

from kafka import TopicPartition

from stream_skel.kafka.client import Client
from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES
from stream_skel.kafka.transactions import Message
from stream_skel.service.commands import Received

_MORE_FOLLOW = "piece"
"""A header on every chunk but the last."""


def chunks(key: str, whole: bytes, earliest: int) -> list[Message]:
    """The messages that carry `whole`, which will be written at the offset `earliest` or later."""
    *first, last = (
        whole[start : start + MAX_MESSAGE_BYTES]
        for start in range(0, len(whole), MAX_MESSAGE_BYTES)
    )
    leading: list[Message] = [(key.encode(), chunk, [(_MORE_FOLLOW, b"")]) for chunk in first]
    return [*leading, (key.encode(), last, [("from", b"%d" % earliest)] if first else None)]


def send(client: Client, place: TopicPartition, key: str, whole: bytes) -> None:
    earliest = client.end(place) if len(whole) > MAX_MESSAGE_BYTES else 0
    client.publish(place, chunks(key, whole, earliest))


def gather(
    client: Client, place: TopicPartition, start: int, end: int, prefix: str = ""
) -> Iterator[tuple[int, str, bytes]]:
    """The offset, key and whole of each that ends between two offsets and has this key prefix."""
    records = client.read(place, start, end)
    for last in [each for each in records if _MORE_FOLLOW not in dict(each.headers)]:
        key, earliest = (last.key or b"").decode(errors="replace"), dict(last.headers).get("from")
        if key.startswith(prefix):
            first = int(earliest) if earliest and earliest.isdigit() else None
            found = [last] if first is None else client.read(place, first, last.offset + 1)
            yield last.offset, key, b"".join(r.value or b"" for r in found if r.key == last.key)


def receive(client: Client, place: TopicPartition, start: int, end: int) -> Iterator[Received]:
    """The commands that end between two offsets."""
    return (Received.decode(*each) for each in gather(client, place, start, end))
