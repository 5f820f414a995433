"""Putting an answer on the fleet's list, and bringing alerts and classes into line with the list.

Every answer goes this way, whether to an alert, a class or a fault, and so does an undo.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import replies
from stream_skel.pipeline.alerts.finding import is_fault
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.class_answers import Request, first_name, is_numbered
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.pipeline.library.answers import Kind, Origin, Said, answer_id
from stream_skel.pipeline.library.lessons import Example
from stream_skel.pipeline.records import Event

_TAKEN_BACK, _BROUGHT_BACK = "taken back: ", "brought back: "
_QUOTED = 3  # answers that an undo's text quotes


def say(fleet: Fleet, command: c.Command, kind: Kind, text: str, **fields: Any) -> Said:
    """A new answer. Monitors that get the same command give it the same id."""
    answers, content = fleet.library.answers, msgspec.msgpack.encode(command)
    ids = (answer_id(content, fields.get("name"), repeat) for repeat in itertools.count())
    id = next(id for id in ids if id not in answers)
    said = Said(id, kind, text, answers.latest + 1, command.when, command.who, **fields)
    for later in answers if command.seen is not None else ():
        if later.number > (command.seen or 0) and _overlap(said, later):
            raise SkelError(
                f"Nothing was changed, because your view is out of date: {later.text}"
                f"{_by_whom(later)}. Look again, and then answer."
            )
    return said


def _overlap(one: Said, other: Said) -> bool:
    """Whether they concern the same alert or class. A number means another class on each source."""
    names = set(one.about) & set(other.about)
    is_same_source = not set(one.sources).isdisjoint(other.sources)
    is_same_class = any(is_same_source or not is_numbered(name) for name in names)
    alerts = [*other.alerts, *(example.alert for example in other.examples if other.about)]
    return is_same_class or not one.alerts.keys().isdisjoint(alerts)


def _by_whom(said: Said) -> str:
    return "".join(f" {word} {v}" for word, v in [("by", said.who), ("at", said.when)] if v)


def examples(entries: Iterable[Entry], name: Label) -> list[Example]:
    return [Example(e.model, e.id, name, e.unpacked_signatures(), is_rough=False) for e in entries]


def name_proposal(fleet: Fleet, said: Said, proposal: Origin | None) -> None:
    """Make an answer name a proposal's fault, which keeps its id unless it joins another.

    Where its own source has made no proposal of it, another source may have.
    """
    signatures = [each for example in said.examples for each in example.signatures]
    said.proposal = proposal or fleet.library.unnamed.like(signatures)
    if said.name is not None and not fleet.library.has(said.name) and is_fault(fleet, said.name):
        said.labelled = [said.name]


def give(fleet: Fleet, said: Said, told: Sequence[Event] = (), skeletons: bytes = b"") -> c.Result:
    """Carry out a new answer here, and pass it on to a service's other monitors."""
    events = [*(replace(event, answer_id=said.id) for event in told), *learn(fleet, said)]
    return c.Result(events=events, forward=[c.Teach(msgspec.msgpack.encode(said), skeletons)])


def undone_in_words(taken: Sequence[Said]) -> str:
    text = "; ".join(said.text for said in taken[:_QUOTED])
    if len(taken) > _QUOTED:
        text += f"; and {len(taken) - _QUOTED:,} more"
    if text.startswith(_TAKEN_BACK):
        return _BROUGHT_BACK + text.removeprefix(_TAKEN_BACK)
    return _TAKEN_BACK + text.removeprefix(_BROUGHT_BACK)


def undo(fleet: Fleet, command: c.Command, ids: Sequence[str], told: Sequence[Event]) -> c.Result:
    taken = [fleet.library.answers[id] for id in ids]
    said = say(
        fleet,
        command,
        "undo",
        undone_in_words(taken) if taken else told[0].message,
        undoes=list(ids),
        alerts={alert: source for each in taken for alert, source in each.alerts.items()},
        sources=list(dict.fromkeys(source for each in taken for source in each.sources)),
        about=list(dict.fromkeys(name for each in taken for name in each.about)),
    )
    return give(fleet, said, told)


def learn(fleet: Fleet, said: Said) -> list[Event]:
    """Take an answer onto the list, whichever monitor it was given to. Twice is as once."""
    library = fleet.library
    answered = _reach(fleet, said) if said.id not in library.answers else []
    for chain, entry in answered:
        said.alerts = said.alerts | {entry.id: fleet.changing_chain(chain).name}
    aliases, healthy, version = library.aliases, library.healthy, library.version
    changed = library.add([said])
    fleet.library_changed(faults_too=library.version != version)
    told = [e for chain, entry in answered for e in replies.add(chain, entry.id, said)]
    sources = [name for each in changed for name in (*each.sources, *each.alerts.values())]
    chains = dict.fromkeys(_here(fleet, sources))
    # When a name comes or goes, it may be any source that has a class of that name.
    is_turned = any(each is not said and each.name is not None for each in changed)
    if is_turned or (aliases, healthy) != (library.aliases, library.healthy):
        touched = {*aliases, *library.aliases, *healthy, *library.healthy}
        for chain in fleet.owned():
            if has_answers(chain) or not touched.isdisjoint(chain.model.known_names):
                chains[chain] = None
    told += follow(fleet, chains, tell=said.kind == "undo")
    return [replace(event, answer_id=said.id) for event in told]


def _here(fleet: Fleet, sources: Iterable[str | None]) -> list[Chain]:
    found = []
    for name in dict.fromkeys(sources):
        try:
            found += fleet.chains(name)
        except SkelError:  # it is another monitor's, or is gone
            continue
    return found


def _reach(fleet: Fleet, said: Said) -> list[tuple[Chain, Entry]]:
    """The alerts here that a new answer answers. A fault called healthy is so everywhere."""
    reached = {}
    for chain in _here(fleet, said.alerts.values()) if said.kind != "undo" else ():
        for entry in filter(None, map(chain.alerts.ledger.find, said.alerts)):
            reached[entry.id] = chain, entry
    for chain in fleet.owned(mentioning=said.incident) if said.incident else ():
        for entry in reversed(list(chain.alerts.ledger.entries())):
            if entry.incident == said.incident:
                reached.setdefault(entry.id, (chain, entry))
    for chain in fleet.owned() if said.kind == "healthy" and said.name is not None else ():
        ledger = chain.alerts.ledger
        for entry in reversed(list(ledger.entries())):
            if ledger.label(entry) == said.name:
                reached.setdefault(entry.id, (chain, entry))
        for proposal, fault in (
            chain.named_proposals().items() if chain.context.owns_classifier else ()
        ):
            if fault == said.name:
                ask(fleet, chain, said, Request(said.id, "normal", proposal))
    return list(reached.values())


def ask(fleet: Fleet, chain: Chain, said: Said, request: Request) -> None:
    """Leave an answer's request with a classifier. `follow` carries it out."""
    fleet.changing_chain(chain).classifier.answers.requests.append(request)
    said.sources = list(dict.fromkeys([*said.sources, chain.name]))


def has_answers(chain: Chain) -> bool:
    entries = chain.alerts.ledger.entries()
    return bool(chain.classifier.answers.requests) or any(entry.answers for entry in entries)


def follow(fleet: Fleet, chains: Iterable[Chain], tell: bool = False) -> list[Event]:
    """Bring these sources' normals, classes and alerts into line with the list.

    With `tell`, it gives an event for each alert's answer that has gone or come back.
    """
    turned = []
    for chain in [fleet.changing_chain(chain) for chain in chains]:
        turned += [(chain, answer) for answer in replies.follow(chain)]
        _settle_classes(fleet, chain)
        replies.announce(chain)
    return [replies.turned(*each) for each in turned] if tell else []


def _settle_classes(fleet: Fleet, chain: Chain) -> None:
    """Where a class loses a name, its alerts go back to the name of its proposal."""
    model = chain.model
    infos = map(model.describe, chain.classifier.answers.changed(model))
    names = [name for info in infos for name in (info.name, *info.aliases)]
    origins = {name: first_name(model, name) for name in names if not is_numbered(name)}
    chain.classifier.answers.settle(model, fleet.library)
    chain.forget_labels()
    lost = {name: first for name, first in origins.items() if model.class_name(name) is None}
    owner = chain if chain.context.owns_classifier or fleet.shared is None else fleet.shared
    for ledger in [user.alerts.ledger for user in owner.users()] if lost else ():
        for entry in ledger.entries():
            for name in [name for name in lost if name in entry.classes]:
                count = entry.classes.pop(name)
                entry.classes[lost[name]] = entry.classes.get(lost[name], 0) + count
            ledger.keep(entry)


def undoable(fleet: Fleet, id: str) -> Said:
    """The answer with this id. Raises if taking it back would not do what it says."""
    answers = fleet.library.answers
    if id not in answers:
        raise ElsewhereError(
            f"There is no answer {id!r}: it never was, or is too old to be taken back. "
            "`stream-skel alerts answers` lists those that can be."
        )
    if id in answers.undone:
        raise SkelError(f"Already undone{_by_whom(answers.undone[id])}: {answers[id].text}.")
    said, why = answers[id], None
    if said.number <= 0 and not said.alerts:
        why = "An earlier release took it. Use `stream-skel classes forget` or `rename`."
    elif said.kind == "undo" and not any(each in answers for each in said.undoes):
        why = "What it took back is no longer on the list. Give that answer again."
    elif said.kind == "class":
        requests = (
            r for each in _here(fleet, said.sources) for r in each.classifier.answers.requests
        )
        if not any(request.answer == id for request in requests):
            why = "Its source is gone, or has another model now, so there is nothing to do."
    if why is not None:
        raise ElsewhereError(f"This cannot be taken back: {said.text}. {why}")
    return said
