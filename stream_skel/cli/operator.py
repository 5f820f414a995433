"""What `classes` and `rebaseline` share: a command goes to a model file or a running service."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from stream_skel.cli.display import note
from stream_skel.cli.kafka_options import add_service_arguments, send_command
from stream_skel.cli.readings import check_outputs, source_name
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.pipeline.commands import Command, Result
    from stream_skel.pipeline.pipeline import Pipeline
    from stream_skel.pipeline.records import Event


def add_target_arguments(parser: ArgumentParser, changes: bool) -> None:
    parser.add_argument("--model", help="a model file; or give --brokers and --topic")
    if changes:
        parser.add_argument("-o", "--output", metavar="MODEL", help="save here, not over --model")
    parser.add_argument(
        "--source", type=source_name, metavar="NAME", help="the source, for a model made with --by"
    )
    parser.add_argument("--json", action="store_true", help="answer in JSON")
    add_service_arguments(parser)


def send(args: Namespace, command: "Command") -> "Result":
    """A model file comes first, because the brokers may be set in the environment."""
    if args.model:
        from stream_skel.pipeline.pipeline import Pipeline

        check_outputs([], model=getattr(args, "output", None))
        return apply_to_file(args, Pipeline.load(args.model), [command])
    if not args.brokers:
        raise SkelError("There is nothing to work on. Give --model, or --brokers and --topic.")
    if getattr(args, "output", None):
        raise SkelError("-o needs --model. To save a service's state, use `stream-skel export`.")
    return _checked(send_command(args, command))


def apply_to_file(args: Namespace, pipeline: "Pipeline", commands: Sequence["Command"]) -> "Result":
    """The file is written only if every command succeeds."""
    from stream_skel.pipeline.commands import combine

    result = combine([_checked(pipeline.apply(command)) for command in commands])
    if result.events:
        pipeline.save(args.output or args.model)
    return result


def _checked(result: "Result") -> "Result":
    if result.error is not None:
        raise SkelError(result.error)
    return result


def print_json(value: Any) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def report(args: Namespace, events: list["Event"]) -> None:
    if args.json:
        print_json(events)
    for event in events:
        note(event.message)
