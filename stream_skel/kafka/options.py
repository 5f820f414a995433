"""How to serve. `stream-skel serve --help` describes each option."""

from collections.abc import Collection
from dataclasses import dataclass, field

from stream_skel.kafka.messages import Fields
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.encoding import Choice
from stream_skel.readings.registry import Registry


@dataclass(frozen=True)
class Options:
    topics: Topics
    fields: Fields = field(default_factory=Fields)
    decisions: Choice = "all"
    partitions: int = 1
    from_end: bool = False
    snapshot_seconds: float = 60.0
    overrides: Collection[str] = ()
    registry: Registry | None = None
