"""Gives each source of a format-1 snapshot one home and one model."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Iterable

from stream_skel.errors import ModelFileError
from stream_skel.kafka.client import Client
from stream_skel.kafka.homes import Homes
from stream_skel.kafka.loading import load
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.partition import Partition
from stream_skel.pipeline.commands import Retire, signed
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event
from stream_skel.readings.registry import Registry

log = logging.getLogger(__name__)


def _rank(source: str, monitor: Monitor) -> tuple[bool, bool, int]:
    """A model with named faults comes before one that has had more readings."""
    fleet = monitor.fleet
    if source not in fleet:
        return False, False, fleet.shared.lights[source].readings if fleet.shared else 0
    chain = fleet.peek(source)
    named = any(info.alert and info.status == "known" for info in chain.model.classes)
    return True, named, chain.readings


def best_holders(partitions: Iterable[Partition]) -> dict[str, int]:
    """For each source, the partition with its best model. Format 1 could keep several."""
    holders: dict[str, list[Partition]] = defaultdict(list)
    for partition in partitions:
        for source in partition.sources():
            holders[source].append(partition)
    for source, several in holders.items():
        if len(several) > 1:
            several.sort(key=lambda partition: _rank(source, partition.monitor), reverse=True)
    return {source: several[0].number for source, several in holders.items()}


def claim_present_homes(
    client: Client, homes: Homes, registry: Registry | None, count: int
) -> None:
    """Claim for each source the partition whose snapshot has it, before any reading is routed."""
    partitions = []
    for number in range(count):
        locator = Locator(client, number)
        with contextlib.suppress(ModelFileError):  # which that partition's restore reports
            if found := locator.head():
                partitions.append(load(locator, found, registry))
    homes.claim(best_holders(partitions), count, complete=True)


def retire_duplicates(partition: Partition, homes: Homes) -> list[Event]:
    """End the partition's models of sources whose home is elsewhere. Gives the events."""
    events = []
    for source in partition.sources():
        if (home := homes.get(source)) not in (None, partition.number):
            result = partition.monitor.apply(signed(Retire(source=source)))
            events += [event for event in result.events if event.kind != "retired"]
            facts = {"source": source, "partition": partition.number, "kept_in": home}
            log.warning("Dropped a source's second model", extra=facts)
    return events
