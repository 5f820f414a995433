"""The rows of a fleet's seed from which its shared model learns."""

import numpy as np

from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import Batch, Coded

_AT_ONCE = 2_048


def source_sizes(seed: Batch) -> np.ndarray:
    """The number of rows for each of `seed.sources.values`."""
    assert seed.sources is not None
    return np.bincount(seed.sources.codes, minlength=len(seed.sources.values))


def is_population(sizes: np.ndarray) -> bool:
    """Whether the sources are mostly short-lived, as a network's addresses are."""
    short, long = int(np.sum((sizes > 0) & (sizes < MIN_SEED))), int(np.sum(sizes >= MIN_SEED))
    return short >= max(TUNING.population, long)


def evenly(rows: np.ndarray, count: int) -> np.ndarray:
    return rows if len(rows) <= count else rows[np.arange(count) * len(rows) // count]


def in_turn(rows: np.ndarray) -> list[np.ndarray]:
    """In pieces, which bound the memory that they take."""
    return [rows[start : start + _AT_ONCE] for start in range(0, len(rows), _AT_ONCE)]


def one_of_each(codes: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """The last row of each pair of a source and a kind."""
    kinds = np.unique(kinds, return_inverse=True)[1]
    pairs = kinds * (codes.max() + 1) + codes
    return len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]


def groups(codes: np.ndarray) -> list[np.ndarray]:
    """The places of each code, in the order of the codes' first places."""
    return [places for _, places in Coded.of(codes.tolist()).groups()]


def pool(seed: Batch, settings: Settings) -> Batch:
    """A bounded sample in the seed's order, in which no busy source or class drowns the others."""
    assert seed.sources is not None
    if settings.shared:
        return seed
    rows, sizes = np.arange(len(seed)), source_sizes(seed)
    if not is_population(sizes):
        longest_first = sorted(groups(seed.sources.codes), key=lambda places: -len(places))
        rows = np.sort(np.concatenate(longest_first[: TUNING.compared_sources]))
    kinds = seed.sources.codes[rows].astype(np.int64)
    if seed.labels is not None:
        kinds += len(sizes) * (seed.labels.codes[rows].astype(np.int64) + 1)
    members = groups(kinds)
    # The most that one group may give: small groups give all, and the others share what is left.
    counts = np.sort([len(places) for places in members])
    shares = (TUNING.pooled_rows - np.cumsum(counts) + counts) // np.arange(len(counts), 0, -1)
    chosen = np.concatenate([evenly(places, max(int(shares.max()), 1)) for places in members])
    return seed.take(rows[evenly(np.sort(chosen), TUNING.pooled_rows)])


def full_sources(seed: Batch, settings: Settings) -> dict[str, np.ndarray]:
    """The rows of each source that has enough for a normal of its own.

    Among short-lived sources, a few dozen rows are a worse guide than the shared model is.
    """
    assert seed.sources is not None
    if settings.shared:
        return {}
    sizes = source_sizes(seed)
    enough = sizes >= (settings.warmup if is_population(sizes) else MIN_SEED)
    rows = np.flatnonzero(enough[seed.sources.codes])
    found = [rows[places] for places in groups(seed.sources.codes[rows])]
    longest = sorted(found, key=lambda rows: -len(rows))[: settings.max_sources]
    return {seed.sources.values[seed.sources.codes[rows[0]]]: rows for rows in longest}
