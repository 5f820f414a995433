"""The options that name a cluster and a topic, and options from the environment."""

import argparse
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.kafka.cluster import Cluster
    from stream_skel.kafka.remote import Remote
    from stream_skel.pipeline.commands import Command, Result

N = TypeVar("N", int, float)


def positive(kind: type[N]) -> Callable[[str], N]:
    """An argument's type: a number above 0."""

    def number(text: str) -> N:
        if not kind(text) > 0:
            raise argparse.ArgumentTypeError("give a number above 0")
        return kind(text)

    return number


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
    parser: ArgumentParser, *, required: bool = True, group: bool = True
) -> None:
    options = parser.add_argument_group(
        "Kafka", "Each may be a variable instead, such as STREAM_SKEL_BROKERS for --brokers."
    )
    add = options.add_argument
    add("--brokers", required=required, metavar="HOSTS", help="HOST:PORT, with commas between")
    add("--topic", required=required, help="the topic of readings")
    add("--kafka-config", type=Path, metavar="FILE", help="TLS and SASL, as name=value lines")
    if group:
        add("--group", help="the service's consumer group (default: stream-skel.TOPIC)")
    from_environment(options._group_actions)


def add_partitions_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--partitions",
        type=positive(int),
        default=1,
        metavar="N",
        help="for the topic of readings, if it has to be created (default: %(default)s)",
    )


def add_service_arguments(parser: ArgumentParser) -> None:
    """The options of a command that can work on a service instead of a file."""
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


def open_service(args: Namespace) -> "AbstractContextManager[Remote]":
    from stream_skel.kafka.remote import connect
    from stream_skel.kafka.topics import Topics

    if args.topic is None:
        raise SkelError("--brokers names a cluster, but no service on it. Give --topic too.")
    return connect(open_cluster(args), Topics.of(args.topic, args.group))


def send_command(args: Namespace, command: "Command") -> "Result":
    """The service's result for a command, from all its partitions."""
    with open_service(args) as service:
        return service.send(command, args.timeout)
