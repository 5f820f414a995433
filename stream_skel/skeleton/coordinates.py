"""From a sensor's units to the centred, scaled units in which skeletons live.

A feature becomes `amplitude * sign(u) * ((1 + |u|)^(1/4) - 1)`, with `u = gain * (raw - centre)`.
A small gain makes that a straight line, and a larger one pulls in a long tail.

A feature that was constant has amplitude 1, and a gain of 0 until it moves.
"""

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.lanes import LANES, load, root, store
from stream_skel.skeleton.algebra import copy
from stream_skel.skeleton.bank import NONE, Bank

MAX_VALUE = 1e100
LEAST_VARIANCE = 1e-5
ROUNDING = 1e-15  # of a value: a smaller move is no move
_MAX_GAINED = 1e8
FIRST_MOVE = 15.0  # u of a constant feature's first other value, which is thus placed at 1
_LEAST_MOVE = 0.2  # and the least u of any later one: 15 times the root of LEAST_VARIANCE


@inner
def place(bank: Bank, raw: np.ndarray) -> int:
    """Put `raw` in `bank.x`. Returns how many features are missing, or -1 for a refused value."""
    x, sign = bank.x, bank.residual
    missing = 0
    for i in range(bank.head.features):
        value = raw[np.uintp(bank.order[i])]
        move = value - bank.centre[i]
        if not abs(value) <= MAX_VALUE:
            if not np.isnan(value):
                return -1
            bank.absent[missing] = i
            missing += 1
            move = 0.0
        gained = abs(move) * bank.gain[i]
        if bank.amplitude[i] == 1.0 and abs(move) > ROUNDING * abs(value):
            gained = max(gained, _LEAST_MOVE) if bank.gain[i] else FIRST_MOVE
        x[i] = min(gained, _MAX_GAINED)
        sign[i] = np.copysign(bank.amplitude[i], move)
    for block in range(0, len(x), LANES):
        at = (block,)
        store(x, at, (root(root(load(x, at) + 1.0)) - 1.0) * load(sign, at))
    for j in range(missing):
        x[bank.absent[j]] = np.nan
    return missing


@inner
def scale_first_moves(bank: Bank, raw: np.ndarray) -> None:
    """Give each constant feature that moved in the reading just placed that move as its scale.

    The move may be a glitch. Until a skeleton has learnt the feature, a move of quite another size
    therefore sets the scale again.
    """
    for i in range(bank.head.features):
        if bank.amplitude[i] == 1.0 and abs(bank.x[i]) > 0.0:
            gain = FIRST_MOVE / max(abs(raw[bank.order[i]] - bank.centre[i]), 1e-200)
            if not gain / FIRST_MOVE < bank.gain[i] < gain * FIRST_MOVE:
                learnt = False
                for k in range(1, bank.head.used):
                    learnt |= bank.skeletons[k].owner != NONE and bank.means[k, i] != 0.0
                if not (learnt and bank.gain[i]):
                    bank.gain[i] = gain


@lean
def place_rows(bank: Bank, rows: np.ndarray, out: np.ndarray) -> None:
    bank.found.current = False
    for n in range(len(rows)):
        place(bank, rows[n])
        copy(bank.x, out[n])


def raw_units(bank: Bank, placed: np.ndarray) -> np.ndarray:
    """The inverse of `place`, for (..., d) points; features stay in the bank's order."""
    d = len(bank.order)
    gained = np.expm1(4 * np.log1p(np.abs(placed) / bank.amplitude[:d]))
    gain = np.where(bank.gain[:d] > 0, bank.gain[:d], np.inf)
    return bank.centre[:d] + np.sign(placed) * gained / gain


def slope(bank: Bank, placed: np.ndarray) -> np.ndarray:
    """How fast `place` changes with each raw feature, at (..., d) placed points."""
    d = len(bank.order)
    amplitude = bank.amplitude[:d]
    return amplitude * bank.gain[:d] / 4 / (1 + np.abs(placed) / amplitude) ** 3


@inner
def bend(value: float, centre: float, gain: float) -> float:
    """A value at amplitude 1."""
    fourth = np.sqrt(np.sqrt(1.0 + min(abs(value - centre) * gain, _MAX_GAINED)))
    return np.copysign(fourth - 1.0, value - centre)
