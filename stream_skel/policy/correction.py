"""What labels teach beyond the skeletons, added to their log-odds between classes.

Ellipsoids fit a sharp limit on one feature badly. Each feature is therefore cut into bins, and each
bin holds a term for each class, learnt by AdaGrad on the log loss. The weights of each feature and
of the skeletons' own log-odds are learnt too. This only chooses among known classes: novelty never
reads it.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, root, store, total, zeros
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import BINS, TAILS, Bank


def start_afresh(bank: Bank) -> None:
    """Forget all that labels taught the correction."""
    bank.terms[:] = bank.energies[:] = bank.emphasis[:] = 0
    bank.head["trust"] = TUNING.first_trust


@inner
def has_bins(bank: Bank) -> bool:
    """They are the largest arrays of most banks, and so are made only when labels need them."""
    return bank.terms.shape[1] > 0


@inner
def _bin(bank: Bank, i: int) -> int:
    return int(min(max((bank.x[i] - bank.bin_start[i]) * bank.bin_scale[i], 0.0), BINS - 1.0))


@inner
def _list_rivals(bank: Bank) -> int:
    """List in `bank.rivals` each known class's cheapest place. Returns the cheapest, or -1."""
    found, shortlist, costs = bank.found, bank.shortlist, bank.class_costs
    for place in range(found.listed):
        costs[np.uintp(shortlist[place].owner)] = np.inf
    for place in range(found.listed):
        entry = shortlist[place]
        if not bank.classes[np.uintp(entry.owner)].proposed:
            costs[np.uintp(entry.owner)] = min(costs[np.uintp(entry.owner)], entry.cost)
    found.rivals, best, least = 0, -1, np.inf
    for place in range(found.listed):  # with no branches, which would be mispredicted
        entry = shortlist[place]
        leads = entry.cost == costs[np.uintp(entry.owner)]
        costs[np.uintp(entry.owner)] = -1.0 if leads else costs[np.uintp(entry.owner)]
        bank.rivals[found.rivals], entry.logit = place, 0.0
        found.rivals += leads
        better = leads & (entry.cost < least)
        best, least = (place, entry.cost) if better else (best, least)
    return best


@inner
def weigh(bank: Bank) -> int:
    """List the known classes in the shortlist as rivals. Returns the likeliest's place, or -1."""
    found, cheapest = bank.found, _list_rivals(bank)
    if found.rivals < 2:
        return cheapest
    for block in range(0, bank.terms.shape[2], LANES):
        terms = zeros(bank.terms)
        for i in range(bank.head.features if has_bins(bank) else 0):
            if not np.isnan(bank.x[i]):
                terms += load(bank.terms, (i, _bin(bank, i), block)) * (1.0 + bank.emphasis[i])
        store(bank.class_sums, (block,), terms)
    least, best, highest = bank.shortlist[cheapest].cost, -1, -np.inf
    for n in range(found.rivals):
        entry = bank.shortlist[bank.rivals[n]]
        entry.odds = 0.0
        if entry.cost > least:
            entry.odds = (TAILS + bank.head.features) / 2.0 * np.log(least / entry.cost + 1e-300)
        entry.logit = bank.head.trust * entry.odds + bank.class_sums[entry.owner]
        best, highest = (bank.rivals[n], entry.logit) if entry.logit > highest else (best, highest)
    return best


@inner
def posterior(bank: Bank, best: int, out: np.ndarray) -> None:
    """Write the probability of each rival's class."""
    whole, highest = 0.0, bank.shortlist[best].logit
    for n in range(bank.found.rivals):
        entry = bank.shortlist[bank.rivals[n]]
        out[entry.owner] = 1.0 if bank.rivals[n] == best else np.exp(entry.logit - highest)
        whole += out[entry.owner]
    for n in range(bank.found.rivals):
        out[bank.shortlist[bank.rivals[n]].owner] /= whole


@inner
def _learn_trust(bank: Bank, errors: np.ndarray) -> None:
    """A gradient step, on a log scale, for the weight of the skeletons' log-odds."""
    head, slope = bank.head, 0.0
    for n in range(bank.found.rivals):
        entry = bank.shortlist[bank.rivals[n]]
        slope += errors[entry.owner] * head.trust * entry.odds
    step = TUNING.trust_rate * min(max(slope, -TUNING.most_trust_slope), TUNING.most_trust_slope)
    head.trust = min(max(head.trust * np.exp(-step), TUNING.least_trust), TUNING.most_trust)


@inner
def _learn_terms(bank: Bank, errors: np.ndarray) -> None:
    """AdaGrad for the reading's bin of each feature, and more weakly for those beside it."""
    for block in range(0, len(errors), LANES):
        error = load(errors, (block,))
        if total(error * error) < TUNING.least_error:  # none of these classes was in question
            continue
        for i in range(bank.head.features):
            if np.isnan(bank.x[i]):
                continue
            middle = _bin(bank, i)
            slope = total(load(bank.terms, (i, middle, block)) * error)
            emphasis = bank.emphasis[i] - 2.0 * TUNING.correction_rate * slope
            bank.emphasis[i] = min(max(emphasis, -1.0), TUNING.most_emphasis)
            for b in range(max(middle - 1, 0), min(middle + 2, BINS)):
                at, gradient = (i, b, block), error * (1.0 if b == middle else TUNING.beside_share)
                energy = load(bank.energies, at) * TUNING.energy_kept + gradient * gradient
                store(bank.energies, at, energy)
                step = gradient * TUNING.correction_rate / root(energy + 1.0)
                store(bank.terms, at, load(bank.terms, at) - step)


@inner
def correct(bank: Bank, best: int, label: int) -> None:
    """Learn from the label of the reading just weighed, unless it was predicted surely."""
    errors = bank.class_sums
    if bank.found.rivals < 2 or not has_bins(bank):
        return
    errors[:] = 0.0
    posterior(bank, best, errors)
    if errors[label] <= TUNING.sure:
        errors[label] -= 1.0
        if bank.head.labelled:  # a seed's rows were scored by skeletons that are then replaced
            _learn_trust(bank, errors)
        _learn_terms(bank, errors)
