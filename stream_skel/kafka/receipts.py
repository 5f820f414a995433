"""Each partition's receipt for a command, and how the sender collects them from the events."""

from collections import defaultdict
from itertools import chain

import msgspec

from stream_skel.kafka.client import Client
from stream_skel.pipeline.commands import Result, combine
from stream_skel.pipeline.records import Event

FORWARDED = "/forwarded"
"""Added to a command's id, it makes the id of what its partition passes on to the others."""
ID_HEADER = "command"
"""On every event that a command caused."""


class Receipt(msgspec.Struct, tag_field="event", tag="result"):
    """One partition's result for one command, on the events topic."""

    command: str
    partition: int
    concerned: bool
    error: str | None
    forwarded: bool


class Receipts:
    """What the events topic says of the commands that are sent after this was made."""

    def __init__(self, client: Client, partitions: int) -> None:
        self._partitions = set(range(partitions))
        self._positions = client.ends(client.places(client.topics.events))
        self._receipts: dict[str, dict[int, Receipt]] = defaultdict(dict)
        self._events: dict[str, list[Event]] = defaultdict(list)

    def catch_up(self, client: Client) -> None:
        for record in chain.from_iterable(client.follow(self._positions)):
            id = dict(record.headers).get(ID_HEADER, b"").decode(errors="replace")
            if id and msgspec.json.decode(record.value)["event"] == "result":
                receipt = msgspec.json.decode(record.value, type=Receipt)
                self._receipts[id][receipt.partition] = receipt
            elif id:
                event = msgspec.json.decode(record.value, type=Event)
                self._events[id.removesuffix(FORWARDED)].append(event)

    def unanswered(self, id: str) -> list[int]:
        """The partitions that have yet to apply the command, or what another passed on from it."""
        direct = self._receipts[id]
        last = self._receipts[id + FORWARDED * any(each.forwarded for each in direct.values())]
        return sorted(self._partitions - (direct.keys() & last.keys()))

    def result(self, id: str) -> Result:
        receipts = [*self._receipts[id].values(), *self._receipts[id + FORWARDED].values()]
        result = combine([Result(receipt.concerned, receipt.error) for receipt in receipts])
        return msgspec.structs.replace(result, events=self._events[id])
