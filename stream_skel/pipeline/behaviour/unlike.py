"""The sources and small classes of a seed whose events are unlike the rest, such as scanners.

The most typical sources stand for the fleet. A classifier learns from those alone, and judges the
events of the others.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np

from stream_skel.pipeline.behaviour import seeding
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.chain import as_seed
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.shared import pooling
from stream_skel.pipeline.shared.tuning import TUNING as SHARED
from stream_skel.pipeline.stage import Context
from stream_skel.readings import Batch, Coded, spelling
from stream_skel.readings.times import SECOND


def _sources(seed: Batch) -> Coded:
    assert seed.sources is not None
    return seed.sources


def _is_whole(seed: Batch, minutes: np.ndarray) -> np.ndarray:
    """Which events have the sizes that are usual in the sources that are always there.

    An attempt that came to nothing, such as a probe, has zeros or gaps for some of them.
    """
    codes, has = _sources(seed).codes, np.nan_to_num(seed.numbers) != 0
    parts = np.unique(minutes * TUNING.parts // (minutes.max() + 1), return_inverse=True)[1]
    stays = 2 * np.bincount(codes[pooling.one_of_each(codes, parts)])[codes] > parts.max() + 1
    is_usual = has[stays].sum(axis=0) > TUNING.usually_there * stays.sum()
    is_size = [len(np.unique(column)) > TUNING.few_values for column in seed.numbers.T]
    filled = has[:, is_usual & np.array(is_size, bool)].sum(axis=1)
    return np.asarray(filled == filled.max())


def activity(seed: Batch) -> np.ndarray:
    """Each source's minutes with a whole event. So no burst, passer-by or scanner weighs much."""
    minutes = np.unique(seed.times // (60 * SECOND), return_inverse=True)[1]
    is_whole = _is_whole(seed, minutes)
    codes, names = _sources(seed).codes[is_whole], _sources(seed).values
    return np.bincount(codes[pooling.one_of_each(codes, minutes[is_whole])], minlength=len(names))


def typical(oddness: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Which sources are the least odd."""
    most = np.quantile(oddness, TUNING.typical, weights=weights, method="inverted_cdf")
    return np.asarray((oddness <= most) & (weights > 0))


def _company(seed: Batch, weights: np.ndarray) -> np.ndarray:
    """For each event, the weight of the sources that share its least shared value or magnitude."""
    codes, company = _sources(seed).codes, np.full(len(seed), np.inf)
    counted = seeding.counted_fields(seed)
    columns = [words.codes for name, words in seed.categories.items() if name in counted]
    columns += list(np.frexp(seed.numbers.T)[1] // 3)
    for column in columns:
        kinds, rows = column - column.min(), pooling.one_of_each(codes, column)
        np.minimum(company, np.bincount(kinds[rows], weights[codes[rows]])[kinds], out=company)
    return company


def _strange_events(seed: Batch, context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Which events are a typical source's, and which others their classes do not know."""
    codes, names = _sources(seed).codes, _sources(seed).values
    sizes, weights = pooling.source_sizes(seed), activity(seed)
    is_brief = sizes < TUNING.fewest_strange
    if 2 * weights[is_brief].sum() > weights.sum():
        is_typical = is_brief
    else:
        company = np.bincount(codes, _company(seed, weights), len(names)) / np.maximum(sizes, 1)
        is_typical = typical(-company, weights * ~is_brief)
    learnt = pooling.evenly(np.flatnonzero(is_typical := is_typical[codes]), SHARED.pooled_rows)
    if len(learnt) < MIN_SEED:
        return is_typical, np.zeros(len(seed), bool)
    whole = as_seed(seed)
    whole.features, whole.distrusted = seed.numbers, ~np.isin(whole.rows, learnt)
    Classifying(dataclasses.replace(context, stages={})).prepare(whole)
    return is_typical, whole.flagged & ~is_typical


def _strange_sources(seed: Batch, is_strange: np.ndarray) -> dict[str, str]:
    """Each source with many strange events, and how many."""
    names, sizes = _sources(seed).values, pooling.source_sizes(seed)
    strange = np.bincount(_sources(seed).codes[is_strange], minlength=len(names))
    least = np.minimum(
        np.maximum(TUNING.strange_share * sizes, TUNING.fewest_strange), (sizes + 1) / 2
    )
    return {
        names[code]: f"{strange[code]:,} of its {sizes[code]:,} events are strange"
        for code in np.argsort(-strange, kind="stable")
        if strange[code] >= max(least[code], 1)
    }


def _strange_classes(
    seed: Batch, is_typical: np.ndarray, is_strange: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Each value that no typical source uses and none has by habit, and its strange events."""
    for field, words in seed.categories.items():
        rows = np.flatnonzero(is_strange & ~np.isin(words.codes, words.codes[is_typical]))
        for value, places in words.take(rows).groups():
            if value is not None and len(own := rows[places]) >= TUNING.fewest_strange:
                spells = (seed.times[own[each]] for _, each in _sources(seed).take(own).groups())
                if max(map(seeding.span_of, spells)) < TUNING.habit:
                    yield f"{field} {value}", own


def is_trusted(name: str, seed: Batch, settings: Settings) -> bool:
    """Labels say more than this can. A log's mark for no value, such as "-", is no intruder."""
    is_named = name in settings.trust or "*" in settings.trust
    return is_named or seed.labels is not None or spelling.category(name) is None


def cleaned(seed: Batch, context: Context) -> tuple[Batch, dict[str, str]]:
    """The seed without its strange events, and whose they were. A source with many goes whole."""
    (is_typical, is_strange), sources = _strange_events(seed, context), _sources(seed)
    trusted = np.array([is_trusted(name, seed, context.settings) for name in sources.values])
    is_strange &= ~trusted[sources.codes]
    kept_out = _strange_sources(seed, is_strange)
    is_kept = np.array([name not in kept_out for name in sources.values])[sources.codes]
    for name, rows in _strange_classes(seed, is_typical, is_strange & is_kept):
        if is_kept[rows].any():
            most = sources.values[np.bincount(sources.codes[rows]).argmax()]
            kept_out[name] = f"{len(rows):,} strange events, the most from {most}"
            is_kept[rows] = False
    return seed.take(is_kept), kept_out
