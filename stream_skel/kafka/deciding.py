"""Decides the readings that a worker has fetched, and those that were moved to it."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping

from kafka import TopicPartition

from stream_skel.kafka import moved, routing
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.intake import Intake
from stream_skel.kafka.moved import Parcel
from stream_skel.kafka.partition import Partition
from stream_skel.readings import Decoded
from stream_skel.readings.registry import RegistryUnavailableError

REGISTRY_RETRY_SECONDS = 2.0
_MOVED_BYTES_A_TURN = 8 << 20
"""As much as a turn can fetch of the topic of readings, so that neither falls behind the other."""


def _decide(held: Assignment, partition: Partition, group: Decoded) -> None:
    started = time.thread_time()
    outcome, dead = partition.decide(group, held.options.decisions, held.outbox)
    held.progress.decided(group, outcome, dead)
    partition.ledger.work += time.thread_time() - started


def _decode(held: Assignment, partition: Partition, records: list[ReadingRecord]) -> list[Decoded]:
    """As many of the messages as can be read. The rest need a schema registry that is down."""
    groups: list[Decoded] = []
    started = time.thread_time()
    try:
        groups.extend(partition.unpack(records))
    except RegistryUnavailableError as error:
        held.progress.warn(str(error))
    partition.ledger.work += time.thread_time() - started
    return groups


def decide_fetched(held: Assignment, intake: Intake, behind: Callable[[], set[int]]) -> None:
    """`behind` gives the partitions that have more to fetch."""
    router, connection = held.router, held.connection
    scattered = router.busy or intake.keyless
    # A sole source is in every partition, which is known before any reading has strayed.
    aligned = any(each.routed and (scattered or not each.by) for each in held.active.values())
    fetched = intake.take(behind() if aligned else set())
    groups: list[tuple[Partition, Decoded]] = []
    for number, records in fetched.items():
        decoded = _decode(held, held.active[number], records)
        groups += [(held.active[number], group) for group in decoded]
        count = sum(len(group.messages) + len(group.dead) for group in decoded)
        intake.put_back(number, records[count:], REGISTRY_RETRY_SECONDS)
        del records[count:]
    wishes = routing.wishes(connection.homes, (g for _, g in groups), connection.partitions)
    connection.claim(wishes)
    held.settle()
    for partition, group in groups:
        router.survey(partition, group)
    if router.busy and not aligned:  # the first stray: others may have earlier readings
        for number, records in fetched.items():
            intake.put_back(number, records)
        return
    for partition, group in groups:
        _decide(held, partition, router.split(partition, group, held.outbox))
        partition.pass_to(group.last.offset + 1)
        held.commit_if_full()


def _arrivals(
    held: Assignment, ranges: dict[TopicPartition, range]
) -> tuple[dict[int, list[Parcel]], dict[int, int]]:
    """By partition, the next parcels, and the offset after them."""
    parcels: dict[int, list[Parcel]] = defaultdict(list)
    reached, size = {}, 0
    for place, records, offset in held.connection.reader.read_many(ranges):
        for entry in moved.entries(records):
            if isinstance(entry.content, moved.Bundle):
                parcels[place.partition] += entry.content.parcels
        reached[place.partition] = offset
        if (
            size := size + sum(len(record.value or b"") for record in records)
        ) > _MOVED_BYTES_A_TURN:
            break
    return parcels, reached


def decide_moved(held: Assignment, ends: Mapping[TopicPartition, int]) -> bool:
    """`ends` are those of the moved topic. Gives whether anything was decided."""
    topics, connection, decided = held.options.topics, held.connection, False
    places = {TopicPartition(topics.moved, n): partition for n, partition in held.active.items()}
    ranges = {place: range(each.mark.moved, ends[place]) for place, each in places.items()}
    arrived, reached = _arrivals(held, ranges)
    if arrived:  # their sources' homes were claimed before they were sent
        homes = TopicPartition(topics.homes, 0)
        connection.homes.catch_up(connection.reader, connection.reader.end(homes))
        held.settle()
    for number, until in reached.items():
        partition, parcels = held.active[number], arrived[number]
        moved.fetch_left_behind(parcels, connection.reader, topics.readings)
        try:
            opened = partition.open(parcels)
        except RegistryUnavailableError as error:
            held.progress.warn(str(error))
            continue
        for group, _ in opened:
            held.router.arrived(partition, group)
            _decide(held, partition, group)
        partition.took(until, len(parcels), held.outbox)
        decided |= bool(parcels)
        held.commit_if_full()
    held.router.settle(held.active)
    return decided
