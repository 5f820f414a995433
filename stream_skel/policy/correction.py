"""What labels teach beyond the skeletons, added to their log-odds between classes.

Ellipsoids fit a sharp limit on one feature badly. Each feature is therefore cut into bins, and each
bin holds a term for each class, learnt by AdaGrad on the log loss. They also blur a winding border,
where `neighbours` vote. The weights of each feature, of the votes and of the skeletons' own
log-odds are learnt too. This only chooses among known classes: novelty never reads it.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, root, store, total, zeros
from stream_skel.policy.neighbours import count_votes, keep_neighbour
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import BINS, TAILS, Bank


def start_afresh(bank: Bank) -> None:
    """Forget all that labels taught the correction."""
    bank.terms[:] = bank.energies[:] = bank.emphasis[:] = bank.neighbour_tags[:] = 0
    bank.head["neighbours"] = 0
    bank.head["trust"], bank.head["vote_weight"] = TUNING.first_trust, TUNING.first_vote_weight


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
        bank.rivals[found.rivals], entry.logit, entry.votes = place, 0.0, 0.0
        found.rivals += leads
        better = leads & (entry.cost < least)
        best, least = (place, entry.cost) if better else (best, least)
    return best


@inner
def _likeliest(bank: Bank) -> tuple[int, float]:
    """Give each rival its logit. Returns the best place, and its lead over the next in nats."""
    head, best, highest, second = bank.head, -1, -np.inf, -np.inf
    for n in range(bank.found.rivals):
        entry = bank.shortlist[bank.rivals[n]]
        entry.logit = head.trust * entry.odds + head.vote_weight * entry.votes
        entry.logit += bank.class_sums[entry.owner]
        second = max(second, min(entry.logit, highest))
        best, highest = (bank.rivals[n], entry.logit) if entry.logit > highest else (best, highest)
    return best, highest - second


@inner
def weigh(bank: Bank) -> int:
    """List the known classes in the shortlist as rivals. Returns the likeliest's place, or -1."""
    found, cheapest = bank.found, _list_rivals(bank)
    found.unsure = False
    if found.rivals < 2:
        return cheapest
    for block in range(0, bank.terms.shape[2], LANES):
        terms = zeros(bank.terms)
        for i in range(bank.head.features):
            if not np.isnan(bank.x[i]):
                terms += load(bank.terms, (i, _bin(bank, i), block)) * (1.0 + bank.emphasis[i])
        store(bank.class_sums, (block,), terms)
    least = bank.shortlist[cheapest].cost
    for n in range(found.rivals):
        entry = bank.shortlist[bank.rivals[n]]
        entry.odds = 0.0
        if entry.cost > least:
            entry.odds = (TAILS + bank.head.features) / 2.0 * np.log(least / entry.cost + 1e-300)
    best, lead = _likeliest(bank)
    found.unsure = lead < TUNING.unsure
    if found.unsure and bank.head.neighbours:
        count_votes(bank)
        best = _likeliest(bank)[0]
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
def _learn_weights(bank: Bank, errors: np.ndarray) -> None:
    """A gradient step for the trust in the skeletons, on a log scale, and for the votes' weight."""
    head, odds, votes = bank.head, 0.0, 0.0
    for n in range(bank.found.rivals):
        entry = bank.shortlist[bank.rivals[n]]
        odds += errors[entry.owner] * max(head.trust * entry.odds, TUNING.least_odds)
        votes += errors[entry.owner] * entry.votes
    if head.labelled:  # a seed's rows were scored by other skeletons than those that will be used
        step = TUNING.trust_rate * min(max(odds, -TUNING.most_trust_slope), TUNING.most_trust_slope)
        head.trust = min(max(head.trust * np.exp(-step), TUNING.least_trust), TUNING.most_trust)
    head.vote_weight = max(head.vote_weight - TUNING.correction_rate * votes, 0.0)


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
    """Learn from the label of the reading just weighed, unless that was sure of it."""
    errors = bank.class_sums
    if bank.found.rivals < 2:
        return
    if bank.found.unsure and len(bank.neighbour_tags):
        keep_neighbour(bank, label)
    for block in range(0, len(errors), LANES):
        store(errors, (block,), 0.0)
    posterior(bank, best, errors)
    if errors[label] <= TUNING.sure:
        errors[label] -= 1.0
        _learn_weights(bank, errors)
        _learn_terms(bank, errors)
