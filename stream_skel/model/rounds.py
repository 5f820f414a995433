"""CR's rounds: return what now fits, cluster the rest, and extend a class or propose one."""

import numpy as np

from stream_skel.clustering.partition import partition
from stream_skel.model.register import Register
from stream_skel.model.seeding import chi_square, filled
from stream_skel.model.settings import Settings
from stream_skel.skeleton import fission
from stream_skel.skeleton.bank import KEPT, NONE, TUNE
from stream_skel.skeleton.coordinates import raw_units
from stream_skel.skeleton.fitting import fit_one, measured
from stream_skel.skeleton.memory import give_back
from stream_skel.skeleton.perturbation import decompose
from stream_skel.skeleton.slots import make_room, open_slot, reprice
from stream_skel.skeleton.trial import CANDIDATE, nearness, try_cluster

for _k, _v in {
    50: 16,
    51: 8,
    52: 10,
    53: 4,
    54: 8,
    55: 2,
    56: 10,
    57: 3,
    58: 1.5,
    59: 1.5,
    60: 0.5,
    61: 0.4,
    62: 6,
    63: 2.5,
    64: 2,
    65: 3,
    66: 0.1,
    67: 150,
    68: 0.5,
    69: 0.7,
    90: 25,
    91: 0.25,
    92: 3,
    93: 0.4,
    94: 0,
    95: 1.5,
    96: 3.5,
    97: 3.2,
    98: 6,
    99: 2,
    100: 5,
    101: 0,
    3: 0.08,
    83: 6,
    29: 512,
    102: 1.5,
    103: 0.05,
    104: 0.02,
    30: 2,
    33: 1.4,
    103: 0.2,
    105: 4,
    106: 0.3,
    107: 0.05,
    110: 1,
    108: 1,
    61: 0.01,
    64: 1e9,
    62: 10,
    53: 5,
    29: 200,
    69: 0.4,
    31: 0.28,
    78: 0.04,
    50: 12,
    51: 10,
}.items():
    TUNE[_k] = _v
TUNE[61] = 1.0
TUNE[85] = 20
TUNE[117] = 0.6
TUNE[116] = -9
TUNE[114] = 0.2
TUNE[112] = 1
TUNE[115] = 1
TUNE[113] = 1
TUNE[21] = 12
TUNE[37] = 4
TUNE[17] = 1
TUNE[35] = 4096
TUNE[111] = 0.33
TUNE[48] = 6
TUNE[47] = 7
TUNE[70] = 0.95
TUNE[18] = 2
TUNE[25] = 0.8
TUNE[45] = 12
TUNE[59] = 1.3
TUNE[40] = 24
T = TUNE
LOG = []
_GONE = -2


class Round:
    def __init__(self, register: Register, settings: Settings) -> None:
        self.register, self.settings, self.bank = register, settings, register.bank
        self.head, self.features = self.bank.head, len(self.bank.order)
        self.now = int(self.head["clock"])

    def hold(self) -> None:
        fruitful = self.split() | self.recluster()
        head = self.head
        head["last_round"], head["pressure"] = self.now, 0.0
        head["patience"] = T[50] if fruitful else min(head["patience"] * 1.5, T[50] * T[51])

    def split(self) -> bool:
        """Propose the part of a skeleton that has left the rest."""
        bank = self.bank
        rows, sides = np.empty((fission.MOST, self.features)), np.empty(fission.MOST, np.bool_)
        k, count = fission.find_fission(bank, self.kinship(), rows, sides)
        if k == NONE:
            return False
        rows, sides = rows[:count][::-1], sides[:count][::-1]
        parent = int(bank.skeletons[k]["owner"])
        if T[127]:
            print("split", self.now, self.register.names[parent], count, sides.sum())
        owner = self.propose(rows[sides], self.now)
        traffic, d = float(bank.skeletons[k]["traffic"]), self.features
        if owner == NONE or bank.skeletons[k]["owner"] != parent:
            return False
        if bank.classes[parent]["proposed"]:
            fit_one(bank, k, rows[~sides], axes=True)
        else:
            bank.means[k, :d] = filled(rows)[~sides].mean(0)
            bank.covariances[k] = bank.anchor_covariances[k]
            bank.skeletons[k]["count"] = bank.skeletons[k]["anchored"]
            decompose(bank, k)
        bank.skeletons[k]["traffic"] = traffic * (1 - sides.mean())
        # What was kept with the skeleton while it straddled both groups no longer describes it.
        bank.kept["time"][(bank.kept["skeleton"] == k) & (bank.kept["time"] > 0)] = 0
        self.extend(owner, rows[sides], traffic * sides.mean())
        return True

    def recluster(self) -> bool:
        bank, fewest = self.bank, int(T[52])
        times = bank.kept["time"][: self.settings.cr_capacity]
        places = times.argsort()[np.count_nonzero(times == 0) :]
        rows, cr = np.empty((len(places), self.features)), np.empty(len(places), KEPT)
        count = give_back(bank, places, rows, cr) if len(places) >= fewest else 0
        if count < fewest:
            return False
        places, rows, cr = places[:count], rows[:count], cr[:count]
        clusters = min(max(count // int(T[62]), 2), int(T[54]))
        parts = partition(
            filled(rows), clusters, self.settings.clusterer, self.settings.seed, thorough=False
        )
        lateness = np.bincount(parts, cr["time"]) / np.bincount(parts)
        others, results = np.full(count, -1), np.zeros(1, CANDIDATE)
        fruitful = False
        for part in np.argsort(-lateness).tolist():
            slots = others + (parts == part)
            if try_cluster(bank, rows, cr, slots, fewest, results):
                members = (
                    self.larger_group(rows, slots == NONE)
                    if results[0]["rejected"] > 0.5
                    else slots == NONE
                )
                if T[127]:
                    self.times = cr["time"][members]
                if self.settle(
                    dict(zip(CANDIDATE.names, results[0].item(), strict=True)), rows[members]
                ):
                    fruitful = True
                    bank.kept["time"][places[members]] = 0
                    members |= bank.skeletons["owner"][cr["skeleton"]] == NONE
                    others[members], parts[members] = _GONE, -1
        return fruitful

    def settle(self, c: dict[str, float], rows: np.ndarray) -> bool:
        bank, head = self.bank, self.head
        correlated = head["persistence"] > T[23]
        unbroken = c["unbroken"] > 0.5 and head["persistence"] > T[82]
        scatter = (
            c["width"] > T[95]
            and c["rate"] < T[91]
            and (c["surrounds"] or (c["width"] > T[65] and c["rate"] < T[66]))
        )
        scatter = scatter or (c["crowded"] > T[106] and c["rate"] < T[107] and c["rejected"] > 0.5)
        one_sided = c["rate"] * (self.now + 1 - c["onset"]) > T[63] * c["mirrored"]
        new = not scatter and (
            (c["evidence"] > T[56] and (one_sided or c["rejected"] > 0.5))
            or (
                c["detached"] > 0.75
                and c["excess"] > 1.5
                and one_sided
                and not c["seeded"]
                and c["gain"] > (2 if c["width"] < 2 else 10)
            )
            or (unbroken and correlated and min(c["rejected"], c["novel"]) > 0.5)
        )
        parent = int(bank.skeletons[int(c["parent"])]["owner"])
        owner = NONE
        if new or (not scatter and c["rejected"] > T[60] and bank.classes[parent]["proposed"]):
            owner = self.kin(c, rows, unbroken, strict=new)
        elif (
            c["seeded"] >= 3
            and c["excess"] < 2
            and c["gain"] > T[100]
            and c["rejected"] > 0.25
            and not (scatter or correlated)
        ):
            owner = parent
        if T[127]:
            LOG.append((self.now, c, new, self.register.names[owner], self.times))
        if owner == NONE and new and not (correlated and len(rows) < T[90]):
            owner = self.propose(rows, int(c["onset"]))
        if owner == NONE:
            return False
        k = self.extend(owner, rows, c["rate"] * min(T[35], self.now + 1000))
        if unbroken and k != NONE and bank.classes[owner]["proposed"]:
            bank.classes[owner]["run"] = c["run"]
            if c["run"] == head["run"]:
                head["run_owner"] = owner
                head["run_distance"] = measured(
                    bank, k, bank.previous[None, : self.features].copy()
                )[0, 0]
        return True

    def kin(self, c: dict[str, float], rows: np.ndarray, unbroken: bool, strict: bool) -> int:
        """The proposal that a candidate is a part of, or NONE."""
        bank, classes = self.bank, self.bank.classes
        same_run = np.flatnonzero((classes["run"] == c["run"]) & (classes["proposed"] > 0))
        if unbroken and len(same_run):
            return int(same_run[0])
        others = np.flatnonzero(classes["proposed"][bank.skeletons["owner"][1:]]) + 1
        if not len(others):
            return NONE
        owners, distances = bank.skeletons["owner"][others], np.empty(len(others))
        nearness(bank, rows, others, distances)
        reach = np.full(len(others), self.kinship())
        if strict:
            later = c["onset"] > classes["onset"][owners] + T[67] + T[92] / c["rate"]
            reach[later] = T[61] * chi_square(self.features, 0.01)
        distances /= reach
        return int(owners[distances.argmin()]) if distances.min() < 1 else NONE

    def kinship(self) -> float:
        classes = self.bank.classes
        known = classes["skeletons"][(classes["serial"] > 0) & (classes["proposed"] == 0)]
        return float(T[59] * self.head["threshold"] * max(known.sum() / max(len(known), 1), 1))

    def larger_group(self, rows: np.ndarray, members: np.ndarray) -> np.ndarray:
        places = np.flatnonzero(members)
        sides = np.empty(len(places), np.bool_)
        if fission.two_groups(self.bank, NONE, rows[places], sides) ** 2 > self.kinship():
            members[places[sides == (sides.mean() < 0.5)]] = False
        return members

    def propose(self, rows: np.ndarray, onset: int) -> int:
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

    def extend(self, owner: int, rows: np.ndarray, traffic: float) -> int:
        """Give a class one more skeleton, fitted to `rows`."""
        bank = self.bank
        make_room(bank, 1)
        k = open_slot(bank, owner, int(bank.classes[owner]["serial"]))
        if k != NONE:
            fit_one(bank, k, rows, axes=True)
            bank.skeletons[k]["traffic"] = traffic
            reprice(bank)
        return k
