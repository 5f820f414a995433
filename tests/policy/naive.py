"""Slow twins of `decide`, `learn_labelled` and `learn_unlabelled`, as docs/method.md states them.

Each reads a copy of the bank from before a reading, scores every skeleton by its whole covariance,
and says what should come of the reading.
"""

import copy
from types import SimpleNamespace

import numpy as np

from tests.skeleton import naive

TAILS = 6


class Twin:
    def __init__(self, bank, raw):
        d = self.d = len(raw)
        self.bank = bank = SimpleNamespace(**copy.deepcopy(bank.arrays))
        self.head, self.skeletons, self.classes = bank.head[()], bank.skeletons, bank.classes
        self.x = naive.bent(raw[bank.order], bank.centre[:d], bank.gain[:d], bank.amplitude[:d])
        self.owner = {k: o for k, o in enumerate(self.skeletons["owner"]) if k and o}
        self.shape, self.distance, self.posterior = {}, {}, {}
        for k in self.owner:
            root = bank.whiteners[k, :d, :d].astype(float)
            mean, self.shape[k] = bank.means[k, :d], np.linalg.inv(root @ root.T)
            prior = -(TAILS + d) / 2 * np.log(self.skeletons[k]["rarity"])
            self.distance[k] = naive.distance(self.x, mean, self.shape[k])
            self.posterior[k] = prior + naive.log_density(self.x, mean, self.shape[k])
        known = self.among(lambda class_: not class_["proposed"])
        self.known = self.best(known)
        self.nearest = min(self.distance[k] for k in known)
        limit = self.classes[self.owner[self.known]]["threshold"] * self.head["stretch"]
        self.novelty = np.sqrt((self.nearest**2 + d) / 2) / limit

    def among(self, wanted):
        return [k for k, owner in self.owner.items() if wanted(self.classes[owner])]

    def best(self, skeletons):
        return max(skeletons, key=self.posterior.get, default=None)

    def of_class(self, owner):
        return self.best([k for k in self.owner if self.owner[k] == owner])

    def decide(self):
        """The status, and the skeleton."""
        head, threshold = self.head, self.head["threshold"]
        correlated, rejected = head["persistence"] > 0.65, self.novelty > 1
        status, k = "unknown" if rejected else "known", self.known
        proposal = self.best(self.among(lambda class_: class_["proposed"]))
        if proposal and self.distance[proposal] <= 2 * threshold:
            inside = correlated and self.nearest < (head["doubt"] + threshold) / 2
            if rejected or (self.posterior[proposal] > self.posterior[k] and not inside):
                status, k = "proposed", proposal
        in_run = correlated and 0.75 * head["strangeness"] + 0.25 >= 0.3
        if status != "known" and head["run_owner"] and in_run:
            own = self.of_class(head["run_owner"])
            if self.distance[own] <= 6 * max(head["run_distance"], threshold / 2):
                return "proposed", own
        return status, k

    def absorbed(self, k, weight, pace):
        """Skeleton k's mean and covariance after (18)."""
        d, count = self.d, self.skeletons[k]["count"]
        mean, share = self.bank.means[k, :d], weight / (count + weight)
        gap, old = self.x - mean, self.bank.covariances[k, :d, :d]
        return k, mean + pace * gap, (1 - share) * (old + share * np.outer(gap, gap))

    def learn_labelled(self, label):
        """What `absorbed` gives, or None if a skeleton should start at the reading."""
        k, class_, head = self.of_class(label), self.classes[label], self.head
        thresholds = self.distance[k] / head["threshold"]
        rows_each = class_["size"] + 1
        needed = 16 * self.d * (class_["skeletons"] - 1)
        missed = k != self.known and self.distance[k] > head["doubt"]
        if thresholds > 5 or (missed and rows_each > needed):
            return None
        return self.absorbed(k, 1.0, 1 / min(self.skeletons[k]["count"] + 1, 256))

    def _closes_in(self, k):
        d, first = self.d, self.skeletons[k]["clearance"]
        h = self.best(self.among(lambda class_: not class_["alert"]))
        now = naive.distance(self.bank.means[k, :d], self.bank.means[h, :d], self.shape[h])
        return self.distance[h] < first + d and now < 0.8 * first

    def learn_unlabelled(self):
        """What `absorbed` gives, or None if no skeleton should change."""
        (status, k), d, head = self.decide(), self.d, self.head
        skeleton, class_ = self.skeletons[k], self.classes[self.owner[k]]
        distance = self.distance[k] if class_["proposed"] else self.nearest
        if status == "unknown" or distance > head["threshold"]:
            return None
        busy = class_["core"] + (distance <= head["doubt"])
        near = [j for j in self.owner if self.distance[j] <= 2 * head["threshold"]]
        if any(self.classes[self.owner[j]]["core"] > 10 * busy for j in near if j != k):
            return None
        if class_["alert"] and self._closes_in(k):
            return None
        push = self.bank.pushes[k, :d]
        z = (self.x - self.bank.means[k, :d]) @ self.bank.whiteners[k, :d, :d]
        off = (z @ push - push @ push) ** 2 / (push @ push + 1e-12)
        breadth = skeleton["breadth"] + (min(off, 9) - skeleton["breadth"]) / 64
        urgency = np.clip(5 * (push @ push - (d + 3) / 64), 0, 1)
        pace, weight = 1 / 256 + 0.02 * urgency, skeleton["count"] / 2048
        if not class_["proposed"]:
            pace = (1 - urgency) / 256 if breadth > 1.4 else pace
            weight *= 1 - urgency
        elif skeleton["count"] < 200:
            pace, weight = max(pace, 1 / (skeleton["count"] + 1)), 1.0
        return self.absorbed(k, weight, pace)
