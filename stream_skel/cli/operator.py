"""What the operator's commands share: each goes to a model file or a running service."""

import contextlib
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stream_skel.cli.display import escaped, note
from stream_skel.cli.kafka_options import add_service_arguments, open_service
from stream_skel.cli.readings import check_outputs, source_name
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.pipeline.commands import Command, Result
    from stream_skel.pipeline.monitor import Monitor
    from stream_skel.pipeline.records import Event


def add_target_arguments(parser: ArgumentParser, changes: bool) -> None:
    parser.add_argument("--model", help="a model file; or give --brokers and --topic")
    if changes:
        parser.add_argument("-o", "--output", metavar="MODEL", help="save here, not over --model")
        parser.add_argument("--who", metavar="NAME", help="record this name, not your login")
    parser.add_argument(
        "--source", type=source_name, metavar="NAME", help="the source, for a model made with --by"
    )
    parser.add_argument("--json", action="store_true", help="answer in JSON")
    add_service_arguments(parser)


@contextlib.contextmanager
def target(args: Namespace) -> Iterator[Callable[..., "Result"]]:
    """A way to send one command or several. A file is written only if they all succeed,
    unless it is a service's, which takes them one by one.

    A model file comes first, because the brokers may be set in the environment.
    """
    from msgspec.structs import replace

    from stream_skel.pipeline.commands import Query, combine, signed
    from stream_skel.pipeline.monitor import Monitor
    from stream_skel.service.local import journal

    output = getattr(args, "output", None)

    def sign(command: "Command") -> "Command":
        return signed(replace(command, who=command.who or getattr(args, "who", None)))

    changes = hasattr(args, "output")
    in_place = args.model and (not output or Path(output).resolve() == Path(args.model).resolve())
    if changes and in_place and journal.exists(args.model):
        from stream_skel.service.local import client

        def to_served_file(command: "Command") -> "Result":
            saved = Monitor.load(args.model)
            if isinstance(command, Query):
                return saved.apply(command)
            return client.send(args.model, sign(command), saved.settings.fingerprint, args.timeout)

        yield lambda *commands: combine([_checked(to_served_file(c)) for c in commands])
    elif args.model:
        check_outputs([], model=output)
        with Monitor.editing(args.model, output) if changes else _reading(args.model) as monitor:
            yield lambda *commands: combine([_checked(monitor.apply(sign(c))) for c in commands])
    elif not args.brokers:
        raise SkelError("There is nothing to work on. Give --model, or --brokers and --topic.")
    elif output:
        raise SkelError("-o needs --model. To save a service's state, use `stream-skel export`.")
    else:
        with open_service(args) as service:

            def to_service(*commands: "Command") -> "Result":
                results = service.send_all(list(map(sign, commands)), args.timeout)
                return combine(list(map(_checked, results)))

            yield to_service


def _reading(path: str) -> contextlib.AbstractContextManager["Monitor"]:
    """A query takes no lock, so it is answered even while `run -o` has the file."""
    from stream_skel.pipeline.monitor import Monitor

    return contextlib.nullcontext(Monitor.load(path))


def send(args: Namespace, command: "Command") -> "Result":
    with target(args) as to_target:
        return to_target(command)


def _checked(result: "Result") -> "Result":
    if result.error is not None:
        raise SkelError(result.error)
    return result


def print_json(value: Any) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_columns(rows: list[list[Any]]) -> None:
    """Aligned. A name may hold anything, so its control characters are shown."""
    cells = [[escaped(str(value)) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def print_table(rows: list[dict[str, Any]]) -> None:
    """One or more rows with the same keys, under those keys."""
    print_columns([list(rows[0]), *(list(row.values()) for row in rows)])


def report(args: Namespace, events: list["Event"]) -> None:
    if args.json:
        print_json(events)
    for event in events:
        note(event.message)
