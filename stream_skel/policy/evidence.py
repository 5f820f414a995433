"""What speaks for and against a candidate being a new class. `verdicts` weighs it."""

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.policy.kept import is_correlated, recall
from stream_skel.policy.trial import (
    GONE,
    MEMBER,
    OTHER,
    Buffer,
    advantage,
    measure_candidate,
    refit,
)
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.disturbance import measure, set_reading
from stream_skel.skeleton.layout import Record


@inner
def _usual_rate(bank: Bank, before: int, row: np.ndarray, out: Record) -> tuple[float, float]:
    """The share and count of the reference readings from `before` that the candidate wins."""
    references, won, out.seeded = 1.0, TUNING.unseen_count, 0
    for n in range(bank.head.cr_capacity, len(bank.kept)):
        kept = bank.kept[n]
        if kept.time and kept.time < before:
            references += 1.0 + kept.ordinary
            if kept.distance > bank.head.doubt:  # as in CR, which holds no others
                recall(bank, n, row)
                if advantage(bank, kept, row, np.nan, -1) > 1.0:
                    won += 1.0
                    out.seeded += kept.time < 0
    return won / references, won


@inner
def _find_onset(bank: Bank, times: np.ndarray, row: np.ndarray, out: Record) -> None:
    """Find the time from which the members' rate most surely exceeds the usual one.

    The evidence is the log-likelihood ratio of two Poisson rates, now and in the reference,
    against one.
    """
    size, now = len(times), bank.head.clock + 1.0
    usual, earlier = _usual_rate(bank, times[size // TUNING.early_members], row, out)
    visits, out.evidence, out.onset, since = 0.0, 0.0, times[0], size
    for n in range(size - 1, -1, -1):
        if is_correlated(bank) and n:
            visits += min((times[n] - times[n - 1]) / TUNING.visit, 1.0)
        else:
            visits += 1.0
        span = now - times[n]
        if size - n >= TUNING.fewest and visits > span * usual * TUNING.least_excess:
            expected = (visits + earlier) * span / (span + earlier / usual)
            evidence = visits * np.log(visits / expected)
            evidence += earlier * np.log(earlier / (visits + earlier - expected))
            if evidence > out.evidence:
                out.evidence, out.onset, since = evidence, times[n], size - n
    out.rate = max(out.rate, since / (now - out.onset))
    out.excess = out.rate / usual


@inner
def _describe_members(bank: Bank, buffer: Buffer, times: np.ndarray, out: Record) -> None:
    """Fill `times` with when they came, and note how far out they are."""
    size = 0
    out.rejected = out.detached = out.overshoot = out.unbroken = 0.0
    for n in range(len(buffer.rows)):
        if buffer.roles[n] == MEMBER:
            times[size] = buffer.records[n].time
            thresholds = buffer.records[n].distance / bank.head.threshold
            out.rejected += (thresholds > 1.0) / out.size
            out.detached += (thresholds > TUNING.detached) / out.size
            out.overshoot += max(thresholds - 1.0, 0.0)
            out.unbroken += (size == 0 or times[size] == times[size - 1] + 1) / out.size
            size += 1


@inner
def _describe_surroundings(
    bank: Bank, buffer: Buffer, since: int, row: np.ndarray, out: Record
) -> None:
    """Note what lies around the candidate, opposite it, and inside it."""
    rows, cr, threshold = buffer.rows, buffer.records, bank.head.threshold
    out.mirrored, inside, around = 0, 1.0, 0.0
    for n in range(len(cr)):
        member = buffer.roles[n] == MEMBER
        outlier = buffer.roles[n] == OTHER and cr[n].distance > threshold and cr[n].time >= since
        if member or outlier:
            m = measure_candidate(bank, rows[n], np.float64(buffer.distances[n]), np.inf)[0]
            inside += member and m <= threshold
            around += threshold < m <= 4.0 * threshold  # out to twice its radius
        if cr[n].skeleton == out.parent and cr[n].time >= out.onset:
            for i in range(len(row)):
                row[i] = 2.0 * bank.means[out.parent, i] - rows[n, i]
            out.mirrored += advantage(bank, cr[n], row, np.nan, -1) > 1.0
    out.crowded, out.surrounds = around / inside, False
    for k in range(1, bank.head.used):
        owner = bank.skeletons[k].owner
        if owner != NONE and not bank.classes[owner].proposed:
            set_reading(bank, bank.means[k, : len(row)])
            out.surrounds |= measure(bank, NONE)[0] < threshold


@kernel
def try_cluster(bank: Bank, buffer: Buffer, part: int, results: np.ndarray) -> bool:
    """Try one cluster. If it ends with enough members, `results[0]` describes it."""
    out, spare, row = results[0], np.empty(1, np.int64), np.empty(buffer.rows.shape[1])
    out.size, spare[0] = 0, NONE
    for n in range(len(buffer.parts)):
        own = buffer.parts[n]
        buffer.roles[n] = MEMBER if own == part else GONE if own == GONE else OTHER
        out.size += own == part
    for least in (TUNING.fewest // 2, TUNING.fewest):  # the first fit regrows a cut cluster
        if out.size >= least:
            refit(bank, buffer, spare, out)
    if out.size < TUNING.fewest:
        return False
    times = np.empty(out.size, np.int64)
    _describe_members(bank, buffer, times, out)
    _find_onset(bank, times, row, out)
    _describe_surroundings(bank, buffer, times[0], row, out)
    return True


@kernel
def typical_distances(bank: Bank, rows: np.ndarray, slots: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the geometric mean of the rows' distances from each skeleton of `slots`."""
    for j in range(len(slots)):
        logs = 0.0
        for n in range(len(rows)):
            set_reading(bank, rows[n])
            logs += np.log(measure(bank, slots[j])[0] + 1e-9)
        out[j] = np.exp(logs / len(rows))
