"""Relearning the healthy classes and the threshold from a batch, while the faults stay."""

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.engine import Engine
from stream_skel.model.seeding import too_few
from stream_skel.model.text_columns import axes_among
from stream_skel.model.transfer import covered_proposals
from stream_skel.policy import late_features
from stream_skel.policy.glitches import without_glitches
from stream_skel.policy.planting import plant
from stream_skel.policy.sampling import placed
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.coordinates import FIRST_MOVE, ROUNDING
from stream_skel.skeleton.fitting import measured
from stream_skel.skeleton.slots import drop

FEWEST_TO_REBASELINE = 30


def _scale_new_features(engine: Engine, rows: np.ndarray, present: np.ndarray) -> None:
    """Scale those of the `present` features that are late, or constant in every skeleton."""
    bank, alike = engine.bank, np.zeros(len(rows), np.int64)
    d, columns = len(bank.order), rows[:, bank.order]
    for i in np.flatnonzero(present & (bank.late != 0)).tolist():
        late_features.scale_late_feature(bank, i, columns[:, i], alike)
        bank.late[i] = False
        engine.late.pop(i, None)
    # Their skeletons stay at the old constant, which therefore stays the centre.
    unlearnt = present & (bank.amplitude[:d] == 1) & ~bank.means[bank.skeletons_of(), :d].any(0)
    for i in np.flatnonzero(unlearnt).tolist():
        moves = np.abs(columns[:, i] - bank.centre[i])
        if (moves := moves[moves > ROUNDING * abs(bank.centre[i])]).size:
            bank.gain[i] = FIRST_MOVE / max(np.median(moves), 1e-200)


def _nearest_healthy(bank: Bank, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each placed row's best healthy skeleton, and whether the row is to be taken as normal.

    A named fault's readings are not, unless they are most of what the operator gave.
    """
    slots = bank.proposed_skeletons(False)
    distances, reaches = np.array([measured(bank, k, rows) for k in slots]).transpose(1, 0, 2)
    costs = reaches * bank.skeletons["factor"][slots, None]
    healthy, best = bank.classes["alert"][bank.skeletons["owner"][slots]] == 0, costs.argmin(0)
    faulty = ~healthy[best] & (distances[best, np.arange(len(rows))] <= bank.head["threshold"])
    return slots[healthy][costs[healthy].argmin(0)], ~faulty | (faulty.mean() >= 0.5)


def _fill_absent(bank: Bank, rows: np.ndarray, slots: np.ndarray, absent: np.ndarray) -> None:
    """Draw the `absent` features from each row's old skeleton, so that they keep their normal."""
    noise = np.random.default_rng(0).normal(size=(len(rows), len(absent)))
    variances = 1 / bank.precisions[slots][:, absent] - bank.floor[absent]
    spreads = np.sqrt(np.maximum(variances, 0)) * (bank.gain[absent] > 0)
    rows[:, absent] = bank.means[slots][:, absent] + spreads * noise


def rebaseline(engine: Engine, rows: np.ndarray) -> None:
    bank, register, settings = engine.bank, engine.register, engine.settings
    if engine.warming or bank.classes["alert"][register.taken(proposed=False)].all():
        raise SkelError(
            "There is no healthy class to relearn: all alert, or the model is still warming up."
        )
    if len(rows) < FEWEST_TO_REBASELINE:
        raise SkelError(f"A rebaseline needs {FEWEST_TO_REBASELINE} readings, and got {len(rows)}.")
    absent = too_few(rows)
    rows, alike = np.where(absent, np.nan, rows), np.zeros(len(rows), np.int64)
    rows = without_glitches(rows, alike, axes_among(engine.features))[1]
    _scale_new_features(engine, rows, ~absent[bank.order])
    rows, novelty = placed(bank, rows), np.zeros(len(rows), np.float32)
    slots, normal = _nearest_healthy(bank, rows)
    _fill_absent(bank, rows, slots, np.flatnonzero(absent[bank.order] & (bank.late == 0)))
    rows, owners = rows[normal], bank.skeletons["owner"][slots[normal]]
    sizes = np.bincount(owners)
    owners[sizes[owners] < TUNING.folds] = sizes.argmax()  # too few to relearn their own class
    relearnt = np.unique(owners)
    for slot in relearnt:
        register.settle_merges(slot)
        for k in bank.skeletons_of(slot):
            drop(bank, k, NONE)
    bank.kept["time"][: bank.head["cr_capacity"]] = 0
    novelty[normal], engine.expected_false_alarms = plant(
        bank, rows, owners, settings.cut, by_class=settings.by_class
    )
    engine.held_out = novelty
    fresh = np.concatenate([bank.skeletons_of(slot) for slot in relearnt])
    for slot in covered_proposals(register, fresh):
        register.remove(slot)
