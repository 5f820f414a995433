"""What a candidate is: scatter, a new class, a part of a proposal, or a mode of a known class."""

from types import SimpleNamespace

import numpy as np

from stream_skel.policy.evidence import typical_distances
from stream_skel.policy.sampling import chi_square, thinned
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.fitting import measured

Candidate = SimpleNamespace  # with the fields of `trial.CANDIDATE`
MOST = 0.5  # "most of the members"


def is_scatter(candidate: Candidate) -> bool:
    """Whether it is only a slice of outliers that lie everywhere."""
    sparse = candidate.rate < TUNING.scatter_rate
    if sparse and candidate.rejected > MOST and candidate.crowded > TUNING.crowded:
        return True
    return candidate.width > TUNING.wide and candidate.surrounds and candidate.rate < MOST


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


def _stands_apart(candidate: Candidate) -> bool:
    """Whether it is compact and clear of every class. A rare class has no other evidence."""
    if candidate.seeded or candidate.detached < TUNING.detached_share:
        return False
    if candidate.excess < TUNING.rare_excess:
        return False
    compact = candidate.width < TUNING.compact
    return candidate.gain > (TUNING.rare_gain if compact else TUNING.evidence)


def is_new(bank: Bank, candidate: Candidate) -> bool:
    """Whether it is more than the tails of the classes that there are."""
    arrivals = candidate.rate * (bank.head["clock"] + 1 - candidate.onset)
    one_sided = arrivals > TUNING.one_sided * candidate.mirrored  # or its parent has just widened
    if candidate.evidence > TUNING.evidence and (one_sided or candidate.rejected > MOST):
        return True
    far_out = candidate.rejected > MOST and candidate.overshoot > TUNING.run_excess
    if far_out and is_run(bank, candidate):  # it is one visit, and so has little evidence
        return True
    return bool(one_sided and _stands_apart(candidate))


def is_known_mode(candidate: Candidate) -> bool:
    """Whether the seed batch had such readings as often, and its skeletons fitted them badly."""
    usual = candidate.seeded >= TUNING.mode_rows and candidate.excess < TUNING.least_excess
    return usual and candidate.gain > TUNING.mode_gain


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
    owners, distances = bank.skeletons["owner"][others], np.empty(len(others))
    typical_distances(bank, members[thinned(len(members), TUNING.fewest)], others, distances)
    centres = measured(bank, NONE, bank.means[others, : members.shape[1]])[0]
    # Of two parts that began together, either may hold the other: a proposal's mean counts if it is
    # within half the candidate's radius. What began later must lie right on the proposal.
    together = np.minimum(distances, 4 * centres) / kinship(bank)
    later = new & (candidate.onset > classes["onset"][owners] + TUNING.same_onset)
    distances = np.where(
        later, distances / chi_square(members.shape[1], TUNING.same_place), together
    )
    return int(owners[distances.argmin()]) if distances.min() < 1 else NONE
