"""One reading's way through the bank: decide, then learn. `_one` and `_many` both come here."""

import numpy as np

from stream_skel.compiling import inner, kernel
from stream_skel.skeleton.algebra import blend
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.coordinates import wake
from stream_skel.skeleton.correction import correct, posterior, weigh
from stream_skel.skeleton.disturbance import full_disturbance, measure, rotation_disturbance, shares
from stream_skel.skeleton.lanes import LANES, load, store, total, zeros
from stream_skel.skeleton.memory import doubt_of, sample, to_cr
from stream_skel.skeleton.perturbation import (
    MEMORY,
    absorb,
    decompose,
    follow,
    pool,
    price,
    publish,
)
from stream_skel.skeleton.search import best_of, best_place, look
from stream_skel.skeleton.slots import anchor, open_slot

KNOWN, PROPOSED, UNKNOWN = 0, 1, 2
REFUSED = -1
NEW_LABEL = -1
WANTS_ROOM, WANTS_ROUND, WANTS_MERGE, WANTS_SEEDING = 1, 2, 4, 8
DOUBTFUL_SHARE = 0.15
AGREEING_LABELS = 3
EPOCH = 64
CORE_MEMORY = 256.0
REFERENCE_EVERY = 8


@inner
def _decide(bank: Bank) -> tuple[int, int]:
    """The reading's status, and the place in the shortlist of the skeleton nearest to having it."""
    found, head = bank.found, bank.head
    if found.proposal >= 0:
        rival = bank.shortlist[found.proposal]
        wins = best_place(bank) == found.proposal
        if (
            head.persistence > bank.tune[117]
            and found.known >= 0
            and found.distance < head.doubt + bank.tune[116] * (head.threshold - head.doubt)
        ):
            wins = False
        if (wins or found.novelty > 1.0) and rival.distance <= head.threshold * bank.tune[22]:
            return PROPOSED, found.proposal
        if wins and found.novelty > 1.0:
            return UNKNOWN, found.proposal
    return (KNOWN if found.known >= 0 and found.novelty <= 1.0 else UNKNOWN), found.known


@inner
def _follow_run(bank: Bank, status: int, place: int) -> tuple[int, int]:
    """Give an unbroken run of strange readings one name, however far it wanders by small steps."""
    head = bank.head
    head.strangeness += ((status != KNOWN) - head.strangeness) / 4.0
    if head.strangeness < 0.3 or head.persistence < bank.tune[82]:
        head.run, head.run_owner, head.run_start = (head.run + 1) % 2**31, NONE, head.clock
    if status == KNOWN:
        return status, place
    if head.run_owner != NONE:
        own = best_of(bank, head.run_owner)
        distance = bank.shortlist[own].distance
        smooth = distance <= bank.tune[83] * max(head.run_distance, head.threshold)
        head.run_distance += (distance - head.run_distance) / 4.0
        if smooth:
            return PROPOSED, own
        head.run, head.run_owner, head.run_start = (head.run + 1) % 2**31, NONE, head.clock
    elif status == PROPOSED:
        entry = bank.shortlist[place]
        if entry.owner != head.run_claimant or entry.distance > bank.tune[84] * head.threshold:
            head.run_claimant, head.run_claims = entry.owner, 0
        head.run_claims += 1
        if head.run_claims >= bank.tune[85] and head.clock - head.run_start >= bank.tune[85]:
            head.run_owner, head.run_distance = entry.owner, entry.distance
            bank.classes[entry.owner].run = head.run
    return status, place


@inner
def _calibrate(bank: Bank) -> None:
    """Nudge the thresholds toward the false alarm rate, unless rejections come as an event."""
    head, found = bank.head, bank.found
    rate, rejected = head.false_alarm_rate, found.novelty > 1.0
    head.rejections += (rejected - head.rejections) * min(rate, 0.1) / 2.0
    if head.rejections > 3.5 * rate or head.persistence > bank.tune[23] or len(bank.first_rows):
        return
    pace = bank.tune[24] / np.sqrt(head.features + 4.0)
    head.stretch = min(max(head.stretch * (1.0 + pace * (rejected - rate)), 0.5), 1.5)
    doubt = head.doubt * (1.0 + 0.1 * pace * ((found.distance > head.doubt) - DOUBTFUL_SHARE))
    head.doubt = min(max(doubt, 0.01 * head.threshold), head.threshold)


@inner
def _start_skeleton(bank: Bank, owner: int, parent: int) -> None:
    """A skeleton at the reading, with its parent's axes until it has readings of its own."""
    if parent != NONE:
        measure(bank, parent)
    for i in range(bank.head.features):
        bank.previous[i] = bank.x[i]
        if np.isnan(bank.x[i]):
            bank.previous[i] = 0.0 if parent == NONE else bank.means[parent, i] + bank.residual[i]
    k = open_slot(
        bank, owner, bank.skeletons[parent].family if parent != NONE else bank.classes[owner].serial
    )
    if k == NONE:
        return
    skeleton = bank.skeletons[k]
    skeleton.count = skeleton.traffic = 1.0
    for i in range(bank.head.features):
        bank.means[k, i] = bank.previous[i]
    if parent == NONE:
        decompose(bank, k)
    else:
        blend(
            bank.axes[k],
            0.0 if k != parent else 1.0,
            bank.axes[parent],
            1.0 if k != parent else 0.0,
        )
        for i in range(bank.head.features):
            bank.eigenvalues[k, i] = bank.eigenvalues[parent, i]
        publish(bank, k)
        price(bank, k)


@inner
def _vote(bank: Bank, place: int, label: int, own: int) -> None:
    """Count a label toward naming the class at `place`, if nobody has named that class yet."""
    entry = bank.shortlist[place]
    class_ = bank.classes[bank.skeletons[entry.skeleton].owner]
    if (
        not class_.unnamed
        or bank.classes[label].proposed
        or bank.skeletons[entry.skeleton].owner == label
    ):
        return
    if own >= 0:  # a reading that its label's class explains well says nothing about this one
        rival = bank.shortlist[own]
        if bank.skeletons[rival.skeleton].count > 20.0 and rival.distance <= bank.head.threshold:
            return
    if class_.lead <= 0:
        class_.vote, class_.lead = label, 0
    class_.lead += 1 if class_.vote == label else -2
    if class_.lead >= AGREEING_LABELS:
        bank.head.wanted |= WANTS_MERGE


@inner
def _learn_labelled(bank: Bank, label: int, status: int, place: int) -> None:
    head = bank.head
    listed = bank.found.listed
    own = best_of(bank, label)
    if own >= 0 and not bank.classes[label].proposed:
        correct(bank, weigh(bank) if own >= listed else bank.found.known, label)
    head.labelled += 1
    if status != UNKNOWN and place != own:
        _vote(bank, place, label, own)
    if own < 0:
        _start_skeleton(bank, label, NONE)
        return
    entry = bank.shortlist[own]
    k, skeleton = entry.skeleton, bank.skeletons[entry.skeleton]
    sample(bank, own)
    if own == bank.found.known:
        _calibrate(bank)
    bank.classes[label].core += entry.distance <= head.doubt
    missed = (
        own != bank.found.known
        and entry.distance > bank.tune[25] * head.doubt
        and skeleton.count >= bank.tune[26]
    )
    if missed:
        missed = (
            bank.classes[label].skeletons
            < 1 + bank.classes[label].size / (bank.tune[37] * head.features + 1e-9)
            and bank.classes[label].skeletons < bank.tune[38]
        )
    if missed or entry.distance > bank.tune[27] * head.threshold:
        _start_skeleton(bank, label, k)
    else:
        measure(bank, k)
        skeleton.traffic += 1.0
        absorb(bank, k, 1.0, 1.0 / min(skeleton.count + 1.0, bank.tune[28]))
        _settle(bank, k)
    if head.labelled > head.pooled_at + min(head.pooled_at // 4 + 32, 4096):
        pool(bank)


@inner
def _settle(bank: Bank, k: int) -> None:
    follow(bank, k)
    skeleton = bank.skeletons[k]
    if not skeleton.anchored and skeleton.count >= 64.0:
        anchor(bank, k)


@inner
def _pace(bank: Bank, k: int) -> float:
    """How far toward the reading just measured skeleton k's mean should move.

    Readings that keep pushing one way are drift if they keep their spread along that way, and are
    followed faster. If the spread grows, a second group is pulling, and the mean holds still.
    """
    skeleton, z = bank.skeletons[k], bank.whitened
    along = length = zeros(bank.pushes)
    for block in range(0, len(z), LANES):
        push, step = load(bank.pushes, (k, block)), load(z, (block,))
        along += push * step
        length += push * push
        store(bank.pushes, (k, block), push + (zeros(bank.pushes) + step - push) * (1.0 / 64.0))
    squared = total(length) + 1e-12
    off = total(along) - squared
    skeleton.breadth += (min(off * off / squared, 9.0) - skeleton.breadth) / 64.0
    urgency = min(max((squared - bank.head.features / 64.0) / bank.tune[103], 0.0), 1.0)
    if skeleton.breadth > bank.tune[33] and not bank.classes[skeleton.owner].proposed:
        bank.head.pressure += 0.25 * (skeleton.breadth > 1.8 and urgency > 0.0)
        return bank.tune[34] * (1.0 - urgency)
    return bank.tune[34] + urgency * bank.tune[104]


@inner
def _absorb_unlabelled(bank: Bank, k: int, weight: float, pace: float) -> None:
    """`absorb`, except that a feature frozen on one value keeps the variance it had at the anchor."""
    variances, covariance = bank.work[4, 3], bank.covariances[k]
    for i in range(bank.head.features):
        frozen = bank.x[i] == bank.previous[i] and bank.skeletons[k].anchored
        variances[i] = (
            min(covariance[i, i], bank.anchor_covariances[k, i, i]) if frozen else -np.inf
        )
        if frozen and bank.residual[i] ** 2 < variances[i]:
            bank.residual[i] = 0.0
    absorb(bank, k, weight, pace)
    for i in range(bank.head.features):
        covariance[i, i] = max(covariance[i, i], variances[i])


@inner
def _learn_unlabelled(bank: Bank, status: int, place: int) -> None:
    head, entry = bank.head, bank.shortlist[place]
    k, skeleton, class_ = entry.skeleton, bank.skeletons[entry.skeleton], bank.classes[entry.owner]
    repeated = True
    for i in range(head.features):
        repeated &= bank.x[i] == bank.previous[i] or np.isnan(bank.x[i])
    distance = entry.distance if class_.proposed else bank.found.distance
    rejected = status == UNKNOWN or distance > head.threshold
    if repeated and not rejected:  # a frozen sensor tells nothing new
        skeleton.traffic += 1.0
        return
    doubtful = rejected or distance > doubt_of(bank, k)
    if class_.proposed and status != UNKNOWN and skeleton.doubted < 0.4:
        class_.doubt = min(class_.doubt * (1.0 + bank.tune[78] * (doubtful - DOUBTFUL_SHARE)), 1.0)
    if doubtful:
        to_cr(bank, place, rejected)
    sample(bank, place)
    if status != PROPOSED:
        _calibrate(bank)
    skeleton.doubted += (doubtful - skeleton.doubted) / 32.0
    class_.core += not doubtful
    skeleton.traffic += status != UNKNOWN
    if distance > bank.tune[30] * head.threshold:
        return
    measure(bank, k)
    pace, weight = _pace(bank, k), min(skeleton.count * bank.tune[32] / MEMORY, 1.0)
    if rejected:
        pace, weight = pace * (skeleton.breadth <= bank.tune[33] and pace > bank.tune[34]), 0.0
    elif class_.proposed and skeleton.count < bank.tune[29]:
        pace, weight = max(pace, 1.0 / (skeleton.count + 1.0)), 1.0
    elif doubtful and skeleton.doubted > bank.tune[31]:
        weight = 0.0  # an intruder at the edge shows as too many doubtful readings
    _absorb_unlabelled(bank, k, weight, pace)
    _settle(bank, k)


@inner
def _tick(bank: Bank) -> None:
    """Count the reading, let the priors decay, and ask the caller for what is due."""
    head = bank.head
    head.clock += 1
    if head.clock % EPOCH == 0:
        for k in range(1, head.used):
            bank.skeletons[k].traffic *= 1.0 - EPOCH / bank.tune[35]
            price(bank, k)
        for class_ in bank.classes:
            class_.core *= 1.0 - EPOCH / CORE_MEMORY
    head.pressure = max(head.pressure - bank.tune[36] - head.false_alarm_rate, 0.0)
    if len(bank.first_rows):
        head.wanted |= WANTS_SEEDING * (head.clock == head.next_seeding)
    elif head.pressure >= head.patience or head.clock - head.last_round >= head.period:
        head.wanted |= WANTS_ROUND
    if head.live + 2 > len(bank.skeletons):
        head.wanted |= WANTS_ROOM


@inner
def _observe(bank: Bank, label: int, blame: np.ndarray) -> tuple[int, int, bool]:
    """Decide on the reading just looked at and learn it. Returns class, status and alert flag."""
    status, place = _decide(bank)
    status, place = _follow_run(bank, status, place)
    owner = NONE if status == UNKNOWN else bank.skeletons[bank.shortlist[place].skeleton].owner
    flagged = owner == NONE or bank.classes[owner].alert != 0
    if flagged and len(blame):
        explain(bank, blame)
    wake(bank)
    if len(bank.first_rows):
        bank.first_labels[bank.head.clock] = label
        for i in range(bank.head.features):
            bank.first_rows[bank.head.clock, i] = bank.raw[i]
    class_ = bank.classes[label if label != NONE else owner]
    class_.size += 1
    class_.last_seen = bank.head.clock
    if label != NONE:
        _learn_labelled(bank, label, status, place)
    elif place >= 0 and len(bank.first_rows) == 0:
        _learn_unlabelled(bank, status, place)
    for i in range(bank.head.features):
        bank.previous[i] = bank.x[i]
    bank.found.current = False
    _tick(bank)
    return owner, status, flagged


@inner
def explain(bank: Bank, out: np.ndarray) -> None:
    """Each feature's share of the disturbance of the nearest healthy, or else known, class."""
    listed = bank.found.listed
    place = best_of(bank, NONE)
    place = bank.found.known if place < 0 else place
    if place >= 0:
        shares(bank, bank.shortlist[place].skeleton, out)
    bank.found.listed = listed


@kernel
def observe_one(bank: Bank, packed: bytes, label: int) -> tuple[int, int, float, int]:
    """The class, status and novelty of a reading packed as doubles, and the learner's requests."""
    if not look(bank, np.frombuffer(packed, np.float64)):
        return NONE, REFUSED, 0.0, 0
    novelty = bank.found.novelty
    owner, status, _ = _observe(bank, label, bank.single[:0])
    return owner, status, novelty, bank.head.wanted


@kernel
def observe_rows(
    bank: Bank,
    rows: np.ndarray,
    given: np.ndarray,
    labels: np.ndarray,
    start: int,
    first_code: int,
    codes: np.ndarray,
    status: np.ndarray,
    novelty: np.ndarray,
    flagged: np.ndarray,
    blame: np.ndarray,
) -> int:
    """Observe rows from `start` until the caller is needed. Returns the first row not observed."""
    for n in range(start, len(rows)):
        label = labels[given[n]] if len(given) else NONE
        if label == NEW_LABEL or bank.head.wanted:
            return n
        look(bank, rows[n])
        novelty[n] = bank.found.novelty
        owner, status[n], flagged[n] = _observe(bank, label, blame[n])
        codes[n] = first_code + owner if owner != NONE else 0
    return len(rows)


@kernel
def predict_one(bank: Bank, packed: bytes) -> tuple[int, float]:
    """The best known class of a reading packed as doubles, and its novelty."""
    if not look(bank, np.frombuffer(packed, np.float64)):
        return REFUSED, 0.0
    found = bank.found
    if found.known < 0:
        return NONE, 0.0
    return bank.skeletons[bank.shortlist[found.known].skeleton].owner, found.novelty


@kernel
def predict_rows(
    bank: Bank, rows: np.ndarray, owners: np.ndarray, novelty: np.ndarray, odds: np.ndarray
) -> None:
    """Each row's best known class and novelty and, if `odds` has rows, each class's posterior.

    A row with no feature gets NONE. Odds are relative to the best class's.
    """
    found = bank.found
    for n in range(len(rows)):
        if look(bank, rows[n]) and found.known >= 0:
            best = bank.shortlist[found.known]
            owners[n], novelty[n] = bank.skeletons[best.skeleton].owner, found.novelty
            if len(odds):
                posterior(bank, weigh(bank), odds[n])


@kernel
def explain_row(bank: Bank, row: np.ndarray, out: np.ndarray) -> None:
    if look(bank, row):
        explain(bank, out)


@kernel
def disturbances(bank: Bank, row: np.ndarray, out: np.ndarray) -> None:
    """Lower each `out[class]` to that class's least disturbance; `out[NONE]` is the trial slot's."""
    if look(bank, row):
        for k in range(bank.head.used):
            if bank.skeletons[k].owner != NONE:
                disturbance = full_disturbance(measure(bank, k)[0], bank.head.features)
                if bank.head.rotation:
                    disturbance = rotation_disturbance(bank, k)
                owner = bank.skeletons[k].owner if k != NONE else NONE
                out[owner] = min(out[owner], disturbance)
