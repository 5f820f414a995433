"""The names of a service's topics, and what each must be like."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from stream_skel.errors import SkelError

_LONGEST_NAME = 239
"""Kafka allows 249 characters, and the service's own topics add up to ten."""


@dataclass(frozen=True)
class Topics:
    """The names that follow from the topic of readings. A shadow has its own of all the others."""

    readings: str
    group: str
    stem: str
    """What the service's own topics and transactional ids start with."""
    decisions: str
    events: str
    dead: str
    commands: str
    state: str
    homes: str
    moved: str
    queries: str
    replies: str

    @classmethod
    def of(cls, topic: str, group: str | None = None, shadow: str | None = None) -> "Topics":
        ending = "" if shadow is None else f".shadow-{shadow}"
        stem = topic + ending
        if not re.fullmatch(rf"[A-Za-z0-9._-]{{1,{_LONGEST_NAME}}}", stem) or not topic.strip("."):
            raise SkelError(
                f"{stem!r} cannot name a topic. "
                f"Use up to {_LONGEST_NAME} letters, digits, '.', '_' and '-'."
            )
        own = {end: f"{stem}.{end}" for end in SPECS}
        return cls(topic, (group or f"stream-skel.{topic}") + ending, stem, **own)

    @property
    def own(self) -> dict[str, "TopicSpec"]:
        """Each topic that the service writes."""
        return {f"{self.stem}.{end}": spec for end, spec in SPECS.items()}


class TopicSpec(NamedTuple):
    """How one of the service's topics is created."""

    single: bool
    """Whether it has one partition. Otherwise it has one for each partition of the readings."""
    settings: dict[str, str]
    tuning: dict[str, str] | None = None
    """Settings on which no guarantee rests, so that a cluster's policy may refuse them."""


_DELETED = {"cleanup.policy": "delete"}
_COMPACTED = {"cleanup.policy": "compact"}
RETENTION = ("retention.ms", "retention.bytes")
KEPT_FOR_EVER = _DELETED | dict.fromkeys(RETENTION, "-1")
_SOON_GONE = dict.fromkeys(("retention.ms", "segment.ms"), str(600_000))

SPECS = {
    "decisions": TopicSpec(False, _DELETED),
    "events": TopicSpec(False, _DELETED),
    "dead": TopicSpec(False, _DELETED),
    "commands": TopicSpec(True, KEPT_FOR_EVER),
    "state": TopicSpec(
        False,
        _COMPACTED,
        {
            "segment.bytes": str(64_000_000),  # only a closed segment is compacted
            "min.compaction.lag.ms": str(60_000),  # for `export` to read what is replaced
        },
    ),
    "homes": TopicSpec(True, _COMPACTED),
    "moved": TopicSpec(False, _DELETED),
    "queries": TopicSpec(True, _DELETED, _SOON_GONE),
    "replies": TopicSpec(True, _DELETED, _SOON_GONE),
}
