"""Decides the readings that a worker has fetched, and those that were moved to it."""

import time
from collections import defaultdict
from collections.abc import Mapping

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


def decide_fetched(
    held: Assignment, fetched: Mapping[int, list[ReadingRecord]], intake: Intake
) -> None:
    """What needs a schema registry that is down goes back to `intake`."""
    groups: list[tuple[Partition, Decoded]] = []
    for number, records in fetched.items():
        partition, started, done = held.active[number], time.thread_time(), -1
        try:
            for group in partition.unpack(records):
                groups.append((partition, group))
                done = group.last.offset
        except RegistryUnavailableError as error:
            held.progress.warn(str(error))
            intake.put_back(number, [r for r in records if r.offset > done], REGISTRY_RETRY_SECONDS)
        partition.ledger.work += time.thread_time() - started
    connection = held.connection
    connection.claim(
        routing.wishes(connection.homes, (g for _, g in groups), connection.partitions)
    )
    held.settle()
    for partition, group in groups:
        held.router.survey(partition.number, group)
    for partition, group in groups:
        _decide(held, partition, held.router.split(partition.number, group, held.outbox))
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
            break
        for group, _ in opened:
            held.router.arrived(number, group)
            _decide(held, partition, group)
        partition.took(until, len(parcels), held.outbox)
        decided |= bool(parcels)
        held.commit_if_full()
    for partition in held.active.values():
        held.router.settle(partition.number, drained=partition.mark.moved >= partition.noted)
    return decided
