"""`stream-skel alerts`: look back at alerts, answer them, and keep the library of faults."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stream_skel.cli import operator
from stream_skel.cli.display import note
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.pipeline.alerts.records import Alert, Fault, Moment, Reply, Trace
    from stream_skel.pipeline.commands import Command

_ACTIONS = {
    "list": "List the open and past alerts, newest first.",
    "show": "Show an alert's answers, and its sensors' actual and expected values over time.",
    "normal": "A false page: resolve it, and do not page for the like again.",
    "fault": "A real fault: every source now knows it by this name.",
    "close": "The fault is over: the source's latest readings are normal too.",
    "undo": "Take back an alert's latest answer.",
    "label": "Name the fault that a source had in a period, whether or not it paged.",
}
_LIBRARY = {
    "library list": "List the fleet's named faults.",
    "library export": "Write the named faults to a file, for another model.",
    "library import": "Learn the named faults in a file.",
    "library rename": "Rename a fault, or merge it into another. The old name stays as an alias.",
    "library forget": "Drop a named fault.",
}
_QUERIES = ("list", "show", "library list", "library export")
_LISTED = 3  # sensors in a row of the list


def _add_actions(actions: Any, jobs: dict[str, str]) -> dict[str, ArgumentParser]:
    parsers = {}
    for name, job in jobs.items():
        parsers[name] = action = actions.add_parser(name.split()[-1], help=job, description=job)
        action.set_defaults(action=name)
        operator.add_target_arguments(action, changes=name not in _QUERIES)
    return parsers


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    parsers = _add_actions(actions, _ACTIONS)
    library = actions.add_parser("library", help="List, export, import, rename or forget faults.")
    parsers |= _add_actions(library.add_subparsers(metavar="ACTION", required=True), _LIBRARY)
    for name in ("show", "normal", "fault", "close", "undo"):
        parsers[name].add_argument("id", metavar="ID", help="the alert's id")
    for name in ("fault", "label", "library rename", "library forget"):
        parsers[name].add_argument("name", metavar="NAME", help="the fault's name")
    parsers["library rename"].add_argument("new_name", metavar="NEW", help="its name from now on")
    for name in ("library export", "library import"):
        parsers[name].add_argument("file", metavar="FILE", type=Path, help="a library of faults")
    for flag, dest in [("--from", "start"), ("--to", "stop")]:
        parsers["label"].add_argument(
            flag,
            dest=dest,
            required=True,
            metavar="TIME",
            help="in ISO 8601; UTC if it has no zone",
        )
    listing = parsers["list"]
    listing.add_argument("--open", action="store_true", help="only the open ones")
    listing.add_argument("--unanswered", action="store_true", help="only those with no answer")
    listing.add_argument("--class", dest="name", metavar="NAME", help="only those of this class")
    listing.add_argument("--limit", type=int, metavar="N", help="only the newest N")


def _command(args: Namespace) -> "Command":
    from stream_skel.pipeline import commands as c
    from stream_skel.pipeline.library.lessons import Lessons

    makers: dict[str, Callable[[], c.Command]] = {
        "list": lambda: c.ListAlerts(
            args.name, args.open, args.unanswered, args.limit, source=args.source
        ),
        "show": lambda: c.ShowAlert(args.id),
        "normal": lambda: c.MarkNormal(args.id),
        "fault": lambda: c.MarkFault(args.id, args.name),
        "close": lambda: c.Close(args.id),
        "undo": lambda: c.Undo(args.id),
        "label": lambda: c.LabelPeriod(args.name, args.start, args.stop, source=args.source),
        "library list": c.ListFaults,
        "library export": c.ExportFaults,
        "library import": lambda: c.ImportFaults(Lessons.read(args.file).to_bytes()),
        "library rename": lambda: c.RenameFault(args.name, args.new_name),
        "library forget": lambda: c.ForgetFault(args.name),
    }
    return makers[args.action]()


def run(args: Namespace) -> None:
    result = operator.send(args, _command(args))
    result.alerts = result.alerts[: getattr(args, "limit", None)]  # each partition gave so many
    if args.action not in _QUERIES:
        operator.report(args, result.events)
        if not result.events:
            note("Nothing has changed: there was no alert without that answer.")
    elif args.action == "library export":
        _export(result.library or b"", args.file)
    elif args.json:
        operator.print_json(result.faults if args.action == "library list" else result.alerts)
    elif args.action == "library list":
        _table([_fault_facts(fault) for fault in result.faults], "No fault has been named.")
    elif args.action == "list":
        _table([_facts(alert) for alert in result.alerts], "There are no such alerts.")
    else:
        _show(result.alerts[0])


def _export(library: bytes, path: Path) -> None:
    from stream_skel.pipeline.library.lessons import Lessons

    if path.exists():
        try:
            Lessons.read(path)
        except SkelError:
            raise SkelError(f"{path} exists, and is no library. Give another name.") from None
    lessons = Lessons.from_bytes(library)
    lessons.write(path)
    note(f"Wrote {len({example.name for example in lessons.examples})} named faults to {path}.")


def _table(rows: list[dict[str, Any]], if_empty: str) -> None:
    if rows:
        operator.print_table(rows)
    else:
        note(if_empty)


def _fault_facts(fault: "Fault") -> dict[str, Any]:
    return {
        "fault": fault.name,
        "examples": len(fault.examples),
        "looks like": ", ".join(f"{name} {how}" for name, how in fault.sensors.items()),
        "aliases": ", ".join(map(str, fault.aliases)),
    }


def _when(moment: "Moment") -> str:
    return moment.time or f"reading {moment.reading:,}"


def _reply(reply: "Reply") -> str:
    parts = [("", reply.kind), ("", reply.name), ("by ", reply.who), ("at ", reply.when)]
    return " ".join(f"{word}{value}" for word, value in parts if value is not None)


def _facts(alert: "Alert") -> dict[str, Any]:
    return {
        "id": alert.id,
        "class": "" if alert.label is None else alert.label,
        "opened": _when(alert.opened),
        "resolved": "open" if alert.resolved is None else _when(alert.resolved),
        "readings": f"{alert.readings:,}",
        "blamed": ", ".join(sensor.name for sensor in alert.sensors[:_LISTED]),
        "answer": "" if alert.answer is None else _reply(alert.answer),
    }


def _show(alert: "Alert") -> None:
    from stream_skel.pipeline.alerts.sentences import describe

    facts = [[name, v] for name, v in _facts(alert).items() if name not in ("blamed", "answer")]
    facts += [[f"blamed {sensor.share:.0%}", describe(sensor)] for sensor in alert.sensors]
    facts += [["answer", _reply(reply)] for reply in alert.answers]
    operator.print_columns(
        [row for row in [*facts, ["like", ", ".join(alert.like)]] if row[1] != ""]
    )
    if alert.trace is not None and alert.trace.sensors:
        print()
        _print_trace(alert.trace)


def _print_trace(trace: "Trace") -> None:
    columns: list[list[Any]] = [["reading", *trace.readings]]
    if any(trace.times):
        columns.append(["time", *(time or "" for time in trace.times)])
    for name, curve in trace.sensors.items():
        for title, values in [(name, curve.actual), ("expected", curve.expected)]:
            columns.append([title, *("" if value is None else value for value in values)])
    operator.print_columns([list(row) for row in zip(*columns, strict=True)])
