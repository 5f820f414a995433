"""Questions about a reading that change nothing."""

import numpy as np

from stream_skel.jit.compiling import hot, inner, kernel, lean
from stream_skel.jit.objects import Borrowed
from stream_skel.policy.correction import posterior
from stream_skel.policy.search import assess, best_of
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Address, Bank
from stream_skel.skeleton.dicts import gather
from stream_skel.skeleton.disturbance import disturbance, measure, shares


@hot
def predict_one(bank: Address, reading: Borrowed, keys: Borrowed) -> tuple[int, float]:
    """The best known class of a reading to `gather` and its novelty; -1 if it is refused."""
    if not (gather(bank, reading, keys) and assess(bank, bank.gathered)):
        return -1, 0.0
    found = bank.found
    return bank.shortlist[found.known].owner if found.known >= 0 else NONE, found.novelty


@inner
def _probabilities(bank: Bank, judged: bool, out: np.ndarray) -> None:
    """Each known class's probability, by slot, and -1 in the other slots.

    A trace of the prior keeps them above 0, and is all there is for a reading not `judged`.
    """
    readings = 0.0
    for c in range(len(out)):
        known = bank.classes[c].serial > 0 and not bank.classes[c].proposed
        out[c] = 0.0 if known else -1.0
        readings += known * (bank.classes[c].size + 1.0)
    prior = 1.0
    if judged and bank.found.known >= 0:
        posterior(bank, bank.found.known, out)
        prior = TUNING.prior_share
    for c in range(len(out)):
        if out[c] >= 0.0:
            out[c] += prior * ((bank.classes[c].size + 1.0) / readings - out[c])


@hot
def probabilities_one(bank: Address, reading: Borrowed, keys: Borrowed, out: np.ndarray) -> bool:
    """`_probabilities` of a reading to `gather`. Returns whether it could be judged."""
    judged = gather(bank, reading, keys) and assess(bank, bank.gathered)
    _probabilities(bank, judged, out)
    return judged


@lean
def predict_rows(
    bank: Bank, rows: np.ndarray, owners: np.ndarray, novelty: np.ndarray, odds: np.ndarray
) -> None:
    """Each row's best known class and novelty and, if `odds` has rows, its `_probabilities`.

    The class and novelty of a row with no feature are left as they are.
    """
    found = bank.found
    for n in range(len(rows)):
        judged = assess(bank, rows[n])
        if judged and found.known >= 0:
            owners[n], novelty[n] = bank.shortlist[found.known].owner, found.novelty
        if len(odds):
            _probabilities(bank, judged, odds[n])


@inner
def explain(bank: Bank, out: np.ndarray) -> None:
    """Each feature's share of the disturbance of the nearest healthy, or else known, class."""
    listed, place = bank.found.listed, best_of(bank, NONE)
    place = bank.found.known if place < 0 else place
    if place >= 0:
        shares(bank, bank.shortlist[place].skeleton, out)
    bank.found.listed = listed


@kernel
def explain_row(bank: Bank, row: np.ndarray, out: np.ndarray) -> None:
    if assess(bank, row):
        explain(bank, out)


@kernel
def disturbances(bank: Bank, row: np.ndarray, out: np.ndarray) -> None:
    """Lower each `out[class]` to its least disturbance; `out[NONE]` is the spare slot's."""
    if assess(bank, row):
        for k in range(bank.head.used):
            if bank.skeletons[k].owner != NONE:
                owner = bank.skeletons[k].owner if k != NONE else NONE
                out[owner] = min(out[owner], disturbance(bank, k, measure(bank, k)[0]))
