"""What a candidate is: scatter, a new class, a part of a proposal, or a mode of a known class."""

from types import SimpleNamespace

import numpy as np

from stream_skel.policy.evidence import nearness
from stream_skel.policy.sampling import chi_square
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Bank

Candidate = SimpleNamespace  # with the fields of `trial.CANDIDATE`
MOST = 0.5  # "most of the members"


def is_scatter(candidate: Candidate) -> bool:
    """Whether it is only a slice of outliers that lie everywhere."""
    c = candidate
    sparse = c.rate < TUNING.scatter_rate * (1 if c.width > TUNING.wide else 0.5)
    if sparse and c.rejected > MOST and c.crowded > TUNING.crowded:
        return True
    return c.width > TUNING.wide and c.surrounds and c.rate < 0.25


def is_rare_count(candidate: Candidate, members: np.ndarray) -> bool:
    """Whether it is a few values over again, seldom and not far out, as a count's rare ones are.

    Ties are as compact as can be, and so would pass for a class.
    """
    near = candidate.overshoot < TUNING.wild * candidate.size
    seldom = candidate.rate < TUNING.scatter_rate
    return near and seldom and len(set(map(bytes, members))) < TUNING.fewest


def is_run(bank: Bank, candidate: Candidate) -> bool:
    """Whether most of its members came in a row, in a correlated stream."""
    return bool(bank.head["persistence"] > TUNING.correlated and candidate.unbroken > MOST)


def is_new(bank: Bank, candidate: Candidate) -> bool:
    """Whether it is more than the tails of the classes that there are."""
    c = candidate
    one_sided = c.rate * (bank.head["clock"] + 1 - c.onset) > 2.5 * c.mirrored
    if c.evidence > TUNING.evidence and (one_sided or c.rejected > MOST):
        return True
    usual = c.width > 2
    compact = c.gain > (TUNING.rare_gain if usual else 2) and (c.width < 2 or c.size >= 20)
    if compact and one_sided and c.detached > 0.75 and c.excess > 1.5 and not c.seeded:
        return True
    return (
        is_run(bank, c) and c.novel > MOST and c.rejected > MOST and c.overshoot > TUNING.run_excess
    )


def is_known_mode(bank: Bank, candidate: Candidate) -> bool:
    """Whether the seed batch had such readings as often, and its skeletons fitted them badly."""
    c = candidate
    if bank.head["persistence"] > TUNING.correlated:
        return False
    return c.seeded >= 3 and c.excess < TUNING.least_excess and c.gain > 5 and c.rejected > 0.25


def kinship(bank: Bank) -> float:
    """The distance within which the parts of one new class may lie.

    Where the known classes have many modes, a new one is taken to have them too.
    """
    classes = bank.classes
    known = classes["skeletons"][(classes["serial"] > 0) & (classes["proposed"] == 0)]
    modes = max(known.sum() / max(len(known), 1), 1)
    return float(TUNING.kinship * bank.head["threshold"] * modes)


def proposal_of(bank: Bank, candidate: Candidate, members: np.ndarray, new: bool) -> int:
    """The proposal that a candidate is a part of, or NONE."""
    classes = bank.classes
    same_run = np.flatnonzero((classes["run"] == candidate.run) & (classes["proposed"] > 0))
    if len(same_run) and is_run(bank, candidate):
        return int(same_run[0])
    others = bank.proposed_skeletons()
    if not len(others):
        return NONE
    owners, both = bank.skeletons["owner"][others], np.empty((2, len(others)))
    nearness(bank, members, others, both)
    # Either may hold the other. A mean inside the candidate must be within half its radius.
    distances = np.minimum(both[0], 4 * both[1])
    # What began well after a proposal is another class, unless it lies right on it. An onset is
    # only known to within a few members.
    margin = TUNING.same_onset + 3 / candidate.rate
    later = new & (candidate.onset > classes["onset"][owners] + margin)
    right_on = chi_square(members.shape[1], 0.01)
    distances /= np.where(later, right_on, kinship(bank))
    return int(owners[distances.argmin()]) if distances.min() < 1 else NONE
