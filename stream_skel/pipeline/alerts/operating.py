"""The commands on alerts, carried out on a fleet."""

import itertools
import sys
from collections.abc import Iterator

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import answering, late_labels, library_commands
from stream_skel.pipeline.alerts.finding import fault_name, find_alert, is_healthy
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.library_commands import teach
from stream_skel.pipeline.alerts.records import Alert, AnswerKind, newest_first
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import Fleet
from stream_skel.readings.times import parse_time

Reply = c.MarkNormal | c.MarkFault | c.Close


def apply(fleet: Fleet, command: c.Command) -> c.Result:
    match command:
        case c.ListAlerts():
            return c.Result(alerts=_list(fleet, command))
        case c.ShowAlert():
            source, entry = find_alert(fleet, command.id)
            return c.Result(alerts=[source.alerts.ledger.alert_in_full(entry)])
        case c.MarkNormal() | c.MarkFault() | c.Close():
            return _answer(fleet, command)
        case c.AnswerIncident():
            return _answer_incident(fleet, command.answer, command.incident)
        case c.Undo():
            return _undo(fleet, command.id)
        case c.LabelPeriod():
            return _label_period(fleet, command)
    return library_commands.apply(fleet, command)


def _list(fleet: Fleet, query: c.ListAlerts) -> list[Alert]:
    if query.limit is not None and not 0 <= query.limit <= sys.maxsize:
        raise SkelError(f"The limit is {query.limit}. Give a count of alerts, or leave it out.")
    label = None if query.label is None else fleet.library.current(fleet.spell(query.label))

    def chosen(source: Chain) -> Iterator[Alert]:
        ledger = source.alerts.ledger
        for entry in ledger.entries(resolved=not query.open):
            is_of_incident = query.incident in (None, entry.incident or entry.id)
            if is_of_incident and not (query.unanswered and entry.answers):
                alert = ledger.alert(entry)
                if label is None or alert.label == label:
                    yield alert

    sources = fleet.owned() if query.source is None else fleet.chains(query.source)
    each = (itertools.islice(chosen(source), query.limit) for source in sources)
    return newest_first(itertools.chain.from_iterable(each))[: query.limit]


def _kind_and_name(
    fleet: Fleet, command: Reply, source: Chain | None
) -> tuple[AnswerKind, Label | None]:
    if not isinstance(command, c.MarkFault):
        return "close" if isinstance(command, c.Close) else "normal", None
    fleet.library.check_room([name := fault_name(fleet, command.name, source)])
    return "fault", name


def _answer(fleet: Fleet, command: Reply) -> c.Result:
    source, entry = find_alert(fleet, command.id)
    result = _answer_all(fleet, command, source, [entry], *_kind_and_name(fleet, command, source))
    if entry.incident is not None and not command.alone:
        others = _answer_incident(fleet, command, entry.incident)
        result.events += others.events
        result.forward.append(c.AnswerIncident(entry.incident, command))
    return result


def _answer_incident(fleet: Fleet, command: Reply, incident: str) -> c.Result:
    result = c.Result(concerned=False)
    for source in list(fleet.owned()):
        ledger = source.alerts.ledger
        for entry in [e for e in ledger.entries() if e.incident == incident and e.id != command.id]:
            own = _answer_all(
                fleet, command, source, [entry], *_kind_and_name(fleet, command, None)
            )
            result.events += own.events
            result.concerned = True
    return result


def _answer_all(
    fleet: Fleet,
    command: c.Command,
    source: Chain,
    entries: list[Entry],
    kind: AnswerKind,
    name: Label | None,
) -> c.Result:
    source, result, named = fleet.changing_chain(source), c.Result(), []
    for entry in entries:
        was = entry.fault
        result.events += answering.answer(source, entry, kind, name, command)
        if kind == "fault" or entry.fault != was:
            named.append((entry, entry.fault))
    result.forward = teach(fleet, answering.lessons(named))
    return result


def _undo(fleet: Fleet, id: str) -> c.Result:
    source, entry = find_alert(fleet, id)
    was, told = entry.fault, answering.undo(fleet.changing_chain(source), entry)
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
    if is_healthy(source, name):
        return _answer_all(fleet, command, source, entries, "normal", None)
    fleet.library.check_room([fault_name(fleet, name, source)])
    entries = entries or [
        late_labels.missed(fleet.changing(source.name).alerts.ledger, start, stop)
    ]
    return _answer_all(fleet, command, source, entries, "fault", name)
