"""Kafka clients with safe defaults, and the patience to outlast a lost broker."""

import contextlib
import re
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient

from stream_skel.errors import SkelError
from stream_skel.kafka import failures
from stream_skel.service.pace import LOOK_SECONDS, OUTAGE_SECONDS, POLL_SECONDS, SECOND_MS

T = TypeVar("T")

MAX_MESSAGE_BYTES = 900_000
"""Nothing larger is written: Kafka's default limit is a little over a million."""
REQUEST_BYTES = 1_000_000
"""What a topic and a request must hold: the largest message, with its key and its framing."""
BATCH_BYTES = 524_288
"""A record batch, or a chunk of a snapshot: well under a message's limit."""
FETCH_BYTES = 2 * REQUEST_BYTES
"""More at once is hardly faster, and takes ten times its size in memory while it is decided."""
POLL_MS = round(POLL_SECONDS * SECOND_MS)
_FIRST_GREETING_MS = 1_500
"""How long each of several addresses gets at first, so that a frozen one costs little."""

_ADDRESS = re.compile(r"([\w.-]+|\[[\w:.%]+\])(:(?P<port>[0-9]{1,5}))?")
_DEFAULTS = {
    "client_id": "stream-skel",
    "bootstrap_timeout_ms": OUTAGE_SECONDS * SECOND_MS,
    # A frozen broker takes connections and answers nothing. By default its cluster gives its
    # partitions to others after 9 s, so waiting for it much longer gains nothing.
    "request_timeout_ms": 10_000,
    "socket_connection_setup_timeout_ms": 2_000,  # doubled after each failure, up to the next
    "socket_connection_setup_timeout_max_ms": 4_000,
    "reconnect_backoff_max_ms": SECOND_MS,
    "metadata_max_age_ms": 3_000,  # how soon a new leader or an added partition is noticed
    "connections_max_idle_ms": 180_000,  # cloud load balancers drop them silently from 240 s
    "retry_backoff_ms": 10,  # the wait between back-to-back transactions
    "metrics_enabled": False,
    "allow_auto_create_topics": False,
    # Consumers
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "auto_offset_reset": "none",
    "session_timeout_ms": 6_000,  # the least that a broker allows by default
    "heartbeat_interval_ms": 500,
    "fetch_max_wait_ms": POLL_MS,
    "fetch_max_bytes": FETCH_BYTES,
    "max_partition_fetch_bytes": FETCH_BYTES,
    "max_poll_records": 100_000,  # a poll that leaves part of a fetch behind stalls the next
    # Producers
    "enable_idempotence": True,
    "batch_size": BATCH_BYTES,
    "max_request_size": 1_040_000,  # Event Hubs hangs up on a request of the usual mebibyte
    "transaction_timeout_ms": 30_000,
    "max_block_ms": 15_000,
}


class Cluster:
    """The way to one Kafka cluster. `settings` come from `config.client_settings`."""

    def __init__(self, brokers: str, settings: dict[str, Any] | None = None) -> None:
        self.brokers = brokers
        self._addresses = [address.strip() for address in brokers.split(",")]
        self._settings: dict[str, Any] = {**_DEFAULTS, **(settings or {})}
        self.transaction_seconds, self.request_seconds = (
            self._settings[name] / SECOND_MS
            for name in ("transaction_timeout_ms", "request_timeout_ms")
        )
        for address in self._addresses:
            match = _ADDRESS.fullmatch(address)
            # Not repeated, as it may hold a password. A port past the last would wrap round.
            if not match or int(match["port"] or 0) > 65_535:
                raise SkelError(
                    "--brokers takes HOST:PORT, or several with commas between them. "
                    "A login goes in --kafka-config."
                )

    def _open(self, kind: Any, address: str, settings: dict[str, Any]) -> Any:
        networks = []

        def network(**config: Any) -> KafkaNetClient:
            # The clients do not pass on the timeouts of a connection's setup.
            networks.append(KafkaNetClient(**(settings | config)))
            return networks[0]

        known = {name: value for name, value in settings.items() if name in kind.DEFAULT_CONFIG}
        try:
            return kind(bootstrap_servers=address, kafka_client=network, **known)
        except BaseException:
            # A client that fails to connect leaves its thread and sockets behind.
            for opened in networks:
                opened.close()
            raise

    def _client(self, kind: Any, **settings: Any) -> Any:
        """A client that is connected through the first of the addresses to answer.

        Given several addresses, kafka-python lets a random one use up its whole deadline. So they
        are tried in turn, with more patience each round, the last that answered first.
        """
        settings, addresses = self._settings | settings, self._addresses
        if provider := settings.get("sasl_oauth_token_provider"):
            provider.token()  # here, its failure can be told from the broker's
        longest = settings["bootstrap_timeout_ms"]
        rounds = [longest] if len(addresses) == 1 else [min(_FIRST_GREETING_MS, longest), longest]
        failures.forget_cause()
        for milliseconds in rounds:
            for place, address in enumerate(addresses):
                try:
                    client = self._open(
                        kind, address, settings | {"bootstrap_timeout_ms": milliseconds}
                    )
                except errors.KafkaTimeoutError as error:
                    silence = error
                    continue
                self._addresses = addresses[place:] + addresses[:place]
                failures.forget_cause()
                return client
        raise silence

    def admin(self) -> KafkaAdminClient:
        return self._client(KafkaAdminClient)

    def consumer(self, **settings: Any) -> KafkaConsumer:
        """A consumer of committed messages, which never commits or moves its position by itself."""
        return self._client(KafkaConsumer, **settings)

    def producer(self, **settings: Any) -> KafkaProducer:
        # The client insists that a delivery may take as long as lingering and one request.
        least = settings.get("linger_ms", 0) + self._settings["request_timeout_ms"]
        wanted = self._settings.get("delivery_timeout_ms", self._settings["transaction_timeout_ms"])
        return self._client(KafkaProducer, **{"delivery_timeout_ms": max(wanted, least)} | settings)

    def explain(self, error: errors.KafkaError) -> str:
        """The failure as a fact, a cause and a remedy."""
        return failures.explain(error, self.brokers, self._settings.get("sasl_mechanism"))

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """For a command that does not retry: a Kafka failure becomes a SkelError."""
        try:
            yield
        except errors.KafkaError as error:
            raise SkelError(self.explain(error)) from None


def retrying(ask: Callable[[], T], seconds: float = OUTAGE_SECONDS) -> T:
    """The answer to a question that is safe to repeat, through a short loss of the broker.

    The admin client fails at once on a broken connection, and between its attempts to reconnect,
    even if the broker is back by then.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return ask()
        except errors.RetriableError:
            if time.monotonic() > deadline:
                raise
        time.sleep(LOOK_SECONDS)


def describe(admin: KafkaAdminClient, topics: Iterable[str]) -> dict[str, list[dict[str, Any]]]:
    """The metadata of each topic's partitions; none if the topic does not exist."""
    names = list(topics)
    found = retrying(lambda: admin.describe_topics(names))
    for topic in found:
        if errors.for_code(topic["error_code"]) is errors.TopicAuthorizationFailedError:
            raise errors.TopicAuthorizationFailedError(topic["name"])
    return {topic["name"]: list(topic["partitions"]) for topic in found}


def confirm(producer: KafkaProducer, futures: Iterable[Any]) -> None:
    """Wait until the broker has all that was sent, or raise its reason for refusing."""
    producer.flush()
    for future in futures:
        future.get()


def abandon(producer: KafkaProducer) -> None:
    """Close a producer at once, dropping whatever it has not sent."""
    producer.flush = lambda _: None  # with messages unsent, this would raise and end the closing
    producer.close(timeout=0)
