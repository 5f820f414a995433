"""Messages that belong to no transaction: claims, commands, queries and their replies."""

from collections.abc import Sequence

from kafka import KafkaProducer, TopicPartition

from stream_skel.kafka.cluster import Cluster, abandon
from stream_skel.kafka.transactions import Message

_UNSENT_MESSAGES = 16
"""The client itself sets no bound, and each of a model's pieces is nearly a megabyte."""


class Publisher:
    """Connects when it is first needed, and again after a failure."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: KafkaProducer | None = None

    def publish(self, place: TopicPartition, messages: Sequence[Message]) -> int:
        """The offset of the last message, once Kafka has them all. Raises KafkaError."""
        producer = self._producer = self._producer or self._cluster.producer()
        try:
            for start in range(0, len(messages), _UNSENT_MESSAGES):
                futures = [
                    producer.send(place.topic, value, key, headers, place.partition)
                    for key, value, headers in messages[start : start + _UNSENT_MESSAGES]
                ]
                offsets = [future.get(self._cluster.request_seconds).offset for future in futures]
        except BaseException:
            self.close()
            raise
        return int(offsets[-1])

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            abandon(producer)
