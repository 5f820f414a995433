"""A worker's partition from Kafka, with each refusal to start and its override."""

import contextlib
from dataclasses import dataclass

from kafka import TopicPartition, errors
from msgspec.structs import replace

from stream_skel.errors import ModelFileError
from stream_skel.kafka.connection import Connection
from stream_skel.kafka.loading import load
from stream_skel.kafka.locating import Found, Locator
from stream_skel.kafka.moved import Mark
from stream_skel.kafka.options import Options
from stream_skel.kafka.origins import Origins
from stream_skel.kafka.overrides import refuse_unless
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.snapshots import Origin
from stream_skel.kafka.unsaved import Unsaved
from stream_skel.pipeline.monitor import Monitor


@dataclass
class Restorer:
    """Restores one partition. A refusal is a SkelError, unless it is among the overrides."""

    where: Locator
    connection: Connection
    options: Options
    origins: Origins
    _overridden: bool = False

    def _refuse(self, cause: str, fact: str) -> None:
        where = self.where
        if where.reader.committed(where.readings) != where.committed:
            raise errors.KafkaError(f"partition {where.number} is in another worker's hands")
        refuse_unless(self.options.overrides, cause, fact)
        self._overridden = True

    def _kept(self, place: TopicPartition, first: int, offset: int) -> int:
        """`offset`, if Kafka has all from `first` up to it. Else the nearest offset that it has."""
        reader = self.where.reader
        start, end = reader.start(place), reader.high_water(place)
        if start <= first and offset <= end:
            return offset
        self._refuse(
            "expired-input",
            f"Partition {place.partition} of {place.topic} is needed from offset {first:,} on, but "
            f"Kafka has it from {start:,} to {end:,}: some readings expired or were deleted.",
        )
        return start if offset > end else max(offset, start)

    def _available(self, first: Mark, now: Mark) -> Mark:
        offset = self._kept(self.where.readings, first.offset, now.offset)
        return Mark(offset, self._kept(self.where.moved, first.moved, now.moved), now.taken)

    def _check_offsets(self, found: Found) -> int | None:
        """The offset to go on from, where that is not the snapshot's own."""
        where, head, group = self.where, found.head, self.options.topics.group
        if head.group != group:
            self._refuse(
                "other-group",
                f"{where.title} belongs to the group {head.group!r}, not to {group!r}, and two "
                "groups would overwrite each other's state. Check --group, or give --shadow to "
                "run a second service.",
            )
        elif where.committed is None:
            self._refuse(
                "lost-offsets",
                f"{where.title} has no offset of the group {group!r} to go with it: the offset "
                "expired or was deleted, so it is not known which readings have been decided.",
            )
        elif not where.goes_with(found):
            self._refuse(
                "moved-offsets",
                f"{where.title} stands at offset {head.position:,}, and the group {group!r} at "
                f"{where.committed.offset:,}, which no worker committed with it. Readings could be "
                "learnt twice or not at all.",
            )
            return int(where.committed.offset)
        return None

    def _resume(self, found: Found, origin: Origin) -> Partition:
        where, moved_to = self.where, self._check_offsets(found)
        moves, _ = where.progress(found)
        now = self._available(moves.replay, moves.now)
        seed = self.origins.seed(origin, where.reader)
        partition = load(where, found, self.options.registry, origin, seed)
        if moved_to is not None:
            now = replace(now, offset=self._kept(where.readings, moved_to, moved_to))
        partition.mark = now
        if self._overridden or found.head.origin is None or partition.fields != self.options.fields:
            partition.unsaved.make_urgent()
            partition.unsaved.make_urgent(
                partition.monitor.part_keys()
            )  # no later replay crosses this
            partition.fields, partition.needs_head = self.options.fields, True
        return partition

    def _inherit_from_first(self, monitor: Monitor) -> None:
        """Faults that were named before a deploy are in neither its model nor a later command."""
        first = Locator(self.where.reader, self.where.topics, 0)
        with contextlib.suppress(ModelFileError):  # which the first partition's owner reports
            if found := first.head():
                saved = {part.name: part.data for part, _ in first.parts(found)}
                common = {key: saved[key] for key in monitor.part_keys() if key in saved}
                monitor.inherit(Monitor(common), normal=False)

    def _fresh(self, origin: Origin) -> Partition:
        where, reader, options = self.where, self.where.reader, self.options
        checkpoint, homes = where.checkpoint, self.connection.homes
        if where.committed is not None:
            moves = checkpoint.moves if checkpoint else None
            mark = moves.now if moves else Mark(where.committed.offset)
            mark = self._available(mark, mark)
        else:
            from_end = options.from_end and where.number < origin.partitions
            offset = (reader.end if from_end else reader.start)(where.readings)
            mark = Mark(offset, reader.start(where.moved))
        seed = self.origins.seed(origin, reader)
        monitor = seed.start(where.number, lambda source: homes.get(source) == where.number)
        if origin.deployed and where.number:
            self._inherit_from_first(monitor)
        # The commands that a discarded state applied were meant for other proposals and readings.
        commands = max(checkpoint.commands if checkpoint else 0, origin.since)
        partition = Partition(
            where.topics, where.number, monitor, Unsaved({}), origin, seed, options.fields,
            options.registry, mark, commands, reader.end(where.state) - 1,
            checkpoint.moves.noted if checkpoint and checkpoint.moves else 0, where.committed,
        )  # fmt: skip
        partition.unsaved.make_urgent(monitor.part_keys())
        return partition

    def restore(self) -> Partition:
        """The partition, ready to decide. With no state yet, it starts from the seed."""
        try:
            if found := self.where.head(latest=True):
                if origin := self.origins.kept(self.where, found.head, self._refuse):
                    return self._resume(found, origin)
                return self._fresh(self.origins.new(self.where, self.connection.partitions))
        except ModelFileError as error:
            self._refuse("unreadable-state", self.where.damage(error))
        partitions = self.connection.partitions
        return self._fresh(self.origins.of_service(self.where, partitions, self._refuse))
