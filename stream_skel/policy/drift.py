"""How fast a skeleton, and the threshold, follow the readings.

A skeleton's *push* is the recent mean of its whitened residuals, and its *breadth* is their
variance along that push. Drift pushes and leaves the breadth at 1. A second group at one side
pushes too, but the first group stays, so the breadth grows.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, store, total, zeros
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.anchors import anchor
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.perturbation import follow
from stream_skel.skeleton.tuning import TUNING as GEOMETRY

_THREE_DEVIATIONS = 9.0  # squared; one outlier adds no more than this to the breadth


@inner
def _track_push(bank: Bank, k: int) -> float:
    """Add the reading just measured to skeleton k's push and breadth. Returns the push squared."""
    skeleton, z, share = bank.skeletons[k], bank.whitened, 1.0 / TUNING.trend_memory
    along = length = zeros(bank.pushes)
    for block in range(0, len(z), LANES):
        push, reading = load(bank.pushes, (k, block)), load(z, (block,))
        along += push * reading
        length += push * push
        store(bank.pushes, (k, block), push - (push - reading) * share)
    squared = total(length) + 1e-12
    deviation = (total(along) - squared) ** 2 / squared
    skeleton.breadth += (min(deviation, _THREE_DEVIATIONS) - skeleton.breadth) * share
    return squared


@inner
def pace_and_weight(bank: Bank, k: int) -> tuple[float, float]:
    """How much of the way to the reading just measured skeleton k's mean should move, and how
    many readings it should count as in the covariance.
    """
    head, skeleton = bank.head, bank.skeletons[k]
    # Chance alone gives a squared push of d / (2 * memory); this is well past that.
    surplus = _track_push(bank, k) - (head.features + TUNING.push_margin) / TUNING.trend_memory
    urgency = min(max(TUNING.push_gain * surplus, 0.0), 1.0)
    # An explained reading needs no haste, which would only chase the noise of its neighbours.
    haste = 0.0 if bank.found.explained else urgency
    pace = 1.0 / TUNING.recent_memory + haste * TUNING.drift_pace
    # However few rows the seed batch gave it, the shape changes no faster than a full skeleton's.
    weight = skeleton.count / GEOMETRY.memory
    class_ = bank.classes[skeleton.owner]
    # A young proposal, or a class seeded with a few rows, has yet to find its mean and shape.
    sketchy = class_.skeletons == 1 and skeleton.count < TUNING.fewest
    if sketchy or (class_.proposed and skeleton.count < TUNING.grown):
        return max(pace, 1.0 / (skeleton.count + 1.0)), 1.0
    if class_.proposed:
        return pace, weight
    if skeleton.breadth > TUNING.two_groups_breadth:
        head.pressure += TUNING.doubtful_pressure * (urgency > 0.0)
        pace = (1.0 - urgency) / TUNING.recent_memory
    # Under a push, a residual is the mean's lag or a second group, and neither is spread.
    return 0.0 if head.still_means else pace, weight * (1.0 - urgency)


@inner
def update_axes(bank: Bank, k: int) -> None:
    """Let skeleton k's axes follow what it has absorbed, and anchor it once it has a shape."""
    follow(bank, k)
    if not bank.skeletons[k].anchored and bank.skeletons[k].count >= TUNING.trend_memory:
        anchor(bank, k)


@inner
def adapt_threshold(bank: Bank) -> None:
    """Keep the share of rejected readings near the false alarm rate.

    A rejected reading raises `head.stretch`, and any other lowers it a little.
    """
    head = bank.head
    rate, rejected = head.false_alarm_rate, bank.found.novelty > 1.0
    # This average covers about two false alarms.
    head.rejections += (rejected - head.rejections) * rate / 2.0
    event = head.rejections > TUNING.event_rate * rate
    if bank.found.distance > head.doubt:
        head.last_doubtful = head.clock
    # In a calm spell it would sink until ordinary running was rejected.
    calm = head.clock - head.last_doubtful > TUNING.trend_memory
    if (event and head.stretch >= 1.0) or calm or len(bank.first_rows):
        return
    pace = TUNING.stretch_pace / np.sqrt(head.features + TUNING.stretch_features)
    if event:  # it had sunk too far, as while a sensor was frozen
        pace *= TUNING.recovery
    stretch = head.stretch * (1.0 + pace * (rejected - rate))
    head.stretch = min(max(stretch, TUNING.least_stretch), TUNING.most_stretch)
