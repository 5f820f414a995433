"""Learning from a reading with a label: absorb it, or start a skeleton where the class has none."""

from stream_skel.jit.compiling import inner
from stream_skel.policy.correction import correct, weigh
from stream_skel.policy.deciding import UNKNOWN
from stream_skel.policy.drift import adapt_threshold, update_axes
from stream_skel.policy.kept import sample
from stream_skel.policy.search import best_of
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.disturbance import load_residual
from stream_skel.skeleton.perturbation import absorb
from stream_skel.skeleton.shrinkage import pool
from stream_skel.skeleton.slots import start_at_reading


@inner
def _vote(bank: Bank, place: int, label: int, own: int) -> bool:
    """Count a label toward naming the class at `place`. Returns whether the labels now agree."""
    owner = bank.shortlist[place].owner
    class_ = bank.classes[owner]
    if not class_.unnamed or owner == label or bank.classes[label].proposed:
        return False
    if own >= 0:  # a reading that its label's class explains well says nothing about this one
        rival = bank.shortlist[own]
        if (
            bank.skeletons[rival.skeleton].count > 2 * TUNING.fewest
            and rival.distance <= bank.head.threshold
        ):
            return False
    # The tail of a class that is labelled all the time must not add up to naming its neighbour.
    since = bank.classes[class_.vote].taught - class_.voted_at
    strays = TUNING.stray_labels * bank.head.false_alarm_rate
    class_.lead -= strays * max(since - 1, 0)
    if class_.lead <= 0.0:
        class_.vote, class_.lead = label, 0.0
    worth = 1.0 if strays * bank.classes[label].taught < 1.0 else TUNING.much_taught_worth
    class_.lead += worth if class_.vote == label else -TUNING.dissent
    class_.voted_at = bank.classes[class_.vote].taught
    return class_.lead >= TUNING.agreed


@inner
def _starts_skeleton(bank: Bank, label: int, own: int) -> bool:
    """Whether the reading, whose class's best place is `own`, needs a skeleton of its own.

    A skeleton needs readings in proportion to the features, so only a far reading starts one
    before its class has that many.
    """
    head, class_, distance = bank.head, bank.classes[label], bank.shortlist[own].distance
    earned = class_.size > TUNING.rows_a_feature * head.features * (class_.skeletons - 1)
    missed = own != bank.found.known and distance > head.doubt
    return distance > TUNING.far * head.threshold or (missed and earned)


@inner
def learn_labelled(bank: Bank, label: int, status: int, place: int) -> bool:
    """Learn the reading as one of class `label`; `decide` gave it `status` and `place`.

    Returns whether the labels now agree on the name of a class that had none.
    """
    head, found, class_ = bank.head, bank.found, bank.classes[label]
    head.labelled += 1
    class_.taught += 1
    listed, own = found.listed, best_of(bank, label)
    agreed = status != UNKNOWN and _vote(bank, place, label, own)
    k = NONE if own < 0 else bank.shortlist[own].skeleton
    if own >= 0:
        if not class_.proposed:  # if `best_of` has only now listed the class, weigh it too
            correct(bank, weigh(bank) if own >= listed else found.known, label)
        sample(bank, own)
        if own == found.known:
            adapt_threshold(bank)
        class_.core += bank.shortlist[own].distance <= head.doubt
    if own < 0 or _starts_skeleton(bank, label, own):
        start_at_reading(bank, label, k)
    else:
        skeleton = bank.skeletons[k]
        skeleton.traffic += 1.0
        skeleton.least_share = 0.0  # labels may narrow it, as its siblings take over its edges
        load_residual(bank, k)
        absorb(bank, k, 1.0, 1.0 / min(skeleton.count + 1.0, TUNING.recent_memory))
        update_axes(bank, k)
    # The pooled covariance changes little until the labels have doubled.
    if head.labelled > head.pooled_at + min(head.pooled_at + TUNING.fewest, TUNING.prior_memory):
        pool(bank)
    return agreed
