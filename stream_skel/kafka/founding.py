"""Gives homes to the sources that had state before the homes topic existed."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from stream_skel.errors import ModelFileError
from stream_skel.kafka.loading import own_parts
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.reader import Reader
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.fleet import is_source_part, part_key, source_of
from stream_skel.pipeline.monitor import Monitor


def _worth(source: str, parts: Mapping[str, bytes]) -> tuple[bool, int]:
    """A model with named faults comes before one that has had more readings."""
    keys = [key for key in parts if key == part_key(source) or not is_source_part(key)]
    monitor = Monitor({key: parts[key] for key in keys})
    classes = [info for model in monitor.models().values() for info in model.classes]
    named = any(info.alert and info.status == "known" for info in classes)
    return named, sum(status.readings for status in monitor.status() if status.name == source)


def best_holders(
    names: Mapping[int, Iterable[str]], parts_of: Callable[[int], Mapping[str, bytes]]
) -> dict[str, int]:
    """Each source's partition, given each partition's parts' names.

    Format 1 gave a source a model in each partition that it reached. The worthiest is chosen.
    """
    holders: dict[str, list[int]] = defaultdict(list)
    for number, keys in names.items():
        for key in filter(is_source_part, keys):
            if source := source_of(key):
                holders[source].append(number)
    return {
        source: max(
            numbers, key=lambda n: _worth(source, parts_of(n)) if numbers[1:] else (True, 0)
        )
        for source, numbers in holders.items()
    }


def present_homes(reader: Reader, topics: Topics, partitions: int) -> dict[str, int]:
    """Where the snapshots have each source, whichever hash put it there."""
    parts: dict[int, dict[str, bytes]] = {}
    for number in range(partitions):
        where = Locator(reader, topics, number)
        with contextlib.suppress(ModelFileError):  # which that partition's restore reports
            if found := where.head():
                stored = {part.name: part.data for part, _ in where.parts(found)}
                parts[number] = own_parts(where, found, stored)
    return best_holders(parts, parts.__getitem__)
