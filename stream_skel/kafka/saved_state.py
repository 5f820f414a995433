"""An operator's copy of a service's state, made with no worker."""

import contextlib
import functools
from collections.abc import Iterator

from kafka import TopicPartition

from stream_skel.errors import ModelFileError, SkelError
from stream_skel.kafka.client import Client
from stream_skel.kafka.loading import load
from stream_skel.kafka.locating import Locator, SavedHead
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.upgrading import best_holders
from stream_skel.pipeline import joining
from stream_skel.pipeline.commands import Retire
from stream_skel.pipeline.fleet import part_key
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.registry import Registry


@contextlib.contextmanager
def _located(client: Client, number: int) -> Iterator[tuple[Locator, SavedHead | None]]:
    """A partition's head, or None if it was added and no worker has begun it yet."""
    locator = Locator(client, number)
    try:
        found = locator.head()
        if found is None and number == 0:
            raise SkelError(
                f"Partition 0 of {client.topics.readings} has no state yet. "
                "Check --topic, and start `stream-skel serve` on it."
            )
        yield locator, found
    except ModelFileError as error:
        raise SkelError(locator.damage(error)) from None


def fingerprint(client: Client) -> str | None:
    """The fingerprint of the service's model."""
    with _located(client, 0) as (_, found):
        return found and found.head.model


class SavedState:
    """Each partition as of its last commit."""

    def __init__(self, client: Client, count: int, registry: Registry | None):
        self.partitions: list[Partition] = []
        self._committed = []
        for number in range(count):
            with _located(client, number) as (locator, found):
                self._committed.append(locator.committed)
                if found and (group := found.head.group) != client.topics.group:
                    raise SkelError(
                        f"{locator.title} is the group {group!r}'s. Give it as --group."
                    )
                if found:
                    self.partitions.append(load(locator, found, registry))
        if len({partition.monitor.settings.fingerprint for partition in self.partitions}) > 1:
            raise SkelError(
                "The service's partitions hold different models, as they do while one is being "
                "deployed. Try again once every partition has a worker."
            )
        homes = best_holders(self.partitions)
        for partition in self.partitions:
            for source in partition.sources():
                if homes[source] != partition.number:
                    partition.monitor.apply(Retire(source=source))

    def is_current(self, client: Client, count: int) -> bool:
        places = (TopicPartition(client.topics.readings, number) for number in range(count))
        return list(map(client.committed, places)) == self._committed

    @functools.cached_property
    def unheard(self) -> Monitor | None:
        """The seed's sources that have sent nothing."""
        partitions = self.partitions
        return partitions[0].from_seed(lambda s: not any(each.has_met(s) for each in partitions))

    def joined(self) -> Monitor:
        """The whole service as one model. Without `by`, that is the busiest partition's."""
        monitors = [partition.monitor for partition in self.partitions]
        joined = joining.join(monitors)
        if self.unheard is not None:
            for name in self.unheard.fleet.names():
                joined.fleet.put(name, self.unheard.fleet.part(part_key(name)))
        return joined
