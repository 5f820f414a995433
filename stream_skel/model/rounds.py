"""CR's rounds: return what now fits, cluster the rest, and extend a class or propose one."""

from dataclasses import dataclass

import numpy as np

from stream_skel.clustering.partition import partition
from stream_skel.model.register import Register
from stream_skel.model.seeding import filled
from stream_skel.model.settings import Settings
from stream_skel.skeleton.bank import NONE, TAILS, TUNE, Bank
from stream_skel.skeleton.coordinates import raw_units
from stream_skel.skeleton.fitting import fit, judge_rows, measure_rows
from stream_skel.skeleton.slots import make_room, open_slot, reprice

for _k, _v in {
    50: 16,
    51: 8,
    52: 10,
    53: 24,
    54: 8,
    55: 2,
    56: 10,
    57: 3,
    58: 2,
    59: 3,
    60: 2,
    61: 1,
    62: 0.04,
    63: 1.0,
    64: 1.5,
    65: 3,
    66: 0.1,
    67: 300,
    68: 0.5,
    69: 0.7,
}.items():
    TUNE[_k] = _v
T = TUNE
TRIAL = np.zeros(1, np.int64)
LOG = []


def kept_rows(bank: Bank, places: np.ndarray) -> np.ndarray:
    kept = bank.kept[places]
    return (
        bank.kept_rows[places]
        + bank.means[kept["skeleton"], : len(bank.order)] * kept["rides"][:, None]
    )


def measured(bank: Bank, k: int, rows: np.ndarray) -> np.ndarray:
    out = np.empty((2, len(rows)))
    measure_rows(bank, k, rows, out)
    return out


@dataclass
class Candidate:
    members: np.ndarray
    parent: int
    rate: float
    evidence: float
    excess: float
    onset: int
    width: float


class Round:
    def __init__(self, register: Register, settings: Settings) -> None:
        self.register, self.settings = register, settings
        bank = self.bank = register.bank
        self.now = int(bank.head["clock"])
        capacity = int(bank.head["cr_capacity"])
        places = np.flatnonzero(bank.kept["time"])
        self.ref_places = places[places >= capacity]
        self.ref_rows = kept_rows(bank, self.ref_places)
        self.places = places[places < capacity]
        self.places = self.places[bank.kept["time"][self.places].argsort()]
        self.rows = kept_rows(bank, self.places)
        self.cr = bank.kept[self.places]
        self.proposed: list[int] = []
        self.fruitful = False

    def costs(self, kept: np.ndarray) -> np.ndarray:
        return kept["reach"] * self.bank.skeletons["factor"][kept["skeleton"]]

    def keep_only(self, keep: np.ndarray) -> None:
        self.bank.kept["time"][self.places[~keep]] = 0
        self.places, self.rows, self.cr = self.places[keep], self.rows[keep], self.cr[keep]

    def give_back(self) -> None:
        bank, now = self.bank, self.cr.copy()
        judge_rows(bank, self.rows, np.arange(len(now)), now)
        better = bank.classes["proposed"][bank.skeletons["owner"][now["skeleton"]]] > 0
        better &= self.costs(now) < self.costs(self.cr)
        self.cr[better] = now[better]
        self.keep_only(self.cr["distance"] > bank.head["doubt"] * T[68])

    def try_(self, members: np.ndarray) -> Candidate | None:
        bank, cr, head = self.bank, self.cr, self.bank.head
        d = len(bank.order)
        costs = self.costs(cr)
        prior = max(T[4], T[5] * d)
        for _ in range(int(T[55])):
            n = int(members.sum())
            if n < T[52]:
                return None
            parent = int(np.bincount(cr["skeleton"][members]).argmax())
            bank.skeletons[NONE] = bank.skeletons[parent]
            fit(bank, self.rows, np.where(members, 0, -1), TRIAL, False, False)
            times = cr["time"][members]
            rate = n / 2 / (self.now + 1 - times[n // 2])
            volume = bank.skeletons[NONE]["volume"]
            factor = volume * np.exp(
                -2
                * (T[8] * np.log(rate * min(T[35], self.now + 1000) + T[9]) - T[61])
                / (TAILS + d)
            )
            m, reach = measured(bank, NONE, self.rows)
            c = n / (n - 1)
            left_out = c * c * m / np.maximum(1 - c * m / (n - 1 + prior), 0.02)
            left_out = np.where(members, left_out, m)
            members = (reach * (TAILS + left_out) / (TAILS + m) * factor < costs) & (
                left_out < head["threshold"] * T[22]
            )
        n = int(members.sum())
        if n < T[52]:
            return None
        times = cr["time"][members]
        ref = bank.kept[self.ref_places]
        owners = bank.skeletons["owner"][ref["skeleton"]]
        old = ref["time"] < times[n // 4]
        tail = ref["distance"] > head["doubt"]
        cores = np.bincount(owners[old & ~tail], minlength=len(bank.classes))
        weights = (bank.classes["core"] + 1) / 224 / (cores + 1)
        weights = np.maximum(weights, T[69] / (old.sum() + 1))
        chosen = np.flatnonzero(old & tail)
        m, reach = measured(bank, NONE, self.ref_rows[chosen])
        taken = chosen[(reach * factor < self.costs(ref[chosen])) & (m < head["threshold"] * T[22])]
        b = len(taken) + 0.5
        owner = bank.skeletons[parent]["owner"]
        pseudo = (
            weights[owner]
            if not bank.classes[owner]["proposed"]
            else min(weights[owner], 2 / (old.sum() + 1))
        )
        usual = weights[owners[taken]].sum() + 0.5 * pseudo
        visits = np.ones(n)
        if head["persistence"] > T[23]:
            visits[1:] = np.minimum(np.diff(times) / 50, 1)
        a = np.cumsum(visits[::-1])[::-1]
        span = self.now + 1 - times
        q = span / (span + b / usual)
        llr = a * np.log(a / ((a + b) * q)) + b * np.log(b / ((a + b) * (1 - q)))
        llr = np.where(a / span > usual * T[57], llr, 0)[: n - int(T[52]) + 1]
        best = int(llr.argmax())
        width = (volume / bank.skeletons[parent]["volume"]) ** ((TAILS + d) / d / 2)
        rate = max(rate, (n - best) / span[best])
        return Candidate(members, parent, rate, llr[best], rate / usual, times[best], width)

    def run(self) -> None:
        if len(self.cr) < T[52]:
            return
        self.give_back()
        if len(self.cr) < T[52]:
            return
        count = int(np.clip(len(self.cr) // T[53], 1, T[54]))
        rows = filled(self.rows)
        parts = partition(rows, count, self.settings.clusterer, self.settings.seed, thorough=False)
        alive = np.ones(len(parts), bool)
        lateness = np.bincount(parts, self.cr["time"]) / np.bincount(parts)
        for part in np.argsort(-lateness):
            candidate = self.try_(parts == part)
            if candidate and self.settle(candidate):
                self.fruitful = True
                parts = parts[~candidate.members]
                self.keep_only(~candidate.members)

    def settle(self, c: Candidate) -> bool:
        bank, head, register = self.bank, self.bank.head, self.register
        cr, rows = self.cr[c.members], self.rows[c.members]
        far = np.median(cr["distance"]) / head["threshold"]
        novel = np.median(cr["novelty"])
        plausible = c.width < T[65] or c.rate > T[66]
        new = plausible and (c.evidence > T[56] or (far > T[58] and c.excess > 1.5))
        owner, near, young = NONE, np.inf, False
        proposals = np.flatnonzero(bank.classes["proposed"][bank.skeletons["owner"][1:]]) + 1
        if len(proposals):
            some = rows[:: max(len(rows) // 8, 1)]
            distances = [np.median(measured(bank, k, some)[0]) for k in proposals]
            k = proposals[np.argmin(distances)]
            near = min(distances) / head["threshold"]
            owner = int(bank.skeletons[k]["owner"])
            young = c.onset < bank.classes[owner]["first_seen"] + T[67]
        join = near < (T[59] if young else T[63])
        if T[127]:
            LOG.append(
                (
                    self.now,
                    len(cr),
                    c,
                    far,
                    novel,
                    near,
                    young,
                    new,
                    join,
                    register.names[owner],
                    cr["time"],
                )
            )
        if not new:
            if not (
                plausible
                and join
                and bank.classes["proposed"][bank.skeletons[c.parent]["owner"]]
                and far > T[60]
            ):
                return False
        if not join:
            if len(register.taken(proposed=True)) >= self.settings.max_proposals:
                return False
            owner = register.propose()
            register.keep_examples(owner, raw_units(bank, rows[-3:])[:, bank.order.argsort()])
            self.proposed.append(owner)
            bank.classes[owner]["first_seen"] = self.now
        make_room(bank, 1)
        k = open_slot(bank, owner, int(bank.classes[owner]["serial"]))
        self.cr["skeleton"] = np.where(
            bank.skeletons["owner"][self.cr["skeleton"]] == NONE, k, self.cr["skeleton"]
        )
        fit(bank, rows, np.full(len(rows), k), TRIAL + k, False, True)
        bank.skeletons[k]["traffic"] = c.rate * min(T[35], self.now + 1000)
        bank.classes[owner]["size"] += len(rows)
        self.gate(k, c.onset)
        return True

    def gate(self, k: int, onset: int) -> None:
        bank = self.bank
        bank.skeletons[k]["handicap"] = T[61]
        reprice(bank)


def hold_round(register: Register, settings: Settings) -> list[int]:
    round_ = Round(register, settings)
    round_.run()
    head = register.bank.head
    head["last_round"], head["pressure"] = head["clock"], 0.0
    head["patience"] = T[50] if round_.fruitful else min(head["patience"] * 1.5, T[50] * T[51])
    return round_.proposed
