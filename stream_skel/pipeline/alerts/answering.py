"""Putting an answer on the fleet's list, and bringing alerts and classes into line with the list.

Every answer takes this one way: to an alert, to a class or to a fault, and an undo too.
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
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.class_answers import Request, first_name, is_numbered
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.pipeline.library.answers import Kind, Said, answer_id
from stream_skel.pipeline.library.lessons import Example
from stream_skel.pipeline.records import Event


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
                f"{signature_of(later)}. Look again, and then answer."
            )
    return said


def _overlap(one: Said, other: Said) -> bool:
    """Whether they concern the same alert or class. A number means another class on each source."""
    names = set(one.about) & set(other.about)
    is_same_source = not set(one.sources).isdisjoint(other.sources)
    is_same_class = any(is_same_source or not is_numbered(name) for name in names)
    return is_same_class or not one.alerts.keys().isdisjoint(other.alerts)


def signature_of(said: Said) -> str:
    return "".join(f" {word} {v}" for word, v in [("by", said.who), ("at", said.when)] if v)


def examples(entries: Iterable[Entry], name: Label) -> list[Example]:
    return [Example(entry.model, entry.id, name, entry.unpacked_signatures()) for entry in entries]


def give(fleet: Fleet, said: Said, told: Sequence[Event] = (), skeletons: bytes = b"") -> c.Result:
    """Carry out a new answer here, and pass it on to a service's other monitors."""
    events = [*(replace(event, answer_id=said.id) for event in told), *learn(fleet, said)]
    return c.Result(events=events, forward=[c.Teach(msgspec.msgpack.encode(said), skeletons)])


def undo(fleet: Fleet, command: c.Command, ids: Sequence[str], told: Sequence[Event]) -> c.Result:
    taken = [fleet.library.answers[id] for id in ids]
    said = say(
        fleet,
        command,
        "undo",
        f"taken back: {'; '.join(each.text for each in taken)}",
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
        replies.enlist(fleet.changing_chain(chain), entry)
        said.alerts = said.alerts | {entry.id: chain.name}
    aliases, names = library.aliases, set(library.names())
    changed = library.add([said])
    fleet.library_changed()
    told = [e for chain, entry in answered for e in replies.add(chain, entry.id, said)]
    sources = [name for each in changed for name in (*each.sources, *each.alerts.values())]
    chains = dict.fromkeys(_here(fleet, sources))
    is_turned = any(each is not said and each.name is not None for each in changed)
    if is_turned or aliases != library.aliases or names.difference(library.names()):
        touched = {*aliases, *library.aliases}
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
    healthy = said.name if said.kind == "healthy" else None
    for chain in list(fleet.owned()) if healthy is not None or said.incident else ():
        ledger = chain.alerts.ledger
        for entry in reversed(list(ledger.entries())):
            is_of_fault = healthy is not None and ledger.label(entry) == healthy
            if is_of_fault or (said.incident and entry.incident == said.incident):
                reached.setdefault(entry.id, (chain, entry))
        name = chain.classifier.alerting_class(healthy)
        if name is not None and chain.classifier in chain.stages:
            ask(fleet, chain, said, Request(said.id, "unflag", first_name(chain.model, name)))
    return list(reached.values())


def users(fleet: Fleet, chain: Chain) -> list[Chain]:
    """The chains whose readings its classifier judges."""
    shared = fleet.shared
    is_shared = shared is not None and chain.classifier is shared.classifier
    return list(shared.chains()) if shared and is_shared else [chain]


def ask(fleet: Fleet, chain: Chain, said: Said, request: Request) -> None:
    fleet.changing_chain(chain).classifier.answers.requests.append(request)
    said.sources = list(dict.fromkeys([*said.sources, chain.name]))


def has_answers(chain: Chain) -> bool:
    entries = chain.alerts.ledger.entries()
    return bool(chain.classifier.answers.requests) or any(entry.answers for entry in entries)


def follow(fleet: Fleet, chains: Iterable[Chain], tell: bool = False) -> list[Event]:
    """Bring these sources' normals, classes and alerts into line with the list."""
    turned = []
    for chain in [fleet.changing_chain(chain) for chain in chains]:
        turned += [(chain, *each) for each in replies.follow(chain)]
        _settle_classes(fleet, chain)
        replies.announce(chain)
    return [replies.turned(*each) for each in turned] if tell else []


def _settle_classes(fleet: Fleet, chain: Chain) -> None:
    """Where a class loses a name, its alerts go back to the name of its proposal."""
    model = chain.model
    names = [name for info in model.classes for name in (info.name, *info.aliases)]
    origins = {name: first_name(model, name) for name in names if not is_numbered(name)}
    chain.classifier.answers.settle(model, fleet.library)
    chain.forget_labels()
    lost = {name: first for name, first in origins.items() if model.class_name(name) is None}
    for ledger in [user.alerts.ledger for user in users(fleet, chain)] if lost else ():
        for entry in ledger.entries():
            for name in [name for name in lost if name in entry.classes]:
                count = entry.classes.pop(name)
                entry.classes[lost[name]] = entry.classes.get(lost[name], 0) + count
            ledger.keep(entry)


def standing(fleet: Fleet, id: str) -> str:
    """An answer's id, if the answer can be taken back."""
    answers = fleet.library.answers
    if id not in answers:
        raise ElsewhereError(
            f"There is no answer {id!r}: it never was, or is too old to be taken back. "
            "`stream-skel alerts answers` lists those that can be."
        )
    if id in answers.undone:
        raise SkelError(f"Already undone{signature_of(answers.undone[id])}: {answers[id].text}.")
    return id
