"""Decides the readings that come to a worker's partitions: those fetched, and those moved here."""

import time
from collections.abc import Mapping
from itertools import takewhile

from kafka import TopicPartition

from stream_skel.kafka import moved
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.cluster import FETCH_BYTES
from stream_skel.kafka.fetching import ReadingRecord
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.reordering import Reorderer
from stream_skel.readings import Decoded

_MOVED_BYTES_A_TURN = 2 * FETCH_BYTES
"""As much as a turn can fetch of the topic of readings, so that neither falls behind the other."""

Ends = Mapping[TopicPartition, int]
Fetched = dict[int, list[ReadingRecord]]


class Arrivals:
    """The readings that a worker has fetched and not yet decided."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._group = assignment, assignment.group
        self._topics, self._router = assignment.topics, assignment.router
        self._fetched: Fetched = {}
        """Not yet decided. A partition is paused while it has any, so that memory is bounded."""
        self._reorderers: dict[int, Reorderer] = {}

    def follow(self, partition: Partition) -> None:
        """Read on from where a restored partition stands."""
        cursor, lateness = partition.cursor, self._assignment.options.lateness
        self._reorderers[partition.number] = Reorderer(cursor.moved, partition.noted, lateness)
        self._group.seek(partition.number, cursor.offset)

    def add(self, polled: Fetched) -> None:
        for number, records in polled.items():
            self._fetched[number] = self._fetched.get(number, []) + records

    def ready(self) -> Fetched:
        """The fetched messages of the partitions that are not stalled."""
        stalled = self._assignment.stalled
        return {n: some for n, some in sorted(self._fetched.items()) if some and n not in stalled}

    def _in_step(self, ready: Fetched, ends: dict[int, int]) -> Fetched:
        """The ready messages up to the newest timestamp that every lagging partition has reached.

        Otherwise a source that is spread over partitions would be learnt one partition at a time.
        """
        behind = {number for number, end in ends.items() if self._group.position(number) < end}
        behind = (behind | self._assignment.restorable) - self._assignment.stalled.keys()
        if behind - ready.keys():
            return {}
        newest = (max(record.timestamp for record in ready[number]) for number in behind)
        horizon = min(newest, default=float("inf"))
        return {n: list(takewhile(lambda r: r.timestamp <= horizon, ready[n])) for n in ready}

    def _decide(self, partition: Partition, group: Decoded) -> None:
        assignment = self._assignment
        partition.decide(group, assignment.loop, assignment.options.decisions, assignment.outbox)

    def decide_fetched(self, topic_ends: Ends) -> None:
        """Decide the fetched readings that stay here. The others go to the router."""
        assignment, active, ready = self._assignment, self._assignment.active, self.ready()
        ends = {number: topic_ends.get((self._topics.readings, number), 0) for number in active}
        spread = self._router.rerouting or not all(records[0].key for records in ready.values())
        # Long form with no `by` is one source, whatever its keys.
        in_step = any(each.routed and (spread or not each.by) for each in active.values())
        groups: list[tuple[Partition, Decoded]] = []
        for number, records in (self._in_step(ready, ends) if in_step else ready).items():
            with assignment.needing_registry(number), active[number].unsaved.working():
                groups.extend((active[number], group) for group in active[number].unpack(records))
        self._router.locate(groups, assignment.servable)
        assignment.take_seed_sources()
        if self._router.rerouting and not in_step:  # found just now: the next turn goes in step
            groups = []
        for partition, group in groups:
            self._decide(partition, self._router.split(partition, group, assignment.outbox))
            self._fetched[partition.number] = self._fetched[partition.number][len(group.messages) :]
            partition.advance_to(group.messages[-1].offset + 1)
            assignment.commit_if_full()
        for number, partition in active.items():
            self._group.fetch(number, emptied := not self._fetched.get(number))
            if emptied and partition.cursor.offset < ends[number]:
                partition.advance_to(self._group.position(number))  # over transactions' markers

    def _read_moved(self, ends: Ends, now: float) -> None:
        topic, size = self._topics.moved, 0
        ranges = {
            TopicPartition(topic, number): range(reorderer.position, ends[topic, number])
            for number, reorderer in self._reorderers.items()
        }
        for place, records, offset in self._assignment.client.read_many(ranges):
            self._reorderers[place.partition].add(moved.entries(records), offset, now)
            size += sum(len(record.value or b"") for record in records)
            if size > _MOVED_BYTES_A_TURN:
                break

    def decide_moved(self, ends: Ends) -> bool:
        """Decide the moved readings that have waited long enough. Gives whether there were any."""
        assignment, found = self._assignment, False
        now = time.monotonic()  # once, so that no reading's wait is spent on deciding others
        self._read_moved(ends, now)
        for number in sorted(self._reorderers.keys() - assignment.stalled.keys()):
            partition, reorderer = assignment.active[number], self._reorderers[number]
            due = reorderer.due(ends[self._topics.moved, number], now)
            items, places = [each.item for each in due], [each.place for each in due]
            if due:  # their sources' homes were claimed before they were sent
                assignment.homes.catch_up()
                assignment.take_seed_sources()
            moved.fetch_referenced(items, assignment.client)
            with assignment.needing_registry(number):
                for group, _ in partition.open(items):
                    self._router.arrived(partition, group)
                    self._decide(partition, group)
                    found = True
                reorderer.remove(places)
                partition.consumed(places, reorderer.oldest, assignment.outbox)
            assignment.commit_if_full()
        self._router.end_old_reroutes(assignment.active)
        return found
