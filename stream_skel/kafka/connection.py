"""A worker's clients, apart from the one that commits."""

import contextlib
from collections.abc import Callable

from stream_skel.kafka.client import Client
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.homes import Homes
from stream_skel.kafka.options import Options
from stream_skel.kafka.ownership import check_ownership
from stream_skel.kafka.provisioning import count_partitions, prepare
from stream_skel.kafka.queries import Responder


class Connection:
    """It is made anew after each failure, since a client may be stuck on a broker that is lost."""

    def __init__(self, cluster: Cluster, options: Options, keep_alive: Callable[[], None]) -> None:
        self.topics = topics = options.topics
        self.client = client = Client(cluster, topics, keep_alive)
        self.homes = Homes(topics, client)
        with contextlib.ExitStack() as opened:
            opened.callback(client.close)
            check_ownership(client, topics, options.overrides)
            self.counts = prepare(client.admin, topics, options.partitions, options.overrides)
            self.responder = Responder(topics, client)
            self.homes.catch_up()
            opened.pop_all()

    @property
    def partitions(self) -> int:
        """How many partitions can be served: each needs its own in two of the service's topics."""
        return min(
            self.counts[t] for t in (self.topics.readings, self.topics.state, self.topics.moved)
        )

    def recount(self) -> None:
        self.counts.update(count_partitions(self.client.admin, self.topics))
