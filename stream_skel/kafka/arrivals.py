"""The readings that are next to be decided: those fetched, and those moved here."""

import time
from collections.abc import Callable, Iterator, Mapping

from kafka import TopicPartition

from stream_skel.kafka import moved
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.buffering import FetchBuffer
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.tuning import PACE
from stream_skel.readings import Decoded
from stream_skel.readings.registry import RegistryUnavailableError

_MOVED_BYTES_A_TURN = 8 << 20
"""As much as a turn can fetch of the topic of readings, so that neither falls behind the other."""


Groups = Iterator[tuple[Partition, Decoded]]
"""Each group must be decided before the next is asked for."""


def _timed(partition: Partition, group: Decoded) -> Groups:
    started = time.thread_time()
    yield partition, group
    partition.unsaved.work += time.thread_time() - started


def _decode(
    assignment: Assignment, partition: Partition, records: list[ReadingRecord]
) -> list[Decoded]:
    """As many of the messages as can be read. The rest need a schema registry that is down."""
    groups: list[Decoded] = []
    started = time.thread_time()
    try:
        groups.extend(partition.unpack(records))
    except RegistryUnavailableError as error:
        assignment.wait_for_registry(error)
    partition.unsaved.work += time.thread_time() - started
    return groups


def fetched(assignment: Assignment, buffer: FetchBuffer, behind: Callable[[], set[int]]) -> Groups:
    """The fetched readings that stay here. `behind` gives the partitions with more to fetch."""
    router, connection = assignment.router, assignment.connection
    unkeyed_or_moved = router.rerouting or buffer.keyless
    # Partitions that share sources are read in step. With long form and no `by`, they always do.
    aligned = any(
        each.routed and (unkeyed_or_moved or not each.by) for each in assignment.active.values()
    )
    taken = buffer.take(behind() if aligned else set())
    groups: list[tuple[Partition, Decoded]] = []
    for number, records in taken.items():
        decoded = _decode(assignment, assignment.active[number], records)
        groups += [(assignment.active[number], group) for group in decoded]
        count = sum(len(group.messages) + len(group.dead) for group in decoded)
        buffer.put_back(number, records[count:], PACE.registry_seconds)
        del records[count:]
    router.locate(groups, connection.partitions)
    assignment.take_seed_sources()
    if router.rerouting and not aligned:  # found just now: take them again, in step
        for number, records in taken.items():
            buffer.put_back(number, records)
        return
    for partition, group in groups:
        yield from _timed(partition, router.split(partition, group, assignment.outbox))
        partition.advance_to(group.last.offset + 1)
        assignment.commit_if_full()


def _read_moved(assignment: Assignment, ends: Mapping[TopicPartition, int], now: float) -> None:
    topic, size = assignment.options.topics.moved, 0
    starts = {TopicPartition(topic, n): each.position for n, each in assignment.reorderers.items()}
    ranges = {place: range(start, ends[place]) for place, start in starts.items()}
    for place, records, offset in assignment.connection.client.read_many(ranges):
        assignment.reorderers[place.partition].add(moved.entries(records), offset, now)
        size += sum(len(record.value or b"") for record in records)
        if size > _MOVED_BYTES_A_TURN:
            break


def moved_here(assignment: Assignment, ends: Mapping[TopicPartition, int]) -> Groups:
    """The moved readings that have waited long enough. `ends` has the moved topic's ends."""
    topics, connection = assignment.options.topics, assignment.connection
    now = time.monotonic()  # once, so that no reading's wait is spent on deciding others
    _read_moved(assignment, ends, now)
    for number, reorderer in assignment.reorderers.items():
        partition, due = assignment.active[number], reorderer.due(ends[topics.moved, number], now)
        items, places = [each.item for each in due], [each.place for each in due]
        if due:  # their sources' homes were claimed before they were sent
            connection.homes.catch_up()
            assignment.take_seed_sources()
        moved.fetch_referenced(items, connection.client, topics.readings)
        try:
            opened = partition.open(items)
        except RegistryUnavailableError as error:
            assignment.wait_for_registry(error)
            continue
        for group, _ in opened:
            assignment.router.arrived(partition, group)
            yield from _timed(partition, group)
        reorderer.remove(places)
        partition.consumed(places, reorderer.oldest, assignment.outbox)
        assignment.commit_if_full()
    assignment.router.end_old_reroutes(assignment.active)
