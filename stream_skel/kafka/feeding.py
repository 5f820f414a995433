"""Publishes readings to a topic, at a chosen rate."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import MAX_MESSAGE_BYTES, Cluster, abandon, confirm
from stream_skel.kafka.provisioning import ensure_readings
from stream_skel.pipeline.encoding import encode
from stream_skel.readings.names import Row, column

_LINGER_MS = 5  # enough to fill batches at full speed, and too little for a person to notice


def _keyed(
    readings: list[Row], key: str | None, size: int
) -> Iterator[tuple[bytes | None, list[Row]]]:
    """The readings of each message, with its key."""
    arrays: dict[bytes | None, list[Row]] = {}
    names = column(readings, key) if key else [None] * len(readings)
    for name, reading in zip(names, readings, strict=True):
        encoded = None if name is None else str(name).encode()
        arrays.setdefault(encoded, []).append(reading)
        if len(arrays[encoded]) == size:
            yield encoded, arrays.pop(encoded)
    yield from arrays.items()


def feed(
    cluster: Cluster,
    topic: str,
    blocks: Iterable[list[Row]],
    partitions: int = 1,
    key: str | None = None,
    rate: float | None = None,
    array: int | None = None,
) -> int:
    """Publish `array` readings in each message, or else single ones. Gives the count of readings.

    The topic is created if it is absent. Kafka has each block before the next is asked for, since
    the client sets no bound on what waits, and what came before a fault in a file must go out.
    """
    with cluster.explaining():
        with cluster.admin() as admin:
            ensure_readings(admin, topic, partitions)
        producer, sent, due = cluster.producer(linger_ms=_LINGER_MS), 0, time.monotonic()
        try:
            for block in blocks:
                futures: list[Any] = []
                for name, readings in _keyed(block, key, array or 1):
                    if len(value := encode(readings if array else readings[0])) > MAX_MESSAGE_BYTES:
                        confirm(producer, futures)
                        raise SkelError(
                            f"After {sent:,} readings, a message has {len(value):,} bytes, over "
                            f"the limit of {MAX_MESSAGE_BYTES:,}. Give a smaller --array, or fewer "
                            "columns."
                        )
                    if rate:
                        time.sleep(max(due - (now := time.monotonic()), 0))
                        due = max(due, now - 1) + len(readings) / rate  # no long catching up
                    futures.append(producer.send(topic, value, name))
                    sent += len(readings)
                confirm(producer, futures)
        finally:
            abandon(producer)
    return sent
