"""`stream-skel alerts`: look back at alerts, answer them, and keep the library of faults."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stream_skel.cli import operator
from stream_skel.cli.display import note, print_columns, print_list
from stream_skel.errors import SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts.records import (
    Alert,
    Fault,
    Moment,
    Reply,
    Trace,
    in_a_line,
    worst_first,
)
from stream_skel.pipeline.alerts.sentences import describe, what_is_out
from stream_skel.pipeline.commands import Command
from stream_skel.pipeline.library.answers import Listed
from stream_skel.pipeline.library.lessons import Lessons

_LISTED = 3  # sensors in a row of the list


def _command(args: Namespace) -> Command:
    makers: dict[str, Callable[[], c.Command]] = {
        "list": lambda: c.ListAlerts(
            args.name, args.open, args.unanswered, args.limit, args.incident, source=args.source
        ),
        "show": lambda: c.ShowAlert(args.id),
        "normal": lambda: c.MarkNormal(args.id, args.alone),
        "fault": lambda: c.MarkFault(args.id, args.name, args.alone),
        "close": lambda: c.Close(args.id, args.alone),
        "undo": lambda: c.Undo(args.id),
        "answers": c.ListAnswers,
        "label": lambda: c.LabelPeriod(args.name, args.start, args.stop, source=args.source),
        "library list": c.ListFaults,
        "library export": c.ExportFaults,
        "library import": lambda: c.ImportFaults(Lessons.read(args.file).to_bytes()),
        "library rename": lambda: c.RenameFault(args.name, args.new_name),
        "library forget": lambda: c.ForgetFault(args.name),
    }
    return makers[args.action]()


def run(args: Namespace) -> None:
    if not isinstance(command := _command(args), c.Query):
        operator.answer(args, command)
        return
    result = operator.send(args, command)
    result.alerts = result.alerts[: getattr(args, "limit", None)]  # each partition gave so many
    if args.action == "answers":
        print_list(result.answers[::-1], args.json, "Nothing has been said.", _answer_facts)
    elif args.action == "library export":
        _export(result.library or b"", args.file)
    elif args.action == "library list":
        print_list(result.faults, args.json, "No fault has been named.", _fault_facts)
    elif args.action == "list" or args.json:
        print_list(worst_first(result.alerts), args.json, "There are no such alerts.", _facts)
    else:
        _show(result.alerts[0])


def _export(library: bytes, path: Path) -> None:
    if path.exists():
        try:
            Lessons.read(path)
        except SkelError:
            raise SkelError(f"{path} exists, and is no library. Give another name.") from None
    lessons = Lessons.from_bytes(library)
    lessons.write(path)
    note(f"Wrote {len({example.name for example in lessons.examples})} named faults to {path}.")


def _answer_facts(answer: Listed) -> dict[str, Any]:
    facts = {"id": answer.id, "when": answer.when, "who": answer.who, "answer": answer.text}
    return {name: value or "" for name, value in (facts | {"undone by": answer.undone_by}).items()}


def _fault_facts(fault: Fault) -> dict[str, Any]:
    return {
        "fault": fault.name,
        "examples": len(fault.examples),
        "looks like": ", ".join(f"{name} {how}" for name, how in fault.sensors.items()),
        "aliases": ", ".join(map(str, fault.aliases)),
    }


def _when(moment: Moment) -> str:
    return moment.time or f"reading {moment.reading:,}"


def _reply(reply: Reply) -> str:
    parts = [("", reply.kind), ("", reply.name), ("by ", reply.who), ("at ", reply.when)]
    words = " ".join(f"{word}{value}" for word, value in parts if value is not None)
    return words if reply.stands else f"{words} (no longer stands)"


def _facts(alert: Alert) -> dict[str, Any]:
    blamed = [f"{sensor.name} {what_is_out(sensor)}".strip() for sensor in alert.sensors[:1]]
    blamed += [sensor.name for sensor in alert.sensors[1:_LISTED]]
    return {
        "id": alert.id,
        "severity": alert.urgency,
        "class": alert.label,
        "opened": _when(alert.opened),
        "resolved": "open" if alert.resolved is None else _when(alert.resolved),
        "readings": f"{alert.readings:,}",
        "incident": None if alert.incident == alert.id else alert.incident,
        "answer": alert.answer and _reply(alert.answer),
        "blamed": alert.account.words if alert.account else "; ".join(blamed),
    }


def _show(alert: Alert) -> None:
    facts = [[name, v] for name, v in _facts(alert).items() if name not in ("blamed", "answer")]
    facts.append(["went first", alert.first])
    if alert.account is not None:
        facts.append(["behaviour", alert.account.words])
        facts += [["such as", in_a_line(example)] for example in alert.account.examples]
    for sensor in alert.sensors:
        since = "" if sensor.since is None else f", since {_when(sensor.since)}"
        title = f"{'now' if alert.is_open else 'at worst'} {sensor.share:.0%}"
        facts.append([title, describe(sensor) + since])
    facts += [
        *(["answer", _reply(reply)] for reply in alert.answers),
        ["like", ", ".join(alert.like)],
        ["likeliest", ", ".join(map(str, alert.likeliest))],
    ]
    print_columns([row for row in facts if row[1] not in (None, "")])
    if alert.trace is not None and alert.trace.sensors:
        print()
        _print_trace(alert.trace)


def _print_trace(trace: Trace) -> None:
    columns: list[list[Any]] = [["reading", *trace.readings]]
    if any(trace.times):
        columns.append(["time", *trace.times])
    for name, curve in trace.sensors.items():
        columns += [[name, *curve.actual], ["expected", *curve.expected]]
    print_columns(list(zip(*columns, strict=True)))
