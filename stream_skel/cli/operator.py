"""The operator's commands. Each goes to a model file or a running service."""

import contextlib
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from stream_skel.cli import listings
from stream_skel.cli.display import note, print_json, print_list
from stream_skel.cli.files import open_file, read_whole
from stream_skel.cli.outputs import check_outputs
from stream_skel.errors import SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import options, rebaselining
from stream_skel.pipeline.library.lessons import Lessons
from stream_skel.pipeline.monitor import Monitor
from stream_skel.readings import widen_schema
from stream_skel.service import deploying
from stream_skel.service.local import client, journal

Send = Callable[..., c.Result]


def _configure(args: Namespace) -> c.Configure:
    inputs = dict.fromkeys(args.inputs, True) | dict.fromkeys(args.not_inputs, False)
    if not (inputs or args.direction or args.limits):
        raise SkelError("There is nothing to set. Give --limits, --direction or --inputs.")
    return c.Configure(inputs, dict(args.direction), dict(args.limits), source=args.source)


_COMMANDS: dict[str, Callable[[Namespace], c.Command]] = {
    "alerts list": lambda a: c.ListAlerts(
        a.name, a.open, a.unanswered, a.limit, a.incident, source=a.source
    ),
    "alerts show": lambda a: c.ShowAlert(a.id),
    "alerts normal": lambda a: c.MarkNormal(a.id, a.alone),
    "alerts fault": lambda a: c.MarkFault(a.id, a.name, a.alone),
    "alerts close": lambda a: c.Close(a.id, a.alone),
    "alerts undo": lambda a: c.Undo(a.id),
    "alerts answers": lambda _: c.ListAnswers(),
    "alerts label": lambda a: c.LabelPeriod(a.name, a.start, a.stop, source=a.source),
    "alerts library list": lambda _: c.ListFaults(),
    "alerts library export": lambda _: c.ExportFaults(),
    "alerts library import": lambda a: c.ImportFaults(Lessons.read(a.file).to_bytes()),
    "alerts library rename": lambda a: c.RenameFault(a.name, a.new_name),
    "alerts library forget": lambda a: c.ForgetFault(a.name),
    "classes list": lambda a: c.List(source=a.source),
    "classes show": lambda a: c.Show(a.label, source=a.source),
    "classes accept": lambda a: c.Accept(a.label, a.name, source=a.source),
    "classes rename": lambda a: c.Rename(a.label, a.name, source=a.source),
    "classes merge": lambda a: c.Merge(a.label, a.into, source=a.source),
    "classes dismiss": lambda a: c.Dismiss(a.label, source=a.source),
    "classes forget": lambda a: c.Forget(a.label, source=a.source),
    "classes alert": lambda a: c.Flag(a.label, a.flag == "on", source=a.source),
    "sources list": lambda a: c.ListSources(source=a.source),
    "sources retire": lambda a: c.Retire(source=a.name or a.source),
    "sensors list": lambda _: c.ShowSettings(),
    "sensors set": _configure,
    "silences list": lambda _: c.ShowSettings(),
    "silences add": lambda a: c.Silence(a.start, a.stop, a.why, source=a.source),
    "silences cancel": lambda a: c.Unsilence(a.id),
}


def run(args: Namespace) -> None:
    commands: list[Any] = [_COMMANDS[args.action](args)]
    if args.action == "sources list":
        commands.append(c.ListAlerts(open=True, source=args.source))
    is_query, is_trial = isinstance(commands[0], c.Query), getattr(args, "dry_run", False)
    with _target(args, changes=not (is_query or is_trial)) as send:
        result = c.preview(send, *commands) if is_trial else send(*commands)
    if is_query:
        listings.show(args, result)
    elif is_trial:
        none = "It would change nothing."
        print_list(result.effects, args.json, none, lambda each: {"effect": each.text})
    else:
        _report(args, result)
        if hasattr(args, "dry_run") and not result.events:  # only answers have that option
            note("Nothing has changed: there was no alert without that answer.")


def _report(args: Namespace, result: c.Result) -> None:
    if args.json:
        print_json(result.events)
    for event in result.events:
        note(event.message)


def rebaseline(args: Namespace) -> None:
    check_outputs([args.file], model=args.output)
    with _target(args, changes=True) as send:
        steps = [c.Rebaseline(source=args.source)] if args.file is None else _from_file(args, send)
        result = send(*steps)
    _report(args, result)


def _from_file(args: Namespace, send: Send) -> list[c.Command]:
    settings = send(c.ShowSettings()).settings
    assert settings is not None
    with open_file(args, settings.schema) as table:
        schema = widen_schema(settings.schema, table)
        nameless = args.source is not None and table.absent(schema.by)
        batch = read_whole(table, replace(schema, by=()) if nameless else schema)
    usable, _ = options.usable(batch, args.leave_out, schema)
    return rebaselining.commands(settings, schema, usable, args.source)


def deploy(args: Namespace) -> None:
    if args.model and not journal.exists(args.model):
        raise SkelError(
            f"No service has run on {args.model}. Check --model. To keep a file's named faults in "
            "a new model, give it to `bootstrap --inherit`."
        )
    command = deploying.command(args.file, inherit=not args.forget_faults)
    with _target(args, changes=True) as send:
        resolved = sum(event.kind == "resolved" for event in send(command).events)
        faults = ", ".join(str(fault.name) for fault in send(c.ListFaults()).faults) or "none"
    note(f"Deployed {args.file} as model {command.digest}. Named faults: {faults}.")
    note(f"Open alerts resolved: {resolved:,}.")


def export(args: Namespace) -> None:
    check_outputs([args.model], model=args.output)
    if args.model:
        Monitor.load(args.model).save(args.output)
    else:
        with open_service(args) as service:
            copy = service.copy()
        copy.joined().save(args.output)
    note(f"Saved the state of {args.model or args.topic} as {args.output}.")
    if not args.model and len(copy.partitions) > 1 and not copy.partitions[0].by:
        note("It has every partition's known classes, and the busiest partition's proposals.")


def open_service(args: Namespace) -> Any:
    """For a command with no --model. That comes first, since the brokers may be a variable."""
    from stream_skel.cli import clusters

    if not args.brokers:
        raise SkelError("There is nothing to work on. Give --model, or --brokers and --topic.")
    return clusters.open_service(args)


@contextlib.contextmanager
def _target(args: Namespace, changes: bool) -> Iterator[Send]:
    """A way to send one command or several. A file is written only if they all succeed,
    unless it is a service's, which takes them one by one."""
    output = getattr(args, "output", None) if changes else None

    def sign(command: c.Command) -> c.Command:
        return c.signed(replace(command, who=args.who)) if changes else command

    def to_served_file(command: c.Command) -> c.Result:
        saved = Monitor.load(args.model)
        if isinstance(command, c.Query):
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


def _checked(results: Iterator[c.Result]) -> c.Result:
    """The results as one. No command follows one that has failed."""
    done = []
    for result in results:
        if result.error is not None:
            raise SkelError(result.error)
        done.append(result)
    return c.combine(done)
