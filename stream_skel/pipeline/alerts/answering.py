"""An operator's answers to one source's alerts, and taking them back."""

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline.alerts import sentences
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.records import AnswerKind
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.commands import Command
from stream_skel.pipeline.library.lessons import Example, Lessons
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.stage import Answer


def lessons(named: list[tuple[Entry, Label | None]]) -> Lessons:
    """What the library must learn of alerts that now have these names, or none."""
    return Lessons(
        dropped=[(entry.model, entry.id) for entry, name in named if name is None],
        examples=[
            Example(entry.model, entry.id, name, entry.unpacked_signatures())
            for entry, name in named
            if name is not None
        ],
    )


def answer(
    source: Chain, entry: Entry, kind: AnswerKind, name: Label | None, command: Command
) -> list[Event]:
    """Naming leaves an alert open, and the other two resolve it. A repeat changes nothing."""
    ledger, verdict = source.alerts.ledger, entry.verdict
    standing = [a for a in entry.answers if a.kind == "close" or a is verdict]
    if any((a.kind, a.name) == (kind, name) for a in standing):
        return []
    episode = ledger.episode(entry.id)
    if episode is not None:
        ledger.review(episode)
        entry.recognised = ledger.recognised(entry)
    # The stages know nothing of an inherited alert's readings.
    own = entry.model == ledger.context.settings.fingerprint
    given = Answer(
        alert=entry.id,
        kind=kind,
        name=name,
        start=entry.start if own else 0,
        stop=ledger.stop(entry) if own else 0,
        open=episode is not None,
        sensors=tuple(_worst_first(source, entry)) if own else (),
        classes=tuple(ledger.classes(entry)) if own else (),
        surges=tuple(entry.surges) if own else (),
        when=command.when,
        who=command.who,
    )
    if verdict is not None and kind != "close":
        source.take_back(verdict)
    source.answer(given)
    entry.answers.append(given)
    if len(entry.answers) > TUNING.answers:
        entry.answers.remove(next(a for a in entry.answers if a.kind != "close"))
    events = [sentences.answered(ledger.alert(entry), given)]
    if episode is not None and kind != "fault":
        events.append(ledger.resolve(episode, ledger.now(), sentences.answer_in_words(given)))
    _keep(source, entry)
    return events


def undo(source: Chain, entry: Entry) -> list[Event]:
    """An alert that the answer resolved stays so; if its trouble goes on, that pages again."""
    if not entry.answers:
        raise SkelError(f"The alert {entry.id!r} has no answer, so there is none to take back.")
    last = entry.answers.pop()
    source.take_back(last)
    if last.kind != "close" and entry.verdict is not None:
        source.answer(entry.verdict)
    _keep(source, entry)
    return [sentences.undone(source.alerts.ledger.alert(entry), last)]


def unname(source: Chain, entry: Entry) -> None:
    """For a fault that is forgotten. If the alert was closed, that stands."""
    if entry.fault is not None and entry.verdict is not None:
        source.take_back(entry.verdict)
        entry.answers = [answer for answer in entry.answers if answer.kind == "close"]
    entry.recognised = None
    _keep(source, entry)


def _worst_first(source: Chain, entry: Entry) -> list[str]:
    episode = source.alerts.ledger.episode(entry.id)
    shares = {b.name: b.share for b in (entry.blamed if episode is None else episode.most_blamed())}
    return sorted(entry.sensors, key=lambda name: -shares.get(name, 0))


def _keep(source: Chain, entry: Entry) -> None:
    ledger = source.alerts.ledger
    ledger.keep(entry)
    if (episode := ledger.episode(entry.id)) is not None:
        episode.announced = ledger.library_name(entry)
