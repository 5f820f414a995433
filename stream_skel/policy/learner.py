"""One reading's way through the bank: decide, then learn. `_one` and `_many` both come here."""

import numpy as np

from stream_skel.jit.compiling import hot, inner, lean
from stream_skel.jit.objects import Borrowed
from stream_skel.policy.assessing import assess
from stream_skel.policy.deciding import UNKNOWN, decide
from stream_skel.policy.labelled import learn_labelled
from stream_skel.policy.queries import explain
from stream_skel.policy.unlabelled import learn_unlabelled
from stream_skel.skeleton.bank import NONE, Address, Bank
from stream_skel.skeleton.coordinates import wake
from stream_skel.skeleton.costs import renew_costs
from stream_skel.skeleton.dicts import gather

REFUSED = -1
NEW_LABEL = -1
WANTS_ROOM, WANTS_ROUND, WANTS_MERGE, WANTS_SEEDING = 1, 2, 4, 8
TRAFFIC_MEMORY, CORE_MEMORY = 4096.0, 256.0
_EPOCH = 64  # readings between two renewals of the priors
_USUAL_PRESSURE = 0.09  # half as much again as doubtful readings add to it when all is well


@inner
def _tick(bank: Bank) -> None:
    """Count the reading, let the priors decay, and ask the caller for what is due."""
    head = bank.head
    head.clock += 1
    if head.clock % _EPOCH == 0:
        for k in range(1, head.used):
            bank.skeletons[k].traffic *= 1.0 - _EPOCH / TRAFFIC_MEMORY
        for class_ in bank.classes:
            class_.core *= 1.0 - _EPOCH / CORE_MEMORY
        renew_costs(bank)
    head.pressure = max(head.pressure - _USUAL_PRESSURE - head.false_alarm_rate, 0.0)
    if len(bank.first_rows):
        head.wanted |= WANTS_SEEDING * (head.clock >= head.next_seeding)
    elif (
        head.pressure >= head.patience
        or head.clock - head.labelled - head.last_round >= head.period
    ):
        head.wanted |= WANTS_ROUND
    if head.live + 2 > len(bank.skeletons):
        head.wanted |= WANTS_ROOM


@inner
def _compare_with_previous(bank: Bank) -> None:
    repeated = True
    for i in range(bank.head.features):
        same, absent = bank.x[i] == bank.previous[i], np.isnan(bank.x[i])
        repeated &= same | absent
        bank.unchanged[i] = (bank.unchanged[i] + same) * (same | absent)
        bank.steps[i] = abs(bank.x[i] - bank.previous[i])
        bank.previous[i] = bank.previous[i] if absent else bank.x[i]
    bank.found.repeated = repeated


@inner
def _observe(bank: Bank, label: int, blame: np.ndarray) -> tuple[int, int, bool]:
    """Decide on the reading just looked at, and learn it. Returns class, status and alert flag."""
    head, warming = bank.head, len(bank.first_rows) > 0
    status, place = decide(bank)
    owner = NONE if status == UNKNOWN else bank.shortlist[place].owner
    flagged = owner == NONE or bank.classes[owner].alert != 0
    if flagged and len(blame):
        explain(bank, blame)
    wake(bank, bank.raw)
    if head.clock < len(bank.first_rows):
        bank.first_labels[head.clock] = label
        for i in range(head.features):
            bank.first_rows[head.clock, i] = bank.raw[i]
    _compare_with_previous(bank)
    class_ = bank.classes[label if label != NONE else owner]
    class_.size += 1
    class_.last_seen = head.clock
    if label != NONE:
        head.wanted |= WANTS_MERGE * learn_labelled(bank, label, status, place)
    elif place >= 0 and not warming:
        learn_unlabelled(bank, status, place)
    bank.found.current = False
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
    start: int,
    first_code: int,
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Observe rows from `start` until the caller is needed. Returns the first row not observed.

    Row n's class is `labels[given[n]]`, or none if `given` is empty.
    """
    codes, status, novelty, flagged, blame = out
    for n in range(start, len(rows)):
        label = labels[given[n]] if len(given) else NONE
        if label == NEW_LABEL or bank.head.wanted:
            return n
        assess(bank, rows[n])
        novelty[n] = bank.found.novelty
        owner, status[n], flagged[n] = _observe(bank, label, blame[n])
        codes[n] = first_code + owner if owner != NONE else 0
    return len(rows)
