"""What the stage makes of a seed: which rows are healthy, which sensors wander, and its blocks."""

import numpy as np

from stream_skel.pipeline.normal import limits, statistics, wander
from stream_skel.pipeline.normal.block import Block
from stream_skel.pipeline.normal.channels import VIEW
from stream_skel.pipeline.normal.fitting import Sample, fit_block
from stream_skel.pipeline.normal.tuning import CLOCK, LEVEL, RELATION, TUNING
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.stage import Seed
from stream_skel.policy.deciding import UNKNOWN
from stream_skel.readings import NO_TIME, Coded

_PIECES = 32  # of a seed that is too large, spread evenly over it


def _healthy_rows(seed: Seed, settings: Settings) -> np.ndarray:
    healthy = ~seed.distrusted & ~(seed.flagged & (seed.status != UNKNOWN))
    if settings.normal and seed.given is not None:
        healthy &= [label is None or label in settings.normal for label in seed.given]
    rows = np.flatnonzero(healthy) if healthy.any() else np.arange(len(seed))
    most = max(TUNING.most_cells // min(max(len(settings.sensors), 1), TUNING.block), _PIECES)
    if len(rows) <= most:
        return rows
    return np.concatenate([piece[: most // _PIECES] for piece in np.array_split(rows, _PIECES)])


def _present(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _survey(seed: Seed, rows: np.ndarray, settings: Settings) -> tuple[bool, list[int]]:
    """Whether the rows are in time order, and the sensors that wander.

    That is judged on the commonest label, since a table sorted by class is not in time order.
    """
    classes = np.zeros(len(rows), np.intp)
    if seed.given is not None:
        classes = Coded.of(seed.given[row] for row in rows).codes + 1
    is_usual = classes == np.bincount(classes).argmax()
    in_order, wanderers, short = False, [], []
    for j, column in enumerate(np.ascontiguousarray(seed.values[rows].T)):
        values, name, present = _present(column[is_usual]), settings.sensors[j], ~np.isnan(column)
        if not wander.has_memory(values):
            continue
        in_order = True
        is_known_to = seed.unbounded[j] or name in settings.wandering or wander.only_rises(values)
        tells_classes = statistics.explained(column[present], classes[present]) > TUNING.explains
        if not tells_classes and (is_known_to or wander.wanders(values)):
            wanderers.append(j)
            seed.treatments[name].append("wanders, so judged by its jumps and relations")
            if statistics.wander(values) > TUNING.too_short:
                short.append(name)
    if short:
        text = f"{', '.join(short)}: it shows only a part of a slow move, so level limits are wide"
        seed.notes.append(("Short seed", text))
    return in_order, wanderers


def _let_wander(block: Block, j: int, down: float, up: float) -> None:
    """Let a sensor's level go at least so far, in its own units. Jumps and noise still page."""
    sensor, channels = block.sensors[j], block.channels[j]
    deviation = np.sqrt(block.bank.least[:, j].min())
    units = np.select([VIEW == LEVEL, np.isin(VIEW, (RELATION, CLOCK))], [1, deviation], np.nan)
    channels["below"] = np.fmax(channels["below"], down / sensor["scale"] / units)
    channels["above"] = np.fmax(channels["above"], up / sensor["scale"] / units)
    sensor["wanders"] = block.bank.leeway[:, j] = 1


def _open_to_any_source(block: Block, seed: Seed, settings: Settings) -> None:
    """Widen the limits that a mixed seed gave, so that they hold for any one healthy source."""
    block.bank.leeway[:] = 1
    for j, place in enumerate(block.places.tolist()):
        sensor, room = block.sensors[j], seed.room.get(settings.sensors[place])
        limits.allow_any_length(sensor, block.channels[j], settings.eagerness)
        if room is not None:
            down, up = (np.array(room) - sensor["centre"]) * (-1, 1) / settings.eagerness
            _let_wander(block, j, down, up)
            block.head["reach"] = np.inf
            if up == np.inf:  # it may be a meter, whose reset is no jump
                limits.switch_off(block.channels[j], slice(None))


def learn(seed: Seed, words: np.ndarray, settings: Settings) -> tuple[list[Block], list[int]]:
    """Blocks of the sensors that have values enough, and the places of those that wander.

    Rows in no time order cannot say how their classes take turns, so the limits allow both for one
    class at a time and for any mixture. Sensors in which the sources of a mixed seed differ
    have blocks of their own, since a new source's levels would spoil what is expected of the rest.
    """
    rows, is_unordered = _healthy_rows(seed, settings), settings.raw or seed.mixed
    in_order, wanderers = (False, []) if is_unordered else _survey(seed, rows, settings)
    classes, orders = Coded.of(seed.labels[rows].tolist()), []
    if is_unordered or (not in_order and len(classes.values) > 1):
        shuffled = np.random.default_rng(settings.seed).permutation(len(rows))
        orders = [np.argsort(classes.codes, kind="stable"), shuffled]
    is_guess = bool(orders) and seed.given is None and not is_unordered
    times = np.full(len(rows), NO_TIME) if seed.mixed else seed.times[rows]
    sample = Sample(seed.values[rows], words[rows], times, orders, seed.unrelated, is_guess)
    counts = np.count_nonzero(~np.isnan(sample.values), axis=0)
    places = np.flatnonzero(counts >= min(MIN_SEED, max(len(rows), 2)))
    differs = np.array([settings.sensors[place] in seed.room for place in places], bool)
    blocks = [
        fit_block(sample, alike[start : start + TUNING.block], settings)
        for alike in (places[~differs], places[differs])
        for start in range(0, len(alike), TUNING.block)
    ]
    for block in blocks:
        if seed.unrelated:
            limits.keep_to_readings(block.sensors, block.channels, settings.eagerness)
        elif seed.mixed:
            _open_to_any_source(block, seed, settings)
        for j, place in enumerate(block.places.tolist()):
            name = settings.sensors[place]
            if seed.unbounded[place]:
                _let_wander(block, j, np.inf, np.inf)
            elif place in wanderers and wander.only_rises(sample.values[:, place]):
                _let_wander(block, j, 0.0, np.inf)
            elif place in wanderers and (reach := settings.wandering.get(name)):
                _let_wander(block, j, reach, reach)
            if len(block.profile) and not np.isnan(block.profile[:, j]).all():
                seed.treatments[name].append("follows the time of day")
    return blocks, wanderers
