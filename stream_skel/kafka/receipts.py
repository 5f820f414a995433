"""Follows the events topic for the results of the commands that one client has sent."""

from dataclasses import dataclass, field

import msgspec
from kafka import TopicPartition

from stream_skel.kafka import commands
from stream_skel.kafka.reader import Reader, Record
from stream_skel.pipeline.commands import Result, combine
from stream_skel.pipeline.records import Event

_REMEMBERED = 10_000
"""Finished commands, whose results can still be asked for."""


@dataclass
class Ticket:
    """What has been heard of one command, and of what its partition passed on to the others."""

    partitions: int
    first: dict[int, commands.Receipt] = field(default_factory=dict)
    second: dict[int, commands.Receipt] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    @property
    def silent(self) -> list[int]:
        """The partitions that have yet to answer."""
        awaited = self.second if any(r.forwarded for r in self.first.values()) else self.first
        return [n for n in range(self.partitions) if n not in self.first or n not in awaited]

    def result(self) -> Result | None:
        if self.silent:
            return None
        receipts = [*self.first.values(), *self.second.values()]
        result = combine([Result(receipt.concerned, receipt.error) for receipt in receipts])
        return msgspec.structs.replace(result, events=self.events)


class Receipts:
    def __init__(self) -> None:
        self.tickets: dict[str, Ticket] = {}
        self._positions: dict[TopicPartition, int] = {}

    def expect(
        self, names: list[str], partitions: int, places: list[TopicPartition], reader: Reader
    ) -> None:
        """Call this before the commands are sent."""
        finished = [name for name, ticket in self.tickets.items() if not ticket.silent]
        unfinished = self._positions if len(finished) < len(self.tickets) else {}
        self._positions = reader.ends(places) | unfinished
        for name in finished[:-_REMEMBERED]:
            del self.tickets[name]
        self.tickets |= {name: Ticket(partitions) for name in names}

    def catch_up(self, reader: Reader) -> None:
        ends = reader.ends(list(self._positions))
        ranges = {place: range(self._positions[place], end) for place, end in ends.items()}
        for place, records, reached in reader.read_many(ranges):
            for record in records:
                self._note(record)
            self._positions[place] = reached

    def _note(self, record: Record) -> None:
        cause = dict(record.headers).get(commands.ID_HEADER, b"").decode(errors="replace")
        name = cause.removesuffix(commands.FORWARDED)
        if (ticket := self.tickets.get(name)) is None:
            return
        if msgspec.json.decode(record.value)["event"] == "result":
            receipt = msgspec.json.decode(record.value, type=commands.Receipt)
            (ticket.first if cause == name else ticket.second)[receipt.partition] = receipt
        else:
            ticket.events.append(msgspec.json.decode(record.value, type=Event))
