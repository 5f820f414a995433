"""A partition's state from Kafka: the snapshot, then a silent replay up to the committed offset."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain

import msgspec
from kafka import OffsetAndMetadata, TopicPartition, errors

from stream_skel.errors import ModelFileError, SkelError
from stream_skel.kafka import snapshots
from stream_skel.kafka.ledger import Ledger
from stream_skel.kafka.messages import Fields
from stream_skel.kafka.overrides import refuse_unless
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.reader import Reader, Record
from stream_skel.kafka.snapshots import Checkpoint, Head
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.pipeline import Pipeline


def _checkpoint(committed: OffsetAndMetadata | None) -> Checkpoint | None:
    """None where no offset is committed, or something other than a worker committed it."""
    with contextlib.suppress(msgspec.DecodeError):
        return committed and msgspec.json.decode(committed.metadata or "", type=Checkpoint)
    return None


@dataclass
class Restorer:
    """Restores partition `number`. A refusal is a SkelError, unless it is among `overrides`."""

    reader: Reader
    topics: Topics
    number: int
    overrides: Collection[str] = ()

    def __post_init__(self) -> None:
        self._input = TopicPartition(self.topics.readings, self.number)
        self._state = TopicPartition(self.topics.state, self.number)
        self._title = f"The snapshot in partition {self.number} of {self.topics.state}"
        self._overridden = False
        self.committed = self.reader.committed(self._input)
        self._checkpoint = _checkpoint(self.committed)

    def _refuse(self, cause: str, fact: str) -> None:
        if self.reader.committed(self._input) != self.committed:
            raise errors.KafkaError(f"partition {self.number} is in another worker's hands")
        refuse_unless(self.overrides, cause, fact)
        self._overridden = True

    def _damage(self, error: ModelFileError) -> str:
        cause = str(error).removesuffix(" Restore it from a copy.")  # a remedy for files only
        return f"{self._title} cannot be read: {cause}"

    def _saved(self, start: int, end: int) -> Iterator[Record]:
        start = max(start, self.reader.start(self._state))
        return chain.from_iterable(self.reader.read(self._state, start, end))

    def _last_head(self, start: int, end: int) -> Record | None:
        last = None
        for record in self._saved(start, end):
            last = record if record.key == snapshots.HEAD_KEY else last
        return last

    def _committed_head(self, latest: bool) -> Record | None:
        """The head that the offset names or, with `latest`, whatever has been written after it."""
        if self._checkpoint is None:
            return self._last_head(0, self.reader.end(self._state))
        start = self._checkpoint.head
        if start >= self.reader.high_water(self._state):  # the topic was deleted and made again
            raise ModelFileError(f"its head at offset {start} is past the end of the topic.")
        end = max(start + 1, self.reader.end(self._state)) if latest else start + 1
        record = self._last_head(start, end)
        if record is None:
            raise ModelFileError(f"its head at offset {start} is gone.")
        return record

    def _load(self, record: Record, head: Head, seed: dict[str, bytes]) -> Partition:
        """The snapshot, brought up to the offset at which deciding goes on."""
        parts = snapshots.decode_parts(self._saved(head.first, record.offset), head)
        pipeline = Pipeline(seed | {p.name: p.data for p, _ in parts if p.data != seed.get(p.name)})
        through = {part.name: part.through for part, _ in parts}
        ledger = Ledger({part.name: copy for part, copy in parts})
        del parts  # those that equal the seed's now share its memory
        replay, position, commands = head.replay, head.position, head.commands
        if self.committed and self._checkpoint and self._checkpoint.head == record.offset:
            replay, commands = self._checkpoint.replay, self._checkpoint.commands
            position = self.committed.offset
        partition = Partition(
            self.topics, self.number, pipeline, ledger, head.fields, replay, commands, record.offset
        )
        partition.saved_at = record.timestamp / 1000

        start, end = self.reader.start(self._input), self.reader.high_water(self._input)
        if replay < start or position > end:
            self._refuse(
                "expired-input",
                f"{self._title} needs the readings from offset {replay:,} on, but "
                f"Kafka has those from {start:,} to {end:,}: some expired or were deleted.",
            )
            position = start if position > end else max(position, start)
        for records in self.reader.read(self._input, max(replay, start), position):
            for group in partition.unpack(records):
                partition.replay(group, through)
        partition.position = position
        return partition

    def _check_offsets(self, record: Record, head: Head) -> int | None:
        """The offset to go on from, where that is not the snapshot's own."""
        group = self.topics.group
        if head.group != group:
            self._refuse(
                "other-group",
                f"{self._title} belongs to the group {head.group!r}, not to {group!r}, and two "
                "groups would overwrite each other's state. Check --group.",
            )
        elif self.committed is None:
            self._refuse(
                "lost-offsets",
                f"{self._title} has no offset of the group {group!r} to go with it: the offset "
                "expired or was deleted, so it is not known which readings have been decided.",
            )
        elif self._checkpoint is None or self._checkpoint.head != record.offset:
            self._refuse(
                "moved-offsets",
                f"{self._title} stands at offset {head.position:,}, and the group {group!r} at "
                f"{self.committed.offset:,}, which no worker committed with it. Readings could be "
                "learnt twice or not at all.",
            )
            return int(self.committed.offset)
        return None

    def _resume(self, seed: Pipeline) -> Partition | None:
        record = self._committed_head(latest=True)
        if record is None:
            return None
        head = snapshots.decode_head(record)
        if head.model != seed.settings.fingerprint:
            self._refuse(
                "other-model",
                f"{self._title} grew from another bootstrap than --model did. Check --model, or "
                "keep the state with `stream-skel export` first.",
            )
            return None
        moved = self._check_offsets(record, head)
        partition = self._load(record, head, seed.parts())
        if moved is not None:
            partition.position = self._kept(moved)
        return partition

    def _kept(self, offset: int) -> int:
        """The offset or, if Kafka no longer has it, the oldest that it does have."""
        start = self.reader.start(self._input)
        if start <= offset <= self.reader.high_water(self._input):
            return offset
        self._refuse(
            "expired-input",
            f"The group {self.topics.group!r} is at offset {offset:,} of partition {self.number}, "
            "which Kafka does not have: the readings expired or were deleted.",
        )
        return start

    def _fresh(self, seed: Pipeline, fields: Fields, from_end: bool) -> Partition:
        if self.committed is not None:
            position = self._kept(self.committed.offset)
        else:
            position = (self.reader.end if from_end else self.reader.start)(self._input)
        pipeline, head = seed.fork(self.number), self.reader.end(self._state) - 1
        # The commands that a discarded state obeyed were meant for other proposals and readings.
        commands = self._checkpoint.commands if self._checkpoint else 0
        return Partition(
            self.topics, self.number, pipeline, Ledger({}), fields, position, commands, head
        )

    def _save_all(self, partition: Partition, seed: dict[str, bytes]) -> None:
        """Only the first partition keeps the seed's sources that it has not met, for `export`."""
        partition.ledger.hurry(
            name
            for name, data in partition.pipeline.parts().items()
            if self.number == 0 or name in partition.ledger or data != seed.get(name)
        )

    def for_worker(self, seed: Pipeline, fields: Fields, from_end: bool) -> Partition:
        """The partition, ready to decide. With no state yet, it starts as a copy of `seed`."""
        try:
            partition = self._resume(seed)
        except ModelFileError as error:
            self._refuse("unreadable-state", self._damage(error))
            partition = None
        partition = partition or self._fresh(seed, fields, from_end)
        if self._overridden or partition.saved_at is None or partition.fields != fields:
            self._save_all(partition, seed.parts())  # so that no later replay crosses this point
            partition.fields = fields
        partition.pipeline.take_changed()
        partition.committed = self.committed
        return partition

    def _for_operator(self) -> tuple[Record, Head]:
        record = self._committed_head(latest=False)
        if record is None:
            raise SkelError(
                f"Partition {self.number} of {self.topics.readings} has no state yet. "
                "Check --topic, and start `stream-skel serve` on it."
            )
        return record, snapshots.decode_head(record)

    @contextlib.contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except ModelFileError as error:
            raise SkelError(self._damage(error)) from None

    def model(self) -> str:
        """The fingerprint of the model being served."""
        with self._naming_damage():
            return self._for_operator()[1].model

    def pipeline(self) -> Pipeline:
        """A copy of the pipeline as of the last commit, whether or not a worker is running."""
        with self._naming_damage():
            record, head = self._for_operator()
            if head.group != self.topics.group:
                raise SkelError(f"{self._title} is the group {head.group!r}'s. Give it as --group.")
            return self._load(record, head, {}).pipeline
