"""Takes on a *late* feature: one that the seed batch lacked, once it has sent enough values."""

import numpy as np

from stream_skel.policy.glitches import without_glitches
from stream_skel.policy.sampling import placed
from stream_skel.policy.scaling import choose_scales
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.shapes import reset_feature, reset_pooled

LateValues = dict[int, list[tuple[float, int]]]
"""For each late feature of the bank, its raw values so far and the class of each one's reading."""


def scale_late_feature(bank: Bank, i: int, values: np.ndarray, owners: np.ndarray) -> None:
    """Give feature i coordinates, and each skeleton the mean and variance of its class in it."""
    for_scales, for_fitting = without_glitches(values[:, None], owners)
    choose_scales(bank, np.array([i]), for_scales, owners)
    rows = np.full((len(values), len(bank.order)), np.nan)
    rows[:, bank.order[i]] = for_fitting[:, 0]
    values = placed(bank, rows)[:, i]
    values, owners = values[~np.isnan(values)], owners[~np.isnan(values)]
    reset_pooled(bank, i, values.var())
    for k in bank.skeletons_of():
        own = values[owners == bank.skeletons[k]["owner"]]
        own = own if len(own) >= TUNING.fewest else values
        # Few values, which may be neighbours in time, show only a part of the spread.
        reset_feature(bank, k, i, own.mean(), own.var() * (1 + 2 * TUNING.first_look / len(own)))
    bank.kept_rows[:, i] = bank.previous[i] = np.nan
    bank.terms[i] = bank.energies[i] = bank.emphasis[i] = 0.0


def keep_values(bank: Bank, late: LateValues) -> None:
    """Keep the late features' values of the last reading, and take on those that have enough."""
    raw, owner = bank.raw[bank.order], int(bank.found["owner"])
    for i in np.flatnonzero((bank.late != 0) & ~np.isnan(raw)).tolist():
        kept = late.setdefault(i, [])
        kept.append((float(raw[i]), owner))
        if len(kept) == TUNING.first_look or len(kept) >= TUNING.warm_up:
            values, owners = map(np.array, zip(*kept, strict=True))
            scale_late_feature(bank, i, values, owners)
        if len(kept) >= TUNING.warm_up:
            bank.late[i] = False
            del late[i]
