"""A worker's clients, apart from the one that commits."""

import contextlib
from collections.abc import Callable, Mapping

from kafka import TopicPartition

from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.homes import Homes
from stream_skel.kafka.options import Options
from stream_skel.kafka.ownership import check_ownership
from stream_skel.kafka.provisioning import count_partitions, prepare
from stream_skel.kafka.publisher import Publisher
from stream_skel.kafka.queries import Responder
from stream_skel.kafka.reader import Reader
from stream_skel.kafka.upgrading import present_homes


class Connection:
    """It is made anew after each failure, since a client may be stuck on a broker that is lost."""

    def __init__(self, cluster: Cluster, options: Options, tick: Callable[[], None]) -> None:
        self.topics = topics = options.topics
        self._options = options
        self.publisher, self.homes = Publisher(cluster), Homes(topics)
        self.reader = reader = Reader(cluster, topics, tick)
        with contextlib.ExitStack() as opened:
            opened.callback(self.close)
            check_ownership(reader, topics, options.overrides)
            self.counts = prepare(reader.admin, topics, options.partitions, options.overrides)
            self.responder = Responder(topics, reader, self.publisher)
            self.read_homes()
            opened.pop_all()

    @property
    def partitions(self) -> int:
        """How many partitions can be served: each needs its own in two of the service's topics."""
        return min(
            self.counts[t] for t in (self.topics.readings, self.topics.state, self.topics.moved)
        )

    def recount(self) -> None:
        self.counts.update(count_partitions(self.reader.admin, self.topics))

    def read_homes(self) -> None:
        self.homes.catch_up(self.reader, self.reader.end(TopicPartition(self.topics.homes, 0)))

    def claim_present_homes(self) -> None:
        """Before any reading is routed, every source with a model must have its home there."""
        if not self.homes.complete:
            present = present_homes(self.reader, self._options, self.partitions)
            self.homes.claim(present, self.partitions, self.publisher, self.reader, complete=True)

    def claim(self, preferred: Mapping[str, int]) -> None:
        self.homes.claim(preferred, self.partitions, self.publisher, self.reader)

    def close(self) -> None:
        self.publisher.close()
        self.reader.close()
