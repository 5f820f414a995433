"""Thresholds from how the seed batch's rows sit with skeletons that were fitted without them."""

import math
from collections.abc import Callable

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.policy.correction import correct, start_afresh, weigh
from stream_skel.policy.kept import lasting, note
from stream_skel.policy.sampling import chi_square, thinned
from stream_skel.policy.search import best_of, best_place, search
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import LASTING, NONE, RECENT, Bank
from stream_skel.skeleton.disturbance import set_reading
from stream_skel.skeleton.fitting import fit_all
from stream_skel.skeleton.layout import KEPT

_GOLDEN = (math.sqrt(5) - 1) / 2


def assume_gaussian(bank: Bank, rows: np.ndarray) -> None:
    """Start afresh with a Gaussian's limits, no thresholds and no correction."""
    head, features = bank.head, rows.shape[1]
    head["threshold"] = chi_square(features, head["false_alarm_rate"])
    head["doubt"] = min(chi_square(features, TUNING.doubtful_share), head["threshold"])
    head["stretch"], head["rejections"], head["persistence"] = 1.0, 0.0, _persistence(rows)
    bank.classes["threshold"] = np.inf
    start_afresh(bank)


def _persistence(rows: np.ndarray) -> float:
    """How often a row is nearer the one before it than an older one. 0.5 is chance."""
    lag = TUNING.trend_memory
    if len(rows) < 2 * lag:
        return 0.5
    now = thinned(len(rows) - lag, TUNING.warm_up) + lag
    gains = np.abs(rows[now] - rows[now - lag]) - np.abs(rows[now] - rows[now - 1])
    return float(np.sign(np.nansum(gains, 1)).mean() + 1) / 2


@lean
def hold_out(
    bank: Bank,
    rows: np.ndarray,
    owners: np.ndarray,
    chosen: np.ndarray,
    out: np.ndarray,
    novelty: np.ndarray,
) -> None:
    """Note each chosen row's record and novelty, and train the correction."""
    for n in chosen:
        set_reading(bank, rows[n])
        search(bank)
        if bank.found.known >= 0:
            note(bank, out[n], best_place(bank))
            novelty[n] = bank.found.novelty
            if best_of(bank, owners[n]) >= 0:
                correct(bank, weigh(bank), owners[n])


def _held_out(
    bank: Bank, rows: np.ndarray, slots: np.ndarray, advance: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's record and disturbance; one that must not set a threshold has no skeleton."""
    owners, chosen = bank.skeletons["owner"][slots], np.flatnonzero(np.bincount(slots))
    records, folds = np.zeros(len(rows), KEPT), np.full(len(rows), -1)
    disturbances = np.zeros(len(rows), np.float32)
    for owner in np.flatnonzero(np.bincount(owners) >= TUNING.folds):
        # Contiguous folds: neighbours in time are alike, and would vouch for each other.
        members = np.flatnonzero(owners == owner)
        folds[members] = np.arange(len(members)) * TUNING.folds // len(members)
    if bank.head["rotation"]:  # as printed, by the rows that the skeletons were fitted to
        fit_all(bank, rows, slots, chosen)
    mixed = np.modf(np.arange(len(rows)) * _GOLDEN)[0].argsort()  # seeds may come by class
    for fold in range(folds.max() + 1):
        held = folds == fold
        if not bank.head["rotation"]:
            fit_all(bank, rows, np.where(held, -1, slots), chosen)
        hold_out(bank, rows, owners, mixed[held[mixed]], records, disturbances)
        advance((fold + 1) / TUNING.folds)
    # Rows far past those of every other fold are one passing event, which would blind the model.
    farthest = sorted(records["distance"][folds == f].max(initial=0) for f in range(TUNING.folds))
    # A correlated stream's ordinary excursions are wide, and each falls in one fold too.
    margin = TUNING.wild if bank.head["persistence"] > TUNING.correlated else TUNING.reach
    limit = margin * max(farthest[-2], bank.head["threshold"])
    records["skeleton"][records["distance"] > limit] = NONE
    return records, disturbances


def _upper(scores: np.ndarray, tail: float) -> float:
    """The score that a share `tail` of new readings should exceed.

    Past the last few scores it is extrapolated, as if the logarithms had an exponential tail.
    """
    logs = np.sort(np.log(np.maximum(scores, 1e-12), dtype=np.float64))[::-1]
    rank = tail * (len(logs) + 1)
    if rank >= 2:
        return float(np.exp(np.interp(rank - 1, np.arange(len(logs)), logs)))
    top = min(max(len(logs) // TUNING.fewest, 2), 2 * TUNING.fewest)
    return float(np.exp(logs[1] + (logs[:top] - logs[top]).mean() * math.log(2 / rank)))


def _set_thresholds(
    bank: Bank, distances: np.ndarray, scores: np.ndarray, owners: np.ndarray, by_class: bool
) -> None:
    head, thresholds = bank.head, bank.classes["threshold"]
    rate = float(head["false_alarm_rate"])

    def threshold(disturbances: np.ndarray) -> float:
        if head["rotation"]:  # as printed, at most the largest; the tail is too wild to go past it
            return max(min(_upper(disturbances, rate), disturbances.max()), 1e-9)
        # Identical rows give distances of 0, and must not make every other reading strange.
        return max(_upper(disturbances, rate), math.sqrt((1 + head["features"]) / 2))

    head["threshold"] = max(_upper(distances, rate), 1.0)
    doubt = max(_upper(distances, TUNING.doubtful_share), TUNING.least_doubt)
    head["doubt"], thresholds[:] = min(doubt, head["threshold"]), threshold(scores)
    if by_class:
        for owner in np.flatnonzero(np.bincount(owners) >= 2 * TUNING.fewest):
            thresholds[owner] = threshold(scores[owners == owner])


def calibrate(
    bank: Bank,
    rows: np.ndarray,
    slots: np.ndarray,
    by_class: bool,
    advance: Callable[[float], None],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Set the thresholds for placed `rows`, which belong to the skeletons `slots`.

    Returns the held-out rows' places, records and novelties. The skeletons must be fitted again.
    """
    sample = thinned(len(rows), TUNING.held_out_rows)
    bank.classes["threshold"] = 1.0  # so that a novelty is a disturbance
    records, scores = _held_out(bank, rows.take(sample, 0), slots[sample], advance)
    judged = records["skeleton"] != NONE
    records, scores, sample = records.compress(judged), scores[judged], sample[judged]
    owners = bank.skeletons["owner"][slots[sample]]
    if len(records):
        _set_thresholds(bank, records["distance"], scores, owners, by_class)
    else:
        bank.classes["threshold"] = math.sqrt((bank.head["threshold"] ** 2 + rows.shape[1]) / 2)
    return sample, records, (scores / bank.classes["threshold"][owners]).astype(np.float32)


def keep_for_reference(bank: Bank, rows: np.ndarray, records: np.ndarray) -> None:
    """Start the lasting reference with held-out rows, and the recent one with any that are left."""
    sample = thinned(len(rows), TUNING.lasting_samples + RECENT)
    sample = sample[np.argsort(np.arange(len(sample)) % 4, kind="stable")]  # mixes both rings
    sample, recent = np.split(sample, [TUNING.lasting_samples])
    chosen, ordinary = lasting(records["distance"][sample], bank.head["doubt"])
    records["time"], records["rides"], records["ordinary"][sample[chosen]] = -1, True, ordinary
    taken = np.append(sample[chosen], recent)
    places = np.r_[: len(chosen), LASTING : LASTING + len(recent)] + bank.head["cr_capacity"]
    bank.kept[places] = records[taken]
    bank.kept_rows[places] = rows[taken] - bank.means[records["skeleton"][taken], : rows.shape[1]]
    bank.head["next_slow"] = len(chosen) % LASTING
