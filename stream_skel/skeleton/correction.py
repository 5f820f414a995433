"""What labels teach about single features, added to the skeletons' log-odds between classes.

Ellipsoids fit a sharp limit on one feature badly. Each feature is therefore cut into bins, and each
bin holds a term for each class, learnt by AdaGrad on the log loss. Each feature's emphasis, and the
weight of the skeletons' own log-odds, are learnt with them. This only chooses among known classes:
novelty never reads it.
"""

import numpy as np

from stream_skel.compiling import inner
from stream_skel.skeleton.bank import BINS, TAILS, Bank
from stream_skel.skeleton.lanes import LANES, load, root, store, total, zeros

_RATE = 0.1
_SURE = 0.95  # a label that had this probability teaches nothing


@inner
def _bin(bank: Bank, i: int) -> int:
    return np.intp(min(max((bank.x[i] - bank.bin_start[i]) * bank.bin_scale[i], 0.0), BINS - 1.0))


@inner
def weigh(bank: Bank) -> int:
    """Give the shortlist's known classes log-odds, each at its best skeleton's place.

    Other places get -inf. Returns the best place.
    """
    found, shortlist = bank.found, bank.shortlist
    best, rivals = -1, 0
    for place in range(found.listed):
        entry = shortlist[place]
        entry.logit = -np.inf
        if not bank.classes[entry.owner].proposed:
            entry.logit = 0.0
            rivals += 1
            for earlier in range(place):
                other = shortlist[earlier]
                if other.owner == entry.owner and other.logit == 0.0:
                    rivals -= 1
                    (other if entry.cost < other.cost else entry).logit = -np.inf
                    break
            if best < 0 or entry.cost < shortlist[best].cost:
                best = place
    if rivals < 2:
        return best
    for block in range(0, bank.terms.shape[2], LANES):
        terms = zeros(bank.terms)
        for i in range(bank.head.features):
            if not np.isnan(bank.x[i]):
                terms += load(bank.terms, (i, _bin(bank, i), block)) * (1.0 + bank.emphasis[i])
        store(bank.class_sums, (block,), terms)
    least = shortlist[best].cost + 1e-300
    for place in range(found.listed):
        entry = shortlist[place]
        if entry.logit == 0.0:
            entry.odds = (TAILS + bank.head.features) / 2.0 * np.log(least / (entry.cost + 1e-300))
            entry.logit = bank.head.trust * entry.odds + bank.class_sums[entry.owner]
    for place in range(found.listed):
        if shortlist[place].logit > shortlist[best].logit:
            best = place
    return best


@inner
def posterior(bank: Bank, best: int, out: np.ndarray) -> None:
    """Write the probability of each class that `weigh` gave log-odds."""
    whole = 0.0
    for place in range(bank.found.listed):
        entry = bank.shortlist[place]
        if entry.logit > -np.inf:
            out[entry.owner] = np.exp(entry.logit - bank.shortlist[best].logit)
            whole += out[entry.owner]
    for place in range(bank.found.listed):
        if bank.shortlist[place].logit > -np.inf:
            out[bank.shortlist[place].owner] /= whole


@inner
def correct(bank: Bank, best: int, label: int) -> None:
    """Learn from a label, unless the weighed shortlist was sure of it."""
    head, errors = bank.head, bank.class_sums
    for block in range(0, len(errors), LANES):
        store(errors, (block,), 0.0)
    posterior(bank, best, errors)
    if errors[label] > _SURE:
        return
    errors[label] -= 1.0
    slope = 0.0
    for place in range(bank.found.listed):
        entry = bank.shortlist[place]
        if entry.logit > -np.inf:
            slope += errors[entry.owner] * max(head.trust * entry.odds, -10.0)
    head.trust = min(max(head.trust * np.exp(-0.01 * min(max(slope, -3.0), 3.0)), 0.05), 2.0)
    for block in range(0, len(errors), LANES):
        error = load(errors, (block,))
        if total(error * error) < 1e-4:
            continue
        for i in range(head.features):
            if not np.isnan(bank.x[i]):
                middle = _bin(bank, i)
                slope = total(load(bank.terms, (i, middle, block)) * error)
                bank.emphasis[i] = min(max(bank.emphasis[i] - 2.0 * _RATE * slope, -1.0), 20.0)
                for b in range(max(middle - 1, 0), min(middle + 2, BINS)):
                    at, gradient = (i, b, block), error * (1.0 if b == middle else 0.5)
                    energy = load(bank.energies, at) * 0.999 + gradient * gradient
                    store(bank.energies, at, energy)
                    store(
                        bank.terms,
                        at,
                        load(bank.terms, at) - gradient * _RATE / root(energy + 1.0),
                    )
