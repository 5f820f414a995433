"""The readings that are next to be decided: those fetched, and those moved here."""

import time
from collections.abc import Callable, Iterator, Mapping

from kafka import TopicPartition

from stream_skel.kafka import moved, routing
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.intake import Intake
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.tuning import PACE
from stream_skel.readings import Decoded
from stream_skel.readings.registry import RegistryUnavailableError

_MOVED_BYTES_A_TURN = 8 << 20
"""As much as a turn can fetch of the topic of readings, so that neither falls behind the other."""


Turns = Iterator[tuple[Partition, Decoded]]
"""Each group must be decided before the next is asked for."""


def _timed(partition: Partition, group: Decoded) -> Turns:
    started = time.thread_time()
    yield partition, group
    partition.unsaved.work += time.thread_time() - started


def _decode(held: Assignment, partition: Partition, records: list[ReadingRecord]) -> list[Decoded]:
    """As many of the messages as can be read. The rest need a schema registry that is down."""
    groups: list[Decoded] = []
    started = time.thread_time()
    try:
        groups.extend(partition.unpack(records))
    except RegistryUnavailableError as error:
        held.wait_for_registry(error)
    partition.unsaved.work += time.thread_time() - started
    return groups


def fetched(held: Assignment, intake: Intake, behind: Callable[[], set[int]]) -> Turns:
    """`behind` gives the partitions that have more to fetch."""
    router, connection = held.router, held.connection
    scattered = router.busy or intake.keyless
    # A sole source is in every partition, which is known before any reading has strayed.
    aligned = any(each.routed and (scattered or not each.by) for each in held.active.values())
    taken = intake.take(behind() if aligned else set())
    groups: list[tuple[Partition, Decoded]] = []
    for number, records in taken.items():
        decoded = _decode(held, held.active[number], records)
        groups += [(held.active[number], group) for group in decoded]
        count = sum(len(group.messages) + len(group.dead) for group in decoded)
        intake.put_back(number, records[count:], PACE.registry_seconds)
        del records[count:]
    preferred = routing.preferred_homes(
        connection.homes, (g for _, g in groups), connection.partitions
    )
    connection.claim(preferred)
    held.take_seed_sources()
    for partition, group in groups:
        router.note_strays(partition, group, connection.partitions)
    if router.busy and not aligned:  # the first stray: others may have earlier readings
        for number, records in taken.items():
            intake.put_back(number, records)
        return
    for partition, group in groups:
        yield from _timed(partition, router.split(partition, group, held.outbox))
        partition.pass_to(group.last.offset + 1)
        held.commit_if_full()


def _read_moved(held: Assignment, ends: Mapping[TopicPartition, int], now: float) -> None:
    topic, size = held.options.topics.moved, 0
    starts = {TopicPartition(topic, n): each.position for n, each in held.reorderers.items()}
    ranges = {place: range(start, ends[place]) for place, start in starts.items()}
    for place, records, offset in held.connection.reader.read_many(ranges):
        held.reorderers[place.partition].add(moved.entries(records), offset, now)
        size += sum(len(record.value or b"") for record in records)
        if size > _MOVED_BYTES_A_TURN:
            break


def moved_here(held: Assignment, ends: Mapping[TopicPartition, int]) -> Turns:
    """`ends` are those of the moved topic."""
    topics, connection = held.options.topics, held.connection
    now = time.monotonic()  # once, so that no reading's wait is spent on deciding others
    _read_moved(held, ends, now)
    for number, reorderer in held.reorderers.items():
        partition, due = held.active[number], reorderer.due(ends[topics.moved, number], now)
        parcels, places = [each.parcel for each in due], [each.place for each in due]
        if due:  # their sources' homes were claimed before they were sent
            connection.read_homes()
            held.take_seed_sources()
        moved.fetch_left_behind(parcels, connection.reader, topics.readings)
        try:
            opened = partition.open(parcels)
        except RegistryUnavailableError as error:
            held.wait_for_registry(error)
            continue
        for group, _ in opened:
            held.router.arrived(partition, group)
            yield from _timed(partition, group)
        reorderer.remove(places)
        partition.took(places, reorderer.oldest, held.outbox)
        held.commit_if_full()
    held.router.forget_old_strays(held.active)
