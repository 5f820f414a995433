"""Which skeletons the reading in `bank.x` disturbs least.

A sieve ranks all skeletons by their variances alone, at d operations each. Only the best few are
then measured along their axes, at d² each.
"""

from typing import Any

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, bits, least, lesser, load, store, zeros
from stream_skel.skeleton.bank import MAX_SLOTS, NONE, TAILS, Bank
from stream_skel.skeleton.costs import FREE, PROPOSED
from stream_skel.skeleton.disturbance import disturbance, measure_within
from stream_skel.skeleton.tuning import TUNING

_COST_BITS = PROPOSED - MAX_SLOTS
_SLACK = TUNING.sieve_doublings << 23  # a float32's exponent starts at that bit


@inner
def _sift(bank: Bank) -> None:
    """Give each skeleton a key: whether it is proposed, then its rough cost, then its slot."""
    x = bank.single
    for block in range(0, len(x), LANES):
        store(x, (block,), load(bank.x, (block,)))
    for block in range(0, bank.head.used, LANES):
        even = odd = zeros(x)
        for i in range(bank.head.features):
            if bank.found.missing == 0 or not np.isnan(x[i]):
                e = load(bank.sieve_means, (i, block)) - x[i]
                even, odd = odd, even + e * e * load(bank.sieve_precisions, (i, block))
        cost = (even + odd + TAILS) * load(bank.sieve_factors, (block,))
        tags = load(bank.tags, (block,)) ^ FREE
        store(bank.keys, (block,), (bits(cost) & _COST_BITS) | tags)


@inner
def _next_key(bank: Bank, lowest: int) -> Any:
    """The least key from `lowest` on; lower ones wrap round to the top. FREE or more if none."""
    nearest = zeros(bank.keys) | FREE
    for block in range(0, bank.head.used, LANES):
        nearest = lesser(nearest, load(bank.keys, (block,)) - lowest)
    return lowest + np.int64(least(nearest))


@inner
def _enlist(bank: Bank, k: int, limit: float) -> int:
    """Measure skeleton k, and return its place in the shortlist."""
    entry = bank.shortlist[bank.found.listed]
    entry.skeleton, entry.owner = k, bank.skeletons[k].owner
    entry.distance, entry.reach = measure_within(bank, k, limit)
    entry.cost = entry.reach * bank.skeletons[k].factor
    bank.found.listed += 1
    return bank.found.listed - 1


@inner
def _best_between(bank: Bank, lowest: int, end: int, most: int) -> int:
    """List the skeletons of the `most` least keys in a range. Returns the best place, or -1.

    The best is picked afterwards, so that the processor can measure several skeletons at once.
    """
    found, start, rotation = bank.found, bank.found.listed, bank.head.rotation and lowest == 0
    cheapest = np.inf
    for _ in range(bank.head.used if rotation else most):
        key = _next_key(bank, lowest)
        if key >= end:
            break
        lowest, k, limit = key + 1, key % MAX_SLOTS, np.inf
        if not rotation:  # past this limit it is neither a rival nor the nearest
            end = min(end, key + _SLACK)
            limit = max(TUNING.rival_cost * cheapest / bank.skeletons[k].factor, found.distance)
        entry = bank.shortlist[np.uintp(_enlist(bank, k, limit))]
        if key < PROPOSED:
            found.distance = min(found.distance, entry.distance)
        if rotation:
            entry.cost = disturbance(bank, k, entry.distance)
        cheapest = min(cheapest, entry.cost)
    best, listed = -1, start
    for place_ in range(start, found.listed):
        entry = bank.shortlist[np.uintp(place_)]
        if entry.distance < np.inf:
            bank.shortlist[np.uintp(listed)] = entry
            best = listed if (entry.cost == cheapest) & (best < 0) else best
            listed += 1
    found.listed = listed
    return best


@inner
def _novelty(bank: Bank) -> float:
    """The least disturbance of a listed skeleton, in its class's thresholds; 0 if none is."""
    novelty = np.inf if bank.found.listed else 0.0
    for entry in bank.shortlist[: bank.found.listed]:
        disturbed = (
            entry.cost if bank.head.rotation else disturbance(bank, entry.skeleton, entry.distance)
        )
        novelty = min(novelty, disturbed / bank.classes[np.uintp(entry.owner)].threshold)
    return novelty / bank.head.stretch


@inner
def search(bank: Bank) -> None:
    """Fill `bank.found` for the reading in `bank.x`."""
    search_among(bank, TUNING.known_measured, TUNING.proposed_measured)


@inner
def search_among(bank: Bank, known: int, proposed: int) -> None:
    """`search`, measuring at most so many skeletons of each kind."""
    found = bank.found
    found.listed, found.distance = 0, np.inf
    _sift(bank)
    found.known = _best_between(bank, 0, PROPOSED, known)
    found.novelty = _novelty(bank)
    found.proposal = _best_between(bank, PROPOSED, FREE, proposed)


@inner
def set_reading(bank: Bank, placed: np.ndarray) -> None:
    """Put a reading that is already placed in `bank.x`."""
    bank.found.current, bank.found.missing = False, 0
    for i in range(len(placed)):
        bank.x[i] = placed[i]
        if np.isnan(placed[i]):
            bank.absent[bank.found.missing] = i
            bank.found.missing += 1


@inner
def best_of(bank: Bank, owner: int) -> int:
    """The place of the best skeleton of a class, or of any healthy class for NONE; else -1."""
    best = -1
    for place_ in range(bank.found.listed):
        entry = bank.shortlist[place_]
        if _belongs(bank, entry.skeleton, owner) and (
            best < 0 or entry.cost < bank.shortlist[best].cost
        ):
            best = place_
    if best < 0:
        key = np.int64(FREE)
        for k in range(1, bank.head.used):
            if bank.keys[k] < key and _belongs(bank, k, owner):
                key = np.int64(bank.keys[k])
        if key < FREE:
            best = _enlist(bank, int(key % MAX_SLOTS), np.inf)
            bank.found.current = False
    return best


@inner
def _belongs(bank: Bank, k: int, owner: int) -> bool:
    own = bank.skeletons[k].owner
    if owner == NONE:
        return not (bank.classes[own].alert or bank.classes[own].proposed)
    return own == owner


@inner
def best_place(bank: Bank) -> int:
    """The place of the best skeleton, known or proposed; -1 if there is none."""
    known, proposal = bank.found.known, bank.found.proposal
    if known < 0 or proposal < 0:
        return max(known, proposal)
    rival = bank.shortlist[known]
    wins = bank.shortlist[proposal].cost < rival.reach * bank.skeletons[rival.skeleton].factor
    return proposal if wins else known
