"""The readings that a bank keeps: CR, and a reference sample of what the stream is usually like.

`bank.kept` is four rings in a row: CR's rejected readings, CR's doubtful ones, a lasting reference
and a recent one. Both start as the held-out seed batch. The lasting one keeps only doubtful
readings, as CR does, and counts the others. All but the rejected readings *ride*: they are kept
relative to their skeleton's mean, so that its drift does not leave them behind.
"""

import numpy as np

from stream_skel.jit.compiling import inner, kernel, lean
from stream_skel.policy.search import best_place, search_among
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import LASTING, RECENT, Bank
from stream_skel.skeleton.disturbance import set_reading
from stream_skel.skeleton.layout import MOST_ORDINARY, Record

_RECENT_EVERY = int(TUNING.sample) // RECENT
_RIVALS = 2  # a skeleton that has come to fit a reading of CR is among the sieve's first


@inner
def is_correlated(bank: Bank) -> bool:
    return bank.head.persistence > TUNING.correlated


@inner
def note(bank: Bank, kept: Record, place: int) -> None:
    """Record how the reading sits with the skeleton at `place` in the shortlist."""
    entry = bank.shortlist[place]
    kept.skeleton, kept.reach = entry.skeleton, entry.reach
    kept.distance = min(entry.distance, bank.found.distance)


@inner
def _keep(bank: Bank, n: int, place: int, rides: bool) -> None:
    kept = bank.kept[n]
    note(bank, kept, place)
    kept.time, kept.run, kept.rides, kept.ordinary = bank.head.clock + 1, bank.head.run, rides, 0
    for i in range(bank.head.features):
        bank.kept_rows[n, i] = bank.x[i] - rides * bank.means[kept.skeleton, i]


@inner
def cost_of(bank: Bank, kept: Record) -> float:
    """What a kept reading costs its skeleton, at that skeleton's present prior."""
    return kept.reach * bank.skeletons[kept.skeleton].factor


@inner
def recall(bank: Bank, n: int, out: np.ndarray) -> None:
    """Kept reading n, moved along with its skeleton if it rides."""
    kept = bank.kept[n]
    for i in range(bank.head.features):
        out[i] = bank.kept_rows[n, i] + kept.rides * bank.means[kept.skeleton, i]


@kernel
def recall_rows(bank: Bank, places: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(places)):
        recall(bank, places[j], out[j])


@inner
def to_cr(bank: Bank, place: int, rejected: bool) -> None:
    """Keep the reading in CR. Rejected ones have half of it to themselves."""
    head, half = bank.head, bank.head.cr_capacity // 2
    if rejected:
        n, head.next_rejected = head.next_rejected, (head.next_rejected + 1) % half
    else:
        n, head.next_doubtful = half + head.next_doubtful, (head.next_doubtful + 1) % half
    _keep(bank, n, place, not rejected)
    head.pressure += 1.0 if rejected else TUNING.doubtful_pressure


@inner
def _track_persistence(bank: Bank, older: int) -> None:
    """Count whether the reading is nearer the one before it than kept reading `older`."""
    recall(bank, older, bank.residual)
    nearer = 0.0
    for i in range(bank.head.features):
        gain = abs(bank.x[i] - bank.residual[i]) - bank.steps[i]
        if abs(gain) > 1e-5:  # neither NaN nor the rounding of a kept reading
            nearer += gain
    share = (np.sign(nearer) + 1.0) / 2.0
    bank.head.persistence += (share - bank.head.persistence) / TUNING.trend_memory


@inner
def sample(bank: Bank, place: int) -> None:
    """Keep every so many readings for reference."""
    head = bank.head
    if head.clock % TUNING.trend_memory == 1:
        latest = bank.kept[head.cr_capacity + (head.next_slow - 1) % LASTING]
        if min(bank.shortlist[place].distance, bank.found.distance) > head.doubt:
            _keep(bank, head.cr_capacity + head.next_slow, place, True)
            head.next_slow = (head.next_slow + 1) % LASTING
        else:
            latest.ordinary += latest.ordinary < MOST_ORDINARY
    if head.clock % _RECENT_EVERY == 0:
        start = len(bank.kept) - RECENT
        _keep(bank, start + head.next_recent, place, True)
        older = start + (head.next_recent - TUNING.trend_memory // _RECENT_EVERY) % RECENT
        head.next_recent = (head.next_recent + 1) % RECENT
        if bank.kept[older].time > 0:
            _track_persistence(bank, older)


def lasting(distances: np.ndarray, doubt: float) -> tuple[np.ndarray, np.ndarray]:
    """Which samples the lasting reference keeps, and how many ordinary ones follow each."""
    places = np.flatnonzero((distances > doubt) | (np.arange(len(distances)) == 0))[-LASTING:]
    return places, np.minimum(np.diff(places, append=len(distances)) - 1, MOST_ORDINARY)


@lean
def drop_fitting(bank: Bank, places: np.ndarray, rows: np.ndarray, records: np.ndarray) -> int:
    """Drop from CR those of its `places` that now fit a class well, and count the rest.

    The rest move to the front of `places`, and are copied to `rows` and `records`.
    """
    count = 0
    for n in places:
        kept = bank.kept[n]
        recall(bank, n, rows[count])
        records[count] = kept
        record = records[count]
        set_reading(bank, rows[count])
        search_among(bank, _RIVALS, _RIVALS)
        place = best_place(bank)
        if bank.shortlist[place].cost < cost_of(bank, kept):
            note(bank, record, place)
        if record.distance <= bank.head.doubt / 2.0:
            kept.time = 0
        else:
            places[count] = n
            count += 1
    return count
