"""Gives homes to the sources that had state before the homes topic existed."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable

from stream_skel.errors import ModelFileError
from stream_skel.kafka.loading import load
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.options import Options
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.reader import Reader
from stream_skel.pipeline.monitor import Monitor


def _worth(source: str, monitor: Monitor) -> tuple[bool, bool, int]:
    """A model with named faults comes before one that has had more readings."""
    fleet = monitor.fleet
    if source not in fleet:
        return False, False, fleet.shared.lights[source].readings if fleet.shared else 0
    chain = fleet.peek(source)
    named = any(info.alert and info.status == "known" for info in chain.model.classes)
    return True, named, chain.readings


def best_holders(partitions: Iterable[Partition]) -> dict[str, int]:
    """Format 1 gave a source a model in each partition that it reached. This picks the best."""
    holders: dict[str, list[Partition]] = defaultdict(list)
    for partition in partitions:
        for source in partition.sources():
            holders[source].append(partition)
    for source, several in holders.items():
        if len(several) > 1:
            several.sort(key=lambda partition: _worth(source, partition.monitor), reverse=True)
    return {source: several[0].number for source, several in holders.items()}


def present_homes(reader: Reader, options: Options, count: int) -> dict[str, int]:
    """Where the snapshots have each source, whichever hash put it there."""
    partitions = []
    for number in range(count):
        where = Locator(reader, options.topics, number)
        with contextlib.suppress(ModelFileError):  # which that partition's restore reports
            if found := where.head():
                partitions.append(load(where, found, options.registry))
    return best_holders(partitions)
