"""Kafka clients with safe defaults, and their failures in an operator's words."""

import contextlib
import logging
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, errors
from kafka.net.compat import KafkaNetClient

from stream_skel.errors import SkelError

T = TypeVar("T")

REQUEST_SECONDS = 15
OUTAGE_SECONDS = 5
"""How long a question waits for a broker. A stop may have to wait as long."""
MAX_MESSAGE_BYTES = 900_000
"""Nothing larger is written: Kafka's default limit is a little over a million."""

_ADDRESS = re.compile(r"([\w.-]+|\[[\w:.%]+\])(:(?P<port>[0-9]{1,5}))?")
_LOGIN_ERRORS = errors.SaslAuthenticationFailedError | errors.UnsupportedSaslMechanismError
_SILENCE = errors.KafkaTimeoutError | errors.KafkaConnectionError | errors.NodeNotReadyError
_COMMON = {
    "client_id": "stream-skel",
    "bootstrap_timeout_ms": 5_000,
    "request_timeout_ms": REQUEST_SECONDS * 1000,
    "reconnect_backoff_max_ms": 1_000,
    "retry_backoff_ms": 10,  # the wait between back-to-back transactions
    "metrics_enabled": False,
    "allow_auto_create_topics": False,
    # Consumers
    "enable_auto_commit": False,
    "isolation_level": "read_committed",
    "auto_offset_reset": "none",
    "session_timeout_ms": 6_000,  # the least that a broker allows by default
    "heartbeat_interval_ms": 500,
    "fetch_max_wait_ms": 100,
    "fetch_max_bytes": 4 << 20,
    "max_partition_fetch_bytes": 4 << 20,
    "max_poll_records": 100_000,  # a poll that leaves part of a fetch behind stalls the next
    # Producers
    "enable_idempotence": True,
    "batch_size": 512 << 10,
    "transaction_timeout_ms": 30_000,
    "max_block_ms": REQUEST_SECONDS * 1000,
}


class _LastConnectionFailure(logging.Handler):
    """kafka-python raises a bare timeout, and tells the cause only to its log."""

    cause: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        for argument in record.args or ():
            # The last attempt is cut short by the deadline, which says nothing of the others.
            if isinstance(argument, Exception) and not re.search(
                "timed out|Timeout", str(argument)
            ):
                self.cause = argument


_last_failure = _LastConnectionFailure()
logging.getLogger("kafka.net.manager").addHandler(_last_failure)


class Cluster:
    """The way to one Kafka cluster. `settings` come from `config.client_settings`."""

    def __init__(self, brokers: str, settings: dict[str, Any] | None = None) -> None:
        self.brokers = brokers
        self._addresses = [address.strip() for address in brokers.split(",")]
        self._settings = {**_COMMON, **(settings or {})}
        for address in self._addresses:
            match = _ADDRESS.fullmatch(address)
            # Not repeated, as it may hold a password. A port past the last would wrap round.
            if not match or int(match["port"] or 0) > 65_535:
                raise SkelError(
                    "--brokers takes HOST:PORT, or several with commas between them. "
                    "A login goes in --kafka-config."
                )

    @property
    def transaction_seconds(self) -> float:
        """How long the broker lets a transaction stay open."""
        return float(self._settings["transaction_timeout_ms"] / 1000)

    def _client(self, kind: Any, **settings: Any) -> Any:
        networks = []

        def network(**config: Any) -> KafkaNetClient:
            networks.append(KafkaNetClient(**config))
            return networks[0]

        known = {k: v for k, v in (self._settings | settings).items() if k in kind.DEFAULT_CONFIG}
        _last_failure.cause = None
        try:
            return kind(bootstrap_servers=self._addresses, kafka_client=network, **known)
        except BaseException:
            # A client that fails to connect leaves its thread and sockets behind.
            for opened in networks:
                opened.close()
            raise

    def admin(self) -> KafkaAdminClient:
        return self._client(KafkaAdminClient)

    def consumer(self, **settings: Any) -> KafkaConsumer:
        """A consumer of committed messages, which never commits or moves its position by itself."""
        return self._client(KafkaConsumer, **settings)

    def producer(self, **settings: Any) -> KafkaProducer:
        return self._client(KafkaProducer, **settings)

    def explain(self, error: errors.KafkaError) -> str:
        """The failure as a fact, a cause and a remedy."""
        cause = (_last_failure.cause or error) if isinstance(error, _SILENCE) else error
        # The client often loses the broker's refusal, and sees only that it then hangs up.
        hung_up = "sasl_mechanism" in self._settings and "socket disconnected" in str(cause)
        if isinstance(cause, _LOGIN_ERRORS) or hung_up:
            return (
                f"Kafka at {self.brokers} hung up, as it does when it refuses a SASL login. "
                "Check the mechanism, the user name and the password."
            )
        if isinstance(error, errors.AuthorizationError):
            return f"Kafka denied access ({error}). Grant the ACLs listed in docs/service.md."
        if isinstance(error, errors.InvalidSessionTimeoutError):
            return (
                "Kafka refused the session timeout. Set session_timeout_ms between the broker's "
                "group.min.session.timeout.ms and group.max.session.timeout.ms."
            )
        if isinstance(error, _SILENCE):
            return (
                f"Kafka at {self.brokers} does not answer ({cause}). "
                "Check the address, that the broker is running, and the TLS and SASL settings."
            )
        return f"Kafka at {self.brokers} gave an error ({error})."

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """For a command that does not retry: a Kafka failure becomes a SkelError."""
        try:
            yield
        except errors.KafkaError as error:
            raise SkelError(self.explain(error)) from None


def patiently(ask: Callable[[], T], seconds: float = OUTAGE_SECONDS) -> T:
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
        time.sleep(0.01)


def abandon(producer: KafkaProducer) -> None:
    """Close a producer at once, dropping whatever it has not sent."""
    try:
        producer.close(timeout=0)
    except errors.KafkaTimeoutError:  # with messages unsent, it gives up before closing anything
        producer._sender.force_close()


def is_lasting(error: errors.KafkaError) -> bool:
    """Whether only a person can mend the failure, so that trying again is no use."""
    return isinstance(
        error,
        errors.AuthorizationError
        | errors.KafkaConfigurationError
        | errors.InvalidSessionTimeoutError
        | errors.FencedInstanceIdError
        | errors.IncompatibleBrokerVersion,
    )
