"""A cluster of CR on trial, as a skeleton in the spare slot: what speaks for a new class."""

from typing import NamedTuple

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.policy.deciding import REACH
from stream_skel.policy.kept import cost_of, doubt_of, recall
from stream_skel.policy.learner import CORE_MEMORY, TRAFFIC_MEMORY
from stream_skel.skeleton.bank import CORRELATED, NONE, TAILS, Bank, Record, padded, record
from stream_skel.skeleton.costs import renew_cost
from stream_skel.skeleton.disturbance import measure, measure_columns, measure_within
from stream_skel.skeleton.fitting import fit, left_out
from stream_skel.skeleton.search import set_reading

FEWEST = 10  # members of a candidate
WIDE = 1.5  # a width that may be that of scatter
_LEAST_EXCESS = 3.0
_OTHER, GONE = -1, -2

CANDIDATE = record(
    "size "  # the readings of CR that it takes from their skeletons: its members
    "parent "  # the skeleton that most of them had
    "onset "  # when they started to come
    "run "  # the run of the middle one
    "seeded "  # the seed batch's reference readings that it takes
    "mirrored "  # the readings that it would take if CR were mirrored in the parent's mean
    "surrounds",  # whether a known skeleton's mean is inside it
    "rate "  # members a reading, since the onset
    "excess "  # that over the rate which the reference explains
    "evidence "  # the log-likelihood ratio for an excess
    "crowded "  # the rejected readings in a shell around it, over those inside
    "gain "  # nats a member, over their skeletons
    "width "  # against the parent's, for a typical axis
    "rejected detached novel "  # shares of members past the threshold, far past, and novel
    "unbroken",  # the share that came straight after another member
)


class Case(NamedTuple):
    """The n readings of CR, oldest first, as the trials of one round need them."""

    rows: np.ndarray
    records: np.ndarray
    parts: np.ndarray
    """Each one's cluster, or GONE."""
    slots: np.ndarray
    """NONE for the members of the last trial."""
    columns: np.ndarray
    distances: np.ndarray


def case_of(rows: np.ndarray, records: np.ndarray, parts: np.ndarray) -> Case:
    n, d = rows.shape
    columns = np.zeros((d + 1, padded(n)), np.float32)
    columns[:d, :n] = rows.T
    return Case(rows, records, parts, np.empty(n, np.int64), columns[:d], columns[d])


@kernel
def traffic_at(bank: Bank, rate: float) -> float:
    """The traffic that a skeleton would have by now, with `rate` of the readings."""
    return rate * min(TRAFFIC_MEMORY, bank.head.clock + 1000.0)


@inner
def _sit(bank: Bank, row: np.ndarray, m: float, limit: float) -> tuple[float, float]:
    """`measure_within` for the candidate, unless the distance `m` is already known."""
    if not np.isnan(m):
        return m, TAILS + m
    set_reading(bank, row)
    return measure_within(bank, NONE, limit)


@inner
def _takes(bank: Bank, kept: Record, row: np.ndarray, m: float, member: int) -> float:
    """How many times cheaper the candidate has a reading than its skeleton; 0 if out of reach.

    `member` is its row in the candidate's fit, or -1.
    """
    m, reach = _sit(bank, row, m, REACH * bank.head.threshold)
    # A member counts as if left out, or any few readings would make a class.
    if member >= 0 and m < np.inf:
        alone = left_out(bank, member, m)
        m, reach = alone, reach * (TAILS + alone) / (TAILS + m)
    if m > REACH * bank.head.threshold:
        return 0.0
    return cost_of(bank, kept) / (reach * bank.skeletons[NONE].factor)


@inner
def _refit(bank: Bank, case: Case, spare: np.ndarray, out: Record) -> None:
    """Fit the candidate to its members, then choose the members anew."""
    rows, cr, slots = case.rows, case.records, case.slots
    votes, skeleton, seen = bank.keys, bank.skeletons[NONE], 0
    for k in range(bank.head.used):
        votes[k] = 0
    out.parent = NONE
    for n in range(len(cr)):
        if slots[n] == NONE:
            votes[cr[n].skeleton] += 1
            if votes[cr[n].skeleton] > votes[out.parent]:
                out.parent = cr[n].skeleton
            seen += 1
            if seen == out.size // 2 + 1:
                out.rate, out.run = out.size / 2.0 / (bank.head.clock + 1 - cr[n].time), cr[n].run
    parent = bank.skeletons[out.parent]
    skeleton.owner, skeleton.family = parent.owner, parent.family
    fit(bank, rows, slots, spare, False)
    skeleton.traffic = 0.4 * traffic_at(bank, out.rate)  # it must win by about a nat
    renew_cost(bank, NONE)
    d = bank.head.features
    out.width = (skeleton.volume / parent.volume) ** ((TAILS + d) / d / 2.0)
    out.size, out.gain = 0, 0.0
    measure_columns(bank, NONE, case.columns, case.distances)
    for n in range(len(cr)):
        if slots[n] != GONE:
            member = n if slots[n] == NONE else -1
            ratio = _takes(bank, cr[n], rows[n], np.float64(case.distances[n]), member)
            slots[n] = NONE if ratio > 1.0 else _OTHER
            if ratio > 1.0:
                out.size += 1
                out.gain += (np.log(ratio) * (TAILS + d) / 2.0 - out.gain) / out.size


@inner
def _usual_rate(bank: Bank, before: int, row: np.ndarray, out: Record) -> tuple[float, float]:
    """The rate at which the candidate would have taken readings before it began, and from how many.

    Each reference reading stands for its share of its class's present core traffic, so that a
    class which merely got busier shows no excess.
    """
    cores, old = bank.class_sums, 1.0
    for c in range(len(cores)):
        cores[c] = 1.0
    for kept in bank.kept[bank.head.cr_capacity :]:
        if kept.time and kept.time < before:
            old += 1.0
            cores[bank.skeletons[kept.skeleton].owner] += kept.distance <= doubt_of(
                bank, kept.skeleton
            )
    for c in range(len(cores)):
        cores[c] = max((bank.classes[c].core + 1.0) / CORE_MEMORY / cores[c], 0.4 / old)
    owner = bank.skeletons[out.parent].owner
    taken, out.seeded = 0.5, 0  # half a reading, for a region that the reference never saw
    rate = taken * (min(cores[owner], 2.0 / old) if bank.classes[owner].proposed else cores[owner])
    for n in range(bank.head.cr_capacity, len(bank.kept)):
        kept = bank.kept[n]
        if kept.time and kept.time < before and kept.distance > doubt_of(bank, kept.skeleton):
            recall(bank, n, row)
            if _takes(bank, kept, row, np.nan, -1) > 1.0:
                taken += 1.0
                rate += cores[bank.skeletons[kept.skeleton].owner]
                out.seeded += kept.time < 0
    return rate, taken


@inner
def _weigh_evidence(bank: Bank, times: np.ndarray, row: np.ndarray, out: Record) -> None:
    """Find the onset from which the members' rate most surely exceeds the usual one."""
    size, correlated = len(times), bank.head.persistence > CORRELATED
    usual, taken = _usual_rate(bank, times[size // 4], row, out)
    visits, out.evidence, out.onset, since = 0.0, 0.0, times[0], size
    for n in range(size - 1, -1, -1):
        # In a stream that repeats itself, readings close in time are one visit.
        visits += min((times[n] - times[n - 1]) / 50.0, 1.0) if correlated and n else 1.0
        span = bank.head.clock + 1.0 - times[n]
        if size - n >= FEWEST and visits > span * usual * _LEAST_EXCESS:
            expected = (visits + taken) * span / (span + taken / usual)
            evidence = visits * np.log(visits / expected) + taken * np.log(
                taken / (visits + taken - expected)
            )
            if evidence > out.evidence:
                out.evidence, out.onset, since = evidence, times[n], size - n
    out.rate = max(out.rate, since / (bank.head.clock + 1.0 - out.onset))
    out.excess = out.rate / usual


@kernel
def try_cluster(bank: Bank, case: Case, part: int, results: np.ndarray) -> bool:
    """Try one cluster. Fills `results[0]` if it ends with FEWEST members or more."""
    rows, cr, slots = case.rows, case.records, case.slots
    out, spare, row = results[0], np.zeros(1, np.int64), np.empty(rows.shape[1])
    out.size = 0
    for n, own in enumerate(case.parts):
        slots[n] = NONE if own == part else GONE if own == GONE else _OTHER
        out.size += own == part
    for turn in range(5):
        if out.size < (FEWEST if turn else FEWEST // 2):
            return False
        if turn < 2 or (turn < 4 and out.width > WIDE):  # a slice of scatter keeps growing
            _refit(bank, case, spare, out)
    times, size = np.empty(out.size, np.int64), 0
    out.rejected = out.detached = out.novel = out.unbroken = 0.0
    for n in range(len(cr)):
        if slots[n] == NONE:
            times[size] = cr[n].time
            out.rejected += (cr[n].distance > bank.head.threshold) / out.size
            out.detached += (cr[n].distance > 1.5 * bank.head.threshold) / out.size
            out.novel += (cr[n].novelty > 1.0) / out.size
            out.unbroken += (size == 0 or times[size] == times[size - 1] + 1) / out.size
            size += 1
    _weigh_evidence(bank, times, row, out)
    out.mirrored, inside, around = 0, 1.0, 0.0
    for n in range(len(cr)):
        if slots[n] == NONE or (
            slots[n] == _OTHER and cr[n].distance > bank.head.threshold and cr[n].time >= times[0]
        ):
            m = _sit(bank, rows[n], np.float64(case.distances[n]), np.inf)[0] / bank.head.threshold
            inside += slots[n] == NONE and m <= 1.0
            around += 1.0 < m <= 4.0
        if cr[n].skeleton == out.parent and cr[n].time >= out.onset:
            for i in range(len(row)):
                row[i] = 2.0 * bank.means[out.parent, i] - rows[n, i]
            out.mirrored += _takes(bank, cr[n], row, np.nan, -1) > 1.0
    out.crowded, out.surrounds = around / inside, False
    for k in range(1, bank.head.used):
        owner = bank.skeletons[k].owner
        if owner != NONE and not bank.classes[owner].proposed:
            set_reading(bank, bank.means[k, : len(row)])
            out.surrounds |= measure(bank, NONE)[0] < bank.head.threshold
    return True


@kernel
def nearness(bank: Bank, members: np.ndarray, others: np.ndarray, out: np.ndarray) -> None:
    """For each of the skeletons `others`: the members' distance from it, and its mean's from the
    candidate.
    """
    some = range(0, len(members), max(len(members) // 8, 1))
    for j, k in enumerate(others):
        logs = 0.0
        for n in some:
            set_reading(bank, members[n])
            logs += np.log(measure(bank, k)[0] + 1e-9) / len(some)
        set_reading(bank, bank.means[k, : members.shape[1]])
        out[0, j], out[1, j] = np.exp(logs), measure(bank, NONE)[0]
