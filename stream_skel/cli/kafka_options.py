"""The options that name a cluster and a topic, and options from the environment."""

import argparse
import math
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.kafka.cluster import Cluster
    from stream_skel.kafka.remote import Remote
    from stream_skel.kafka.topics import Topics
    from stream_skel.readings.registry import Registry

N = TypeVar("N", int, float)


def positive(kind: type[N]) -> Callable[[str], N]:
    """An argument's type: a number above 0."""

    def number(text: str) -> N:
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError("give a number above 0")
        return kind(text)

    return number


def at_least_zero(text: str) -> float:
    """An argument's type."""
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError("give a number from 0 up")
    return float(text)


class Repeated(argparse.Action):
    """Like `append`, but the flags replace a list from the environment."""

    def __call__(self, _: ArgumentParser, args: Namespace, word: Any, __: Any = None) -> None:
        given = getattr(args, self.dest)
        setattr(args, self.dest, [word] if given is self.default else [*given, word])


def from_environment(options: list[argparse.Action]) -> None:
    """Let STREAM_SKEL_SOME_OPTION stand in for each `--some-option`; lists take commas."""
    for action in options:
        variable = f"STREAM_SKEL_{action.dest.upper()}"
        if text := os.environ.get(variable):
            listed = isinstance(action.default, list)
            words = [word.strip() for word in text.split(",")] if listed else [text]
            if action.choices and not set(words) <= set(action.choices):
                raise SkelError(f"{variable} is {text!r}. Choose from {', '.join(action.choices)}.")
            action.default, action.required = words if listed else text, False


def add_cluster_arguments(
    parser: ArgumentParser, *, required: bool = True, service: bool = True, reads: bool = True
) -> argparse._ArgumentGroup:
    """`service` adds the options that name one, and `reads` those that decode readings."""
    options = parser.add_argument_group(
        "Kafka", "Each may be a variable instead, such as STREAM_SKEL_BROKERS for --brokers."
    )
    add = options.add_argument
    add("--brokers", required=required, metavar="HOSTS", help="HOST:PORT, with commas between")
    add("--topic", required=required, help="the topic of readings")
    add("--kafka-config", type=Path, metavar="FILE", help="TLS and SASL, as name=value lines")
    if service:
        add("--group", help="the service's consumer group (default: stream-skel.TOPIC)")
        add("--shadow", metavar="NAME", help="a second service on the topic, which pages nobody")
    if reads:
        add(
            "--schema-registry", metavar="URL", help="for Avro; USER:PASSWORD@ may come first in it"
        )
        add("--schema-registry-cafile", metavar="FILE", help="the registry's own authority, in PEM")
    from_environment(options._group_actions)
    return options


def add_partitions_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--partitions",
        type=positive(int),
        default=1,
        metavar="N",
        help="for the topic of readings, if it has to be created (default: %(default)s)",
    )


def add_service_arguments(parser: ArgumentParser) -> None:
    """The options of a command that is sent to a service, perhaps instead of to a file."""
    add_cluster_arguments(parser, required=False)
    parser.add_argument(
        "--timeout",
        type=positive(float),
        default=30.0,
        metavar="SECONDS",
        help="how long to wait for the service's result (default: %(default)g)",
    )


def open_cluster(args: Namespace) -> "Cluster":
    from stream_skel.kafka.cluster import Cluster
    from stream_skel.kafka.config import client_settings

    return Cluster(args.brokers, client_settings(args.kafka_config))


def open_registry(args: Namespace) -> "Registry | None":
    from stream_skel.readings.registry import Registry

    if args.schema_registry is None:
        return None
    token = os.environ.get("STREAM_SKEL_SCHEMA_REGISTRY_TOKEN")
    return Registry(args.schema_registry, token=token, cafile=args.schema_registry_cafile)


def topics_of(args: Namespace) -> "Topics":
    from stream_skel.kafka.topics import Topics

    if args.topic is None:
        raise SkelError("--brokers names a cluster, but no service on it. Give --topic too.")
    return Topics.of(args.topic, args.group, args.shadow)


def open_service(args: Namespace) -> "Remote":
    """Use it as a context, which closes its connections."""
    from stream_skel.kafka.remote import Remote

    topics = topics_of(args)
    return Remote(open_cluster(args), topics, open_registry(args))
