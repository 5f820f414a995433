"""From a seed of events to the fleet's normal behaviour, and the busiest sources' own.

The most typical sources stand for the fleet at first. All whom their normal does not find out then
join them, and the rest are unlike the fleet.
"""

import numpy as np

from stream_skel.pipeline.behaviour import seeding, unlike
from stream_skel.pipeline.behaviour.conduct import levels
from stream_skel.pipeline.behaviour.model import Behaviour
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.settings import MIN_SEED
from stream_skel.readings import Batch, Coded
from stream_skel.readings.times import SECOND


def _fit_to_ordinary(
    behaviour: Behaviour, counts: np.ndarray, times: np.ndarray, sources: Coded, weights: np.ndarray
) -> np.ndarray:
    """Gives where the readings of the sources that are unlike the rest are far out."""
    codes, oddness = sources.codes, np.zeros(len(weights))
    by_source = np.argsort(codes, kind="stable")  # as a source's normal will meet them

    def fit(is_ordinary: np.ndarray) -> None:
        learnt = by_source[is_ordinary[codes[by_source]]]
        learnt = learnt if len(learnt) >= MIN_SEED else by_source
        behaviour.fit(counts[learnt], times[learnt])

    np.maximum.at(oddness, codes, (levels(counts) - levels(np.median(counts, 0))).max(axis=1))
    fit(unlike.typical(oddness, weights))
    for _ in range(TUNING.rounds):
        departures = behaviour.fleet.departures(behaviour.values(counts, times))
        out, oddness = departures[:, : counts.shape[1]] > TUNING.far_out, np.zeros(len(weights))
        is_unlike = np.bincount(codes, out.any(axis=1), len(weights)) >= TUNING.fewest_strange
        np.maximum.at(oddness, codes, departures.max(axis=1) * ~is_unlike[codes])
        oddest = np.argsort(-oddness)[: min(TUNING.oddest, int(TUNING.odd_share * len(weights)))]
        fit(~is_unlike & ~np.isin(np.arange(len(weights)), oddest))
    return out & is_unlike[codes, None]


def learn(behaviour: Behaviour, seed: Batch) -> tuple[Batch, dict[str, str], dict[str, str]]:
    """Gives the seed without the spells of strange behaviour; whose those were; and the habits.

    A source that this seed shows too little of keeps the past that it had.
    """
    assert seed.sources is not None
    readings, measures = seeding.readings_in(seed, behaviour.windows), behaviour.measures
    counts, times = readings.counts, seed.times[readings.rows]
    sources, is_kept = seed.sources.take(readings.rows), np.ones(len(seed), bool)
    out = _fit_to_ordinary(behaviour, counts, times, sources, unlike.activity(seed))
    kept_out, habits, pasts, rows_of = {}, {}, {}, dict(seed.sources.groups())
    for name, own in sources.groups():
        if len(spell := times[own[out[own].any(axis=1)]]):
            worst = int(out[own].sum(axis=0).argmax())
            peak = counts[own, worst].max() * measures.units[worst]
            why = f"{measures.all[worst].name} reached {peak:,.0f}"
            is_trusted = unlike.is_trusted(name, seed, behaviour.fleet_settings)
            if is_trusted or seeding.span_of(spell) >= TUNING.habit:
                habits[name] = why
            else:
                sent, start = seed.times[rows_of[name]], spell.min() - measures.windows[-1] * SECOND
                is_kept[rows_of[name]] = (sent < start) | (sent > spell.max())
                kept_out[name], own = why, own[is_kept[readings.rows[own]]]
        if name in habits or (len(own) >= MIN_SEED and seeding.span_of(times[own]) >= TUNING.habit):
            pasts[name] = own
    for name in [name for name, chain in behaviour.chains.items() if chain.normal.pooled]:
        behaviour.start(name)
    ranked = sorted(pasts, key=lambda name: (name not in habits, -len(pasts[name]), name))
    for name in ranked[: TUNING.most_pasts]:
        if name in behaviour.chains or behaviour.has_room_for_past():
            own = pasts[name]
            behaviour.start(name).learn_past(behaviour.values(counts[own], times[own]))
    return seed.take(is_kept), kept_out, habits
