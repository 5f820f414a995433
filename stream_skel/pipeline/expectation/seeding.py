"""What the stage makes of a seed: first which sensors wander, and then what is normal."""

import itertools
from collections import Counter
from collections.abc import Iterable

import numpy as np

from stream_skel.model.records import STATUSES
from stream_skel.pipeline.expectation import statistics, wander
from stream_skel.pipeline.expectation.fitting import fit_normal
from stream_skel.pipeline.expectation.modes import Modes, without_modes
from stream_skel.pipeline.expectation.normal import Normal
from stream_skel.pipeline.expectation.tuning import TUNING
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Seed

_UNKNOWN = STATUSES.index("unknown")


def _numbered(labels: list[object]) -> np.ndarray:
    number_of = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(number_of.__getitem__, labels), np.intp, len(labels))


def wandering_in_most(seeds: Iterable[np.ndarray], settings: Settings) -> dict[str, float]:
    """One short seed seldom shows how far a sensor wanders, but the fleet's together do."""
    surveyed = list(itertools.islice(seeds, 0 if settings.raw else TUNING.surveyed))
    ranges = {}
    for j, name in enumerate(settings.sensors if len(surveyed) > 1 else ()):
        columns = [seed[~np.isnan(seed[:, j]), j] for seed in surveyed]
        if np.mean(list(map(wander.wanders_later, columns))) > 0.5:
            ranges[name] = float(np.ptp([np.median(column) for column in columns if len(column)]))
    return ranges


def choose_followers(seed: Seed, settings: Settings, followers: np.ndarray) -> bool:
    """Set the sensors that wander to be followed. Gives whether the seed is in time order.

    It is judged on its commonest class, since a table sorted by class is not in time order. A
    sensor that tells labelled classes apart keeps its level, unless one class alone is normal.
    """
    if settings.raw:
        return False
    classes = np.zeros(len(seed), np.intp) if seed.given is None else _numbered(list(seed.given))
    usual = (classes == np.bincount(classes).argmax()) & ~seed.distrusted
    timed, short = False, dict[str, list[str]]()
    for j, column in enumerate(np.ascontiguousarray(seed.values.T)):
        present, name = ~np.isnan(column), settings.sensors[j]
        values = column[usual & present]
        if not wander.has_memory(values):
            continue
        timed = True
        tells_classes = statistics.explained(column[present], classes[present]) > TUNING.explains
        is_known_to = seed.unbounded[j] or name in settings.wandering
        wanders = is_known_to or wander.only_rises(values) or wander.wanders(values)
        if (tells_classes and len(settings.normal) != 1) or not wanders:
            continue
        seed.treatments[name].append("wanders, so judged by its jumps and relations")
        if followers[j]["gain"] == 0:  # or else named faults were learnt with these
            followers[j]["gain"] = 1 / TUNING.baseline_memory
            followers[j]["offset"] += np.median(values)
        if movement := wander.too_short_for(values):
            short.setdefault(movement, []).append(name)
    for movement, names in short.items():
        text = f"{', '.join(names)}: it shows only a part of {movement}, so level limits are wide"
        seed.notes.append(("Short seed", text))
    return timed


def _healthy_rows(seed: Seed, settings: Settings) -> np.ndarray:
    healthy = ~seed.distrusted & ~(seed.flagged & (seed.status != _UNKNOWN))
    if settings.normal and seed.given is not None:
        healthy &= [label is None or label in settings.normal for label in seed.given]
    return np.flatnonzero(healthy) if healthy.any() else np.arange(len(seed))


def _text_modes(seed: Seed, feature: int, values: np.ndarray) -> Modes | None:
    codes, words = seed.categories[feature]
    sizes = np.bincount(codes[codes >= 0])
    common = sorted(str(words[c]) for c in np.flatnonzero(sizes >= TUNING.fewest_in_mode).tolist())
    if len(common) < 2 or np.count_nonzero(sizes) > TUNING.most_modes:
        return None
    modes = Modes(feature, common, values.shape[1])
    modes.is_sparse = bool(np.mean(codes < 0) > TUNING.sparse)
    modes.fit(values, modes.of_rows(seed, values), np.arange(values.shape[1]))
    return modes if modes.shifts.any() else None


def _class_modes(
    seed: Seed, rows: np.ndarray, values: np.ndarray, steady: np.ndarray
) -> Modes | None:
    """A class that clustering found is a mode only if it is clearly one.

    Otherwise it is a piece of a wander, and crossing its border would look like a jump.
    """
    sizes = Counter(seed.labels[rows].tolist())
    common = [y for y, size in sizes.items() if y is not None and size >= TUNING.fewest_in_mode]
    if not 2 <= len(common) <= TUNING.most_modes:
        return None
    place_of, classes = {y: place for place, y in enumerate(common)}, np.full(len(seed), -1)
    classes[rows] = [place_of.get(label, -1) for label in seed.labels[rows].tolist()]
    modes = Modes(None, list(map(str, common)), values.shape[1])
    modes.fit(values, classes, steady)
    is_labelled = seed.given is not None and len(set(seed.given)) > 1
    return modes if modes.shifts.any() and (is_labelled or _are_clear(modes, classes)) else None


def _are_clear(modes: Modes, classes: np.ndarray) -> bool:
    """Whether they lie far apart, and the seed returns to each."""
    means = modes.shifts * modes.precisions
    distances = np.linalg.norm(means[:, None] - means, axis=2)[np.triu_indices(len(means), 1)]
    classes = classes[classes >= 0]
    visits = np.bincount(classes[np.diff(classes, prepend=-1) != 0])
    is_flicker = len(classes) < TUNING.shortest_stay * visits.sum()
    if is_flicker and np.count_nonzero(modes.precisions) == 1:
        return False
    return bool(distances.min() > TUNING.modes_apart and visits.min() > 1)


def learn_normal(
    seed: Seed, settings: Settings, followers: np.ndarray
) -> tuple[Normal, list[Modes]]:
    """From the readings of the classifier's healthy classes.

    A seed that is not in time order cannot say how those take turns, so the limits allow both for
    one class at a time and for any mixture.
    """
    rows, values = _healthy_rows(seed, settings), np.full(seed.values.shape, np.nan)
    values[rows] = seed.values[rows]
    all_modes = []
    for feature, name in enumerate(settings.categories):
        if modes := _text_modes(seed, feature, values):
            seed.treatments[name].append("a context for the sensors")
            all_modes.append(modes)
            values, _ = without_modes([modes], seed, values)
    if modes := _class_modes(seed, rows, values, np.flatnonzero(followers["gain"] == 0)):
        all_modes.append(modes)
        values, _ = without_modes([modes], seed, values)
    orders = []
    if not seed.timed:
        labels = seed.labels[rows].tolist()
        if len(set(labels) - {None}) > 1:
            shuffled = np.random.default_rng(settings.seed).permutation(len(rows))
            orders = [shuffled, np.argsort(_numbered(labels), kind="stable")]
    normal = fit_normal(values[rows], settings.eagerness, orders)
    for j, name in enumerate(settings.sensors):
        if seed.unbounded[j]:
            normal.let_wander(j, np.inf, np.inf)
        elif followers[j]["gain"] and wander.only_rises(values[:, j]):
            normal.let_wander(j, 0.0, np.inf)
        elif followers[j]["gain"] and (reach := settings.wandering.get(name)):
            normal.let_wander(j, reach, reach)
    return normal, all_modes


def keep_shifts(seed: Seed, sensor: int, old: list[Modes], new: list[Modes]) -> None:
    """A sensor that a seed lacks keeps, in each new mode, the shift that it had on those rows."""
    values = seed.values.copy()
    values[:, sensor] = 0
    shifts = -without_modes(old, seed, values)[0][:, sensor]
    for modes in new:
        rows = modes.of_rows(seed, values)
        modes.shifts[:, sensor] = statistics.group_means(shifts, rows, len(modes.words))
        values, shifts = values - modes.shifts[rows], shifts - modes.shifts[rows, sensor]
