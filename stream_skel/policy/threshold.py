"""Keeps the share of rejected readings near the false alarm rate as the stream goes on."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import Bank


@inner
def adapt_threshold(bank: Bank) -> None:
    """Raise `head.stretch` for a rejected reading, and lower it a little for any other."""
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
