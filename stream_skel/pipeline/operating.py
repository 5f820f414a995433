"""An operator's commands, carried out on the sources that they concern."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier, refusals
from stream_skel.model.inputs import plain
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline import commands, events, saved
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.records import Event, EventKind
from stream_skel.pipeline.settings import MIN_SEED
from stream_skel.pipeline.sheet import spell_label
from stream_skel.pipeline.source import Source

_LISTED = 8  # names in a message


class _ElsewhereError(SkelError):
    """The class or source is not here, though another partition may have it."""


def partition_prefix(partition: int) -> str:
    """How a partition's proposals start their names, where the model has no `by`.

    The first partition names them as `run` does.
    """
    return f"new-p{partition}-" if partition else "new-"


def _proposed_here(fleet: Fleet, name: object) -> bool:
    """Whether this partition made a proposal, which the others then lack."""
    if fleet.partition is None or name in fleet.shared:
        return False
    return re.fullmatch(rf"{partition_prefix(fleet.partition)}\d+", str(name)) is not None


def apply(fleet: Fleet, command: Command) -> Result:
    try:
        return _apply(fleet, command)
    except SkelError as error:
        return Result(concerned=not isinstance(error, _ElsewhereError), error=str(error))


def _apply(fleet: Fleet, command: Command) -> Result:
    sources = _addressed(fleet, command.source)
    if isinstance(command, commands.List):
        models = [(source, source.model) for source in sources if source.model is not None]
        return Result(classes=[_entry(fleet, s, info) for s, m in models for info in m.classes])
    if isinstance(command, commands.Rebaseline):
        _require_one(fleet, command, sources, "This model has")
        return Result(events=_rebaseline(fleet.changing(sources[0].name), command.rows))
    name = _spelt(fleet, command.name)
    if isinstance(command, commands.Adopt):
        if command.origin == fleet.partition or fleet.settings.by is not None:
            return Result(concerned=False)
        return _change(fleet, sources[0], command, name)
    holders = [(source, info) for source in sources if (info := _find(source.model, name))]
    if not holders:
        raise _ElsewhereError(
            f"There is no class {name!r}{_in(command.source)}. "
            "`stream-skel classes list` names them."
        )
    if isinstance(command, commands.Show):
        return Result(classes=[_entry(fleet, source, info, full=True) for source, info in holders])
    _require_one(fleet, command, [source for source, _ in holders], f"The class {name!r} is in")
    return _change(fleet, holders[0][0], command, name)


def _in(source: str | None) -> str:
    return "" if source is None else f" in source {source!r}"


def _addressed(fleet: Fleet, name: str | None) -> list[Source]:
    if name is None:
        return list(fleet.owned())
    if fleet.settings.by is None:
        raise SkelError("This model was bootstrapped without --by. Leave out --source.")
    if not fleet.owns(name):
        cause = (
            "the model has none of that name" if fleet.partition is None else "it has sent nothing"
        )
        raise _ElsewhereError(
            f"There is no source {name!r}: {cause}. `stream-skel classes list` names them."
        )
    return [fleet[name]]


def _require_one(fleet: Fleet, command: Command, sources: list[Source], subject: str) -> None:
    if command.source is None and fleet.settings.by is not None and fleet.partition is not None:
        # No partition can tell whether another has a class of the same name.
        raise SkelError("On a running service, each source has its own classes. Give --source.")
    if len(sources) != 1:
        names = ", ".join(str(source.name) for source in sources[:_LISTED])
        more = ", ..." if len(sources) > _LISTED else ""
        raise SkelError(f"{subject} {len(sources)} sources ({names}{more}). Choose with --source.")


def _spelt(fleet: Fleet, name: Label) -> Label:
    label = spell_label(name, fleet.settings)
    if label is None:
        raise SkelError("A class's name cannot be empty. Give one.")
    return label


def _find(model: SkeletonClassifier | None, name: Label | None) -> ClassInfo | None:
    try:
        return None if model is None or name is None else model.describe(name)
    except SkelError:
        return None


def _entry(fleet: Fleet, source: Source, info: ClassInfo, full: bool = False) -> dict[str, Any]:
    assert source.model is not None
    entry = {"source": source.name, "partition": fleet.partition, **dataclasses.asdict(info)}
    entry["aliases"] = list(map(plain, info.aliases))
    entry["apart"] = {str(name): sd for name, sd in info.apart.items()}
    examples = entry.pop("examples")
    if full:
        entry["examples"] = [{str(name): v for name, v in row.items()} for row in examples]
        entry["drift"] = drift = dataclasses.asdict(source.model.drift(info.name))
        drift["features"] = {str(name): sd for name, sd in drift["features"].items()}
    return entry


def _change(fleet: Fleet, source: Source, command: Command, name: Label) -> Result:
    model = source.model
    assert model is not None
    before = _find(model, name)
    own_proposal = (
        before is not None
        and before.status == "proposed"
        and fleet.settings.by is None
        and any(_proposed_here(fleet, each) for each in (before.name, *before.aliases))
    )
    carried = own_proposal and isinstance(command, commands.Accept | commands.Merge)
    skeletons = storage.encode(model.export_class(name)) if carried else None
    kind, text, into = _carry_out(model, command, name, lambda other: _spelt(fleet, other))
    fleet.changing(source.name).met_labels = {None}
    # An open alert follows its class's name, but is never named after a healthy class.
    if (alerting := _find(model, source.alerts.label)) and alerting.alert:
        source.alerts.label = alerting.name
    result = Result(events=[events.event(kind, source.name, name, text, into=into)])
    if skeletons and (after := _find(model, into)) and after.status == "known":
        assert fleet.partition is not None
        result.forward = commands.Adopt(after.name, fleet.partition, skeletons)
    return result


def _carry_out(
    model: SkeletonClassifier, command: Command, name: Label, spell: Callable[[Label], Label]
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
        case commands.Flag(alert=on):
            model.set_alert(name, on)
            text = f"class {name!r} {'now alerts' if on else 'no longer alerts'}"
            return "flagged" if on else "unflagged", text, None
    assert isinstance(command, commands.Adopt)
    title = f"The class {name!r} from partition {command.origin}"
    with saved.unpacking(title):
        model.adopt_class(storage.decode(command.skeletons, title), name)
    return "adopted", f"class {name!r} learnt from partition {command.origin}", None


def _rebaseline(source: Source, cells: list[list[float | None]] | None) -> list[Event]:
    if cells is None:
        told = source.start_warmup("rebaseline", None)
    else:
        columns = source.settings.columns
        if any(len(row) != len(columns) for row in cells):
            raise SkelError(f"Each reading must have the model's {len(columns)} columns.")
        rows = np.array(cells, np.float64).reshape(len(cells), len(columns))
        rows = np.delete(rows, list(refusals(rows, columns)), axis=0)
        if len(rows) < MIN_SEED:
            raise SkelError(
                f"There are {len(rows)} usable readings{_in(source.name)}, and a rebaseline needs "
                f"{MIN_SEED}. Give more."
            )
        if source.model is None:
            source.bootstrap(rows, None)
        else:
            source.rebaseline(rows)
        told = source.ready(len(rows), None)
    resolved = [] if source.alerts.id is None else [source.alerts.resolve(None)]
    source.alerts.clear()
    return [*resolved, told]
