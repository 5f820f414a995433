"""What labels teach about single features, added to the skeletons' log-odds between classes.

Ellipsoids fit a sharp limit on one feature badly. Each feature is therefore cut into bins, and each
bin holds a term for each class, learnt by AdaGrad on the log loss. Each feature's emphasis, and the
weight of the skeletons' own log-odds, are learnt with them. This only chooses among known classes:
novelty never reads it.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, root, store, total, zeros
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import BINS, TAILS, Bank


@inner
def _bin(bank: Bank, i: int) -> int:
    return int(min(max((bank.x[i] - bank.bin_start[i]) * bank.bin_scale[i], 0.0), BINS - 1.0))


@inner
def weigh(bank: Bank) -> int:
    """List the rivals, each known class's best place, with log-odds. Returns the best, or -1."""
    found, shortlist, costs = bank.found, bank.shortlist, bank.class_costs
    for place in range(found.listed):
        costs[np.uintp(shortlist[place].owner)] = np.inf
    for place in range(found.listed):
        entry = shortlist[place]
        if not bank.classes[np.uintp(entry.owner)].proposed:
            costs[np.uintp(entry.owner)] = min(costs[np.uintp(entry.owner)], entry.cost)
    found.rivals, best, least = 0, -1, np.inf
    for place in range(found.listed):
        entry = shortlist[place]
        leads = entry.cost == costs[np.uintp(entry.owner)]
        costs[np.uintp(entry.owner)] = -1.0 if leads else costs[np.uintp(entry.owner)]
        bank.rivals[found.rivals], entry.logit = place, 0.0
        found.rivals += leads
        better = leads & (entry.cost < least)
        best, least = (place, entry.cost) if better else (best, least)
    if found.rivals < 2:
        return best
    for block in range(0, bank.terms.shape[2], LANES):
        terms = zeros(bank.terms)
        for i in range(bank.head.features):
            if not np.isnan(bank.x[i]):
                terms += load(bank.terms, (i, _bin(bank, i), block)) * (1.0 + bank.emphasis[i])
        store(bank.class_sums, (block,), terms)
    highest = -np.inf
    for place in bank.rivals[: found.rivals]:
        entry = shortlist[place]
        entry.odds = 0.0
        if entry.cost > least:
            entry.odds = (TAILS + bank.head.features) / 2.0 * np.log(least / entry.cost + 1e-300)
        entry.logit = bank.head.trust * entry.odds + bank.class_sums[entry.owner]
        best, highest = (place, entry.logit) if entry.logit > highest else (best, highest)
    return best


@inner
def posterior(bank: Bank, best: int, out: np.ndarray) -> None:
    """Write the probability of each rival's class."""
    whole, rivals = 0.0, bank.rivals[: bank.found.rivals]
    for place in rivals:
        entry = bank.shortlist[place]
        out[entry.owner] = (
            1.0 if place == best else np.exp(entry.logit - bank.shortlist[best].logit)
        )
        whole += out[entry.owner]
    for place in rivals:
        out[bank.shortlist[place].owner] /= whole


@inner
def correct(bank: Bank, best: int, label: int) -> None:
    """Learn from a label, unless the weighed shortlist was sure of it."""
    head, errors = bank.head, bank.class_sums
    if bank.found.rivals < 2:
        return
    for block in range(0, len(errors), LANES):
        store(errors, (block,), 0.0)
    posterior(bank, best, errors)
    if errors[label] > TUNING.sure:
        return
    errors[label] -= 1.0
    slope = 0.0
    for place in bank.rivals[: bank.found.rivals]:
        entry = bank.shortlist[place]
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
                bank.emphasis[i] = min(
                    max(bank.emphasis[i] - 2.0 * TUNING.correction_rate * slope, -1.0), 20.0
                )
                for b in range(max(middle - 1, 0), min(middle + 2, BINS)):
                    at, gradient = (i, b, block), error * (1.0 if b == middle else 0.5)
                    energy = load(bank.energies, at) * 0.999 + gradient * gradient
                    store(bank.energies, at, energy)
                    store(
                        bank.terms,
                        at,
                        load(bank.terms, at)
                        - gradient * TUNING.correction_rate / root(energy + 1.0),
                    )
