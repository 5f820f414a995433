"""What the operator's commands share: each goes to a model file or a running service."""

import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stream_skel.cli.display import note, print_json, print_list
from stream_skel.cli.outputs import check_outputs
from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Command, Query, Result, combine, preview, signed
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import Settings
from stream_skel.service.local import client, journal

Send = Callable[..., Result]


def open_service(args: Namespace) -> Any:
    """For a command with no --model. That comes first, since the brokers may be a variable."""
    from stream_skel.cli import clusters

    if not args.brokers:
        raise SkelError("There is nothing to work on. Give --model, or --brokers and --topic.")
    return clusters.open_service(args)


@contextlib.contextmanager
def target(args: Namespace) -> Iterator[Send]:
    """A way to send one command or several. A file is written only if they all succeed,
    unless it is a service's, which takes them one by one."""
    output, changes = getattr(args, "output", None), hasattr(args, "who")

    def sign(command: Command) -> Command:
        return signed(replace(command, who=args.who)) if changes else command

    def to_served_file(command: Command) -> Result:
        saved = Monitor.load(args.model)
        if isinstance(command, Query):
            return saved.apply(command)
        return client.send(args.model, sign(command), saved.settings.fingerprint, args.timeout)

    in_place = args.model and (not output or Path(output).resolve() == Path(args.model).resolve())
    if changes and in_place and journal.exists(args.model):
        yield lambda *commands: _checked(map(to_served_file, commands))
    elif args.model:
        check_outputs([], model=output)
        # A query takes no lock, so it is answered even while `run -o` has the file.
        with (
            Monitor.editing(args.model, output)
            if changes
            else contextlib.nullcontext(Monitor.load(args.model))
        ) as monitor:
            yield lambda *commands: _checked(map(monitor.apply, map(sign, commands)))
    elif output and args.brokers:
        raise SkelError("-o needs --model. To save a service's state, use `stream-skel export`.")
    else:
        with open_service(args) as service:
            yield lambda *commands: _checked(service.send_all([*map(sign, commands)], args.timeout))


def _checked(results: Iterator[Result]) -> Result:
    """The results as one. No command follows one that has failed."""
    done = []
    for result in results:
        if result.error is not None:
            raise SkelError(result.error)
        done.append(result)
    return combine(done)


def send(args: Namespace, *commands: Command) -> Result:
    with target(args) as to_target:
        return to_target(*commands)


def answer(args: Namespace, command: Any) -> None:
    """Give an answer, or with --dry-run say what it would change."""
    if not args.dry_run:
        told = send(args, command).events
        report(args, told)
        if not told:
            note("Nothing has changed: there was no alert without that answer.")
        return
    asking = Namespace(**{k: v for k, v in vars(args).items() if k not in ("who", "output")})
    with target(asking) as ask:
        effects = preview(ask, command).effects
    print_list(effects, args.json, "It would change nothing.", lambda each: {"effect": each.text})


def settings_of(result: Result) -> Settings:
    assert result.settings is not None
    return result.settings


def report(args: Namespace, events: list[Event]) -> None:
    if args.json:
        print_json(events)
    for event in events:
        note(event.message)
