"""The best known and proposed skeletons for a reading, its likeliest class and its novelty."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.policy.correction import weigh
from stream_skel.skeleton.bank import MAX_SLOTS, NONE, Bank
from stream_skel.skeleton.coordinates import place
from stream_skel.skeleton.costs import FREE, PROPOSED
from stream_skel.skeleton.disturbance import disturbance
from stream_skel.skeleton.sieve import best_between, enlist, sift
from stream_skel.skeleton.tuning import TUNING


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
    sift(bank)
    found.known = best_between(bank, 0, PROPOSED, known)
    found.novelty = _novelty(bank)
    found.proposal = best_between(bank, PROPOSED, FREE, proposed)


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
            best = enlist(bank, int(key % MAX_SLOTS), np.inf)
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


@inner
def assess(bank: Bank, raw: np.ndarray) -> bool:
    """Fill `bank.found` for a raw reading, unless just done. False if it cannot be judged."""
    same = bank.found.current != 0
    for i in range(len(raw)):
        same &= raw[i] == bank.raw[i]
        bank.raw[i] = raw[i]
    if not same:
        bank.found.current = False
        bank.found.missing = place(bank, bank.raw)
        if not 0 <= bank.found.missing < len(raw):
            return False
        search(bank)
        bank.found.known = weigh(bank)
        bank.found.current = True
    return True
