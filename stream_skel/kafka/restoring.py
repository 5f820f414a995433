"""A worker's partition from Kafka, with each refusal to start and its override."""

import contextlib
from dataclasses import dataclass

from kafka import TopicPartition, errors
from msgspec.structs import replace

from stream_skel.errors import ModelFileError
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.loading import load
from stream_skel.kafka.locating import Locator, SavedHead
from stream_skel.kafka.moved import Cursor
from stream_skel.kafka.overrides import refuse_unless
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.snapshots import Origin
from stream_skel.kafka.unsaved import Unsaved
from stream_skel.pipeline.monitor import Monitor


@dataclass
class Restorer:
    """Restores one partition. A refusal is a SkelError, unless it is among the overrides."""

    locator: Locator
    assignment: Assignment
    _overridden: bool = False

    def _refuse(self, cause: str, fact: str) -> None:
        locator = self.locator
        if locator.client.committed(locator.readings) != locator.committed:
            raise errors.KafkaError(f"partition {locator.number} is in another worker's hands")
        refuse_unless(self.assignment.options.overrides, cause, fact)
        self._overridden = True

    def _kept(self, place: TopicPartition, first: int, offset: int) -> int:
        """`offset`, if Kafka has all from `first` up to it. Else the nearest offset that it has."""
        client = self.locator.client
        start, end = client.start(place), client.high_water(place)
        if start <= first and offset <= end:
            return offset
        self._refuse(
            "expired-input",
            f"Partition {place.partition} of {place.topic} is needed from offset {first:,} on, but "
            f"Kafka has it from {start:,} to {end:,}: some readings expired or were deleted.",
        )
        return start if offset > end else max(offset, start)

    def _available(self, first: Cursor, now: Cursor) -> Cursor:
        offset = self._kept(self.locator.readings, first.offset, now.offset)
        return Cursor(offset, self._kept(self.locator.moved, first.moved, now.moved), now.taken)

    def _check_offsets(self, found: SavedHead) -> int | None:
        """The offset to go on from, where that is not the snapshot's own."""
        locator, head, group = self.locator, found.head, self.assignment.options.topics.group
        if head.group != group:
            self._refuse(
                "other-group",
                f"{locator.title} belongs to the group {head.group!r}, not to {group!r}, and two "
                "groups would overwrite each other's state. Check --group, or give --shadow to "
                "run a second service.",
            )
        elif locator.committed is None:
            self._refuse(
                "lost-offsets",
                f"{locator.title} has no offset of the group {group!r} to go with it: the offset "
                "expired or was deleted, so it is not known which readings have been decided.",
            )
        elif not locator.goes_with(found):
            self._refuse(
                "moved-offsets",
                f"{locator.title} stands at offset {head.position:,}, and the group {group!r} at "
                f"{locator.committed.offset:,}, which no worker committed with it. Readings could "
                "be learnt twice or not at all.",
            )
            return int(locator.committed.offset)
        return None

    def _resume(self, found: SavedHead, origin: Origin) -> Partition:
        locator, moved_to = self.locator, self._check_offsets(found)
        moves, _ = locator.progress(found)
        now = self._available(moves.replay, moves.now)
        seed = self.assignment.origins.seed(origin, locator.client)
        partition = load(locator, found, self.assignment.options.registry, origin, seed)
        if moved_to is not None:
            now = replace(now, offset=self._kept(locator.readings, moved_to, moved_to))
        partition.cursor = now
        fields = self.assignment.options.fields
        if self._overridden or found.head.origin is None or partition.fields != fields:
            # Save every part now, so that no later replay crosses this change.
            partition.unsaved.make_urgent()
            partition.unsaved.make_urgent(partition.monitor.fleet.part_keys())
            partition.fields, partition.needs_head = fields, True
        return partition

    def _inherit_from_first(self, monitor: Monitor) -> None:
        """Copy partition 0's faults. No model or later command has those named before a deploy."""
        first = Locator(self.locator.client, 0)
        with contextlib.suppress(ModelFileError):  # which the first partition's owner reports
            if found := first.head():
                saved = {part.name: part.data for part, _ in first.parts(found)}
                common = {key: saved[key] for key in monitor.fleet.part_keys() if key in saved}
                monitor.inherit(Monitor(common), normal=False)

    def _fresh(self, origin: Origin) -> Partition:
        locator, client, options = self.locator, self.locator.client, self.assignment.options
        checkpoint, homes = locator.checkpoint, self.assignment.homes
        if locator.committed is not None:
            moves = checkpoint.moves if checkpoint else None
            cursor = moves.now if moves else Cursor(locator.committed.offset)
            cursor = self._available(cursor, cursor)
        else:
            from_end = options.from_end and locator.number < origin.partitions
            offset = (client.end if from_end else client.start)(locator.readings)
            cursor = Cursor(offset, client.start(locator.moved))
        seed = self.assignment.origins.seed(origin, client)
        monitor = seed.start(locator.number, lambda source: homes.get(source) == locator.number)
        if origin.deployed and locator.number:
            self._inherit_from_first(monitor)
        # The commands that a discarded state applied were meant for other proposals and readings.
        commands = max(checkpoint.commands if checkpoint else 0, origin.since)
        partition = Partition(
            client.topics, locator.number, monitor, Unsaved({}), origin, seed, options.fields,
            options.registry, cursor, commands, client.end(locator.state) - 1,
            checkpoint.moves.noted if checkpoint and checkpoint.moves else 0, locator.committed,
        )  # fmt: skip
        partition.unsaved.make_urgent(monitor.fleet.part_keys())
        return partition

    def restore(self) -> Partition:
        """The partition, ready to decide. With no state yet, it starts from the seed."""
        try:
            if found := self.locator.head(latest=True):
                if origin := self.assignment.origins.kept(self.locator, found.head, self._refuse):
                    return self._resume(found, origin)
                return self._fresh(
                    self.assignment.origins.new(self.locator, self.assignment.servable)
                )
        except ModelFileError as error:
            self._refuse("unreadable-state", self.locator.damage(error))
        partitions = self.assignment.servable
        return self._fresh(
            self.assignment.origins.of_service(self.locator, partitions, self._refuse)
        )
