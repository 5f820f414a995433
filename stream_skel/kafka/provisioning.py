"""Creates the service's topics, checks them, and widens them with the topic of readings."""

import itertools
import logging
import math
from collections.abc import Collection, Iterable
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource, ConfigResourceType

from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import REQUEST_BYTES, describe, retrying
from stream_skel.kafka.overrides import refuse_unless
from stream_skel.kafka.topics import KEPT_FOR_EVER, RETENTION, Topics, TopicSpec

log = logging.getLogger(__name__)

REPLICAS = 3
"""Kafka's usual count: with one broker down, two still hold what is acknowledged."""
_THE_CLUSTERS_CHOICE = -1
_REFUSALS = (
    errors.InvalidReplicationFactorError,
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
)

_WIDENED = (errors.NoError, errors.InvalidPartitionsError)  # the second: another worker was first


def _existing(admin: KafkaAdminClient, topics: Iterable[str]) -> dict[str, list[dict[str, Any]]]:
    """A topic just seen can be absent: a broker learns late of each creation and deletion."""
    found = describe(admin, topics)
    for topic, partitions in found.items():
        if not partitions:
            raise errors.UnknownTopicOrPartitionError(topic)
    return found


def ensure_topics(
    admin: KafkaAdminClient, specs: dict[str, TopicSpec], partitions: int, replicas: int = REPLICAS
) -> None:
    """Create each topic that is absent, with as many of `replicas` as the cluster allows.

    The count of brokers would not tell, since it leaves out one that is down for a moment.
    """
    absent = [topic for topic, found in describe(admin, specs).items() if not found]
    remaining: dict[str, errors.KafkaError | None] = dict.fromkeys(absent)
    factors = [*range(replicas, 0, -1), _THE_CLUSTERS_CHOICE]
    for factor, tuned in itertools.product(factors, (True, False)):
        wanted = {
            topic: {
                "num_partitions": 1 if spec.single else partitions,
                "replication_factor": factor,
                "configs": spec.settings | (spec.tuning or {} if tuned else {}),
            }
            for topic, spec in specs.items()
            if topic in remaining
        }
        for answer in admin.create_topics(wanted, raise_errors=False)["topics"] if wanted else ():
            topic, kind = answer["name"], errors.for_code(answer["error_code"])
            remaining[topic] = error = kind(f"{topic}: {answer['error_message']}")
            if kind is errors.NoError:
                log.info("Created a topic", extra={"topic": topic, "replicas": factor})
            if kind in (errors.NoError, errors.TopicAlreadyExistsError):
                del remaining[topic]
            elif kind not in _REFUSALS:
                raise error
    for refusal in filter(None, remaining.values()):
        raise refusal
    admin.wait_for_topics(absent)


def ensure_readings(admin: KafkaAdminClient, topic: str, partitions: int) -> None:
    ensure_topics(admin, {topic: TopicSpec(False, {})}, partitions)


def _settings(admin: KafkaAdminClient, topics: Iterable[str]) -> dict[str, dict[str, str]]:
    """Each topic's settings; none if it is absent, or they may not be seen."""
    resources = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in topics]
    described = retrying(lambda: admin.describe_configs(resources, config_filter="all"))["topic"]
    return {
        t: {name: each["value"] for name, each in found.items()} for t, found in described.items()
    }


def _check_settings(
    admin: KafkaAdminClient, specs: dict[str, TopicSpec], overrides: Collection[str]
) -> None:
    def all_settings() -> dict[str, dict[str, str]]:
        settings = _settings(admin, specs)
        for topic in (topic for topic, found in settings.items() if not found):
            raise errors.UnknownTopicOrPartitionError(topic)
        return settings

    # The client drops the reason for no settings: a broker that lags, an absent topic or a denial.
    try:
        settings = retrying(all_settings)
    except errors.UnknownTopicOrPartitionError as error:
        _existing(admin, error.args)
        raise errors.TopicAuthorizationFailedError(f"DescribeConfigs on {error.args[0]}") from None
    for topic, found in settings.items():
        spec = specs[topic]
        wrong = {}
        if int(found.get("max.message.bytes", REQUEST_BYTES)) < REQUEST_BYTES:
            wrong["max.message.bytes"] = str(REQUEST_BYTES)
        # Compaction keeps every home, and so does an endless retention.
        as_good = topic.endswith(".homes") and KEPT_FOR_EVER.items() <= found.items()
        if found["cleanup.policy"] != spec.settings["cleanup.policy"] and not as_good:
            wrong["cleanup.policy"] = spec.settings["cleanup.policy"]
        if wrong:
            _alter(admin, topic, wrong, overrides)


def _check_retention(
    admin: KafkaAdminClient, topics: Topics, wanted: dict[str, str], overrides: Collection[str]
) -> None:
    """A moved reading that expires is lost, so it should be kept as long as one that stays."""

    def limit(text: str) -> float:
        return math.inf if int(text) < 0 else int(text)

    found = _settings(admin, [topics.moved])[topics.moved]
    short = {k: v for k, v in wanted.items() if limit(found.get(k, v)) < limit(v)}
    if short and "topic-settings" in overrides:
        _alter(admin, topics.moved, short, overrides)
    elif short or not wanted:
        remedy = "give `--override topic-settings` once" if short else "grant DescribeConfigs there"
        log.warning(
            f"The topic {topics.moved} may keep readings for less time than {topics.readings} "
            f"does. Give it the same retention, or {remedy}."
        )


def _alter(
    admin: KafkaAdminClient, topic: str, wrong: dict[str, str], overrides: Collection[str]
) -> None:
    needs = " and ".join(f"{name}={value}" for name, value in wrong.items())
    fact = f"The topic {topic} needs {needs}, or it would lose or refuse messages."
    refuse_unless(overrides, "topic-settings", fact)
    resource = ConfigResource(ConfigResourceType.TOPIC, topic, wrong)
    if (answer := admin.alter_configs([resource])["topic"][topic]) != "OK":  # it raises nothing
        raise SkelError(
            f"{fact} Kafka refused the change ({answer}). "
            "Make it yourself, or grant the worker AlterConfigs."
        )


def count_partitions(admin: KafkaAdminClient, topics: Topics) -> dict[str, int]:
    """Each topic's count of partitions, once those short of the readings' have been widened.

    Where the cluster does not allow that, the counts show it.
    """
    found = _existing(admin, [topics.readings, *topics.own])
    counts = {topic: len(partitions) for topic, partitions in found.items()}
    wanted = counts[topics.readings]
    short = [t for t, spec in topics.own.items() if not spec.single and counts[t] < wanted]
    if short:
        answer = admin.create_partitions(dict.fromkeys(short, wanted), raise_errors=False)
        widened = [r.name for r in answer.results if errors.for_code(r.error_code) in _WIDENED]

        def visible() -> None:
            counts.update({topic: len(each) for topic, each in _existing(admin, short).items()})
            if any(counts[topic] < wanted for topic in widened):
                raise errors.UnknownTopicOrPartitionError(f"partition {wanted - 1}")

        retrying(visible)
    return counts


def prepare(
    admin: KafkaAdminClient, topics: Topics, partitions: int, overrides: Collection[str]
) -> None:
    """Create the topics that are absent, and refuse those that are unsafe."""
    ensure_readings(admin, topics.readings, partitions)
    found = _existing(admin, [topics.readings])[topics.readings]
    settings = _settings(admin, [topics.readings])[topics.readings]
    retention = {name: settings[name] for name in RETENTION if name in settings}
    specs = topics.own | {topics.moved: topics.own[topics.moved]._replace(tuning=retention)}
    ensure_topics(admin, specs, len(found), max(REPLICAS, len(found[0]["replica_nodes"])))
    _check_settings(admin, specs, overrides)
    _check_retention(admin, topics, retention, overrides)
    replicas = len(_existing(admin, [topics.state])[topics.state][0]["replica_nodes"])
    if replicas == 1 and len(retrying(admin.describe_cluster)["brokers"]) > 1:
        log.warning(
            f"The topic {topics.state} has one replica, so one broker's disk holds the models. "
            "Add replicas with kafka-reassign-partitions."
        )
