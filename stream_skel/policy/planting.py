"""From a batch of placed rows and their classes to skeletons, with their priors and thresholds."""

import math
from typing import NamedTuple

import numpy as np

from stream_skel.policy import calibration
from stream_skel.policy.sampling import Cut, Progress, filled, silently
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.anchors import anchor
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.costs import renew_costs
from stream_skel.skeleton.fitting import fit_all, log_volume
from stream_skel.skeleton.slots import add_skeleton, make_room
from stream_skel.skeleton.tuning import TUNING as GEOMETRY


class HeldOut(NamedTuple):
    """How a batch's rows fared against skeletons that were fitted without them."""

    novelty: np.ndarray
    """For each row; 0 for one that was not held out."""
    false_alarms: float
    """The share of false alarms to expect."""


def _parts(bank: Bank, rows: np.ndarray, most: int, cut: Cut) -> np.ndarray:
    """Cut one class's rows into skeletons, if by Akaike's criterion several fit better than one."""
    (n, d), whole = rows.shape, np.zeros(len(rows), np.int64)
    # With no more rows than features, any cut looks perfect.
    count = min(n // TUNING.rows_a_skeleton, most, n - d - 1)
    # Where most readings have labels, the misses among them start skeletons in better places.
    if count < 2 or bank.head["rotation"] or 2 * bank.head["labelled"] > bank.head["clock"]:
        return whole
    rows = filled(rows)
    parts = cut(rows, count)
    sizes = np.bincount(parts)
    gain = log_volume(bank, rows, whole, 1) - log_volume(bank, rows, parts, len(sizes))
    chance = -len(sizes) * math.log1p(-d / n)  # d / n a part, and more as n nears d
    cost = chance - sizes @ np.log(sizes / n) / n
    return parts if gain > cost else whole


def _assign_skeletons(bank: Bank, rows: np.ndarray, owners: np.ndarray, cut: Cut) -> np.ndarray:
    """Open skeletons for each class in `owners`, and give each row's."""
    present, slots = np.flatnonzero(np.bincount(owners)), np.empty(len(rows), np.int64)
    spare = int(bank.head["max_skeletons"] - bank.head["live"]) // 2  # half is for the stream
    members = [np.flatnonzero(owners == owner) for owner in present]
    most = min(GEOMETRY.family_cap, spare // len(present))
    cuts = [_parts(bank, rows.take(own, 0), most, cut) for own in members]
    counts = [int(parts.max()) + 1 for parts in cuts]
    make_room(bank, sum(counts))
    for owner, own, parts, count in zip(present.tolist(), members, cuts, counts, strict=True):
        slots[own] = np.array([add_skeleton(bank, owner) for _ in range(count)])[parts]
    return slots


def plant(
    bank: Bank,
    rows: np.ndarray,
    owners: np.ndarray,
    cut: Cut,
    *,
    by_class: bool,
    calibrate: bool = True,
    advance: Progress = silently,
) -> HeldOut:
    """Give each class in `owners` skeletons for its rows, and a threshold of its own if `by_class`.

    Unless `calibrate`, no reading will be rejected.
    """
    slots = _assign_skeletons(bank, rows, owners, cut)
    chosen, sizes = np.flatnonzero(np.bincount(slots)), np.bincount(owners)
    novelty, rate = np.zeros(len(rows), np.float32), float(bank.head["false_alarm_rate"])
    calibration.assume_gaussian(bank, rows)
    if calibrate:
        held, records, scores = calibration.calibrate(bank, rows, slots, by_class, advance)
    fit_all(bank, rows, slots, chosen)
    if calibrate and not bank.head["labelled"]:
        bank.skeletons["traffic"][chosen] *= TUNING.prior_memory / len(rows)
    present = np.flatnonzero(sizes)
    core = (1 - TUNING.doubtful_share) * TUNING.recent_memory
    bank.classes["core"][present] = core * sizes[present] / len(rows)
    renew_costs(bank)
    for k in chosen.tolist():
        anchor(bank, k)
    if calibrate and len(records):
        novelty[held], rate = scores, max(float((scores > 1).mean()), rate)
        calibration.keep_for_reference(bank, rows.take(held, 0), records)
    return HeldOut(novelty, rate)
