"""What an answer calls normal, as a lesson, and what a lesson does to a block.

Readings that lie far from every skeleton become skeletons of their own. Each blamed sensor may then
go a little further than it did, in the ways of running where it did so. A lesson is in the sensors'
own units and from their centres, so it outlives a rebaseline.
"""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from stream_skel.clustering.partition import partition
from stream_skel.pipeline.normal import learning
from stream_skel.pipeline.normal.block import Block
from stream_skel.pipeline.normal.channels import GAIN, VIEW
from stream_skel.pipeline.normal.expecting import FURTHEST
from stream_skel.pipeline.normal.layout import Bank
from stream_skel.pipeline.normal.tuning import (
    CHANNELS,
    JUMP,
    LEVEL,
    NOISE,
    OF_JUMP,
    OF_LEVEL,
    OF_READING,
    OF_RELATION,
    OF_SLOW_LEVEL,
    OF_SLOW_RELATION,
    OF_SPIKE,
    RECENT,
    RELATION,
    TUNING,
    UNREST,
)
from stream_skel.pipeline.stage import Answer
from stream_skel.storage import Document

_POWERS = (VIEW == LEVEL) + 2 * (VIEW == UNREST)
"""Of the sensor's scale, in each channel's unit."""
_OF_MOVES = np.isin(VIEW, (JUMP, NOISE, UNREST))
_PHASES = 3  # skeletons for one lesson: its beginning, its middle and its end
_FEWEST = 3  # far readings that make a skeleton
_TAUGHT_SHARE = 0.05  # of the readings, that such a skeleton is taken to have
_ALONG = 0.1  # of its distance from its parent, by which the like may fall short or go further


class Lesson(msgspec.Struct):
    """m readings of d sensors, b of which were blamed."""

    alert: str
    passing: bool
    """Whether the departure had ended by itself. A lasting shift is void after a rebaseline."""
    sensors: list[str]
    blamed: list[str]
    columns: np.ndarray
    """(m, 2 d + flags) the sensors and their recent means, from their centres; then the words."""
    offsets: np.ndarray
    """(m, b, channels) each channel's distance from its middle."""
    ignored: list[tuple[str, float, float]] = []
    """The ranges of a sensor's absurd values and error codes, which count as absent."""
    answer: str = ""
    stands: bool = True
    """A lesson that is taken back is kept, since its readings may be gone when it stands again."""

    @classmethod
    def from_state(cls, state: Document) -> Self:
        lesson = msgspec.convert(state, cls)
        (m, width), b = lesson.columns.shape, len(lesson.blamed)
        if lesson.offsets.shape != (m, b, len(CHANNELS)) or width < 2 * len(lesson.sensors):
            raise ValueError("an answer of other sensors")
        return lesson


def _usual_point(bank: Bank) -> np.ndarray:
    """The mean of the commonest way of running."""
    return np.asarray(bank.means[bank.skeletons["count"].argmax()])


def lesson_of(
    answer: Answer, block: Block, names: Sequence[str], codes: np.ndarray, now: int
) -> Lesson:
    """All that a false page's sensors did, or where they stand when a fault is closed.

    `names` and `codes` (2, d) are those of the block's sensors.
    """
    cr, sensors, d = block.cr, block.sensors, len(names)
    start = answer.start - TUNING.settling if answer.kind == "normal" else now - RECENT
    rows = np.flatnonzero((cr.readings >= start) & (cr.readings < answer.stop))
    cr, blamed, ignored = cr.take(rows).thinned(TUNING.lesson, block.channels), [], []
    # Counts rise together, and chance decides which of them are out for long enough to be blamed.
    for j in [j for j, name in enumerate(names) if name in answer.sensors or sensors[j]["alone"]]:
        sensor, sent = sensors[j], cr.sent[:, j]
        reach = TUNING.absurd * sensor["scale"] * (sensor["high"] - sensor["low"])
        absurd = sent[
            np.isin(sent, codes[:, j]) | (np.abs(sent - sensor["centre"]) > (reach or np.inf))
        ]
        for value in {absurd.min(), absurd.max()} if len(absurd) else ():
            room = TUNING.room * abs(value - sensor["centre"])
            ignored.append((names[j], float(value - room), float(value + room)))
        blamed += [j] * (not len(absurd))  # limits that reached so far would hide every fault
    cr = cr.take(slice(None if blamed else 0))
    own = np.r_[:d, block.lag : block.lag + d]
    # Another sensor's trouble is no part of this answer, so that sensor is put at its usual value.
    is_other = (sensors["trouble"] > 0) & ~np.isin(names, list(answer.sensors))
    is_usual = np.tile(is_other & (cr.readings[:, None] >= sensors["since"]), 2)
    usual = _usual_point(block.bank)[own]
    placed = np.where(is_usual, usual, cr.points[:, own]) * np.tile(sensors["scale"], 2)
    offsets = cr.offsets[:, blamed] * sensors["scale"][blamed, None] ** _POWERS
    offsets[..., OF_SPIKE] = 0
    offsets[..., OF_JUMP] *= answer.kind == "normal"  # the jump into a fault is still one
    is_passing = not (answer.open and len(rows) and cr.readings.max(initial=0) >= now - _FEWEST)
    columns = np.hstack([placed, cr.points[:, d + block.lag :]])
    return Lesson(
        answer.alert,
        is_passing,
        list(names),
        [names[j] for j in blamed],
        columns,
        offsets,
        sorted(ignored),
        answer.id,
    )


def end_troubles(answer: Answer, block: Block, names: Sequence[str]) -> None:
    """Those of its alert. One that stands again also ends a later trouble that it explains."""
    (nearest,), (is_far,) = _nearest(block.bank, block.point[None])
    is_explained = block.bank.skeletons["taught"][nearest] and not is_far
    for j, name in enumerate(names):
        sensor, channels = block.sensors[j], block.channels[j]
        if (
            name in answer.sensors
            and sensor["trouble"]
            and (answer.open or is_explained or sensor["since"] < answer.stop)
        ):
            block.end_trouble(j)
            sensor["evidence"], sensor["settling"] = 0, TUNING.settling
            channels["value"][VIEW == RELATION] = channels["middle"][VIEW == RELATION]


def _placed(sizes: np.ndarray, scale: np.ndarray, most: float = FURTHEST) -> np.ndarray:
    """A later seed may have a scale that is any number of times smaller."""
    return np.clip(sizes, -most * scale, most * scale) / scale


def _points(lesson: Lesson, block: Block, names: Sequence[str]) -> np.ndarray:
    """The lesson's readings in the block's columns. One that it lacks is at its usual value."""
    d, own = len(names), len(lesson.sensors)
    points = np.tile(_usual_point(block.bank), (len(lesson.columns), 1))
    for place, name in enumerate(lesson.sensors):
        if (
            name in names
            and (sensor := block.sensors[j := names.index(name)])["high"] > sensor["low"]
        ):
            points[:, j + block.lag] = _placed(lesson.columns[:, place + own], sensor["scale"])
            points[:, j] = _placed(lesson.columns[:, place], sensor["scale"])
    if lesson.columns.shape[1] - 2 * own == block.words:
        points[:, d + block.lag :] = lesson.columns[:, 2 * own :]
    return points


def _nearest(bank: Bank, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's likeliest skeleton, and whether it is far from all of them."""
    offsets, width = points - bank.means[:, None], points.shape[1]
    distances = np.einsum("knw,knw->kn", offsets @ bank.precisions, offsets)
    costs = (TUNING.tails + width) * np.log1p(distances / TUNING.tails)
    costs += (bank.skeletons["rarity"] + bank.skeletons["volume"])[:, None]
    return costs.argmin(0), distances.min(0) > TUNING.far + 3 * width


def _planted(block: Block, points: np.ndarray, parent: int) -> Bank:
    """A few readings show little of how the like will vary, so it also has its parent's shape."""
    new, mean = block.bank.take(np.array([parent])), points.mean(0)
    offsets, shift = points - mean, _ALONG * (mean - new.means[0])
    new.covariances[0] += offsets.T @ offsets / len(points) + np.outer(shift, shift)
    # Its means are only as good as those few readings, for the sensors that were not blamed too.
    smoothed = (VIEW == RELATION) & (GAIN < 1)
    rough = 2 * np.dstack([block.channels["below"], block.channels["above"]])
    new.allowed[0][:, smoothed] = np.maximum(new.allowed[0], rough)[:, smoothed]
    new.jitters[0] = np.hypot(new.jitters[0], offsets.std(0)[: len(block.sensors)])
    new.means[0], skeleton = mean, new.skeletons[0]
    skeleton["count"] = max(TUNING.taught_count, skeleton["count"] / 4)
    skeleton["taught"], skeleton["pending"] = 1, 0
    new.leeway[0] = 1
    new.well[0] = new.showed[0] = new.leans[0] = 0  # those were its parent's own
    skeleton["rarity"] = -2 * np.log(_TAUGHT_SHARE)
    return learning.settle(new, block.floors, block.lag)


def _grant(
    offsets: np.ndarray, sensor: np.void, channels: np.ndarray, lasts: bool, is_new: bool
) -> np.ndarray:
    """(channels, 2) how far one sensor may go below and above, having had these offsets."""
    sizes = np.array([-offsets.min(0), offsets.max(0)])
    sizes[
        sizes <= [channels["middle"] - channels["low"], channels["high"] - channels["middle"]]
    ] = 0
    if is_new:  # its own skeleton now expects it there, though only roughly
        rough = np.array([channels["below"], channels["above"]])
        rough[:, OF_READING] *= 2  # its first and last readings fit it worst
        sizes[:, VIEW == RELATION] = np.fmax(sizes * lasts, rough)[:, VIEW == RELATION]
    if is_new or sensor["wanders"]:  # what goes one way will come back
        sizes[:, OF_JUMP] = sizes[:, OF_JUMP].max()
    for slow, quick in [(OF_SLOW_RELATION, OF_RELATION), (OF_SLOW_LEVEL, OF_LEVEL)] * lasts:
        sizes[:, slow] = np.maximum(sizes[:, slow], sizes[:, quick])
    share = TUNING.wandering_room if sensor["wanders"] else TUNING.room
    # A smoothed channel that stands at a new level goes on varying as it did at the old.
    width = np.nan_to_num(channels["high"] - channels["low"] + channels["resolution"], posinf=0)
    room = np.maximum(share * sizes, width * np.where(GAIN == 1, share, 1))
    return np.where(sizes > 0, sizes + room, 0).T


def teach(lesson: Lesson, block: Block, names: Sequence[str]) -> None:
    blamed = [(place, names.index(n)) for place, n in enumerate(lesson.blamed) if n in names]
    if not (blamed and len(lesson.columns)):
        return
    points, old = _points(lesson, block, names), len(block.bank.skeletons)
    nearest, is_far = _nearest(block.bank, points)
    is_far &= not block.sensors["alone"].any()  # such sensors have no say in choosing a skeleton
    if is_far.sum() >= _FEWEST and block.bank.skeletons["taught"].sum() < TUNING.most_taught:
        own = np.unique([(j, j + block.lag) for _, j in blamed])  # the others would only add chance
        phases = partition(
            points[is_far][:, own], _PHASES if is_far.sum() > TUNING.lesson / 2 else 1
        )
        members = [np.flatnonzero(is_far)[phases == phase] for phase in range(phases.max() + 1)]
        new = [
            _planted(block, points[rows], int(np.bincount(nearest[rows]).argmax()))
            for rows in members
        ]
        block.set_bank(Bank(*map(np.concatenate, zip(block.bank, *new, strict=True))))
        nearest = np.where(is_far, _nearest(block.bank, points)[0], nearest)
    for place, j in blamed:
        sensor, allowed = block.sensors[j], block.bank.allowed[:, j]
        offsets = _placed(lesson.offsets[:, place], sensor["scale"] ** _POWERS, FURTHEST**2)
        for k in np.unique(nearest).tolist():
            grant = _grant(
                offsets[nearest == k], sensor, block.channels[j], not lesson.passing, k >= old
            )
            ways = slice(old, None) if k >= old else slice(k, k + 1)
            if sensor["high"] == sensor["low"]:  # it never moved, so no way of running knows it
                ways = slice(None)
            allowed[ways] = np.maximum(allowed[ways], grant)
            if k < old:  # how a sensor moves is its own habit, whatever the way of running
                allowed[:, _OF_MOVES] = np.maximum(allowed[:, _OF_MOVES], grant[_OF_MOVES])


def forget(block: Block) -> None:
    """Take back every lesson."""
    if (taught := block.bank.skeletons["taught"]).any():
        block.set_bank(block.bank.take(taught == 0))
    block.bank.allowed[:] = 0
