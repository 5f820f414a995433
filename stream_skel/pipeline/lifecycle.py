"""How sources come and go: a light one gets a normal of its own, and an idle one expires."""

from collections.abc import Iterator
from itertools import islice

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.pipeline import events, silences, warmup
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.behaviour.tuning import INACTIVE, INACTIVE_IN_WORDS
from stream_skel.pipeline.behaviour.tuning import TUNING as BEHAVIOUR
from stream_skel.pipeline.chain import as_seed
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.records import Event, EventKind
from stream_skel.pipeline.shared import light
from stream_skel.pipeline.shared.model import SHARED, SharedModel
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.source import Source
from stream_skel.pipeline.stage import Seed

_DISMISSALS = {
    "idle": "forgotten, having sent nothing for too long",
    "dropped": "forgotten to make room: there are too many sources",
    "retired": "retired",
}
_FORGOTTEN = "its source has gone, and is forgotten"
_ROOM_AGAIN = f"no source has lacked room for an alert of its own for {INACTIVE_IN_WORDS}"


def _shared(fleet: Fleet) -> SharedModel:
    assert fleet.shared is not None
    return fleet.shared


def give_own_normal(fleet: Fleet, name: str, seed: Seed) -> Event:
    """Make a light or unseen source a full one, which keeps its count and its past alerts."""
    shared, source = _shared(fleet), Source(fleet.context(name))
    source.alerts.ledger.count = shared.alerts_made
    if name in shared.watched:
        history = storage.encode(shared.watched[name].alerts.to_state())
        source.alerts.restore(storage.decode(history, "The alerts"), Alerts.version)
    if name in shared.lights:
        source.readings = shared.lights[name].readings
    source.learn(seed)
    if shared.agreement.sources > 1 and not shared.agreement.differing:
        # Its classes then hold for any source, so the faults of the fleet's seed keep their names.
        source.classifier.inherit(shared.classifier)
    if name in shared.lights:
        shared.watched.pop(name, None)
        shared.heard[name] = shared.remove(name).heard
    fleet.put(name, source)
    return warmup.finished(name, len(seed))


def end_warmup(fleet: Fleet, name: str, now: int | None) -> Iterator[Event]:
    """At the last reading of a light source's warm-up. With `now`, an idle source may make room."""
    shared, settings = _shared(fleet), fleet.settings
    collected = shared.lights[name].warmup
    assert collected is not None
    ready = name != SHARED and collected.is_ready(settings, fleet.is_alerting(name))
    if ready and len(fleet) >= settings.max_sources and now is not None:
        yield from (dismiss(fleet, idle, "idle") for idle in islice(_idle_sources(fleet, now), 1))
    if not ready or len(fleet) >= settings.max_sources:
        collected.prolong(settings, shared.rows_a_reading)
        return
    try:
        yield give_own_normal(fleet, name, as_seed(collected.batch(settings.categories)))
    except SkelError as error:
        shared.lights[name].warmup = shared.new_warmup()
        yield warmup.started(name, f"could not learn from its readings ({error})", settings.warmup)


def dismiss(fleet: Fleet, name: str, kind: EventKind) -> Event:
    """Remove a source. If it was silent, the event ends its part in that incident."""
    shared, incident = _shared(fleet), None
    if name in fleet:
        shared.alerts_made = max(shared.alerts_made, fleet[name].alerts.ledger.count)
        incident = fleet[name].silent
        shared.heard.pop(name, None)
        fleet.put(name, None)
    else:
        shared.remove(name)
    return events.event(kind, name, None, _DISMISSALS[kind], incident=incident)


def _idle_sources(fleet: Fleet, now: int) -> Iterator[str]:
    """The full sources that may expire, longest idle first. A fault of its own keeps one."""
    shared = _shared(fleet)
    for name, heard in sorted(shared.heard.items(), key=lambda item: item[::-1]):
        if heard >= now - shared.clock.idle:
            return
        missed_from = silences.excused_until(fleet.settings, name, heard, now)
        if name in fleet and missed_from < now - shared.clock.idle:
            source = fleet.peek(name)
            faults = {c.name for c in source.model.classes if c.alert and c.status == "known"}
            if faults <= shared.model.known_names and not source.alerts.open_ids():
                yield name


def _forget_lights(fleet: Fleet, names: list[str], kind: EventKind) -> Iterator[Event]:
    shared = _shared(fleet)
    for name in names:
        for chain in shared.chains_of(name):
            yield from chain.alerts.resolve_all(_FORGOTTEN)
        if shared.lights[name].announced:
            yield dismiss(fleet, name, kind)
        else:
            shared.remove(name)


def review_behaviour(fleet: Fleet, now: int) -> Iterator[Event]:
    """When the clock of a fleet that sends events has advanced."""
    shared, long_ago = _shared(fleet), now - INACTIVE
    for chain in sorted(shared.chains()[1:], key=lambda chain: str(chain.name)):
        if not (fleet.settings.behaviour and chain.alerts.is_active()):
            continue
        if (name := str(chain.name)) == SHARED:
            if chain.last_time < long_ago:
                yield from chain.alerts.resolve_all(_ROOM_AGAIN)
        elif (
            silences.excused_until(fleet.settings, name, shared.lights[name].heard, now) < long_ago
        ):
            yield from chain.alerts.make_inactive(INACTIVE_IN_WORDS)
    if shared.behaviour is not None:
        shared.behaviour.review_warmups(now)
        yield from _thin_chains(shared)


def _thin_chains(shared: SharedModel) -> Iterator[Event]:
    """The busiest sources keep those of their behaviour."""
    busiest = shared.behaviour.busiest() if shared.behaviour else {}
    others = [chain for name, chain in shared.conducts.items() if name not in busiest]
    watched = light.giving_way(shared.watched.values(), TUNING.most_watched)
    for chain in watched + light.giving_way(others, BEHAVIOUR.crowded):
        yield from chain.alerts.resolve_all(_FORGOTTEN)
        shared.forget(chain)


def expire_idle(fleet: Fleet, now: int, full_too: bool) -> Iterator[Event]:
    """When the fleet's clock has advanced."""
    shared = _shared(fleet)
    kept = {chain.name for chain in shared.chains() if chain.alerts.is_active()}
    idle = [name for name, each in shared.lights.items() if each.heard < now - shared.clock.idle]
    yield from _forget_lights(fleet, [name for name in idle if name not in kept], "idle")
    if full_too and fleet.settings.idle_seconds is not None:
        yield from (dismiss(fleet, name, "idle") for name in _idle_sources(fleet, now))


def restart_idle_times(fleet: Fleet, now: int) -> None:
    """When the fleet's clock has started, or jumped."""
    shared = _shared(fleet)
    shared.heard = {name: now for name in fleet.names() if name is not None}
    for each in shared.lights.values():
        each.heard = now


def make_room(fleet: Fleet) -> Iterator[Event]:
    """Bring the light sources back within their limits."""
    shared = _shared(fleet)
    yield from _thin_chains(shared)
    if shared.behaviour is not None:
        shared.behaviour.windows.make_room()
    kept = {str(chain.name) for chain in shared.chains()[1:]}
    surplus = light.surplus(shared.lights, kept, fleet.settings)
    yield from _forget_lights(fleet, surplus, "dropped")
