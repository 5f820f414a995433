"""Publishes readings to a topic, at a chosen rate."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from kafka import KafkaProducer

from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES, Cluster, abandon
from stream_skel.kafka.provisioning import ensure_readings
from stream_skel.pipeline.encoding import encode
from stream_skel.readings.names import Row, column

_UNSENT_BYTES = 4 << 20  # the client itself sets no bound
_BYTES_A_FUTURE = 500  # what the client keeps for each message besides its value
_LINGER_MS = 5  # enough to fill batches at full speed, and too little for a person to notice


class Feeder:
    """Sends `array` readings in each message, or single objects if it is None."""

    def __init__(
        self,
        producer: KafkaProducer,
        topic: str,
        key: str | None,
        rate: float | None,
        array: int | None,
    ) -> None:
        self._producer, self._topic, self._key = producer, topic, key
        self._rate, self._array = rate, array
        self._due = time.monotonic()
        self._unsent: list[Any] = []
        self._unsent_bytes = 0
        self.sent = 0

    def _messages(self, readings: list[Row]) -> Iterator[tuple[bytes | None, list[Row]]]:
        names = column(readings, self._key) if self._key else [None] * len(readings)
        arrays: dict[bytes | None, list[Row]] = {}
        for name, reading in zip(names, readings, strict=True):
            key = None if name is None else str(name).encode()
            arrays.setdefault(key, []).append(reading)
            if len(arrays[key]) == (self._array or 1):
                yield key, arrays.pop(key)
        yield from arrays.items()

    def send(self, readings: list[Row]) -> None:
        for key, array in self._messages(readings):
            value, count = encode(array if self._array else array[0]), len(array)
            if len(value) > MAX_MESSAGE_BYTES:
                raise SkelError(
                    f"After {self.sent:,} readings, a message has {len(value):,} bytes, over the "
                    f"limit of {MAX_MESSAGE_BYTES:,}. Give a smaller --array, or fewer columns."
                )
            if self._rate:
                now = time.monotonic()
                if self._due > now:
                    time.sleep(self._due - now)
                self._due = max(self._due, now - 1.0) + count / self._rate  # no long catching up
            self._unsent.append(self._producer.send(self._topic, value, key))
            self.sent += count
            self._unsent_bytes += len(value) + _BYTES_A_FUTURE
            if self._unsent_bytes > _UNSENT_BYTES:
                self.flush()

    def flush(self) -> None:
        """Wait until the broker has everything, or raise its reason for refusing."""
        self._producer.flush()
        for future in self._unsent:
            future.get()
        self._unsent, self._unsent_bytes = [], 0


@contextlib.contextmanager
def feeding(
    cluster: Cluster,
    topic: str,
    partitions: int = 1,
    key: str | None = None,
    rate: float | None = None,
    array: int | None = None,
) -> Iterator[Feeder]:
    """A feeder of `topic`, which is created if absent. All is sent when the block ends."""
    with cluster.explaining():
        with cluster.admin() as admin:
            ensure_readings(admin, topic, partitions)
        producer = cluster.producer(linger_ms=_LINGER_MS)
        try:
            feeder = Feeder(producer, topic, key, rate, array)
            try:
                yield feeder
            except (SkelError, OSError):  # what came before a fault in the file still goes out
                feeder.flush()
                raise
            feeder.flush()
        finally:
            abandon(producer)
