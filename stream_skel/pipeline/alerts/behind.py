"""The classes behind an alert: what an answer asks of them, and the names that they take on."""

from collections.abc import Sequence

from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.class_answers import Request, Verb, first_name
from stream_skel.pipeline.library.answers import Origin
from stream_skel.pipeline.stage import Answer

_EARLY = 32  # readings by which a proposal may begin before its alert


def _first_seen(ledger: Ledger, info: ClassInfo) -> int:
    """In the source's count of readings, which may have begun before its model's."""
    return info.first_seen + ledger.readings - ledger.classifier.model.readings


def _began_in(ledger: Ledger, entry: Entry, info: ClassInfo) -> bool:
    """A model that many sources share does not know on which of them a class began."""
    is_own = ledger.context.owns_classifier and entry.model == ledger.context.settings.fingerprint
    return is_own and entry.start - _EARLY <= _first_seen(ledger, info) < ledger.stop(entry)


def _is_behind(ledger: Ledger, entry: Entry, info: ClassInfo) -> bool:
    """Whether it is the alert's commonest class, or began during it and is no other alert's.

    An older proposal that had a few of the alert's readings is another matter.
    """
    classes = ledger.classes(entry)
    if classes[:1] == [info.name] and entry.model == ledger.context.settings.fingerprint:
        return True
    if not _began_in(ledger, entry, info):
        return False
    others = (other for other in ledger.entries() if other.id != entry.id)
    return info.name in classes or not any(_began_in(ledger, other, info) for other in others)


def requests(ledger: Ledger, entry: Entry, answer: Answer) -> list[Request]:
    """A proposal that has been named or merged is asked too, in case that is taken back."""
    model = ledger.classifier.model
    if answer.kind == "close":
        others = [other for other in ledger.entries(resolved=False) if other.id != entry.id]
        theirs = {name for other in others for name in ledger.classes(other)}
        lingering = ledger.classifier.answers.lingering(model)
        names = [name for name in lingering if name not in theirs]
        if not ledger.context.owns_classifier:  # the latest readings may be another source's
            names = [name for name in names if name in ledger.classes(entry)]
    else:
        names = [i.name for i in model.classes if i.alert and _is_behind(ledger, entry, i)]
        leading = ledger.classes(entry)[:1]
        names.sort(key=lambda name: name not in leading)
    keys = [first_name(model, name) for name in names]
    most = entry.commonest
    is_proposal = str(most).startswith(model.proposal_prefix)
    if most is not None and is_proposal and answer.kind != "close" and answer.stop:
        keys = [most, *(key for key in keys if key != most)]
    verb: Verb = "name" if answer.kind == "fault" else "normal"
    return [Request(answer.id, verb, key, answer.name, entry.id, not entry.surges) for key in keys]


def proposal(ledger: Ledger, entry: Entry) -> Origin | None:
    """That of the class which an answer to this alert names."""
    is_own, name = entry.model == ledger.context.settings.fingerprint, entry.commonest
    return ledger.classifier.origin(name) if is_own and name is not None else None


def named(ledgers: Sequence[Ledger]) -> dict[Label, Label]:
    """The proposals whose fault has a name, given the alerts of all who use one classifier.

    Each has the name of its latest alert, if it has one.
    The model goes on holding it as a proposal, so a name that is taken back leaves no trace.
    """
    names, classifier, library = {}, ledgers[0].classifier, ledgers[0].context.library
    for info in classifier.model.proposals if library.can_name else ():
        behind = (
            (each, e) for each in ledgers for e in each.entries() if _is_behind(each, e, info)
        )
        ledger, latest = next(behind, (ledgers[0], None))
        name = ledger.name_of_fault(info.name) if latest is None else ledger.library_name(latest)
        if name is not None or library.has(info.name):
            names[info.name] = library.current(info.name if name is None else name)
    return names
