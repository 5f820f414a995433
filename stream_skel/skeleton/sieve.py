"""Which skeletons the reading in `bank.x` disturbs least.

A sieve ranks all skeletons by their variances alone, at d operations each. Only the best few are
then measured along their axes.
"""

from typing import Any

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, bits, least, lesser, load, store, zeros
from stream_skel.skeleton.bank import MAX_SLOTS, TAILS, Bank
from stream_skel.skeleton.costs import FREE, PROPOSED
from stream_skel.skeleton.disturbance import disturbance, measure_within
from stream_skel.skeleton.tuning import TUNING

_COST_BITS = PROPOSED - MAX_SLOTS
_SLACK = TUNING.sieve_doublings << 23  # a float32's exponent starts at that bit


@inner
def sift(bank: Bank) -> None:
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
def enlist(bank: Bank, k: int, limit: float) -> int:
    """Measure skeleton k, and return its place in the shortlist."""
    entry = bank.shortlist[bank.found.listed]
    entry.skeleton, entry.owner = k, bank.skeletons[k].owner
    entry.distance, entry.reach = measure_within(bank, k, limit)
    entry.cost = entry.reach * bank.skeletons[k].factor
    bank.found.listed += 1
    return bank.found.listed - 1


@inner
def best_between(bank: Bank, lowest: int, end: int, most: int) -> int:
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
        entry = bank.shortlist[np.uintp(enlist(bank, k, limit))]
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
