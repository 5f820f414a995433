"""How to serve on Kafka. `stream-skel serve --help` describes each option."""

from collections.abc import Collection
from dataclasses import dataclass

from stream_skel.kafka.topics import Topics
from stream_skel.readings.registry import Registry
from stream_skel.service.loop import ServiceOptions


@dataclass(frozen=True)
class Options(ServiceOptions):
    topics: Topics
    partitions: int = 1
    from_end: bool = False
    lateness: float = 3.0
    overrides: Collection[str] = ()
    registry: Registry | None = None
