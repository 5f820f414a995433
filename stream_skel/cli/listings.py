"""What the operator's queries print."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from stream_skel.cli.display import note, print_columns, print_list
from stream_skel.errors import SkelError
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
from stream_skel.pipeline.commands import Result
from stream_skel.pipeline.library.answers import Listed
from stream_skel.pipeline.library.lessons import Lessons
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.status import SourceStatus
from stream_skel.readings.times import iso

Facts = dict[str, Any]

_LISTED = 3  # sensors or features in a row of a list
_SHOWN = 8  # features on a line of `classes show`


def show(args: Namespace, result: Result) -> None:
    def table(items: Sequence[Any], if_none: str, facts: Callable[[Any], Facts] = dict) -> None:
        print_list(items, args.json, if_none, facts)

    match args.action:
        case "alerts show" if not args.json:
            _show_alert(result.alerts[0])
        case "alerts list" | "alerts show":
            alerts = result.alerts[: getattr(args, "limit", None)]  # each partition gave so many
            table(worst_first(alerts), "There are no such alerts.", _alert_facts)
        case "alerts answers":
            table(result.answers[::-1], "Nothing has been said.", _answer_facts)
        case "alerts library list":
            table(result.faults, "No fault has been named.", _fault_facts)
        case "alerts library export":
            _export(result.library or b"", args.file)
        case "classes show" if not args.json:
            for entry in result.classes:
                _show_class(entry)
        case "classes list" | "classes show":
            none = "There are no classes yet: no source has had enough readings."
            table(result.classes, none, _class_facts)
        case "sources list":
            _list_sources(result, args.json)
        case "sensors list" if result.settings:
            table(_sensors(result.settings), "The model has text features only.")
        case "silences list" if result.settings:
            table(_silences(result.settings, args.source), "There are no silences.")


def _sensors(known: Settings) -> list[Facts]:
    return [
        {"sensor": name, "input": name in known.inputs}
        | {"direction": known.direction.get(name, "both")}
        | dict(zip(("low", "high"), known.limits.get(name, (None, None)), strict=True))
        for name in known.sensors
    ]


def _silences(known: Settings, source: str | None) -> list[Facts]:
    return [
        asdict(each) | {"start": iso(each.start), "stop": iso(each.stop)}
        for each in sorted(known.silences, key=lambda each: -each.stop)
        if source is None or each.source in (None, source)
    ]


def _export(library: bytes, path: Path) -> None:
    if path.exists():
        try:
            Lessons.read(path)
        except SkelError:
            raise SkelError(f"{path} exists, and is no library. Give another name.") from None
    lessons = Lessons.from_bytes(library)
    lessons.write(path)
    note(f"Wrote {len({example.name for example in lessons.examples})} named faults to {path}.")


def _answer_facts(answer: Listed) -> Facts:
    facts = {"id": answer.id, "when": answer.when, "who": answer.who, "answer": answer.text}
    return {name: value or "" for name, value in (facts | {"undone by": answer.undone_by}).items()}


def _fault_facts(fault: Fault) -> Facts:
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


def _alert_facts(alert: Alert) -> Facts:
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


def _show_alert(alert: Alert) -> None:
    facts = [
        [name, v] for name, v in _alert_facts(alert).items() if name not in ("blamed", "answer")
    ]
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


def _moves(features: dict[str, float], count: int) -> str:
    return ", ".join(f"{name} {sd:+.3g} sd" for name, sd in list(features.items())[:count])


def _class_facts(entry: Facts, features: int = _LISTED) -> Facts:
    facts = {} if entry["source"] is None else {"source": entry["source"]}
    if others := len(entry.get("sources", [None])) - 1:
        facts["source"] += f" and {others:,} more"
    first, last = entry["first_time"], entry["last_time"]
    counts = f"{entry['first_seen']:,} to {entry['last_seen']:,}"
    return facts | {
        "class": entry["name"],
        "status": entry["status"],
        "alerts": "yes" if entry["alert"] else "no",
        "readings": f"{entry['size']:,}",
        "seen": f"{first} to {last}" if first and last else counts,
        "nearest": "" if entry["nearest"] is None else entry["nearest"],
        "set apart by": _moves(entry["apart"], features),
        "id": entry["fault"] or "",
    }


def _show_class(entry: Facts) -> None:
    drift, examples = entry["drift"], entry["examples"]
    facts = _class_facts(entry, _SHOWN) | {
        "skeletons": entry["skeletons"],
        "aliases": ", ".join(map(str, entry["aliases"])),
        "drift": f"{drift['shift']:.2f} sd, at {drift['spread']:.2f} times its first spread",
        "drifting in": _moves(drift["features"], _LISTED),
        "drift leaves out": "readings under an alert",
    }
    print_columns([[name, value] for name, value in facts.items() if value != ""])
    print()
    if examples:
        names = dict.fromkeys(name for example in examples for name in example)
        rows = [
            [name, *(f"{e[name]:.6g}" if name in e else "" for e in examples)] for name in names
        ]
        print_columns([["example", *range(1, len(examples) + 1)], *rows])
        print()


def _list_sources(found: Result, as_json: bool) -> None:
    alerts = {alert.id: alert for alert in worst_first(found.alerts)}
    ranks = {id: rank for rank, id in enumerate(alerts)}

    def need(source: SourceStatus) -> tuple[Any, ...]:
        worst = min((ranks[id] for id in source.alerts if id in ranks), default=len(ranks))
        return not source.silent, worst, not source.sensors, not source.proposals

    def facts(source: SourceStatus) -> Facts:
        states = {
            "silent": source.silent,
            "the shared model": source.name == "*",
            "warming up": source.warming,
            "shared model": source.light,
        }
        own = [alerts[id] for id in source.alerts if id in alerts]
        return {
            "source": "(the only one)" if source.name is None else source.name,
            "state": next((state for state in states if states[state]), "own normal"),
            "readings": f"{source.readings:,}",
            "last seen": source.last_seen or "",
            "open alerts": ", ".join(f"{alert.id} {alert.urgency}" for alert in own),
            "proposals": ", ".join(str(proposal["name"]) for proposal in source.proposals),
            "bad sensors": ", ".join(f"{name} {state}" for name, state in source.sensors.items()),
        }

    none = "There are no sources yet: none has sent a reading."
    print_list(sorted(found.sources, key=need), as_json, none, facts)
