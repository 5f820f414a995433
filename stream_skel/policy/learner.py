"""One reading's way through the bank: decide, then learn. `_one` and `_many` both come here.

What needs names or allocation is left to the caller, which reads the requests in `head.wanted`.
"""

import numpy as np

from stream_skel.jit.compiling import hot, inner, lean
from stream_skel.jit.objects import Borrowed
from stream_skel.policy.correction import has_bins
from stream_skel.policy.deciding import UNKNOWN, decide, take_as_healthy
from stream_skel.policy.labelled import learn_labelled
from stream_skel.policy.queries import explain
from stream_skel.policy.search import assess
from stream_skel.policy.tuning import TUNING
from stream_skel.policy.unlabelled import learn_unlabelled
from stream_skel.skeleton.algebra import copy
from stream_skel.skeleton.bank import NONE, Address, Bank
from stream_skel.skeleton.coordinates import scale_first_moves
from stream_skel.skeleton.costs import renew_costs
from stream_skel.skeleton.dicts import gather

REFUSED = -1
NEW_LABEL = -1
WANTS_ROOM, WANTS_BINS, WANTS_ROUND, WANTS_MERGE, WANTS_SEEDING, WANTS_LATE_VALUES = (
    1 << bit for bit in range(6)
)


@inner
def _fade_priors(bank: Bank) -> None:
    """Let the classes' recent traffic fade.

    The healthy classes give way only to each other. Otherwise a long fault would leave them so
    unlikely that it kept their readings after its repair.
    """
    skeletons, healthy = bank.skeletons, 0.0
    for k in range(1, bank.head.used):
        if skeletons[k].owner != NONE and not bank.classes[skeletons[k].owner].alert:
            healthy += skeletons[k].traffic
    for k in range(1, bank.head.used):
        if bank.classes[skeletons[k].owner].alert:
            skeletons[k].traffic *= 1.0 - TUNING.trend_memory / TUNING.prior_memory
        elif healthy > TUNING.prior_memory:
            skeletons[k].traffic *= TUNING.prior_memory / healthy
    for c in range(len(bank.classes)):
        bank.classes[c].core *= 1.0 - TUNING.trend_memory / TUNING.recent_memory
    renew_costs(bank)


@inner
def _tick(bank: Bank) -> None:
    """Count the reading, and ask the caller for what is due."""
    head = bank.head
    head.clock += 1
    if head.clock % TUNING.trend_memory == 0:
        _fade_priors(bank)
    usual = TUNING.drain * TUNING.doubtful_share * TUNING.doubtful_pressure + head.false_alarm_rate
    head.pressure = max(head.pressure - usual, 0.0)
    if len(bank.first_rows):
        if head.clock - head.repeats >= head.next_seeding or head.clock == len(bank.first_rows):
            head.wanted |= WANTS_SEEDING
    elif (
        head.pressure >= head.patience
        or head.clock - head.labelled - head.last_round >= head.period
    ):
        head.wanted |= WANTS_ROUND
    if head.live + 2 > len(bank.skeletons):
        head.wanted |= WANTS_ROOM


@inner
def _keep_for_seed(bank: Bank, label: int) -> None:
    """Add the reading to a warm-up's seed batch, unless it only repeats the one before."""
    head, n = bank.head, bank.head.clock - bank.head.repeats
    repeated = n > 0 and bank.first_labels[n - 1] == label
    for i in range(head.features):
        value, before = bank.raw[i], bank.first_rows[n - 1, i]
        repeated &= value == before or np.isnan(value)
    if repeated:
        head.repeats += 1
    elif n < len(bank.first_rows):
        bank.first_labels[n] = label
        copy(bank.raw, bank.first_rows[n])


@inner
def _note_features(bank: Bank) -> None:
    """Note each feature's step from the reading before, and ask the caller to keep late ones."""
    late = False
    for i in range(bank.head.features):
        absent = np.isnan(bank.x[i])
        bank.steps[i] = abs(bank.x[i] - bank.previous[i])
        bank.previous[i] = bank.previous[i] if absent else bank.x[i]
        late |= (bank.late[i] != 0) & ~absent
    bank.head.wanted |= WANTS_LATE_VALUES * late


@inner
def _observe(bank: Bank, label: int, blame: np.ndarray) -> tuple[int, int, bool]:
    """Decide on the reading just assessed, and learn it. Returns class, status and alert flag."""
    head, warming = bank.head, len(bank.first_rows) > 0
    status, place = decide(bank)
    owner = NONE if status == UNKNOWN else bank.shortlist[place].owner
    flagged = owner == NONE or bank.classes[owner].alert != 0
    if flagged and len(blame):
        explain(bank, blame)
    scale_first_moves(bank, bank.raw)
    if warming:
        _keep_for_seed(bank, label)
    _note_features(bank)
    bank.found.owner = label if label != NONE else owner
    class_ = bank.classes[bank.found.owner]
    class_.size += 1
    class_.last_seen = head.clock
    if label != NONE:
        head.wanted |= WANTS_MERGE * learn_labelled(bank, label, status, place)
        missed = bank.found.rivals > 1 and bank.shortlist[bank.found.known].owner != label
        head.wanted |= WANTS_BINS * (missed and not has_bins(bank))
    elif place >= 0 and not warming:
        learn_unlabelled(bank, status, place)
    bank.found.current = bank.found.explained = False
    _tick(bank)
    return owner, status, flagged


@hot
def observe_one(
    bank: Address, reading: Borrowed, keys: Borrowed, label: int
) -> tuple[int, int, float, int]:
    """The class, status and novelty of a reading to `gather`, and the learner's requests."""
    if not (gather(bank, reading, keys) and assess(bank, bank.gathered)):
        return NONE, REFUSED, 0.0, 0
    novelty = bank.found.novelty
    owner, status, _ = _observe(bank, label, bank.single[:0])
    return owner, status, novelty, bank.head.wanted


@lean
def observe_rows(
    bank: Bank,
    rows: np.ndarray,
    given: np.ndarray,
    labels: np.ndarray,
    known: tuple[np.ndarray, np.ndarray],
    start: int,
    first_code: int,
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Observe rows from `start` until the caller is needed. Returns the first row not observed.

    Row n's class is `labels[given[n]]`, or none if `given` is empty. `known` has the rows whose
    numbers are known to be normal, and the columns that stand for text; either may be empty.
    """
    explained, is_text = known
    codes, status, novelty, flagged, blame = out
    for n in range(start, len(rows)):
        label = labels[given[n]] if len(given) else NONE
        if label == NEW_LABEL or bank.head.wanted:
            return n
        assess(bank, rows[n])
        novelty[n] = bank.found.novelty
        if len(explained) and explained[n] and label == NONE:
            take_as_healthy(bank, is_text, blame[n])
        owner, status[n], flagged[n] = _observe(bank, label, blame[n])
        codes[n] = first_code + owner if owner != NONE else 0
    return len(rows)
