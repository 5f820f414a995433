"""Each command to the code that carries it out."""

from typing import Any

from stream_skel.errors import SkelError
from stream_skel.pipeline import (
    class_commands,
    class_listing,
    configuring,
    lifecycle,
    previewing,
    rebaselining,
)
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import operating
from stream_skel.pipeline.fleet import SHARED_PART, ElsewhereError, Fleet
from stream_skel.pipeline.portrait import portray
from stream_skel.pipeline.proposals import as_one
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.shared.model import SHARED
from stream_skel.pipeline.trends import Trends


def apply(fleet: Fleet, command: c.Command) -> c.Result:
    """A command that fails changes nothing, and its result says why."""
    try:
        with fleet.beyond_replay():
            result = _apply(fleet, command)
    except SkelError as error:
        return c.Result(concerned=not isinstance(error, ElsewhereError), error=str(error))
    stamp(result.events, command.when, command.who)
    result.seen = fleet.library.answers.latest
    return result


def _classes(fleet: Fleet, source: str | None) -> list[dict[str, Any]]:
    chains = class_listing.addressed(fleet, source)
    return as_one([entry for chain in chains for entry in class_listing.entries(chain)])


def stamp(told: list[Event], when: str | None, who: str | None) -> None:
    for event in told:
        event.time, event.who = when or event.time, who


def _apply(fleet: Fleet, command: c.Command) -> c.Result:
    if isinstance(command, class_commands.Change):
        return class_commands.change(fleet, command)
    match command:
        case c.List():
            return c.Result(classes=_classes(fleet, command.source))
        case c.Show():
            name = fleet.spell(command.name)
            return c.Result(classes=class_listing.show(fleet, command.source, name))
        case c.Preview():
            return previewing.preview(fleet, command, apply)
        case c.ListSources():
            return c.Result(sources=fleet.statuses(command.source))
        case c.Portray():
            chain = fleet.find(command.source)
            (owner,) = class_listing.addressed(fleet, chain.name) if chain.name else [chain]
            return c.Result(portraits=[portray(owner.model, owner.classes())])
        case c.ShowTrends():
            trends = fleet.find(command.source).context.stages.get(Trends.name)
            return c.Result(trends=trends.shown(command.sensors) if trends else [])
        case c.ShowSettings():
            return c.Result(settings=fleet.settings)
        case c.Configure():
            return configuring.configure(fleet, command)
        case c.Silence():
            return configuring.announce(fleet, command)
        case c.KeepSilence():
            configuring.keep(fleet, command.silence)
            return c.Result(concerned=False)
        case c.Unsilence():
            return configuring.cancel(fleet, command.id)
        case c.Retire():
            return c.Result(events=_retire(fleet, command.source))
        case c.AddSensors():
            return c.Result(events=rebaselining.add_sensors(fleet, command.schema))
        case c.Rebaseline():
            return c.Result(events=rebaselining.rebaseline(fleet, command))
    return operating.apply(fleet, command)


def _retire(fleet: Fleet, name: str | None) -> list[Event]:
    if name is None or name == SHARED or fleet.shared is None:
        raise SkelError(
            "Only one of the sources of a model made with `by` can be retired. Name it."
        )
    resolved = fleet.resolve_all(name, "its source was retired")
    fleet.changed.add(SHARED_PART)
    return [*resolved, lifecycle.dismiss(fleet, name, "retired")]
