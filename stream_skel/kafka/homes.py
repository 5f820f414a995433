"""Which partition holds each source's model.

A source's home is the partition that first claimed it on the homes topic, which is where its
producer happens to send it. So no partitioner has to be known, and a home never changes.
"""

import uuid
from collections.abc import Mapping

import msgspec
from kafka import TopicPartition
from kafka.partitioner import murmur2

from stream_skel.kafka.client import Client

MAX_CLAIMS = 100_000
"""Later sources are placed by their names' hash, so that a flood of names takes no more memory."""
_CLAIMS_A_MESSAGE = 500
"""Few enough to fit in a message, whatever their names."""


class Claims(msgspec.Struct, omit_defaults=True):
    """A message of the homes topic: the partition that each of some new sources asks for."""

    homes: dict[str, int]
    partitions: int
    """How many there were. Past MAX_CLAIMS, names are hashed over the last claim's count."""
    complete: bool = msgspec.field(default=False, name="founded")
    """Whether every source that had state before the topic existed has been claimed by now."""


def hashed_home(source: str, partitions: int) -> int:
    """Where Java's producer and `feed` send a message whose key is the source."""
    return int(murmur2(source.encode()) & 0x7FFFFFFF) % partitions


class Homes:
    """A worker's copy of the directory. Claims are outside transactions: they are never undone."""

    def __init__(self, client: Client) -> None:
        self._place, self._client = TopicPartition(client.topics.homes, 0), client
        self._claimed: dict[str, int] = {}
        self._hashed_over: int | None = None
        self.position = 0
        self.complete = False

    def get(self, source: str) -> int | None:
        home = self._claimed.get(source)
        if home is None and self._hashed_over:
            return hashed_home(source, self._hashed_over)
        return home

    def catch_up(self, end: int | None = None) -> None:
        """Read the claims up to the offset `end`, or all."""
        end = self._client.end(self._place) if end is None else end
        for record in self._client.read(self._place, self.position, end):
            try:
                claims = msgspec.json.decode(record.value or b"", type=Claims)
            except msgspec.DecodeError:
                continue
            if self._hashed_over is None:
                for source, home in claims.homes.items():
                    self._claimed.setdefault(source, home)
                self.complete |= claims.complete
                if self.complete and len(self._claimed) >= MAX_CLAIMS:
                    self._hashed_over = claims.partitions
        self.position = max(self.position, end)

    def claim(self, preferred: Mapping[str, int], partitions: int, complete: bool = False) -> None:
        """Give each of these sources a home: the preferred one, unless another was first."""
        pairs = [(source, home) for source, home in preferred.items() if self.get(source) is None]
        claims = [
            Claims(dict(pairs[start : start + _CLAIMS_A_MESSAGE]), partitions)
            for start in range(0, len(pairs), _CLAIMS_A_MESSAGE)
        ]
        claims += [Claims({}, partitions, complete=True)] * complete
        if claims:
            # Each has a key of its own, so that compaction keeps them all.
            messages = [(uuid.uuid4().bytes, msgspec.json.encode(each), None) for each in claims]
            self.catch_up(self._client.publish(self._place, messages) + 1)
