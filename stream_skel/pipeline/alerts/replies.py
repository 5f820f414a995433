"""What the fleet's list of answers means for one source's alerts, and so for its stages."""

from msgspec.structs import replace

from stream_skel.pipeline.alerts import behind, sentences
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.records import Moment
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.library.answers import Said
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.stage import Answer


def add(source: Chain, id: str, said: Said) -> list[Event]:
    """Answer one alert. Naming leaves it open, and the other answers resolve it."""
    ledger, listed = source.alerts.ledger, source.context.library.answers
    entry, episode = ledger.find(id), ledger.episode(id)
    assert entry is not None
    # The stages know nothing of an inherited alert's readings.
    own = entry.model == ledger.context.settings.fingerprint
    given = Answer(
        alert=id,
        kind="fault" if said.kind == "fault" else "close" if said.kind == "close" else "normal",
        name=said.name if said.kind == "fault" else None,
        start=entry.start if own else 0,
        stop=ledger.stop(entry) if own else 0,
        open=episode is not None,
        sensors=tuple(_worst_first(source, entry)) if own else (),
        surges=tuple(entry.surges) if own else (),
        when=said.when,
        who=said.who,
        id=said.id,
        stands=listed.stands(said.id, id),
        by_class=said.kind == "healthy",
    )
    if not given.by_class:
        source.classifier.answers.requests += behind.requests(ledger, entry, given)
    kept = [*(a for a in entry.answers if a.stands or a.id in listed), given]
    entry.answers = sorted(kept, key=lambda answer: listed.place_in_alert(answer.id))
    _follow(source, entry)
    ledger.keep(entry)
    if not given.stands:  # a later answer has reached this monitor first
        return []
    source.answer(given)
    events = [sentences.answered(ledger.alert(entry), given)]
    if episode is not None and given.kind != "fault":
        events.append(ledger.resolve(episode, ledger.now(), sentences.answer_in_words(given)))
    return events


def _worst_first(source: Chain, entry: Entry) -> list[str]:
    episode = source.alerts.ledger.episode(entry.id)
    shares = {b.name: b.share for b in (entry.blamed if episode is None else episode.most_blamed())}
    return sorted(entry.sensors, key=lambda name: -shares.get(name, 0))


def follow(source: Chain) -> list[Answer]:
    """Gives the answers that have just been taken back, or that stand again.

    An alert that an answer resolved stays so; if its trouble goes on, that pages again.
    """
    ledger, listed = source.alerts.ledger, source.context.library.answers
    turned, outliving = [], ledger.history.outliving
    for place, answer in enumerate(outliving):
        if answer.id in listed and listed.stands(answer.id, answer.alert) != answer.stands:
            outliving[place] = replace(answer, stands=not answer.stands)
            turned.append(outliving[place])
    _tell_stages(source, turned)
    return turned + [answer for entry in ledger.entries() for answer in _follow(source, entry)]


def _follow(source: Chain, entry: Entry) -> list[Answer]:
    listed, turned, has_later_verdict = source.context.library.answers, [], False
    for place, answer in reversed(list(enumerate(entry.answers))):
        stands = listed.stands(answer.id, entry.id) if answer.id in listed else answer.stands
        if stands and answer.is_verdict:
            stands, has_later_verdict = not has_later_verdict, True
        if stands != answer.stands:
            entry.answers[place] = replace(answer, stands=stands)
            turned.append(entry.answers[place])
    if turned:
        _tell_stages(source, turned)
        source.alerts.ledger.keep(entry)
    return turned


def _tell_stages(source: Chain, turned: list[Answer]) -> None:
    for answer in sorted(turned, key=lambda answer: answer.stands):
        if answer.stands:
            source.answer(replace(answer, open=False))
        else:
            source.take_back(answer)


def turned(source: Chain, answer: Answer) -> Event:
    """The event for an answer that has been taken back, or stands again."""
    ledger = source.alerts.ledger
    # Of an alert that has been forgotten, only the answer is left.
    forgotten = Entry(answer.alert, "", answer.start, Moment(answer.start), Moment(answer.stop))
    alert = ledger.alert(ledger.find(answer.alert) or forgotten)
    return (sentences.answered if answer.stands else sentences.undone)(alert, answer)


def announce(source: Chain) -> None:
    """An answered alert's own event has told its name, so its next reading need not."""
    ledger = source.alerts.ledger
    for episode in ledger.open:
        if episode.entry.answers:
            episode.announced = ledger.library_name(episode.entry)
