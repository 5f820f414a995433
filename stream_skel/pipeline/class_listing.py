"""The classes as users see them: one fault is one entry, however many proposals it is made of."""

import dataclasses
from typing import Any

from stream_skel.model.inputs import plain
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline.alerts import behind
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.readings import NO_TIME, times


def addressed(fleet: Fleet, name: str | None) -> list[Chain]:
    """The chains with a classifier of their own. A light source's is the shared model."""
    if name is not None:
        chain = fleet.find(name)
        return [chain if name in fleet or fleet.shared is None else fleet.shared]
    return fleet.with_classifiers()


def holders(fleet: Fleet, source: str | None, name: Label) -> list[Chain]:
    """Those that have the class, or else a proposal that is recognised as that fault."""
    chains, fault = addressed(fleet, source), fleet.library.current(name)
    found = [chain for chain in chains if chain.model.class_name(name) is not None]
    found = found or [c for c in chains if fault in behind.recognised(c.alerts.ledger).values()]
    if not found:
        place = "" if source is None else f" in source {source!r}"
        raise ElsewhereError(
            f"There is no class {name!r}{place}. `stream-skel classes list` names them."
        )
    return found


def show(fleet: Fleet, source: str | None, name: Label) -> list[dict[str, Any]]:
    wanted = {name, fleet.library.current(name)}
    every = (entry for chain in holders(fleet, source, name) for entry in entries(chain, full=True))
    return [entry for entry in every if not wanted.isdisjoint([entry["name"], *entry["aliases"]])]


def entries(chain: Chain, full: bool = False) -> list[dict[str, Any]]:
    """A proposal that is recognised as a named fault is listed as a part of that fault."""
    ledger, listed = chain.alerts.ledger, dict[Label, dict[str, Any]]()
    recognised = behind.recognised(ledger)
    for info in sorted(chain.model.classes, key=lambda info: info.name in recognised):
        entry, name = _entry(chain, info, full), recognised.get(info.name, info.name)
        entry["fault"] = ledger.fault_id(name) if info.alert else None
        if info.name in recognised:
            own, entry = entry, listed.get(name, entry | {"size": 0, "skeletons": 0})
            entry |= {key: entry[key] + own[key] for key in ("size", "skeletons")}
            entry |= {"name": name, "status": "known", "aliases": [*entry["aliases"], info.name]}
        listed[name] = entry
    return list(listed.values())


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
