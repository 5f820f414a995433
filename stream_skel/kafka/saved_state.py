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
from stream_skel.kafka.snapshots import Head
from stream_skel.kafka.upgrading import best_holders
from stream_skel.pipeline import joining
from stream_skel.pipeline.commands import Retire
from stream_skel.pipeline.fleet import part_key
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings.registry import Registry


@contextlib.contextmanager
def _naming_damage(locator: Locator) -> Iterator[None]:
    try:
        yield
    except ModelFileError as error:
        raise SkelError(locator.damage(error)) from None


def _found(locator: Locator) -> SavedHead | None:
    """None for a partition that was added and that no worker has begun yet."""
    with _naming_damage(locator):
        found = locator.head()
    if found is None and locator.number == 0:
        raise SkelError(
            f"Partition 0 of {locator.client.topics.readings} has no state yet. "
            "Check --topic, and start `stream-skel serve` on it."
        )
    return found


def first_head(client: Client) -> Head:
    found = _found(Locator(client, 0))
    assert found is not None
    return found.head


def _restored(locator: Locator, found: SavedHead, registry: Registry | None) -> Partition:
    if found.head.group != locator.client.topics.group:
        raise SkelError(f"{locator.title} is the group {found.head.group!r}'s. Give it as --group.")
    with _naming_damage(locator):
        return load(locator, found, registry)


class SavedState:
    """Each partition as of its last commit."""

    def __init__(self, client: Client, count: int, registry: Registry | None):
        self.partitions: list[Partition] = []
        self._committed = []
        for number in range(count):
            locator = Locator(client, number)
            self._committed.append(locator.committed)
            if found := _found(locator):
                self.partitions.append(_restored(locator, found, registry))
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
    def unmet(self) -> Monitor | None:
        """The seed's sources that no partition has met."""
        partitions = self.partitions
        return partitions[0].from_seed(lambda s: not any(each.has_met(s) for each in partitions))

    def joined(self) -> Monitor:
        """The whole service as one model.

        Without `by`, that is the busiest partition's, with the known classes of all the others.
        """
        monitors = [partition.monitor for partition in self.partitions]
        joined = joining.join(monitors)
        if self.unmet is not None:
            for key in map(part_key, self.unmet.fleet.names()):
                joined.put_part(key, self.unmet.part(key))
        return joined
