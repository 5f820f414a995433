"""The classes as users see them: one fault is one entry, however many proposals it is made of."""

import dataclasses
from typing import Any

from stream_skel.model.inputs import plain
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.pipeline.library.answers import is_fault_id
from stream_skel.readings import NO_TIME, times


def addressed(fleet: Fleet, name: str | None) -> list[Chain]:
    """The chains with a classifier of their own. A light source's is the shared model."""
    if name is not None:
        chain = fleet.find(name)
        return [chain if name in fleet or fleet.shared is None else fleet.shared]
    return fleet.with_classifiers()


def holders(fleet: Fleet, source: str | None, name: Label) -> list[tuple[Chain, Label]]:
    """The classes that a name or a fault's id means, each with its chain."""
    chains, fault = addressed(fleet, source), fleet.library.current(name)
    id = fleet.library.unnamed.present_id(str(name))
    found = [(chain, name) for chain in chains if chain.model.class_name(name) is not None]
    for chain in () if found else chains:
        for info in chain.classes().values():
            if info.name == fault or (info.alert and chain.classifier.fault_id(info.name) == id):
                found.append((chain, info.name if is_fault_id(name) else name))
    for chain in () if found else chains:  # a proposal's id leads to the fault that it has joined
        for info in chain.classes().values():
            origins = filter(None, map(chain.classifier.proposed_as, info.aliases))
            if info.alert and id in map(fleet.library.unnamed_id, origins):
                found.append((chain, info.name))
    if not found:
        place = "" if source is None else f" in source {source!r}"
        raise ElsewhereError(
            f"There is no class {name!r}{place}. `stream-skel classes list` names them."
        )
    return list(dict.fromkeys(found))


def show(fleet: Fleet, source: str | None, name: Label) -> list[dict[str, Any]]:
    return [
        entry
        for chain, own in holders(fleet, source, name)
        for entry in entries(chain, full=True)
        if {own, fleet.library.current(own)} & {entry["name"], *entry["aliases"]}
    ]


def entries(chain: Chain, full: bool = False) -> list[dict[str, Any]]:
    """Where a named fault has proposals too, they count towards its own class."""
    listed, classes = dict[Label, dict[str, Any]](), chain.classes()
    for own, info in sorted(classes.items(), key=lambda item: item[0] != item[1].name):
        if (entry := listed.get(info.name)) is None:
            listed[info.name] = _entry(chain, own, info, full)
        else:
            entry["size"] += info.size
            entry["skeletons"] += info.skeletons
            entry["aliases"].append(own)
    return list(listed.values())


def _entry(chain: Chain, own: Label, info: ClassInfo, full: bool) -> dict[str, Any]:
    entry = {"source": chain.name, **dataclasses.asdict(info)}
    entry["fault"] = chain.classifier.fault_id(info.name) if info.alert else None
    seen = chain.classifier.seen(own) or (NO_TIME, NO_TIME)
    entry["first_time"], entry["last_time"] = map(times.iso, seen)
    entry["aliases"] = list(map(plain, info.aliases))
    entry["apart"] = {str(name): sd for name, sd in info.apart.items()}
    examples = entry.pop("examples")
    if full:
        entry["examples"] = [{str(name): v for name, v in row.items()} for row in examples]
    entry["drift"] = drift = dataclasses.asdict(chain.model.drift(own))
    drift["features"] = {str(name): sd for name, sd in drift["features"].items()}
    return entry
