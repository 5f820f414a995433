"""The commands that change what the engineer has told a monitor."""

import hashlib

from msgspec.structs import replace

from stream_skel.errors import SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import events
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.settings import Settings, Silence
from stream_skel.readings import times

_MOST_SILENCES = 1_000  # past this, the one that ended first is forgotten


def configure(fleet: Fleet, command: c.Configure) -> c.Result:
    old = fleet.settings
    is_input = dict.fromkeys(old.inputs, True) | command.inputs
    direction, limits = old.direction | command.direction, old.limits | command.limits
    new = replace(
        old,
        inputs=tuple(name for name in is_input if is_input[name]),
        direction={name: way for name, way in direction.items() if way is not None},
        limits={name: ends for name, ends in limits.items() if ends != (None, None)},
    )
    names = dict.fromkeys([*command.inputs, *command.direction, *command.limits])
    if unknown := [name for name in names if name not in old.sensors]:
        raise SkelError(f"{unknown[0]!r} is no sensor of this model. Give a numeric column's name.")
    if command.source is not None:
        raise SkelError("Inputs, directions and limits hold for every source. Leave out `source`.")
    new.check_sensors()
    fleet.use(new)
    told = [
        events.event("configured", None, None, _in_words(name, new), sensor=name) for name in names
    ]
    return c.Result(events=told)


def _in_words(name: str, settings: Settings) -> str:
    low, high = settings.limits.get(name, (None, None))
    way = {"up": "rises", "down": "falls"}.get(settings.direction.get(name, ""), "departs")
    text = f"sensor {name} " + ("is an input" if name in settings.inputs else f"pages if it {way}")
    ends = [f"{side} {end:g}" for side, end in [("below", low), ("above", high)] if end is not None]
    return f"{text}, and is critical {' or '.join(ends)}" if ends else text


def announce(fleet: Fleet, command: c.Silence) -> c.Result:
    """Only the monitor that has the source can tell that there is one. It tells the others."""
    zone = fleet.settings.schema.time_format.zone
    start, stop = times.parse_time(command.start, zone), times.parse_time(command.stop, zone)
    if stop <= start:
        raise SkelError(f"The silence ends at {command.stop}, not after its start. End it later.")
    if command.source is not None:
        fleet.find(command.source)
    digest = hashlib.sha256(repr((start, stop, command.source)).encode()).hexdigest()[:8]
    silence = Silence(f"silence-{digest}", start, stop, command.source, command.why, command.who)
    keep(fleet, silence)
    text = f"silenced from {times.iso(start)} to {times.iso(stop)} ({silence.id})"
    text += "" if command.why is None else f": {command.why}"
    return c.Result(
        events=[events.event("silenced", command.source, None, text, silence=silence.id)],
        forward=[] if command.source is None else [c.KeepSilence(silence)],
    )


def keep(fleet: Fleet, silence: Silence) -> None:
    others = [each for each in fleet.settings.silences if each.id != silence.id]
    latest = sorted(others, key=lambda each: (each.stop, each.id))[1 - _MOST_SILENCES :]
    fleet.use(replace(fleet.settings, silences=(*latest, silence)))


def cancel(fleet: Fleet, id: str) -> c.Result:
    silences = {each.id: each for each in fleet.settings.silences}
    if (silence := silences.pop(id, None)) is None:
        raise SkelError(f"There is no silence {id!r}. `stream-skel silences list` names them.")
    fleet.use(replace(fleet.settings, silences=tuple(silences.values())))
    text = f"{id} is cancelled"
    return c.Result(events=[events.event("unsilenced", silence.source, None, text, silence=id)])
