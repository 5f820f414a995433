"""Every array and record of a bank, with its type and shape. That of the policy is here too."""

import functools
import math
from typing import Any

import numpy as np

from stream_skel.jit.lanes import LANES
from stream_skel.skeleton.tuning import MOST_NARROW, RANK, STEP_READINGS

Record = Any  # an element of a structured array, whose fields a kernel reads as attributes


def record(integers: str, floats: str = "") -> np.dtype:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype(fields, align=True)


# A "distance" is always the Mahalanobis distance, squared.
HEAD = record(
    "features rotation max_skeletons period cr_capacity "  # fixed by the settings
    "clock labelled pooled_at "  # readings so far; those with labels; those when `pooled` was made
    "used live "  # skeleton slots ever taken, and those in use
    "next_rejected next_doubtful next_slow next_recent "  # positions in the rings of kept readings
    "next_seeding repeats "  # the warm-up's next size to seed at, and the repeats that it left out
    "last_round idle_rounds last_doubtful "
    "still_means "  # whether known skeletons do not follow drift
    "wanted "  # the learner's requests to its caller
    "run run_owner "  # see `deciding.decide`
    "first_order_steps exact_steps factorisations",
    "false_alarm_rate "
    "threshold doubt "  # the distances past which a reading is rejected, and doubtful
    "stretch "  # how far the stream has moved the classes' thresholds from the seed batch's
    "trust "  # the weight of the skeletons' log-odds beside the correction
    "rejections strangeness "  # recent shares of rejected readings, and of those not known
    "run_distance "
    "pressure patience "  # a round is due when CR's surplus reaches the patience
    "persistence",  # how often a reading is nearer the last one than an older one; 0.5 by chance
)
SKELETON = record(
    "owner "  # the class; NONE marks a free slot
    "family "  # the serial of the class that it was first learnt for, which a merge leaves alone
    "has_axes "  # from its first step on; until then its whitener is triangular
    "waiting "  # the readings that it has absorbed since its last step
    "anchored",  # the count behind its anchor, or 0 while it has none
    "count "  # the weight of the readings behind the covariance
    "pending "  # the part of it that the axes have not followed yet
    "misfit "  # if wide: Σ weight log(distance / features) over the waiting readings
    "least_share "  # of its anchor's variance along each axis, under which it does not narrow
    "traffic rarity "  # its recent readings, decaying; and that prior as a factor of its cost
    "volume box "  # the determinant, and the diagonal's product, as factors of its cost
    "factor "  # cost = reach * factor
    "clearance "  # an alerting one's first distance from the nearest healthy one
    "breadth",  # the recent variance of its readings along their push, where 1 is usual
)
CLASS = record(
    "serial "  # never given twice; 0 marks a free slot
    "proposed unnamed alert skeletons size first_seen last_seen "
    "run onset "  # the last run that was a proposal's, and when it began to come
    "taught "  # its labelled readings
    "vote voted_at",  # the label that leads among its readings, and that class's `taught` then
    "threshold "  # on the disturbance
    "lead "  # by how many labels `vote` leads
    "core",  # its recent readings that were not doubtful, decaying
)
# A time of 0 marks an empty place, and -1 a seed row. A reading that `rides` is kept relative to
# its skeleton's mean, and so follows the drift. A lasting reference also stands for the
# `ordinary` samples that came after it, which were not kept.
KEPT = np.dtype(
    {
        "names": ["time", "reach", "distance", "run", "skeleton", "rides", "ordinary"],
        "formats": ["i8", "f4", "f4", "i4", "i2", "i1", "u1"],
    },
    align=True,
)
MOST_ORDINARY = np.iinfo(KEPT["ordinary"]).max
FOUND = record(
    "current "  # whether all this is still true of `raw`
    "owner "  # the class that it was counted for, once it is learnt
    "explained "  # whether the caller knows it to be normal
    "missing listed rivals "  # counts of absent features, shortlisted skeletons, their classes
    "known proposal",  # the best skeleton of each kind, as a place in the shortlist or -1
    "novelty distance",  # the least of each over the known skeletons
)
LISTED = record("skeleton owner", "distance reach cost odds logit")

# Shapes: K skeleton slots, C class slots, d features, R kept readings, S first readings of a cold
# start, B bins (none until the skeletons alone have missed a label),
# I words of a dict's cursor.
# w is d padded with zeros to LANES, and P likewise K.
# A covariance has r rows. For narrow data it is the whole matrix: r and n are d padded to 4, and
# q and b are 0. For wide data it is the q loadings and the row of noise that `factors.Factors`
# describes, b readings can wait for a step, and n is 0.
STATE: dict[str, tuple[Any, str]] = {
    "head": (HEAD, ""),
    "order": (np.int64, "d"),  # the caller's column for each feature here
    "centre": (np.float64, "w"),
    "gain": (np.float64, "w"),
    "amplitude": (np.float64, "w"),
    "floor": (np.float64, "w"),  # the least variance of each feature
    "bin_start": (np.float64, "d"),
    "bin_scale": (np.float64, "d"),
    "emphasis": (np.float64, "d"),
    "terms": (np.float32, "dBC"),
    "energies": (np.float32, "dBC"),
    "pooled": (np.float64, "rw"),
    "previous": (np.float64, "w"),
    "late": (np.int64, "d"),  # whether each feature still awaits the values to be scaled by
    "classes": (CLASS, "C"),
    "skeletons": (SKELETON, "K"),
    "means": (np.float64, "Kw"),
    "covariances": (np.float64, "Krw"),
    "axes": (np.float64, "Knw"),  # one in each column
    "eigenvalues": (np.float64, "Kw"),
    "whiteners": (np.float32, "Krw"),  # W, where W Wᵀ inverts the covariance; or see `wide.publish`
    "waiting_rows": (np.float32, "Kbw"),  # residuals that the covariance has yet to take in
    "waiting_shares": (np.float64, "Kb"),  # the share of the covariance that each was given
    "precisions": (np.float32, "Kw"),  # of each feature alone
    "anchors": (np.float64, "Kw"),
    "anchor_covariances": (np.float32, "Krw"),
    "pushes": (np.float64, "Kw"),  # the recent mean of the whitened residuals
    "first_rows": (np.float64, "Sd"),
    "first_labels": (np.int64, "S"),
    "kept": (KEPT, "R"),
    "kept_rows": (np.float32, "Rd"),
}
# Made from the state by `costs.rebuild`, or scratch.
DERIVED: dict[str, tuple[Any, str]] = {
    "sieve_means": (np.float32, "dP"),
    "sieve_precisions": (np.float32, "dP"),
    "sieve_factors": (np.float32, "P"),
    "tags": (np.uint32, "P"),
    "keys": (np.uint32, "P"),
    "class_sums": (np.float32, "C"),
    "class_costs": (np.float64, "C"),
    "rivals": (np.int64, "K"),
    "new_skeleton": (SKELETON, ""),  # the fields that a skeleton starts with
    "found": (FOUND, ""),
    "shortlist": (LISTED, "K"),
    "columns": (np.int64, "d"),  # see `dicts.gather`
    "cursor": (np.int64, "I"),
    "gathered": (np.float64, "d"),
    "raw": (np.float64, "d"),
    "x": (np.float64, "w"),
    "steps": (np.float64, "d"),  # from the previous reading
    "absent": (np.int64, "d"),
    "residual": (np.float64, "w"),
    "single": (np.float32, "w"),
    "whitened": (np.float32, "w"),
    "target": (np.float64, "nw"),  # the covariance that a skeleton is about to be scored by
    "family_scatter": (np.float64, "nw"),
    "moment": (np.float64, "nw"),  # the target along a skeleton's axes, then their turn
    "turned": (np.float64, "nw"),  # the axes after that turn, not yet orthonormal
    "product": (np.float64, "nw"),  # of two matrices, within one function
    "conditional": (np.float64, "nw"),  # U, where U Uᵀ is the absent features' covariance
    "scales": (np.float64, "w"),  # one for each axis or feature, within one function
    "variances": (np.float64, "w"),  # of the features of the skeleton being published
    "along": (np.float32, "q"),  # the whitened residual along each of a wide skeleton's axes
    "held_out": (np.float64, "H"),  # see `fitting.left_out`
}
LAYOUT = {name: (np.dtype(kind), shape) for name, (kind, shape) in (STATE | DERIVED).items()}


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


def covariance_sizes(features: int) -> dict[str, int]:
    if features > MOST_NARROW:
        return {"w": padded(features), "r": RANK + 1, "n": 0, "q": RANK, "b": STEP_READINGS}
    rows = padded(features, 4)
    return {"w": padded(features), "r": rows, "n": rows, "q": 0, "b": 0}


@functools.cache
def skeleton_bytes(features: int) -> int:
    """What each skeleton adds to a bank's memory."""
    size = covariance_sizes(features) | {"K": 1}
    return sum(
        dtype.itemsize * math.prod(size[symbol] for symbol in symbols)
        for dtype, symbols in LAYOUT.values()
        if "K" in symbols
    )
