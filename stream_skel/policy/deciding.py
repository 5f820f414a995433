"""From the shortlist to a status: known, proposed or unknown."""

from stream_skel.jit.compiling import inner
from stream_skel.skeleton.bank import CORRELATED, NONE, Bank
from stream_skel.skeleton.search import best_of, best_place

KNOWN, PROPOSED, UNKNOWN = 0, 1, 2
REACH = 2.0  # thresholds out to which a proposal has a reading; a young one is still too narrow
_JUMP = 6.0  # the rise in distance from one reading to the next that ends a run
_CLAIMS = 20  # readings in a row that make a run an older proposal's


@inner
def _judge(bank: Bank) -> tuple[int, int]:
    found, head = bank.found, bank.head
    rejected = found.known < 0 or found.novelty > 1.0
    if found.proposal >= 0:
        wins = best_place(bank) == found.proposal
        # Where readings come in spells, a proposal's prior is as high as its last spell was long.
        if head.persistence > CORRELATED and found.distance < (head.doubt + head.threshold) / 2.0:
            wins = False
        if (wins or rejected) and bank.shortlist[found.proposal].distance <= REACH * head.threshold:
            return PROPOSED, found.proposal
        if wins and rejected:
            return UNKNOWN, found.proposal
    return UNKNOWN if rejected else KNOWN, found.known


@inner
def _end_run(bank: Bank) -> None:
    head = bank.head
    head.run, head.run_owner, head.run_start = (head.run + 1) % 2**31, NONE, head.clock


@inner
def decide(bank: Bank) -> tuple[int, int]:
    """The reading's status, and the place in the shortlist of the skeleton nearest to having it.

    In a stream whose neighbours are alike, an unbroken run of strange readings keeps one name,
    however far it wanders by small steps.
    """
    head = bank.head
    status, place = _judge(bank)
    head.strangeness += ((status != KNOWN) - head.strangeness) / 4.0
    if head.strangeness < 0.3 or head.persistence <= CORRELATED:
        _end_run(bank)
    if status != KNOWN and head.run_owner != NONE:
        own = best_of(bank, head.run_owner)
        distance = bank.shortlist[own].distance
        if distance <= _JUMP * max(head.run_distance, head.threshold / 2.0):
            head.run_distance += (distance - head.run_distance) / 4.0
            return PROPOSED, own
        _end_run(bank)
    elif status == PROPOSED:
        entry = bank.shortlist[place]
        if entry.owner != head.run_claimant or entry.distance > head.threshold:
            head.run_claimant, head.run_claims = entry.owner, 0
        head.run_claims += 1
        if min(head.run_claims, head.clock - head.run_start) >= _CLAIMS:
            head.run_owner, head.run_distance = entry.owner, entry.distance
            bank.classes[entry.owner].run = head.run
    return status, place
