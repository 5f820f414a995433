"""The commands on alerts and on the library, carried out on a fleet."""

import itertools
from collections.abc import Iterator

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import events
from stream_skel.pipeline.alerts import answering, late_labels
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.ledger import STEM
from stream_skel.pipeline.alerts.records import Alert, AnswerKind, newest_first
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.pipeline.library.faults import Lessons
from stream_skel.readings.times import parse_time


def apply(fleet: Fleet, command: c.Command) -> c.Result:
    match command:
        case c.ListAlerts():
            return c.Result(alerts=_list(fleet, command))
        case c.ShowAlert():
            source, entry = _find(fleet, command.id)
            return c.Result(alerts=[source.alerts.ledger.alert_in_full(entry)])
        case c.MarkNormal():
            return _answer(fleet, command, command.id, "normal")
        case c.MarkFault():
            return _answer(fleet, command, command.id, "fault", _fault(fleet, command.name))
        case c.Close():
            return _answer(fleet, command, command.id, "close")
        case c.Undo():
            return _undo(fleet, command.id)
        case c.LabelPeriod():
            return _label_period(fleet, command)
    return _apply_to_library(fleet, command)


def _list(fleet: Fleet, query: c.ListAlerts) -> list[Alert]:
    label = None if query.label is None else fleet.library.current(fleet.spell(query.label))

    def chosen(source: Chain) -> Iterator[Alert]:
        ledger = source.alerts.ledger
        for entry in ledger.entries(resolved=not query.open):
            if not (query.unanswered and entry.answers):
                alert = ledger.alert(entry)
                if label is None or alert.label == label:
                    yield alert

    sources = fleet.owned() if query.source is None else [fleet.find(query.source)]
    each = (itertools.islice(chosen(source), query.limit) for source in sources)
    return newest_first(itertools.chain.from_iterable(each))[: query.limit]


def _find(fleet: Fleet, id: str) -> tuple[Chain, Entry]:
    """An id is a prefix that may be another monitor's, its source's name, and a number."""
    path = id.rpartition(f"/{STEM}")[0]
    names = [path, path.partition("/")[2]] if fleet.settings.schema.by else [None]
    for name in names:
        try:
            source = fleet.find(name)
        except ElsewhereError:
            continue
        if (entry := source.alerts.ledger.find(id)) is not None:
            return source, entry
    raise ElsewhereError(
        f"There is no alert {id!r}: it never was, or is too old to be remembered. "
        "`stream-skel alerts list` names those that are."
    )


def _fault(fleet: Fleet, name: Label) -> Label:
    fault: Label = fleet.library.current(fleet.spell(name))
    if fault in fleet.settings.normal:
        raise SkelError(
            f"{fault!r} is a healthy class, so it cannot name a fault. "
            "Mark the alert normal, or give another name."
        )
    return fault


def teach(fleet: Fleet, lessons: Lessons) -> list[c.AnyCommand]:
    """Change this monitor's library. Gives what the service's other monitors must be sent."""
    if lessons == Lessons():
        return []
    fleet.library.learn(lessons)
    fleet.library_changed()
    return [c.Teach(lessons.to_bytes())]


def _answer(
    fleet: Fleet, command: c.Command, id: str, kind: AnswerKind, name: Label | None = None
) -> c.Result:
    source, entry = _find(fleet, id)
    fleet.library.check_room([] if name is None else [name])
    return _answer_all(fleet, command, source, [entry], kind, name)


def _answer_all(
    fleet: Fleet,
    command: c.Command,
    source: Chain,
    entries: list[Entry],
    kind: AnswerKind,
    name: Label | None,
) -> c.Result:
    source, result, named = fleet.changing(source.name), c.Result(), []
    for entry in entries:
        was = entry.fault
        result.events += answering.answer(source, entry, kind, name, command)
        if kind == "fault" or entry.fault != was:
            named.append((entry, entry.fault))
    result.forward = teach(fleet, answering.lessons(named))
    return result


def _undo(fleet: Fleet, id: str) -> c.Result:
    source, entry = _find(fleet, id)
    was, told = entry.fault, answering.undo(fleet.changing(source.name), entry)
    named = [] if entry.fault == was else [(entry, entry.fault)]
    return c.Result(events=told, forward=teach(fleet, answering.lessons(named)))


def _label_period(fleet: Fleet, command: c.LabelPeriod) -> c.Result:
    start, stop = parse_time(command.start), parse_time(command.stop)
    if stop < start:
        raise SkelError(f"The period ends at {command.stop}, before its start. Swap the two.")
    if command.source is None and fleet.settings.schema.by:
        raise SkelError("This model has several sources. Say which with `source`.")
    source, name = fleet.find(command.source), fleet.library.current(fleet.spell(command.name))
    entries = late_labels.overlapping(source.alerts.ledger, start, stop)
    if name in fleet.settings.normal:
        return _answer_all(fleet, command, source, entries, "normal", None)
    fleet.library.check_room([name])
    entries = entries or [
        late_labels.missed(fleet.changing(source.name).alerts.ledger, start, stop)
    ]
    return _answer_all(fleet, command, source, entries, "fault", name)


def _apply_to_library(fleet: Fleet, command: c.Command) -> c.Result:
    """Every monitor of a service gets these commands, so none is forwarded."""
    library, name = fleet.library, None
    match command:
        case c.ListFaults():
            return c.Result(faults=library.faults())
        case c.ExportFaults():
            return c.Result(library=library.lessons().to_bytes())
        case c.Teach():
            teach(fleet, Lessons.from_bytes(command.lessons))
            return c.Result(concerned=False)
        case c.ImportFaults():
            lessons = Lessons.from_bytes(command.library)
            names = list(dict.fromkeys(example.name for example in lessons.examples))
            library.check_room(names)
            teach(fleet, lessons)
            text = f"faults imported: {', '.join(map(repr, names)) or 'none'}"
        case c.RenameFault():
            old, name = _named(fleet, command.name), _fault(fleet, command.new_name)
            name = fleet.spell(command.new_name) if name == old else name  # back to an alias
            teach(fleet, Lessons(renamed=[(old, name)]))
            text = f"fault {old!r} renamed to {name!r}"
        case c.ForgetFault():
            library.forget(name := _named(fleet, command.name))
            fleet.library_changed()
            text = f"fault {name!r} forgotten"
        case _:
            raise TypeError(f"{command!r} is no command on alerts")
    return c.Result(events=[events.event("taught", None, name, text)])


def _named(fleet: Fleet, name: Label) -> Label:
    fault: Label = fleet.library.current(fleet.spell(name))
    if fault not in fleet.library.names():
        raise SkelError(
            f"The library has no fault {name!r}. `stream-skel alerts library list` names them."
        )
    return fault
