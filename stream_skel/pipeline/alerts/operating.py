"""The commands on alerts, carried out on a fleet."""

import itertools
import sys
from collections.abc import Iterator

from stream_skel.errors import SkelError
from stream_skel.model.inputs import plain
from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import events
from stream_skel.pipeline.alerts import (
    answering,
    behind,
    late_labels,
    library_commands,
    sentences,
)
from stream_skel.pipeline.alerts.finding import fault_name, find_alert, is_healthy
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.records import Alert, AnswerKind, newest_first
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.stage import Answer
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
        case c.ListAnswers():
            return c.Result(answers=fleet.library.answers.listed())
        case c.Undo():
            return _undo(fleet, command)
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
            if is_of_incident and not (query.unanswered and entry.standing):
                alert = ledger.alert(entry)
                if label is None or alert.label == label:
                    yield alert

    sources = fleet.owned() if query.source is None else fleet.chains(query.source)
    each = (itertools.islice(chosen(source), query.limit) for source in sources)
    return newest_first(itertools.chain.from_iterable(each))[: query.limit]


def _answer(fleet: Fleet, command: Reply) -> c.Result:
    source, entry = find_alert(fleet, command.id)
    incident = None if command.alone else entry.incident
    if isinstance(command, c.MarkFault):
        fleet.library.check_room([fault_name(fleet, command.name, source)])
        name = fleet.spell(command.name)  # not its fault's present name: a rename may be undone
        if not fleet.library.has(name) and name in source.model.known_names:
            name = plain(source.model.class_name(name))
        return _answer_all(fleet, command, source, [entry], "fault", name, incident)
    kind: AnswerKind = "close" if isinstance(command, c.Close) else "normal"
    return _answer_all(fleet, command, source, [entry], kind, None, incident)


def _answer_all(
    fleet: Fleet,
    command: c.Command,
    source: Chain,
    entries: list[Entry],
    kind: AnswerKind,
    name: Label | None,
    incident: str | None = None,
) -> c.Result:
    """A repeat changes nothing, unless the rest of an incident was left out before."""
    ledger, library = source.alerts.ledger, fleet.library

    def is_repeat(answer: Answer) -> bool:
        was_for = library.answers[answer.id].incident if answer.id in library.answers else incident
        is_same = (answer.kind, library.current(answer.name)) == (kind, library.current(name))
        return is_same and not answer.by_class and incident in (None, was_for)

    entries = [entry for entry in entries if not any(map(is_repeat, entry.standing))]
    if not entries:
        return c.Result()
    alerts = {entry.id: source.name for entry in entries}
    text = f"alert {', '.join(alerts)} {sentences.ANSWERS[kind].format(name=name)}"
    said = answering.say(fleet, command, kind, text, name=name, alerts=alerts, incident=incident)
    for episode in filter(None, map(ledger.episode, alerts)):
        ledger.review(episode)
    if name is not None:
        said.examples = answering.examples(entries, name)
        answering.name_proposal(fleet, said, behind.proposal(ledger, entries[0]))
    return answering.give(fleet, said)


def _undo(fleet: Fleet, command: c.Undo) -> c.Result:
    id = command.id
    if not id.startswith("answer-"):
        _, entry = find_alert(fleet, id)
        if not entry.standing:
            raise SkelError(f"The alert {id!r} has no answer, so there is none to take back.")
        id = entry.standing[-1].id
    said = answering.undoable(fleet, id)
    told = events.event("undone", None, said.name, answering.undone_in_words([said]))
    # An answer to an alert needs no event of its own, since the alert tells of the change.
    return answering.undo(fleet, command, [id], [] if said.alerts and not said.about else [told])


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
