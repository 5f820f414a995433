"""From a raw reading to its best skeletons, its likeliest known class and its novelty."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.policy.correction import weigh
from stream_skel.policy.search import search
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.coordinates import place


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
