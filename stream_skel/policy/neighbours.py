"""Where the skeletons are unsure between classes, the nearest labelled readings vote.

A ring holds the latest labelled readings that they were unsure of, so it covers the borders
between classes. Each of 16 interleaved parts of the ring gives its nearest reading a vote.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, bits, least, lesser, load, store, zeros
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import MAX_SLOTS, NONE, Bank
from stream_skel.skeleton.costs import FREE

# A key is a float32 distance whose last bits give way to a class. It sorts as the distance does,
# and rises by `_DOUBLING` when that doubles. `neighbour_tags` holds class ^ FREE, so that a place
# which is still zero has the key FREE.
_DISTANCE_BITS = FREE - (MAX_SLOTS - 1)
_DOUBLING = 1 << 23
_TIED = 1e-3  # added to each distance, so that an exact repeat does not silence the others


def make_ring(bank: Bank) -> None:
    """Make room for neighbours. Wide readings get fewer, so that a vote takes the same time."""
    affordable = TUNING.neighbour_cells // len(bank.order) // LANES * LANES
    bank.resize(E=min(max(affordable, LANES), TUNING.neighbours))


def pass_on(bank: Bank, owner: int, heir: int = NONE) -> None:
    """Give a class's neighbours to `heir`, or drop them."""
    bank.neighbour_tags[bank.neighbour_tags == owner ^ FREE] = heir and heir ^ FREE


@inner
def keep_neighbour(bank: Bank, label: int) -> None:
    n = bank.head.neighbours % len(bank.neighbour_tags)
    bank.head.neighbours += 1
    bank.neighbour_tags[n] = label ^ FREE
    for i in range(bank.head.features):
        bank.neighbour_rows[i, n] = 0.0 if np.isnan(bank.x[i]) else bank.x[i]


@inner
def count_votes(bank: Bank) -> None:
    """Give each rival its class's share of the votes, which fall off with distance."""
    d, rows = bank.head.features, bank.neighbour_rows
    nearest = zeros(bank.ballots) | FREE
    for block in range(0, min(bank.head.neighbours, rows.shape[1]), LANES):
        even = odd = zeros(rows)
        for i in range(d):
            if bank.found.missing == 0 or not np.isnan(bank.x[i]):
                gaps = load(rows, (i, block)) - bank.x[i]
                even, odd = odd, even + gaps * gaps
        tags = load(bank.neighbour_tags, (block,)) ^ FREE
        nearest = lesser(nearest, (bits(even + odd + _TIED) & _DISTANCE_BITS) | tags)
    store(bank.ballots, (0,), nearest)
    # Distances differ less as features grow, so the power at which votes fall off grows too.
    lowest, power, whole = np.int64(least(nearest)), TUNING.vote_power * np.sqrt(d), 0.0
    for lane in range(LANES):
        key = np.int64(bank.ballots[lane])
        vote = np.exp2(power * (lowest - key) / _DOUBLING)
        whole += vote
        for n in range(bank.found.rivals):
            entry = bank.shortlist[bank.rivals[n]]
            entry.votes += vote * (entry.owner == key % MAX_SLOTS)
    for n in range(bank.found.rivals):
        bank.shortlist[bank.rivals[n]].votes /= whole
