"""CR's rounds: return what now fits, cluster the rest, and extend a class or propose one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream_skel.policy import splitting, verdicts
from stream_skel.policy.evidence import try_cluster
from stream_skel.policy.kept import drop_fitting
from stream_skel.policy.sampling import Cut, filled
from stream_skel.policy.trial import CANDIDATE, GONE, MEMBER, buffer_of
from stream_skel.policy.tuning import TUNING
from stream_skel.policy.verdicts import MOST, Candidate
from stream_skel.skeleton.anchors import restore_anchor
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.costs import renew_costs
from stream_skel.skeleton.fitting import fit_one, measured
from stream_skel.skeleton.layout import KEPT
from stream_skel.skeleton.slots import add_skeleton


@dataclass
class Round:
    """One round, which `run` carries out."""

    bank: Bank
    cut: Cut
    propose: Callable[[np.ndarray, int], int]
    """Makes a proposal of placed rows and their onset. Gives its class, or NONE if none fits."""
    splits: bool = True
    """False where the caller says which readings are normal, so that no part of those is new."""

    def run(self) -> None:
        head = self.bank.head
        pressed, idle = head["pressure"] >= head["patience"], int(head["idle_rounds"])
        resting = not pressed and idle >= 2 * TUNING.resting and idle % TUNING.resting
        fruitful = (self.splits and self._split()) | (not resting and self._recluster())
        head["last_round"], head["pressure"] = head["clock"] - head["labelled"], 0.0
        head["idle_rounds"] = 0 if fruitful else idle + 1
        if pressed and not fruitful:
            head["patience"] = min(TUNING.patience_growth * head["patience"], TUNING.most_patience)
        else:
            head["patience"] = TUNING.fewest

    def _split(self) -> bool:
        """Propose the part of a known skeleton that has left the rest, if there is one."""
        bank, d = self.bank, len(self.bank.order)
        rows, gone = np.empty((TUNING.split_rows, d)), np.empty(TUNING.split_rows, np.bool_)
        k, count = splitting.find_split(bank, rows, gone)
        if k == NONE:
            return False
        rows, gone, skeleton = rows[:count][::-1], gone[:count][::-1], bank.skeletons[k]
        traffic = float(skeleton["traffic"])
        bank.means[k, :d] = filled(rows)[~gone].mean(0)
        restore_anchor(bank, k)
        skeleton["traffic"] = traffic * (1 - gone.mean())
        renew_costs(bank)
        # What was kept with the skeleton while it straddled both groups no longer describes it.
        bank.kept["time"][(bank.kept["skeleton"] == k) & (bank.kept["time"] > 0)] = 0
        owner = self.propose(rows[gone], int(bank.head["clock"]))
        self._extend(owner, rows[gone], traffic * gone.mean())
        return True

    def _recluster(self) -> bool:
        """Try each cluster of CR. Returns whether any became a skeleton."""
        bank = self.bank
        times = bank.kept["time"][: bank.head["cr_capacity"]]
        places = times.argsort(kind="stable")[np.count_nonzero(times == 0) :]
        rows, cr = np.empty((len(places), len(bank.order))), np.empty(len(places), KEPT)
        count = drop_fitting(bank, places, rows, cr) if len(places) >= TUNING.fewest else 0
        if count < TUNING.fewest:
            return False
        places, rows, cr = places[:count], rows[:count], cr[:count]
        parts = self.cut(filled(rows), min(max(count // TUNING.fewest, 2), TUNING.clusters))
        buffer, results = buffer_of(rows, cr, parts), np.zeros(1, CANDIDATE)
        lateness = np.bincount(parts, cr["time"]) / np.bincount(parts)
        for part in np.argsort(-lateness, kind="stable").tolist():  # the newest may take strays
            if try_cluster(bank, buffer, part, results):
                fields = zip(CANDIDATE.names or (), results[0].item(), strict=True)
                members = np.flatnonzero(buffer.roles == MEMBER)
                taken = members[
                    self._assign_candidate(Candidate(**dict(fields)), rows.take(members, 0))
                ]
                if len(taken):
                    bank.kept["time"][places[taken]] = 0
                    gone = bank.kept["time"][places] == 0
                    # Making room may have dropped a proposal, and with it its readings' skeletons.
                    parts[gone | (bank.skeletons["owner"][cr["skeleton"]] == NONE)] = GONE
        return bool(parts.min() == GONE)

    def _owner(self, candidate: Candidate, members: np.ndarray) -> int | None:
        """The class that should have a candidate: NONE for a new proposal, and None for none."""
        bank = self.bank
        if verdicts.is_scatter(candidate):
            return None
        new, parent = verdicts.is_new(bank, candidate), bank.skeletons[candidate.parent]["owner"]
        if new and verdicts.is_rare_count(candidate, members):
            return None
        if new or (candidate.rejected > MOST and bank.classes[parent]["proposed"]):
            if kin := verdicts.proposal_of(bank, candidate, members, new):
                return kin
        elif verdicts.is_known_mode(candidate):
            return int(parent)
        unsure = bank.head["persistence"] > TUNING.correlated or candidate.width > TUNING.wide
        return NONE if new and not (unsure and len(members) < TUNING.fewest_unsure) else None

    def _assign_candidate(self, candidate: Candidate, members: np.ndarray) -> np.ndarray:
        """Make a candidate a skeleton of some class, if it deserves it. Returns which rows went."""
        bank, head, taken = self.bank, self.bank.head, np.zeros(len(members), np.bool_)
        owner = self._owner(candidate, members)
        if owner is None:
            return taken
        gap = splitting.two_groups(bank, NONE, members, taken) if candidate.rejected > MOST else 0
        if gap**2 > verdicts.kinship(bank):
            taken = taken == (taken.mean() >= MOST)  # the smaller group waits for the next round
        else:
            taken[:] = True
        owner = owner or self.propose(members[taken], candidate.onset)
        k = self._extend(owner, members[taken], candidate.rate * TUNING.prior_memory * taken.mean())
        if k != NONE and verdicts.is_run(bank, candidate):
            bank.classes[owner]["run"] = candidate.run
            if candidate.run == head["run"]:
                latest = bank.previous[None, : len(bank.order)]
                head["run_owner"], head["run_distance"] = owner, measured(bank, k, latest)[0, 0]
        return taken & (k != NONE)

    def _extend(self, owner: int, rows: np.ndarray, traffic: float) -> int:
        """Give a class one more skeleton, fitted to `rows`. Returns its slot, or NONE."""
        k = add_skeleton(self.bank, owner) if owner != NONE else NONE
        if k != NONE:
            fit_one(self.bank, k, rows)
            self.bank.skeletons[k]["traffic"] = traffic
            renew_costs(self.bank)
        return k
