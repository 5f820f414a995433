"""The service's loop: poll, decide, commit; and after any failure, restore."""

import gc
import logging
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field

from kafka import OffsetAndMetadata, TopicPartition, errors

from stream_skel.errors import SkelError
from stream_skel.kafka import commands
from stream_skel.kafka.cluster import Cluster, is_lasting
from stream_skel.kafka.membership import Membership
from stream_skel.kafka.messages import Fields
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.progress import Progress
from stream_skel.kafka.reader import Reader, Record
from stream_skel.kafka.restoring import Restorer
from stream_skel.kafka.topics import Topics, prepare
from stream_skel.kafka.transactions import Committer, Outbox
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.encoding import Choice
from stream_skel.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

_POLL_MS = 100
_TURN_SECONDS = 0.015
"""The least between commits: a trickle would otherwise keep a core busy with transactions."""
_SURVEY_SECONDS = 0.25
_RESTORE_SECONDS = 1.0
"""After this long, a turn leaves further restores to the next, and the rest go on deciding."""
_MESSAGES_A_COMMIT = 20_000
_SWEEP_SECONDS = 10
_LONGEST_PAUSE = 5.0


@dataclass(frozen=True)
class Options:
    """How to serve; `stream-skel serve --help` describes each."""

    topics: Topics
    fields: Fields = field(default_factory=Fields)
    decisions: Choice = "all"
    partitions: int = 1
    from_end: bool = False
    snapshot_seconds: float = 60.0
    overrides: Collection[str] = ()


class _StoppedError(Exception):
    """Ends a restore that a stop has made pointless."""


class Worker:
    """One member of the group. `run` serves until `stop` is set."""

    def __init__(
        self,
        cluster: Cluster,
        seed: Pipeline,
        options: Options,
        monitor: Metrics,
        stop: threading.Event,
    ) -> None:
        self._stop = stop
        self._cluster, self._seed, self._options, self._monitor = cluster, seed, options, monitor
        self._topics = options.topics
        self._progress = Progress(monitor)
        self._clients: tuple[Membership, Reader] | None = None
        self._committer: Committer | None = None
        self._counts: dict[str, int] = {}
        self._outbox = Outbox(self._counts)
        self._active: dict[int, Partition] = {}
        self._waiting: dict[int, Partition | None] = {}
        """Assigned, but not restored yet; with what the worker had of it before the rebalance."""
        self._next_turn = self._next_survey = 0.0
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        self._failures = 0

    def run(self) -> None:
        try:
            while not self._stop.is_set():
                try:
                    self._turn()
                except errors.KafkaError as error:
                    self._recover(error)
                self._collect()
            self._save_all()
        except _StoppedError:
            pass
        finally:
            self._monitor.beat(ready=False)
            self._forget()
            self._disconnect()
        log.info("Stopped")

    def _collect(self) -> None:
        """The client leaves reference cycles that hold whole fetches. They are few objects, and
        Python collects by the count of objects, so memory would grow for minutes."""
        if time.monotonic() < self._next_sweep:
            gc.collect(1)
        else:
            gc.collect()
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS

    def _busy(self) -> None:
        self._monitor.beat(ready=False)

    def _busy_unless_stopped(self) -> None:
        self._busy()
        if self._stop.is_set():
            raise _StoppedError

    def _connect(self) -> tuple[Membership, Reader]:
        if self._clients is None:
            self._busy()
            reader = Reader(self._cluster, self._topics, self._busy_unless_stopped)
            try:
                self._prepare(reader)
                self._clients = Membership(self._cluster, self._topics), reader
            except BaseException:
                reader.close()
                raise
            log.info("Joining", extra={"topic": self._topics.readings, "group": self._topics.group})
        return self._clients

    def _prepare(self, reader: Reader) -> None:
        options = self._options
        self._counts.update(
            prepare(reader.admin, self._topics, options.partitions, options.overrides)
        )

    def _disconnect(self) -> None:
        clients, self._clients = self._clients, None
        for client in clients or ():
            client.close()

    def _turn(self) -> None:
        group, reader = self._connect()
        time.sleep(max(self._next_turn - time.monotonic(), 0))
        self._next_turn = time.monotonic() + _TURN_SECONDS
        polled = group.poll(1 if self._waiting else _POLL_MS)
        if group.member is None:
            self._busy()
            return
        if (assigned := group.take_assignment()) is not None:
            self._take_over(assigned, reader)
        for number, records in polled.items():
            self._decide(self._active[number], records)
        deadline = time.monotonic() + _RESTORE_SECONDS
        while self._waiting and time.monotonic() < deadline:
            self._restore(min(self._waiting), group, reader)
        if time.monotonic() >= self._next_survey:
            self._survey(group, reader)
        self._commit()
        self._progress.summarise()
        self._monitor.beat(ready=not self._waiting)

    def _take_over(self, assigned: set[int], reader: Reader) -> None:
        log.info("Assigned", extra={"partitions": sorted(assigned)})
        had = self._waiting | self._active
        self._forget(keeping=assigned)
        self._waiting = {number: had.get(number) for number in assigned}
        if assigned:
            if max(assigned) >= self._counts[self._topics.readings]:
                self._prepare(reader)
            self._committer = Committer(self._cluster, self._topics.readings, assigned, self._busy)

    def _restore(self, number: int, group: Membership, reader: Reader) -> None:
        started, options = time.monotonic(), self._options
        partition = self._waiting[number]
        restorer = Restorer(reader, self._topics, number, options.overrides)
        if partition is None or partition.committed != restorer.committed:
            partition = restorer.for_worker(self._seed, options.fields, options.from_end)
            seconds = time.monotonic() - started
            self._monitor.watch(partition.pipeline, number)
            self._monitor.restored(seconds)
            facts = {
                "partition": number,
                "offset": partition.position,
                "seconds": round(seconds, 3),
            }
            log.info("Restored" if partition.saved_at else "Started from the model", extra=facts)
        self._active[number] = partition
        del self._waiting[number]
        group.resume(number, partition.position)
        self._next_survey = 0.0  # commands that have waited come before any further reading

    def _place(self, number: int) -> TopicPartition:
        return TopicPartition(self._topics.readings, number)

    def _decide(self, partition: Partition, records: list[Record]) -> None:
        started = time.thread_time()
        for group in partition.unpack(records):
            outcome, dead = partition.decide(group, self._options.decisions, self._outbox)
            self._progress.decided(group.records, outcome, dead)
            if len(self._outbox) >= _MESSAGES_A_COMMIT or partition.ledger.crowded:
                self._commit()
        partition.ledger.work += time.thread_time() - started

    def _survey(self, group: Membership, reader: Reader) -> None:
        """Look for commands, measure the lag, and so learn that the broker still answers."""
        place = TopicPartition(self._topics.commands, 0)
        ends = reader.ends([place, *map(self._place, self._active)])
        partitions = self._active.values()
        for partition in partitions:
            partition.position = max(partition.position, group.position(partition.number) or 0)
            end = ends[self._place(partition.number)]
            self._monitor.lag(partition.number, max(end - partition.position, 0))
            if partition.commands > ends[place] and partition.commands > reader.high_water(place):
                partition.commands = 0  # the topic was deleted and made again
        start = min((partition.commands for partition in partitions), default=ends[place])
        if start < ends[place]:
            for received in commands.receive(reader, place, start, ends[place]):
                for partition in partitions:
                    if partition.commands <= received.offset:
                        self._progress.obeyed(partition.obey(received, self._outbox))
            for partition in partitions:
                partition.commands = max(partition.commands, ends[place])
        self._next_survey = time.monotonic() + _SURVEY_SECONDS

    def _commit(self) -> None:
        """Commit what has changed, if anything has."""
        partitions = self._active.values()
        for partition in partitions:
            partition.snapshot(self._outbox, self._options.snapshot_seconds)
        if self._outbox or any(p.offset({}) != p.committed for p in partitions):

            def offsets(
                written: dict[TopicPartition, int],
            ) -> dict[TopicPartition, OffsetAndMetadata]:
                return {self._place(p.number): p.offset(written) for p in partitions}

            assert self._committer and self._clients and self._clients[0].member
            outbox, self._outbox = self._outbox, Outbox(self._counts)
            try:
                self._committer.commit(outbox, offsets, self._clients[0].member)
            except errors.KafkaError:
                self._monitor.aborted()
                raise
            self._progress.committed()
            self._failures = 0
        for partition in partitions:
            partition.committed = partition.offset({})
            self._monitor.snapshot(partition.number, partition.saved_at or time.time())

    def _save_all(self) -> None:
        if self._clients is None or self._clients[0].member is None:
            return
        for partition in self._active.values():
            partition.ledger.hurry()
        try:
            self._commit()
        except errors.KafkaError as error:
            log.warning(f"{self._cluster.explain(error)} The next owner will replay instead.")

    def _forget(self, keeping: Collection[int] = ()) -> None:
        """Drop the producer and the models, with all that they have not committed."""
        for number in (self._active | self._waiting).keys() - set(keeping):
            self._monitor.drop(number)
        self._active, self._waiting, self._outbox = {}, {}, Outbox(self._counts)
        self._progress.discard()
        if self._committer is not None:
            self._committer.close()
            self._committer = None

    def _recover(self, error: errors.KafkaError) -> None:
        if is_lasting(error):
            raise SkelError(self._cluster.explain(error)) from None
        self._busy()
        self._forget()
        self._failures += 1
        pause = min(0.1 * 2 ** min(self._failures, 10), _LONGEST_PAUSE)
        log.warning(self._cluster.explain(error), extra={"retry_seconds": pause})
        if self._clients is not None and self._failures % 3:
            self._clients[0].start_over()
        else:  # leaving makes the whole group rebalance, so it is not the first resort
            self._disconnect()
        self._stop.wait(pause)
