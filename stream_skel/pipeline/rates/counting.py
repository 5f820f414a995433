"""Which flagged readings count toward a surge, and what the seed says is usual."""

import math
from collections import Counter

import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.rates.tuning import TUNING
from stream_skel.pipeline.stage import Seed, Stretch

KNOWN = STATUSES.index("known")


def counted(
    stretch: Stretch,
    earlier: np.ndarray,
    left_out: set[Label | None],
    own_bands: bool,
    eagerness: float,
) -> np.ndarray:
    """The rows that count, of those that the classifier flags.

    A known class's count, unless it is in `left_out`, and nothing else does during a warm-up.
    `earlier` has the novelty of the readings just before the stretch. `own_bands` says that the
    sensors' bands are this source's, and not a whole fleet's ranges.
    """
    rows = stretch.flagged.nonzero()[0]
    if not len(rows):
        return rows
    known = stretch.status[rows] == KNOWN
    counts = known.copy()
    if left_out:
        counts[known] = [label not in left_out for label in stretch.labels[rows[known]]]
    if not stretch.warming:
        strange = ~known
        if own_bands and not stretch.words:  # a proposal may also take a healthy class's tail
            strange &= stretch.novelty[rows] > max(1 / eagerness, 1)
            strange &= ~_within_its_band(stretch, rows)
        counts |= strange & _stands_out(stretch, rows, earlier) if stretch.timed else strange
    return rows[counts]


def _within_its_band(stretch: Stretch, rows: np.ndarray) -> np.ndarray:
    """Whether one sensor has most of the blame, and yet is where it is expected to be.

    Its band comes from its own tails, so it knows better, unless text gives the reading a context.
    """
    worst = rows, stretch.blame[rows].argmax(1)
    band = stretch.band[worst] * (TUNING.timed_bands if stretch.timed else 1.0)
    inside = (np.abs(stretch.actual[worst] - stretch.expected[worst]) <= band) & np.isfinite(band)
    return np.asarray(inside & (stretch.blame[worst] > TUNING.one_sensor))


def _stands_out(stretch: Stretch, rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Whether a reading leaps out from its neighbours, or has a word never seen.

    Where neighbours in time are alike, healthy levels wander out of the classes for long runs. The
    limits of each sensor judge runs better, but they cannot see these. A leap of a sensor that they
    have found in trouble is theirs as well.
    """
    novelty = np.concatenate([earlier, stretch.novelty])
    neighbours = novelty[rows[:, None] + np.arange(len(earlier))]
    before = np.maximum(np.sort(neighbours)[:, len(earlier) // 2], neighbours[:, -1])
    new_word = stretch.blame[rows, stretch.features.shape[1] :].sum(1) > TUNING.new_word
    leaps = stretch.novelty[rows] > TUNING.jump * before
    if sensors := stretch.features.shape[1]:
        leaps &= stretch.trouble[rows, stretch.blame[rows, :sensors].argmax(1)] == 0
    return np.asarray(leaps | new_word)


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
