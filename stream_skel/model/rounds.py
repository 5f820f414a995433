"""CR's rounds: return what now fits, cluster the rest, and extend a class or propose one."""

from typing import Any

import numpy as np

from stream_skel.clustering.partition import partition
from stream_skel.model.register import Register
from stream_skel.model.settings import Settings
from stream_skel.policy import fission
from stream_skel.policy.kept import give_back
from stream_skel.policy.sampling import chi_square, filled
from stream_skel.policy.trial import (
    CANDIDATE,
    FEWEST,
    GONE,
    WIDE,
    case_of,
    nearness,
    traffic_at,
    try_cluster,
)
from stream_skel.skeleton.anchors import restore_anchor
from stream_skel.skeleton.bank import CORRELATED, KEPT, NONE
from stream_skel.skeleton.coordinates import raw_units
from stream_skel.skeleton.costs import renew_costs
from stream_skel.skeleton.fitting import fit_one, measured
from stream_skel.skeleton.slots import add_skeleton

PATIENCE = 12.0  # CR's surplus that calls a round; up to tenfold while such calls are vain
_MOST_CLUSTERS = 8
_EVIDENCE = 10.0  # nats
_FEWEST_UNSURE = 25  # members of a proposal that is wide, or whose neighbours in time are alike

Candidate = dict[str, Any]  # the fields of `trial.CANDIDATE`


def _is_scatter(c: Candidate) -> bool:
    """Whether a candidate is only a slice of outliers that lie everywhere."""
    sparse = c["rate"] < (0.1 if c["width"] > WIDE else 0.05)
    if sparse and c["rejected"] > 0.5 and c["crowded"] > 0.3:
        return True
    around = c["surrounds"] and c["rate"] < 0.25
    return c["width"] > WIDE and (around or (c["width"] > 2 * WIDE and c["rate"] < 0.1))


class Round:
    """One round, which `hold` runs."""

    def __init__(self, register: Register, settings: Settings) -> None:
        self.register, self.settings, self.bank = register, settings, register.bank
        self.head, self.features = self.bank.head, len(self.bank.order)
        self.now = int(self.head["clock"])
        self.correlated = bool(self.head["persistence"] > CORRELATED)
        # The distance within which the parts of one new class may lie. Where the known classes
        # have many modes, a new one is taken to have them too.
        classes = self.bank.classes
        known = classes["skeletons"][(classes["serial"] > 0) & (classes["proposed"] == 0)]
        self.kinship = 1.3 * float(
            self.head["threshold"] * max(known.sum() / max(len(known), 1), 1)
        )

    def hold(self) -> None:
        head, pressed = self.head, self.head["pressure"] >= self.head["patience"]
        # On a stream that has long been quiet, CR is clustered only at every fourth call by time.
        resting = not pressed and head["idle_rounds"] >= 8 and head["idle_rounds"] % 4
        fruitful = self._split() | (not resting and self._recluster())
        head["last_round"], head["pressure"] = self.now - head["labelled"], 0.0
        head["idle_rounds"] = 0 if fruitful else head["idle_rounds"] + 1
        in_vain = pressed and not fruitful
        head["patience"] = min(1.5 * head["patience"], 10 * PATIENCE) if in_vain else PATIENCE

    def _split(self) -> bool:
        """Propose the part of a skeleton that has left the rest."""
        bank = self.bank
        rows, gone = np.empty((fission.MOST, self.features)), np.empty(fission.MOST, np.bool_)
        k, count = fission.find_fission(bank, self.kinship, rows, gone)
        if k == NONE:
            return False
        rows, gone, skeleton = rows[:count][::-1], gone[:count][::-1], bank.skeletons[k]
        traffic = float(skeleton["traffic"])
        if bank.classes[skeleton["owner"]]["proposed"]:
            fit_one(bank, k, rows[~gone])
        else:
            bank.means[k, : self.features] = filled(rows)[~gone].mean(0)
            restore_anchor(bank, k)
        skeleton["traffic"] = traffic * (1 - gone.mean())
        renew_costs(bank)
        # What was kept with the skeleton while it straddled both groups no longer describes it.
        bank.kept["time"][(bank.kept["skeleton"] == k) & (bank.kept["time"] > 0)] = 0
        self._extend(self._propose(rows[gone], self.now), rows[gone], traffic * gone.mean())
        return True

    def _recluster(self) -> bool:
        bank, settings = self.bank, self.settings
        times = bank.kept["time"][: settings.cr_capacity]
        places = times.argsort(kind="stable")[np.count_nonzero(times == 0) :]
        rows, cr = np.empty((len(places), self.features)), np.empty(len(places), KEPT)
        count = give_back(bank, places, rows, cr) if len(places) >= FEWEST else 0
        if count < FEWEST:
            return False
        places, rows, cr = places[:count], rows[:count], cr[:count]
        # More clusters than there can be classes: a trial regrows each, but cannot part one.
        clusters = min(max(count // FEWEST, 2), _MOST_CLUSTERS)
        parts = partition(filled(rows), clusters, settings.clusterer, settings.seed, thorough=False)
        lateness = np.bincount(parts, cr["time"]) / np.bincount(parts)
        case, results = case_of(rows, cr, parts), np.zeros(1, CANDIDATE)
        for part in np.argsort(-lateness, kind="stable").tolist():
            if try_cluster(bank, case, part, results):
                candidate = dict(zip(CANDIDATE.names or (), results[0].item(), strict=True))
                members = np.flatnonzero(case.slots == NONE)
                settled = members[self._settle(candidate, rows.take(members, 0))]
                if len(settled):
                    bank.kept["time"][places[settled]] = 0
                    gone = bank.kept["time"][places] == 0
                    parts[gone | (bank.skeletons["owner"][cr["skeleton"]] == NONE)] = GONE
        return bool(parts.min() == GONE)

    def _is_new(self, c: Candidate, unbroken: bool) -> bool:
        """Whether a candidate is more than the tails of the classes that there are."""
        one_sided = c["rate"] * (self.now + 1 - c["onset"]) > 2.5 * c["mirrored"]
        if c["evidence"] > _EVIDENCE and (one_sided or c["rejected"] > 0.5):
            return True
        # Too rare for the reference to testify, but compact, and clear of every class.
        compact = c["gain"] > 2 if c["width"] < 2 else c["gain"] > 10 and c["size"] >= 2 * FEWEST
        if compact and one_sided and c["detached"] > 0.75 and c["excess"] > 1.5 and not c["seeded"]:
            return True
        return unbroken and min(c["rejected"], c["novel"]) > 0.5

    def _settle(self, c: Candidate, rows: np.ndarray) -> np.ndarray:
        """Make a candidate a skeleton of some class, if it deserves it. Returns which rows went."""
        bank, head, taken = self.bank, self.head, np.zeros(len(rows), np.bool_)
        if _is_scatter(c):
            return taken
        unbroken = self.correlated and c["unbroken"] > 0.5
        new, parent = self._is_new(c, unbroken), int(bank.skeletons[c["parent"]]["owner"])
        owner = NONE
        if new or (c["rejected"] > 0.5 and bank.classes[parent]["proposed"]):
            owner = self._kin(c, rows, unbroken, new)
        elif c["seeded"] >= 3 and c["excess"] < 3 and c["gain"] > 5 and c["rejected"] > 0.25:
            # The seed batch had such readings, as often: its skeletons just fitted them badly.
            owner = NONE if self.correlated else parent
        unsure = self.correlated or c["width"] > WIDE
        if owner == NONE and (not new or (unsure and len(rows) < _FEWEST_UNSURE)):
            return taken
        if c["rejected"] > 0.5 and fission.two_groups(bank, NONE, rows, taken) ** 2 > self.kinship:
            taken = taken == (taken.mean() >= 0.5)  # the smaller group waits for the next round
        else:
            taken[:] = True
        owner = owner or self._propose(rows[taken], c["onset"])
        k = self._extend(owner, rows[taken], traffic_at(bank, c["rate"]) * taken.mean())
        if unbroken and k != NONE:
            bank.classes[owner]["run"] = c["run"]
            if c["run"] == head["run"]:
                head["run_owner"] = owner
                head["run_distance"] = measured(bank, k, bank.previous[None, : self.features])[0, 0]
        return taken & (k != NONE)

    def _kin(self, c: Candidate, rows: np.ndarray, unbroken: bool, new: bool) -> int:
        """The proposal that a candidate is a part of, or NONE."""
        bank, classes = self.bank, self.bank.classes
        same_run = np.flatnonzero((classes["run"] == c["run"]) & (classes["proposed"] > 0))
        if unbroken and len(same_run):
            return int(same_run[0])
        others = bank.proposed_skeletons()
        if not len(others):
            return NONE
        owners, both = bank.skeletons["owner"][others], np.empty((2, len(others)))
        nearness(bank, rows, others, both)
        # What began well after a proposal is another class, unless it lies right on it.
        later = new & (c["onset"] > classes["onset"][owners] + 150 + 3 / c["rate"])
        # Either may hold the other. A wide candidate around its parent shows that a young proposal
        # was drawn too narrow.
        outgrown = ~later & (others == c["parent"]) & (c["width"] > 1.25)
        distances = np.minimum(both[0], both[1] * np.where(outgrown, 1, 4))
        distances /= np.where(later, chi_square(self.features, 0.01), self.kinship)
        return int(owners[distances.argmin()]) if distances.min() < 1 else NONE

    def _propose(self, rows: np.ndarray, onset: int) -> int:
        """A new proposal, or NONE if known classes have taken every skeleton."""
        bank, register = self.bank, self.register
        if len(register.taken(proposed=True)) >= self.settings.max_proposals:
            register.expire()
        if not register.make_way(1):
            return NONE
        owner = register.propose()
        register.keep_examples(owner, raw_units(bank, rows[-3:])[:, bank.order.argsort()])
        class_ = bank.classes[owner]
        class_["onset"], class_["first_seen"], class_["size"] = onset, onset - 1, len(rows)
        return owner

    def _extend(self, owner: int, rows: np.ndarray, traffic: float) -> int:
        """Give a class one more skeleton, fitted to `rows`. Returns its slot, or NONE."""
        k = add_skeleton(self.bank, owner) if owner != NONE else NONE
        if k != NONE:
            fit_one(self.bank, k, rows)
            self.bank.skeletons[k]["traffic"] = traffic
            renew_costs(self.bank)
        return k
