"""The light sources' readings on their way through the shared model, with alerts for each.

Every light reading passes the fleet's normal, which judges it alone, and the shared classifier. An
ordinary source costs a few counters. One that has sent several strange readings is watched: it gets
a chain of its own, with a copy of that normal, so that a page says who. Strange readings of all the
others count towards alerts of "*".
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from stream_skel.pipeline import knowledge, warmup
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.shared.light import Light
from stream_skel.pipeline.shared.model import SharedModel
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.source import call_normal, named_faults
from stream_skel.pipeline.stage import Stretch


def first_to_end(shared: SharedModel, names: Iterable[str]) -> int | None:
    """The place, among the sources of the next light readings, at which a warm-up ends."""
    if shared.context.settings.shared:
        return None
    left: dict[str, int] = {}
    whole = shared.new_warmup().remaining
    for place, name in enumerate(names):
        if name not in left:
            light = shared.lights.get(name)
            left[name] = light.warmup.remaining if light and light.warmup else whole
        left[name] -= 1
        if not left[name]:
            return place
    return None


def judge(shared: SharedModel, results: Results, rows: np.ndarray, heard: np.ndarray) -> None:
    """Decide light sources' rows. No warm-up may end before the last of them.

    `heard` has each row's time by the fleet's clock.
    """
    assert results.batch.sources is not None
    codes, known = results.batch.sources.codes, results.batch.sources.values
    for run, given in shared.runs(results, rows):
        stretch = results.stretch(run, shared.judged, given)
        for stage in (shared.agreement, shared.normal, shared.classifier):
            stage.process(stretch)
        stretch.batch = results.batch  # with the words that the classifier was not shown
        for piece in shared.classifier.pieces(stretch):
            names = list(map(known.__getitem__, codes[piece.rows].tolist()))
            _alert(shared, piece, names, heard[np.searchsorted(rows, piece.rows)])
            if not shared.context.settings.shared:
                results.warming[piece.rows] = True
                _collect(shared, piece, names)
            results.add(piece)
            results.is_told_of[piece.rows] = piece.alerting & piece.flagged


def _alert(shared: SharedModel, whole: Stretch, names: list[str], heard: np.ndarray) -> None:
    """Hand judged readings to their sources' own chains, or else to the fleet's."""
    whole.alerting, whole.faulty = np.zeros(len(whole), bool), whole.faulty.copy()
    strange = whole.flagged | (np.abs(whole.departure) > 1).any(axis=1)
    for chain, places in _count(shared, whole, names, strange, heard).items():
        part, is_own = whole.part(places), chain is not shared
        is_trusted = is_own and shared.lights[names[places[0]]].trusted
        part.warming = shared.agreement.is_guess or is_trusted
        if is_own:
            _send_own(chain, part)
            for name in ("expected", "band", "novelty"):
                getattr(whole, name)[places] = getattr(part, name)
        else:
            part.explained = None  # no sensor's trouble pages for these, so each strange one counts
            part.has_behaviour = shared.behaviour is not None
            chain.send(part, chain.after_classifier)
        whole.alerting[places] = part.alerting & (strange[places] | is_own)
        whole.labels[places], whole.status[places] = part.labels, part.status
        whole.faulty[places] = part.faulty


def _send_own(chain: Chain, part: Stretch) -> None:
    """Judge one source's readings again, now in their order. They keep their classes."""
    novelty, part.mixed = part.novelty, False
    chain.send(part, [chain.normal])
    chain.classifier.add_novelty(part, novelty)
    for stage in chain.stages[1:]:
        stage.process(part)


def _count(
    shared: SharedModel, whole: Stretch, names: list[str], strange: np.ndarray, heard: np.ndarray
) -> dict[Chain, list[int]]:
    """Bring the counters up to date. Gives the places that each chain is to see."""
    lights, watched = shared.lights, shared.watched
    places: dict[Chain, list[int]] = defaultdict(list)
    weights = np.where(strange, 1.0, -TUNING.forgiven)
    is_past_limits = knowledge.past_limits(whole.actual, shared.context.settings).any(axis=1)
    weights[is_past_limits] = 1.0
    weights[named_faults(whole) | is_past_limits] += TUNING.suspicious
    columns = names, weights.tolist(), whole.times.tolist(), heard.tolist()
    for place, (name, weight, time, stamp) in enumerate(zip(*columns, strict=True)):
        light = lights.get(name) or _welcome(shared, name, whole, place)
        # A second strange reading is on the way to a page for its source, not to one for all.
        is_pending = weight > 0 and 0 < round(light.suspicion) <= TUNING.suspicious
        if weight > 0 or light.suspicion:
            light.suspicion = max(light.suspicion + weight, 0.0)
            if light.suspicion > TUNING.suspicious and len(watched) < TUNING.most_watched:
                shared.watch(name)
        if name in watched or not is_pending:
            places[watched.get(name, shared)].append(place)
        light.readings += 1
        light.time, light.heard, light.turn = time, stamp, shared.judged + place
    shared.judged += len(names)
    return places


def _welcome(shared: SharedModel, name: str, whole: Stretch, place: int) -> Light:
    light = shared.add(name)
    if light.warmup is not None and len(shared.lights) <= TUNING.most_announced:
        whole.tell(place, warmup.started(name, "a new source", shared.context.settings.warmup))
        light.announced = True
    return light


def _collect(shared: SharedModel, whole: Stretch, names: list[str]) -> None:
    settings, normal = shared.context.settings, ~(whole.alerting | named_faults(whole))
    if shared.agreement.is_guess:
        call_normal(whole, normal, settings)
    warmups: list[Any] = [shared.lights[name].warmup for name in names]
    warmup.collect(warmups, whole, normal, settings)
