"""The arrays that hold a model: its skeletons, its classes, CR and the reference readings."""

import math
from ctypes import addressof, c_char
from typing import TYPE_CHECKING, Any

import numpy as np

from stream_skel.skeleton.handle import TABLE_WIDTH, HandleType
from stream_skel.skeleton.lanes import LANES

NONE = 0  # no skeleton, or no class. Skeleton slot 0 is where CR's candidates are tried.
MAX_SLOTS = 4096  # a slot shares 32 bits with its cost in the sieve
REFERENCES = 1024  # readings kept after CR's, as a sample of what the stream is usually like
BINS = 32  # of each feature, for the correction
RECENT = 256  # the last of those places turn over quickly
TAILS = 6.0  # degrees of freedom of a skeleton's Student-t density


def record(integers: str, floats: str = "") -> np.dtype:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype(fields, align=True)


HEAD = record(
    "features rotation max_skeletons period cr_capacity "  # fixed by the settings
    "clock labelled pooled_at "  # readings so far; those with labels; and when `pooled` was made
    "used live "  # skeleton slots ever taken, and those in use
    "next_rejected next_doubtful next_slow next_recent "  # positions in the three rings
    "next_seeding last_round wanted "  # `wanted` holds the learner's requests to its caller
    "first_order_steps exact_steps run run_start run_owner run_claimant run_claims",
    "false_alarm_rate "
    "threshold "  # the Mahalanobis distance, squared, at which a typical class rejects
    "doubt "  # and that at which a reading is doubtful
    "trust "  # the weight of the skeletons' log-odds beside the correction
    "strangeness run_distance "
    "stretch "  # how far the stream has moved the thresholds from the seed batch's
    "rejections "  # the recent share of rejected readings
    "pressure patience "  # a round is due when CR's surplus reaches the patience
    "persistence",  # how often a reading is nearer the last one than an older one; 0.5 by chance
)
SKELETON = record(
    "owner "  # the class; NONE marks a free slot
    "family "  # the class that it was first learnt for, which a merge does not change
    "born "
    "anchored",  # the count behind its anchor, or 0 while it has none
    "count "  # the weight of the readings behind the covariance
    "pending "  # the part of it that the axes have not followed yet
    "traffic "  # recent readings, decaying: the prior
    "doubted "  # the recent share of its readings that were doubtful
    "volume box "  # d-th roots of the determinant, and of the diagonal's product, scaled for costs
    "rarity "  # its prior, as a factor of the cost
    "factor "  # cost = (TAILS + m) * factor
    "push breadth",
)
CLASS = record(
    "serial "  # never given twice; 0 marks a free slot
    "proposed unnamed alert skeletons size first_seen last_seen "
    "run onset vote lead",  # the label that leads among its labelled readings, and by how many
    "threshold doubt core",  # `core` is its recent rate of readings that are not doubtful
)
# A reading kept in CR or for reference. A time of 0 marks an empty place.
# One that `rides` is kept relative to its skeleton's mean, and so follows the drift.
KEPT = np.dtype(
    {
        "names": ["time", "run", "skeleton", "rides", "reach", "distance", "novelty"],
        "formats": ["i8", "i4", "i2", "i1", "f4", "f4", "f4"],
    },
    align=True,
)
FOUND = record(
    "current missing listed "  # whether this is still true of `raw`; features absent; shortlist size
    "known proposal",  # the best skeleton of each kind, as places in the shortlist
    "novelty distance",
)
LISTED = record("skeleton owner", "distance reach cost odds logit")

# Shapes: K skeleton slots, C class slots, d features, R kept readings, S first readings of a cold start.
# r and w are d padded to 4 and to LANES; the padding stays zero.
STATE: dict[str, tuple[Any, str]] = {
    "head": (HEAD, ""),
    "order": (np.int64, "d"),
    "centre": (np.float64, "w"),
    "gain": (np.float64, "w"),
    "amplitude": (np.float64, "w"),
    "floor": (np.float64, "w"),
    "bin_start": (np.float64, "d"),
    "bin_scale": (np.float64, "d"),
    "emphasis": (np.float64, "d"),
    "terms": (np.float32, "dBC"),
    "energies": (np.float32, "dBC"),
    "pooled": (np.float64, "rw"),
    "previous": (np.float64, "w"),
    "classes": (CLASS, "C"),
    "skeletons": (SKELETON, "K"),
    "means": (np.float64, "Kw"),
    "covariances": (np.float64, "Krw"),
    "axes": (np.float64, "Krw"),
    "eigenvalues": (np.float64, "Kw"),
    "anchors": (np.float64, "Kw"),
    "anchor_covariances": (np.float32, "Krw"),
    "pushes": (np.float64, "Kw"),
    "first_rows": (np.float64, "Sd"),
    "first_labels": (np.int64, "S"),
    "kept": (KEPT, "R"),
    "kept_rows": (np.float32, "Rd"),
}
# Made from the state by `perturbation.publish`, or scratch.
DERIVED: dict[str, tuple[Any, str]] = {
    "tune": (np.float64, "T"),
    "whiteners": (np.float32, "Krw"),
    "sieve_means": (np.float32, "dK"),
    "sieve_precisions": (np.float32, "dK"),
    "sieve_factors": (np.float32, "K"),
    "tags": (np.uint32, "K"),
    "keys": (np.uint32, "K"),
    "class_sums": (np.float32, "C"),
    "found": (FOUND, ""),
    "shortlist": (LISTED, "K"),
    "raw": (np.float64, "d"),
    "x": (np.float64, "w"),
    "absent": (np.int64, "d"),
    "residual": (np.float64, "w"),
    "single": (np.float32, "w"),
    "whitened": (np.float32, "w"),
    "work": (np.float64, "Wrw"),
}
LAYOUT = STATE | DERIVED
TUNE = np.zeros(128)
for _k, _v in {
    0: 1e-5,
    1: 0.02,
    2: 2.0,
    3: 0.01,
    4: 8,
    5: 0.5,
    6: 1.0,
    7: 1.0,
    8: 1.0,
    9: 1.0,
    10: 16,
    11: 0.25,
    12: 1e-3,
    13: 0.25,
    14: 4,
    15: 0.03,
    16: 0.5,
    17: 1,
    18: 2,
    19: 8,
    20: 4,
    21: 32,
    22: 2,
    23: 0.65,
    24: 0.05,
    25: 0,
    26: 0,
    27: 3,
    28: 256,
    29: 200,
    30: 1,
    31: 0.35,
    32: 1,
    33: 0,
    34: 1 / 256,
    35: 2048,
    36: 0.09,
    37: 2,
    38: 99,
    7: 8,
    25: 0.5,
    17: 2,
    2: 6,
    21: 16,
    27: 1.5,
    13: 0.2,
    19: 10,
    18: 2.5,
    75: 0,
    76: 0,
    77: 2,
    78: 0.02,
    79: 8,
    80: 0,
    81: 20,
    82: 0.6,
    83: 3,
    84: 1,
    85: 12,
    70: 0.98,
    71: 0.01,
    72: 0.1,
    73: 0.999,
    74: 0.5,
}.items():
    TUNE[_k] = _v


def _aligned_zeros(shape: list[int], dtype: np.dtype) -> tuple[np.ndarray, int]:
    """Zeros and their address. They start on a cache line: a load across two lines costs double."""
    block = np.zeros(math.prod(shape) * dtype.itemsize + 64, np.uint8)
    address = addressof(c_char.from_buffer(block))
    return np.ndarray(shape, dtype, block, -address % 64), address + -address % 64


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


class Bank:
    """Each name in `LAYOUT` is an attribute, here and in kernels. `head` and `found` are records."""

    _numba_type_ = HandleType(LAYOUT)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, **sizes: int) -> None:
        self.sizes: dict[str, int] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self._table, self.address = _aligned_zeros([len(LAYOUT), TABLE_WIDTH], np.dtype(np.int64))
        self.resize(**sizes, B=BINS, W=5, T=128)
        self.tune[:] = TUNE

    def resize(self, **sizes: int) -> None:
        """Change the named dimensions. What the arrays hold stays, and the rest is zero."""
        new = self.sizes | sizes
        new |= {"r": padded(new["d"], 4), "w": padded(new["d"])}
        new |= {"K": padded(new["K"]), "C": padded(new["C"])}
        changed = {symbol for symbol, size in new.items() if self.sizes.get(symbol) != size}
        self.sizes = new
        for row, (name, (dtype, symbols)) in enumerate(LAYOUT.items()):
            old = self.arrays.get(name)
            if old is None or not changed.isdisjoint(symbols):
                shape = [new[symbol] for symbol in symbols]
                array, address = _aligned_zeros(shape, np.dtype(dtype))
                if old is not None and old.size:
                    common = tuple(map(slice, map(min, old.shape, shape)))
                    array[common] = old[common]
                self.arrays[name], self._table[row, : 1 + len(shape)] = array, [address, *shape]
                setattr(self, name, array if symbols else array[()])
        self.head["features"] = new["d"]
        self.found["current"] = False
