"""A cluster of CR on trial: fitted as a skeleton in the spare slot, to see which readings it wins.

The skeleton on trial is the *candidate*, and the readings that it wins are its *members*.
"""

from typing import NamedTuple

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.policy.kept import cost_of
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, TAILS, Bank
from stream_skel.skeleton.costs import renew_cost
from stream_skel.skeleton.disturbance import measure_columns, measure_within, set_reading
from stream_skel.skeleton.fitting import fit, left_out
from stream_skel.skeleton.layout import Record, padded, record

MEMBER, OTHER, GONE = NONE, -1, -2

CANDIDATE = record(
    "size "  # its members
    "parent "  # the skeleton that most of them had
    "onset "  # when they started to come
    "run "  # the run of the middle one
    "seeded "  # the seed batch's reference readings that it wins
    "mirrored "  # the readings that it would win if CR were mirrored in the parent's mean
    "surrounds",  # whether a known skeleton's mean is inside it
    "rate "  # members a reading, since the onset
    "excess "  # that over the rate which the reference explains
    "evidence "  # the log-likelihood ratio for an excess
    "crowded "  # the rejected readings in a shell around it, over those inside
    "gain "  # nats a member, over their skeletons
    "width "  # against the parent's, for a typical axis
    "rejected detached "  # the shares of members past the threshold, and far past
    "overshoot "  # the thresholds by which they are past it, summed
    "unbroken",  # the share that came straight after another member
)


class Buffer(NamedTuple):
    """The n readings of CR, oldest first, as the trials of one round need them."""

    rows: np.ndarray
    """(n, d)."""
    records: np.ndarray
    """Each one's `KEPT` record."""
    parts: np.ndarray
    """Each one's cluster, or GONE once a class has taken it."""
    roles: np.ndarray
    """MEMBER, OTHER or GONE, in the last trial."""
    columns: np.ndarray
    """The rows, transposed and padded for `measure_columns`."""
    distances: np.ndarray
    """From the last candidate; NaN where a feature is missing."""


def buffer_of(rows: np.ndarray, records: np.ndarray, parts: np.ndarray) -> Buffer:
    n, d = rows.shape
    columns = np.zeros((d + 1, padded(n)), np.float32)
    columns[:d, :n] = rows.T
    return Buffer(rows, records, parts, np.empty(n, np.int64), columns[:d], columns[d])


@inner
def measure_candidate(bank: Bank, row: np.ndarray, m: float, limit: float) -> tuple[float, float]:
    """`measure_within` for the candidate, unless the distance `m` is already known."""
    if not np.isnan(m):
        return m, TAILS + m
    set_reading(bank, row)
    return measure_within(bank, NONE, limit)


@inner
def advantage(bank: Bank, kept: Record, row: np.ndarray, m: float, member: int) -> float:
    """How many times cheaper the candidate has a reading than its skeleton; 0 if out of reach.

    `m` is its distance from the candidate, or NaN if that is yet to be measured. `member` is its
    row in the candidate's fit, or -1.
    """
    limit = TUNING.reach * bank.head.threshold
    m, reach = measure_candidate(bank, row, m, limit)
    # A member counts as if left out, or any few readings would make a class.
    if member >= 0 and m < np.inf:
        alone = left_out(bank, member, m)
        m, reach = alone, reach * (TAILS + alone) / (TAILS + m)
    if m > limit:
        return 0.0
    return cost_of(bank, kept) / (reach * bank.skeletons[NONE].factor)


@inner
def _find_parent_and_rate(bank: Bank, buffer: Buffer, out: Record) -> None:
    """The rate is that of the later half of the members, which an early stray does not thin."""
    cr, votes, seen = buffer.records, bank.keys, 0
    votes[:], out.parent = 0, NONE
    for n in range(len(cr)):
        if buffer.roles[n] == MEMBER:
            votes[cr[n].skeleton] += 1
            if votes[cr[n].skeleton] > votes[out.parent]:
                out.parent = cr[n].skeleton
            seen += 1
            if seen == out.size // 2 + 1:
                out.rate, out.run = out.size / 2.0 / (bank.head.clock + 1 - cr[n].time), cr[n].run


@inner
def refit(bank: Bank, buffer: Buffer, spare: np.ndarray, out: Record) -> None:
    """Fit the candidate to its members, then choose the members anew. `spare` is `[NONE]`."""
    rows, roles, d = buffer.rows, buffer.roles, bank.head.features
    _find_parent_and_rate(bank, buffer, out)
    candidate, parent = bank.skeletons[NONE], bank.skeletons[out.parent]
    candidate.owner, candidate.family = parent.owner, parent.family
    fit(bank, rows, roles, spare, False)
    candidate.traffic = out.rate * TUNING.prior_memory
    renew_cost(bank, NONE)
    out.width = (candidate.volume / parent.volume) ** ((TAILS + d) / d / 2.0)
    out.size, out.gain = 0, 0.0
    measure_columns(bank, NONE, buffer.columns, buffer.distances)
    for n in range(len(rows)):
        if roles[n] != GONE:
            distance, member = np.float64(buffer.distances[n]), n if roles[n] == MEMBER else -1
            ratio = advantage(bank, buffer.records[n], rows[n], distance, member)
            roles[n] = MEMBER if ratio > 1.0 else OTHER
            if ratio > 1.0:
                out.size += 1
                out.gain += (np.log(ratio) * (TAILS + d) / 2.0 - out.gain) / out.size
