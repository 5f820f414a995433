"""Which flagged readings count toward a surge, and what the seed says is usual."""

import math
from collections import Counter

import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.rates.tuning import TUNING
from stream_skel.pipeline.stage import Seed, Stretch

KNOWN = STATUSES.index("known")


def counted(stretch: Stretch, left_out: set[Label | None]) -> np.ndarray:
    """The rows that count, of those that the classifier flags.

    A known class's count, unless it is in `left_out`, and nothing else does during a warm-up.
    """
    rows = stretch.flagged.nonzero()[0]
    if not len(rows):
        return rows
    known = stretch.status[rows] == KNOWN
    counts = known.copy()
    if left_out:
        counts[known] = [label not in left_out for label in stretch.labels[rows[known]]]
    if not stretch.warming:
        # A run is for each sensor's own channels to judge, since neighbours in time are alike.
        counts |= ~known if stretch.explained is None else ~known & stretch.sudden[rows]
    return rows[counts]


def clumping(kinds: list[np.ndarray], total: int) -> float:
    """How many readings of a kind come together, where chance would give 1.

    `kinds` has the rising rows of each kind, among a `total`. The result is the factor by which a
    count of them varies more than one of independent readings, and so the factor by which a surge
    needs more evidence.
    """
    reach, count = TUNING.clump_reach, sum(map(len, kinds))
    near = sum(
        int((r.searchsorted(r + reach, "right") - r.searchsorted(r - reach) - 1).sum())
        for r in kinds
    )
    chance = sum(2 * reach * len(rows) * (len(rows) - 1) / total for rows in kinds)
    doubt = 2 * math.sqrt(2 * chance)  # two standard errors, where each pair counts twice
    return min(max(1 + (near - chance - doubt) / max(count, 1), 1.0), TUNING.most_clumping)


def usual_share(share: float, readings: int) -> float:
    """A share measured on a seed, raised where the margin does not cover two standard errors."""
    count = share * readings
    return min(max(share, (count + 2 * math.sqrt(count) + 2) / readings / TUNING.margin), 1.0)


def strangest(novelty: np.ndarray) -> np.ndarray:
    """The seed's rows whose clumping stands for that of strange readings."""
    place = len(novelty) - 1 - int(TUNING.clump_tail * len(novelty))
    return np.flatnonzero(novelty > np.partition(novelty, place)[place])


def mistaken(seed: Seed, classifier: Classifying) -> dict[Label, float]:
    """For each alerting class, the share of the seed's healthy readings that it was given."""
    if seed.given is None:
        return {}
    faults = {label for label in set(seed.given) if classifier.alerting_class(label) is not None}
    healthy = np.array([label not in faults for label in seed.given]) & ~seed.distrusted
    counts = Counter(seed.labels[healthy & seed.flagged & (seed.status == KNOWN)])
    return {label: count / int(healthy.sum()) for label, count in counts.items()}
