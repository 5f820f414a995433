"""The arrays that hold a model: its skeletons, its classes, CR and the reference readings."""

import functools
import math
from ctypes import addressof, c_char
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from stream_skel.jit.handle import TABLE_WIDTH, HandleType
from stream_skel.skeleton.layout import LAYOUT, covariance_sizes, padded

NONE = 0  # no skeleton, or no class. Skeleton slot 0 is the spare, where candidates are tried.
MAX_SLOTS = 4096  # a slot shares 32 bits with its cost in the sieve
# After CR's readings come two rings, which sample what the stream is usually like.
LASTING, RECENT = 160, 256
BINS = 32  # of each feature, for the correction
TAILS = 6.0  # degrees of freedom of a skeleton's Student-t density
_CACHE_LINE = 64  # arrays start on one, since a load across two costs double


@functools.lru_cache(maxsize=256)
def _plan(sizes: tuple[tuple[str, int], ...], changed: frozenset[str]) -> list[Any]:
    """The blocks to allocate when the `changed` dimensions get `sizes`.

    Each is its bytes, its arrays as (name, shape, dtype, offset), and their rows in the table and
    entries there. Arrays that grow together share a block, so that they are freed together.
    """
    size, blocks = dict(sizes), []
    for grower in ("K", "P", "C", "S", ""):
        end, arrays, rows, entries = 0, [], [], []
        for row, (name, (dtype, symbols)) in enumerate(LAYOUT.items()):
            growers = "".join(set(symbols) & set("KPCS"))
            # A record is made once, which is when I, a constant, counts as changed.
            if growers == grower and not changed.isdisjoint(symbols or "I"):
                shape = [size[symbol] for symbol in symbols]
                arrays.append((name, shape, dtype, end))
                rows.append(row)
                entries.append([end, *shape, 0, 0, 0][:TABLE_WIDTH])
                end += padded(math.prod(shape) * dtype.itemsize, _CACHE_LINE)
        if arrays:
            blocks.append((end, arrays, np.array(rows), np.array(entries)))
    return blocks


class Bank:
    """Each name in `LAYOUT` is an attribute, here and in kernels; those of no shape are records."""

    _numba_type_ = HandleType(LAYOUT)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def __init__(self, **sizes: int) -> None:
        self.sizes: dict[str, int] = {}
        self.arrays: dict[str, np.ndarray] = {}
        self._table = np.zeros((len(LAYOUT) + 1, TABLE_WIDTH), np.int64)
        self._table[-1, 0] = id(self)
        self.address = addressof(c_char.from_buffer(self._table.data))
        self.resize(**sizes, B=0, I=3)
        self.new_skeleton["breadth"] = 1.0

    def __index__(self) -> int:
        return self.address

    @property
    def wide(self) -> bool:
        """Whether skeletons keep only their principal axes. Kernels ask `wide_scoring.is_wide`."""
        return self.sizes["q"] > 0

    def resize(self, **sizes: int) -> None:
        """Change the named dimensions. What the arrays hold stays, and the rest is zero."""
        new = self.sizes | sizes
        new |= covariance_sizes(new["d"])
        new["H"] = new["R"] if new["q"] else 0
        new |= {"P": padded(new["K"]), "C": padded(new["C"])}
        changed = frozenset(
            symbol for symbol, size in new.items() if self.sizes.get(symbol) != size
        )
        arrays, table = self.arrays.copy(), self._table.copy()  # a MemoryError must change nothing
        for length, members, rows, entries in _plan(tuple(new.items()), changed):
            block = np.zeros(length + _CACHE_LINE, np.uint8)
            address = addressof(c_char.from_buffer(block.data))
            start = -address % _CACHE_LINE
            table[rows] = entries
            table[rows, 0] += address + start
            for name, shape, dtype, offset in members:
                old = arrays.get(name)
                array = arrays[name] = np.ndarray(shape, dtype, block, start + offset)
                if old is not None and old.size:
                    common = tuple(map(slice, map(min, old.shape, shape)))
                    array[common] = old[common]
        vars(self).update(arrays, head=arrays["head"][()], found=arrays["found"][()])
        self.arrays, self._table[:], self.sizes = arrays, table, new
        self.head["features"], self.found["current"] = new["d"], False

    def skeletons_of(self, owner: int | None = None) -> np.ndarray:
        """The slots of one class's skeletons, or of all."""
        owners = self.skeletons["owner"][1:]
        return np.flatnonzero(owners if owner is None else owners == owner) + 1

    def proposed_skeletons(self, proposed: bool = True) -> np.ndarray:
        """The slots of the proposals' skeletons, or of the known classes'."""
        slots = self.skeletons_of()
        return slots[self.classes["proposed"][self.skeletons["owner"][slots]] == proposed]

    def traffic_shares(self, slots: np.ndarray) -> np.ndarray:
        """Each skeleton's share of their recent readings; silent ones share alike."""
        traffic = self.skeletons["traffic"][slots] + 1e-3
        return traffic / traffic.sum()


Address = Annotated[Any, Bank._numba_type_]
"""A `hot` kernel takes `bank.address` in place of the bank, which saves it 0.1 µs."""
