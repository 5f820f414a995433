"""Questions about readings that are not learnt: predictions, probabilities and memberships."""

import numpy as np

from stream_skel.model.insight import cr_places, kept_rows
from stream_skel.model.records import Label
from stream_skel.model.register import Register
from stream_skel.policy import queries
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.fitting import fit_spare_for_query


def predictions(
    bank: Bank, rows: np.ndarray, classes: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's best known class (NONE if it cannot be judged), novelty and odds of `classes`."""
    results = (
        np.zeros(len(rows), np.int64),
        np.zeros(len(rows)),
        np.zeros((len(rows) * (classes > 0), classes)),
    )
    queries.predict_rows(bank, rows, *results)
    return results


def probabilities(register: Register, rows: np.ndarray) -> tuple[list[Label], np.ndarray]:
    """The known classes, and each row's probabilities."""
    slots = sorted(register.taken(proposed=False))
    odds = predictions(register.bank, rows, len(register.names))[2]
    return [register.name(slot) for slot in slots], odds[:, slots]


def memberships(register: Register, row: np.ndarray) -> dict[Label, float]:
    bank = register.bank
    rejected = cr_places(bank)
    rejected = rejected[bank.kept["rides"][rejected] == 0]
    bank.skeletons[NONE] = 0
    if len(rejected):
        bank.skeletons[NONE]["owner"] = register.commonest()
        fit_spare_for_query(bank, kept_rows(bank, rejected))
    disturbances = np.full(len(register.names), np.inf)
    queries.disturbances(bank, row, disturbances)
    slots = [*register.taken(), NONE]
    terms = disturbances[slots]
    counted = np.isfinite(terms)
    whole = terms[counted].sum()
    # With one term, or nothing disturbed, (37) says nothing: each term then has it in full.
    degrees = 1 - terms / whole if whole > 0 and counted.sum() > 1 else np.ones(len(terms))
    buffer = register.unused("CR-", 1)[1] if "CR" in register.slots else "CR"
    names = [*map(register.name, slots[:-1]), buffer]
    return dict(zip(names, np.where(counted, degrees, 0.0).tolist(), strict=True))
