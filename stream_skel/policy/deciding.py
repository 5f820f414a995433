"""From the shortlist to a status: known, proposed or unknown."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.policy.kept import is_correlated
from stream_skel.policy.queries import explain
from stream_skel.policy.search import best_of, best_place
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE, Bank

KNOWN, PROPOSED, UNKNOWN = 0, 1, 2


@inner
def take_as_healthy(bank: Bank, is_text: np.ndarray, blame: np.ndarray) -> None:
    """A reading whose numbers are normal is healthy, unless its words are strange.

    Only a fault that labels taught may lie within what is normal.
    """
    found, by_text = bank.found, 0.0
    class_ = bank.classes[bank.shortlist[max(found.known, 0)].owner]
    was_proposed = class_.first_seen > 0 and class_.taught == 0
    is_doubted = found.novelty > 1.0 or (class_.alert != 0 and was_proposed)
    if is_doubted and len(is_text):
        explain(bank, blame)
        for i in range(len(blame)):
            by_text, blame[i] = by_text + blame[i] * is_text[i], 0.0
    if by_text > TUNING.text_share:
        return
    healthy = best_of(bank, NONE) if is_doubted else -1
    if healthy >= 0:
        found.known, found.novelty = healthy, min(found.novelty, 1.0)
    found.distance, found.proposal = min(found.distance, bank.head.doubt), -1
    found.explained = True


@inner
def _judge(bank: Bank) -> tuple[int, int]:
    """The status of the reading taken alone, and its skeleton's place in the shortlist."""
    found, head = bank.found, bank.head
    rejected = found.known < 0 or found.novelty > 1.0
    if found.proposal >= 0:
        wins = best_place(bank) == found.proposal
        # Where readings come in spells, a high prior says only that the last spell was long.
        if is_correlated(bank) and found.distance < (head.doubt + head.threshold) / 2.0:
            wins = False
        within_reach = bank.shortlist[found.proposal].distance <= TUNING.reach * head.threshold
        if within_reach and (wins or rejected):
            return PROPOSED, found.proposal
        if wins and rejected:  # CR then counts it toward that proposal's growth
            return UNKNOWN, found.proposal
    return UNKNOWN if rejected else KNOWN, found.known


@inner
def _end_run(bank: Bank) -> None:
    bank.head.run, bank.head.run_owner = (bank.head.run + 1) % 2**31, NONE


@inner
def decide(bank: Bank) -> tuple[int, int]:
    """The reading's status, and the place in the shortlist of the skeleton nearest to having it.

    In a correlated stream, strange readings in a row are a *run*. Once a round has given the run
    to a proposal, it keeps that name however far it wanders by small steps.
    """
    head = bank.head
    status, place = _judge(bank)
    head.strangeness += ((status != KNOWN) - head.strangeness) / TUNING.run_memory
    if head.strangeness < TUNING.run_share or not is_correlated(bank):
        _end_run(bank)
    if status != KNOWN and head.run_owner != NONE:
        own = best_of(bank, head.run_owner)
        distance = bank.shortlist[own].distance
        if distance <= TUNING.run_jump * max(head.run_distance, head.threshold / 2.0):
            head.run_distance += (distance - head.run_distance) / TUNING.run_memory
            return PROPOSED, own
        _end_run(bank)
    return status, place
