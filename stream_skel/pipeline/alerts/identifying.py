"""The ids that sources share: each new alert's incident, and each new proposal's fault.

Sources are judged one after another, so only at the end of a batch is it known which came first.
"""

import contextlib

import msgspec

from stream_skel.pipeline.alerts.finding import find_alert
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.fleet import INCIDENTS_PART, LIBRARY_PART, ElsewhereError, Fleet
from stream_skel.pipeline.library.answers import Origin
from stream_skel.pipeline.library.signature import Signature
from stream_skel.pipeline.library.unnamed import Sighting
from stream_skel.pipeline.records import Event, Outcome


def place_alerts(fleet: Fleet, events: list[Event]) -> None:
    for id, incident in fleet.incidents.group(events).items():
        with contextlib.suppress(ElsewhereError):  # it may have been forgotten since
            source, entry = find_alert(fleet, id)
            entry.incident = incident
            fleet.changing_chain(source).alerts.ledger.keep(entry)
        fleet.save_at_once(INCIDENTS_PART)


def _origin(fleet: Fleet, sightings: list[Sighting], signature: Signature) -> Origin:
    library = fleet.library
    if (origin := library.unnamed.like([signature])) is None:
        sightings.append(library.unnamed.sight(signature, fleet.prefix))
        origin = sightings[-1].origin
    return msgspec.structs.replace(origin, answers=library.answers.latest)


def place_proposals(fleet: Fleet, outcome: Outcome) -> None:
    """Until now each new proposal was a fault of its own, and its events and decisions say so."""
    library, news, placed = fleet.library, [], dict[str | None, str | None]()
    waiting, library.waiting, sightings = library.waiting, {}, list[Sighting]()
    for event in outcome.events:
        new = waiting.pop((event.source, event.label), None) if event.kind == "proposed" else None
        if new is not None:
            classifier = new.stages[Classifying.name]
            event.fault = classifier.fault_id(event.label)
            classifier.identify(event.label, _origin(fleet, sightings, new.signature))
            placed[event.fault] = classifier.fault_id(event.label)
        event.fault = placed.get(event.fault, event.fault)
        if new is None or new.is_news:
            news.append(event)
    outcome.events = news
    if sightings:  # in one message, since each has the other monitors sort all troubles anew
        outcome.taught.append(msgspec.msgpack.encode(sightings))
        fleet.save_at_once(LIBRARY_PART)
    if outcome.faults is not None:
        outcome.faults[:] = [placed.get(id, id) for id in outcome.faults]
