"""The service's topics: their names, their creation, and the settings that they must have."""

import contextlib
import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import REQUEST_SECONDS, patiently
from stream_skel.kafka.overrides import refuse_unless

log = logging.getLogger(__name__)

_MESSAGE_BYTES = 1_000_000
_KEPT_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(64 << 20),
    "min.compaction.lag.ms": "60000",  # time for `export` to read a snapshot that is replaced
}


@dataclass(frozen=True)
class Topics:
    """The names that follow from the topic of readings."""

    readings: str
    group: str
    decisions: str
    events: str
    dead: str
    commands: str
    state: str

    @classmethod
    def of(cls, topic: str, group: str | None = None) -> "Topics":
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,239}", topic) or not topic.strip("."):
            raise SkelError(
                f"{topic!r} cannot name a topic. Use up to 239 letters, digits, '.', '_' and '-'."
            )
        ends = ("decisions", "events", "dead", "commands", "state")
        return cls(topic, group or f"stream-skel.{topic}", *(f"{topic}.{end}" for end in ends))


def partitions_of(admin: KafkaAdminClient, topic: str) -> list[dict[str, Any]]:
    """The metadata of each partition; none if the topic does not exist."""
    (found,) = patiently(lambda: admin.describe_topics([topic]))
    if errors.for_code(found["error_code"]) is errors.TopicAuthorizationFailedError:
        raise errors.TopicAuthorizationFailedError(topic)
    return list(found["partitions"])


def _existing_partitions(admin: KafkaAdminClient, topic: str) -> list[dict[str, Any]]:
    """A topic just seen can be absent: a broker learns late of each creation and deletion."""
    if found := partitions_of(admin, topic):
        return found
    raise errors.UnknownTopicOrPartitionError(topic)


def ensure_topics(admin: KafkaAdminClient, wanted: dict[str, dict[str, Any]]) -> None:
    """Create each topic that is absent, with its options."""
    absent = [topic for topic in wanted if not partitions_of(admin, topic)]
    for topic in absent:
        with contextlib.suppress(errors.TopicAlreadyExistsError):
            admin.create_topics({topic: wanted[topic]})
            log.info("Created a topic", extra={"topic": topic})
    admin.wait_for_topics(absent, REQUEST_SECONDS * 1000)


def _wrong_settings(admin: KafkaAdminClient, topic: str, compacted: bool) -> dict[str, str]:
    """The values that the topic needs and lacks."""
    resource = ConfigResource(ConfigResourceType.TOPIC, topic)
    described = patiently(lambda: admin.describe_configs([resource], config_filter="all"))
    settings = described["topic"][topic]
    if not settings:  # the client drops the reason, which is an absent topic or a denial
        _existing_partitions(admin, topic)
        raise errors.TopicAuthorizationFailedError(f"DescribeConfigs on {topic}")
    wrong = {}
    if int(settings["max.message.bytes"]["value"]) < _MESSAGE_BYTES:
        wrong["max.message.bytes"] = str(_MESSAGE_BYTES)
    policy = "compact" if compacted else "delete"
    if settings["cleanup.policy"]["value"] != policy:
        wrong["cleanup.policy"] = policy
    return wrong


def prepare(
    admin: KafkaAdminClient, topics: Topics, partitions: int, overrides: Collection[str]
) -> dict[str, int]:
    """Create what is absent, refuse what is unsafe, and give each topic's count of partitions."""
    ensure_topics(admin, {topics.readings: {"num_partitions": partitions}})
    found = _existing_partitions(admin, topics.readings)
    count = len(found)
    usual: dict[str, Any] = {
        "num_partitions": count,
        "replication_factor": len(found[0]["replica_nodes"]),
    }
    output = usual | {"configs": {"cleanup.policy": "delete"}}
    wanted: dict[str, dict[str, Any]] = {
        **dict.fromkeys([topics.decisions, topics.events, topics.dead], output),
        topics.commands: usual | {"num_partitions": 1, "configs": _KEPT_FOR_EVER},
        topics.state: usual | {"configs": _COMPACTED},
    }
    ensure_topics(admin, wanted)
    counts = {topics.readings: count}
    for topic in wanted:
        counts[topic] = len(_existing_partitions(admin, topic))
        if wrong := _wrong_settings(admin, topic, compacted=topic == topics.state):
            needs = " and ".join(f"{name}={value}" for name, value in wrong.items())
            fact = f"The topic {topic} needs {needs}, or it would lose or refuse messages."
            refuse_unless(overrides, "topic-settings", fact)
            admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, topic, wrong)])
    if counts[topics.state] < count:
        fact = (
            f"The topic {topics.state} has {counts[topics.state]} partitions and needs {count}, "
            f"one for each of {topics.readings}. A source whose key moves to another partition "
            "starts again from the seed there."
        )
        refuse_unless(overrides, "topic-settings", fact)
        with contextlib.suppress(errors.InvalidPartitionsError):  # another worker was first
            admin.create_partitions({topics.state: count})
        counts[topics.state] = count
    return counts
