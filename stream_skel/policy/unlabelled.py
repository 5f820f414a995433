"""Learning from a reading with no label: follow drift, but do not swallow an intruder."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.policy.deciding import KNOWN, PROPOSED, REACH, UNKNOWN
from stream_skel.policy.kept import doubt_of, sample, to_cr
from stream_skel.skeleton.anchors import anchor
from stream_skel.skeleton.bank import CORRELATED, Bank
from stream_skel.skeleton.disturbance import measure
from stream_skel.skeleton.perturbation import MEMORY, absorb, follow
from stream_skel.skeleton.search import search, set_reading

DOUBTFUL_SHARE = 0.15
MEAN_MEMORY = 256.0  # readings that a mean averages over, when nothing pushes it
_FASTEST_PACE = 0.02
_PUSH_MEMORY = 64.0
_BROAD = 1.4  # the variance along the push past which two groups are at work
_ANCHORING = 64.0  # the count at which a new skeleton gets its anchor
_GROWN = 200.0  # and that at which a proposal's skeleton becomes as careful as a known one


@inner
def calibrate(bank: Bank) -> None:
    """Nudge the thresholds toward the false alarm rate, unless rejections come as an event."""
    head, found = bank.head, bank.found
    rate, rejected = head.false_alarm_rate, found.novelty > 1.0
    head.rejections += (rejected - head.rejections) * min(rate, 0.1) / 2.0
    if head.rejections > 3.5 * rate or head.persistence > CORRELATED or len(bank.first_rows):
        return
    pace = 0.05 / np.sqrt(head.features + 4.0)
    head.stretch = min(max(head.stretch * (1.0 + pace * (rejected - rate)), 0.5), 1.5)
    doubt = head.doubt * (1.0 + 0.1 * pace * ((found.distance > head.doubt) - DOUBTFUL_SHARE))
    head.doubt = min(max(doubt, 0.01 * head.threshold), head.threshold)


@inner
def settle(bank: Bank, k: int) -> None:
    """What follows on every reading that skeleton k absorbs."""
    follow(bank, k)
    if not bank.skeletons[k].anchored and bank.skeletons[k].count >= _ANCHORING:
        anchor(bank, k)


@inner
def _pace(bank: Bank, k: int) -> float:
    """How far toward the reading just measured skeleton k's mean should move.

    Readings that keep pushing one way are drift if they keep their spread along that way, and are
    followed faster. If the spread grows, a second group is pulling, and a known mean holds still.
    """
    skeleton, z = bank.skeletons[k], bank.whitened
    along = length = zeros(bank.pushes)
    for block in range(0, len(z), LANES):
        push, reading = load(bank.pushes, (k, block)), load(z, (block,))
        along += push * reading
        length += push * push
        store(bank.pushes, (k, block), push - (push - reading) * (1.0 / _PUSH_MEMORY))
    squared = total(length) + 1e-12
    off = total(along) - squared
    skeleton.breadth += (min(off * off / squared, 9.0) - skeleton.breadth) / _PUSH_MEMORY
    # Chance alone gives a squared push of d / (2 * memory).
    urgency = min(max(5.0 * (squared - (bank.head.features + 3) / _PUSH_MEMORY), 0.0), 1.0)
    if skeleton.breadth > _BROAD and not bank.classes[skeleton.owner].proposed:
        bank.head.pressure += 0.25 * (skeleton.breadth > 1.8 and urgency > 0.0)
        return (1.0 - urgency) / MEAN_MEMORY
    return 1.0 / MEAN_MEMORY + urgency * _FASTEST_PACE


@inner
def _mask_frozen(bank: Bank) -> bool:
    """Make missing the features that have stood still far longer than the seed batch's did."""
    masked = False
    for i in range(bank.head.features):
        if bank.unchanged[i] > 4 * bank.stillest[i] + 8 and not np.isnan(bank.x[i]):
            bank.x[i], masked = np.nan, True
    if masked:
        set_reading(bank, bank.x[: bank.head.features])
    return masked


@inner
def learn_unlabelled(bank: Bank, status: int, place: int) -> None:
    head, found = bank.head, bank.found
    bank.skeletons[bank.shortlist[place].skeleton].traffic += status != UNKNOWN
    # A sensor frozen on a plausible value would narrow its class until its thaw looked strange.
    if status == KNOWN and _mask_frozen(bank):
        if found.missing == head.features:
            return
        search(bank)
        status, place = UNKNOWN if found.novelty > 1.0 else KNOWN, found.known
    entry = bank.shortlist[place]
    k, skeleton, class_ = entry.skeleton, bank.skeletons[entry.skeleton], bank.classes[entry.owner]
    distance = entry.distance if class_.proposed else found.distance
    rejected = status == UNKNOWN or distance > head.threshold
    if found.repeated and not rejected:
        return
    doubtful = rejected or distance > doubt_of(bank, k)
    if status == PROPOSED and skeleton.doubted < 0.4:
        class_.doubt = min(class_.doubt * (1.0 + 0.04 * (doubtful - DOUBTFUL_SHARE)), 1.0)
    if doubtful:
        to_cr(bank, place, rejected)
    sample(bank, place)
    if status != PROPOSED:
        calibrate(bank)
    class_.core += not doubtful
    if distance > REACH * head.threshold:
        return
    skeleton.doubted += (doubtful - skeleton.doubted) / 32.0
    measure(bank, k)
    # However few rows the seed batch gave it, the shape changes no faster than a full skeleton's.
    pace, weight = _pace(bank, k), skeleton.count / MEMORY
    if rejected:  # it helps only to catch up with drift
        pace, weight = pace * (skeleton.breadth <= _BROAD and pace > 1.0 / MEAN_MEMORY), 0.0
    elif class_.proposed and skeleton.count < _GROWN:
        pace, weight = max(pace, 1.0 / (skeleton.count + 1.0)), 1.0
    elif skeleton.doubted > 0.28:  # an intruder at the edge, which must not widen it
        weight = 0.0
    absorb(bank, k, weight, pace)
    settle(bank, k)
