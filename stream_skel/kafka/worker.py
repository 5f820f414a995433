"""One member of the consumer group, which restores its partitions after any failure."""

import gc
import logging
import threading
from contextlib import closing, suppress

from kafka import errors

from stream_skel.errors import SkelError
from stream_skel.kafka.assignment import Assignment
from stream_skel.kafka.client import Client
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.failures import is_lasting
from stream_skel.kafka.membership import Membership, RejoinError
from stream_skel.kafka.options import Options
from stream_skel.kafka.origins import Origins
from stream_skel.kafka.ownership import check_ownership
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.provisioning import prepare
from stream_skel.kafka.seeds import Seed
from stream_skel.kafka.transport import KafkaTransport
from stream_skel.kafka.webhook_events import TopicEvents
from stream_skel.monitoring import Metrics
from stream_skel.service.loop import Loop
from stream_skel.service.pace import OUTAGE_SECONDS, REFRESH_SECONDS, Every
from stream_skel.service.quarantine import CrashError
from stream_skel.service.webhook.sending import sending

log = logging.getLogger(__name__)

_COLLECTION_SECONDS = 10
"""Between full collections of garbage, each of which takes tens of milliseconds."""
_FAILURES_BEFORE_LEAVING = 3
"""After this many failures in a row, the group's consumer may be stuck, and is replaced."""


class _StoppedError(Exception):
    """Ends a wait or a restore that a stop has made pointless."""


class Worker:
    """`run` serves until `stop` is set."""

    def __init__(
        self,
        cluster: Cluster,
        seed: Seed,
        options: Options,
        metrics: Metrics,
        stop: threading.Event,
    ) -> None:
        self._cluster, self._options, self._metrics, self._stop = cluster, options, metrics, stop
        self._loop, self._origins = Loop(metrics, options.explain), Origins(seed, options)
        self._group: Membership | None = None
        self._assigned: set[int] = set()
        """The partitions last assigned. Their metrics outlast a failure, so no page ends by it."""
        self._failures = 0
        """How many have followed each other with no commit between."""
        self._full_collection = Every(_COLLECTION_SECONDS)

    def run(self) -> None:
        events = TopicEvents(self._cluster, self._options.topics, lambda: 0 in self._assigned)
        try:
            with sending(events, self._options.receiver):
                while not self._stop.is_set():
                    try:
                        with suppress(CrashError, _StoppedError):
                            self._serve()
                    except RejoinError as reason:
                        log.warning(f"{reason}, so the worker joins anew.")
                        self._leave()
                    except errors.KafkaError as error:
                        self._recover(error)
        finally:
            self._leave()
        log.info("Stopped")

    def _alive(self) -> None:
        self._metrics.beat()
        if self._stop.is_set() and not self._metrics.ready:
            raise _StoppedError

    def _serve(self) -> None:
        """Serve until a stop. A failure drops the models, with all that they have not committed,
        and the clients, which may be stuck on a lost broker. Only the place in the group stays."""
        options, topics = self._options, self._options.topics
        self._metrics.beat(ready=False)
        with closing(Client(self._cluster, topics, self._alive)) as client:
            check_ownership(client, options.overrides)
            prepare(client.admin, topics, options.partitions, options.overrides)
            self._origins.connected(client)
            if self._group is None:
                self._group = Membership(self._cluster, topics)
                log.info("Joining", extra={"topic": topics.readings, "group": topics.group})
            else:
                self._group.start_over()
            held: dict[int, Partition] = {}
            while not self._stop.is_set():
                held = self._serve_assignment(client, self._group, held)

    def _serve_assignment(
        self, client: Client, group: Membership, held: dict[int, Partition]
    ) -> dict[int, Partition]:
        """Serve from one rebalance to the next. Gives the partitions, for `held` of the next."""
        assigned = group.await_assignment(self._alive)
        log.info("Assigned", extra={"partitions": sorted(assigned)})
        for number in self._assigned - assigned:
            self._metrics.drop(number)
        self._assigned = assigned
        assignment = Assignment(client, group, assigned, self._options, self._loop, self._origins)
        with closing(assignment):
            transport = KafkaTransport(assignment, held)
            while transport.turn():
                if assignment.commits:
                    self._failures = 0
                # kafka-python leaves reference cycles that hold whole fetches. They are few
                # objects, and Python collects by their count, so memory would grow for minutes.
                gc.collect(2 if self._full_collection.due() else 1)
                if self._stop.is_set():
                    assignment.save(assignment.active.values())
                    break
        return assignment.active

    def _leave(self) -> None:
        self._metrics.beat(ready=False)
        group, self._group = self._group, None
        if group is not None:
            group.close()

    def _recover(self, error: errors.KafkaError) -> None:
        if is_lasting(error):
            raise SkelError(self._cluster.explain(error)) from None
        self._metrics.beat(ready=False)
        self._failures += 1
        # The first failure is most often a rebalance, which is soon over.
        pause = min(REFRESH_SECONDS * self._failures**2, OUTAGE_SECONDS)
        log.warning(self._cluster.explain(error), extra={"retry_seconds": pause})
        # Leaving makes the whole group rebalance, so it is not the first resort.
        if self._failures % _FAILURES_BEFORE_LEAVING == 0:
            self._leave()
        self._stop.wait(pause)
