"""The commands on classes, carried out on the sources that they concern."""

import dataclasses
from collections.abc import Callable
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.inputs import plain
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline import commands, events
from stream_skel.pipeline.alerts import following
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.commands import Result
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.pipeline.records import EventKind
from stream_skel.readings import NO_TIME, times

Change = (
    commands.Accept
    | commands.Rename
    | commands.Merge
    | commands.Dismiss
    | commands.Forget
    | commands.Flag
)

_LISTED = 8  # names in a message


def _addressed(fleet: Fleet, name: str | None) -> list[Chain]:
    """The chains with a classifier of their own. A light source's is the shared model."""
    if name is not None:
        chain = fleet.find(name)
        return [chain if name in fleet or fleet.shared is None else fleet.shared]
    return [*map(fleet.__getitem__, fleet.names()), *fleet.shared_in_use()]


def _holders(fleet: Fleet, source: str | None, name: Label) -> list[Chain]:
    found = [c for c in _addressed(fleet, source) if c.model.class_name(name) is not None]
    if not found:
        place = "" if source is None else f" in source {source!r}"
        raise ElsewhereError(
            f"There is no class {name!r}{place}. `stream-skel classes list` names them."
        )
    return found


def list_classes(fleet: Fleet, query: commands.List) -> Result:
    chains = _addressed(fleet, query.source)
    return Result(classes=[_entry(chain, info) for chain in chains for info in chain.model.classes])


def show(fleet: Fleet, query: commands.Show) -> Result:
    name = fleet.spell(query.name)
    holders = _holders(fleet, query.source, name)
    return Result(classes=[_entry(c, c.model.describe(name), full=True) for c in holders])


def _entry(chain: Chain, info: ClassInfo, full: bool = False) -> dict[str, Any]:
    entry = {"source": chain.name, **dataclasses.asdict(info)}
    seen = chain.classifier.seen(info.name) or (NO_TIME, NO_TIME)
    entry["first_time"], entry["last_time"] = map(times.iso, seen)
    entry["aliases"] = list(map(plain, info.aliases))
    entry["apart"] = {str(name): sd for name, sd in info.apart.items()}
    examples = entry.pop("examples")
    if full:
        entry["examples"] = [{str(name): v for name, v in row.items()} for row in examples]
    entry["drift"] = drift = dataclasses.asdict(chain.classifier.drift(info.name))
    drift["features"] = {str(name): sd for name, sd in drift["features"].items()}
    return entry


def change(fleet: Fleet, command: Change) -> Result:
    name = fleet.spell(command.name)
    if command.source is None and fleet.shared is not None and fleet.prefix:
        # No monitor of a service can tell whether another has a class of the same name.
        raise SkelError("On a running service, each source has its own classes. Give `source`.")
    holders = _holders(fleet, command.source, name)
    if len(holders) > 1:
        names = ", ".join(str(chain.name) for chain in holders[:_LISTED])
        raise SkelError(
            f"The class {name!r} is in {len(holders)} sources "
            f"({names}{', ...' * (len(holders) > _LISTED)}). Choose with `source`."
        )
    kind, text, into = _carry_out(holders[0].model, command, name, fleet.spell)
    chain = fleet.changing(holders[0].name)
    chain.forget_labels()
    result = Result(events=[events.event(kind, chain.name, name, text, into=into)])
    watched = fleet.shared.watched.values() if fleet.shared and chain is fleet.shared else ()
    for each in (chain, *watched):
        following.follow(fleet, each, command, result)
    return result


def _carry_out(
    model: SkeletonClassifier, command: Change, name: Label, spell: Callable[[Label], Label]
) -> tuple[EventKind, str, Label | None]:
    """Change the model. Gives the event's kind and sentence, and the class that `name` became."""
    match command:
        case commands.Accept(new_name=new_name):
            into = name if new_name is None else spell(new_name)
            model.accept(name, None if new_name is None else into)
            return "accepted", f"proposal {name!r} accepted as {into!r}", into
        case commands.Rename(new_name=new_name):
            model.rename(name, into := spell(new_name))
            return "renamed", f"class {name!r} renamed to {into!r}", into
        case commands.Merge():
            model.merge(name, into=(into := spell(command.into)))
            return "merged", f"class {name!r} merged into {into!r}", into
        case commands.Dismiss():
            model.dismiss(name)
            return "dismissed", f"proposal {name!r} dismissed", None
        case commands.Forget():
            model.forget(name)
            return "forgotten", f"class {name!r} forgotten", None
    model.set_alert(name, command.alert)
    if command.alert:
        return "flagged", f"class {name!r} now alerts", None
    return "unflagged", f"class {name!r} no longer alerts", None
