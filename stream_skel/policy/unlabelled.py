"""Learning from a reading with no label: follow drift, but do not swallow an intruder."""

from stream_skel.jit.compiling import inner
from stream_skel.policy.deciding import PROPOSED, UNKNOWN
from stream_skel.policy.drift import adapt_threshold, pace_and_weight, update_axes
from stream_skel.policy.kept import sample, to_cr
from stream_skel.policy.search import best_of
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.coordinates import place as place_reading
from stream_skel.skeleton.disturbance import measure, set_reading
from stream_skel.skeleton.perturbation import absorb


@inner
def _is_neighbours_tail(bank: Bank, owner: int) -> bool:
    """Whether the reading is within reach of a class that is far busier than `owner`.

    A class that has fallen silent still wins the tail of a busy neighbour. Learning that tail
    would draw it in, until it shared the neighbour's readings.
    """
    busy = bank.classes[owner].core / TUNING.least_busy
    for place in range(bank.found.listed):
        rival = bank.shortlist[place]
        within_reach = rival.distance <= TUNING.reach * bank.head.threshold
        if within_reach and bank.classes[rival.owner].core > busy:
            return True
    return False


@inner
def _closes_in_on_health(bank: Bank, k: int) -> bool:
    """Whether alerting skeleton k is as near a healthy one as it may come, and is pulled nearer.

    A fault that fades would lead it into the healthy class, and away from where it will return.
    """
    skeleton, d, place = bank.skeletons[k], bank.head.features, best_of(bank, NONE)
    if place < 0 or not skeleton.anchored:
        return False
    healthy = bank.shortlist[place]
    # Readings around a mean are on average d further out than that mean.
    if skeleton.clearance and healthy.distance >= skeleton.clearance + d:
        return False
    set_reading(bank, bank.means[k, :d])
    clearance = measure(bank, healthy.skeleton)[0]
    bank.found.missing = place_reading(bank, bank.raw)
    if not skeleton.clearance:
        skeleton.clearance = clearance
    return clearance < TUNING.least_clearance * skeleton.clearance


@inner
def learn_unlabelled(bank: Bank, status: int, place: int) -> None:
    """Learn the reading that `decide` gave `status`, for the skeleton at `place`."""
    head, entry = bank.head, bank.shortlist[place]
    k, class_ = entry.skeleton, bank.classes[entry.owner]
    distance = entry.distance if class_.proposed else bank.found.distance
    rejected = status == UNKNOWN or distance > head.threshold
    doubtful = rejected or distance > head.doubt
    bank.skeletons[k].traffic += status != UNKNOWN
    if doubtful:
        to_cr(bank, place, rejected)
    sample(bank, place)
    if status != PROPOSED:
        adapt_threshold(bank)
    class_.core += not doubtful
    if distance > TUNING.reach * head.threshold or _is_neighbours_tail(bank, entry.owner):
        return
    if class_.alert and _closes_in_on_health(bank, k):
        return
    measure(bank, k)
    pace, weight = pace_and_weight(bank, k)  # a rejected reading pushes too
    if not rejected:
        bank.skeletons[k].least_share = 0.0 if class_.proposed else TUNING.least_width
        absorb(bank, k, weight, pace)
        update_axes(bank, k)
