"""Each partition's receipt for a command, and how the sender collects them from the events."""

from dataclasses import dataclass, field

import msgspec
from kafka import TopicPartition

from stream_skel.kafka.client import Client, Record
from stream_skel.pipeline.commands import Result, combine
from stream_skel.pipeline.records import Event

FORWARDED = "/forwarded"
"""Added to a command's id, it makes the id of what its partition passes on to the others."""
ID_HEADER = "command"
"""On every event that a command caused."""
_REMEMBERED = 10_000
"""Finished commands, whose results can still be asked for."""


class Receipt(msgspec.Struct, tag_field="event", tag="result"):
    """One partition's result for one command, on the events topic."""

    command: str
    partition: int
    concerned: bool
    error: str | None
    forwarded: bool


@dataclass
class Pending:
    """What has been heard of one command, and of what its partition passed on to the others."""

    partitions: int
    direct: dict[int, Receipt] = field(default_factory=dict)
    forwarded: dict[int, Receipt] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    @property
    def unanswered(self) -> list[int]:
        """The partitions that have yet to answer."""
        awaited = self.forwarded if any(r.forwarded for r in self.direct.values()) else self.direct
        return [n for n in range(self.partitions) if n not in self.direct or n not in awaited]

    def result(self) -> Result | None:
        if self.unanswered:
            return None
        receipts = [*self.direct.values(), *self.forwarded.values()]
        result = combine([Result(receipt.concerned, receipt.error) for receipt in receipts])
        return msgspec.structs.replace(result, events=self.events)


class Receipts:
    def __init__(self) -> None:
        self.sent: dict[str, Pending] = {}
        self._positions: dict[TopicPartition, int] = {}

    def follow(self, ends: dict[TopicPartition, int]) -> None:
        """Call this with the ends of the events topic, before sending commands."""
        finished = [name for name, pending in self.sent.items() if not pending.unanswered]
        self._positions = ends | (self._positions if len(finished) < len(self.sent) else {})
        for name in finished[:-_REMEMBERED]:
            del self.sent[name]

    def catch_up(self, client: Client) -> None:
        ends = client.ends(list(self._positions))
        ranges = {place: range(self._positions[place], end) for place, end in ends.items()}
        for place, records, reached in client.read_many(ranges):
            for record in records:
                self._note(record)
            self._positions[place] = reached

    def _note(self, record: Record) -> None:
        cause = dict(record.headers).get(ID_HEADER, b"").decode(errors="replace")
        name = cause.removesuffix(FORWARDED)
        if (pending := self.sent.get(name)) is None:
            return
        if msgspec.json.decode(record.value)["event"] == "result":
            receipt = msgspec.json.decode(record.value, type=Receipt)
            (pending.direct if cause == name else pending.forwarded)[receipt.partition] = receipt
        else:
            pending.events.append(msgspec.json.decode(record.value, type=Event))
