"""Today's state of the shared model, from that of format 2, whose normal was a range a sensor."""

import numpy as np

from stream_skel.pipeline.normal.migration import from_ranges
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.agreement import Agreement
from stream_skel.storage import Document

_OLD = "expectation"
_REBASELINE = "rebaseline"  # stood for an alert, among those of a source that warmed up again


def _with_stage(chain: Document, kind: type[Agreement | Normal], state: Document) -> Document:
    stages = {name: stage for name, stage in chain["stages"].items() if name != _OLD}
    return chain | {"stages": stages | {kind.name: {"version": kind.version, "state": state}}}


def current(state: Document, settings: Settings) -> Document:
    if _OLD not in state["stages"]:
        return state
    old = state["stages"][_OLD]["state"]
    ranges, is_agreed = old["ranges"][:, :4], old["ranges"][:, 4] == 1
    watched, trusted = {}, set()
    for name, chain in state["watched"].items():
        own = chain["stages"][_OLD]["state"]
        if own["excused"].pop(_REBASELINE, None) is not None:
            trusted.add(name)
        normal = from_ranges(ranges, own["sensors"], own["excused"], chain["readings"], settings)
        watched[name] = _with_stage(chain, Normal, normal)
    differing = [*np.array(settings.sensors)[~is_agreed].tolist(), *old["disputed"]]
    untroubled = np.zeros((4, len(ranges)))
    state = _with_stage(state, Normal, from_ranges(ranges, untroubled, {}, 0, settings))
    state = _with_stage(state, Agreement, {"differing": differing, "sources": old["sources"]})
    lights = {name: [*light, name in trusted] for name, light in state["lights"].items()}
    return state | {"lights": lights, "watched": watched}
