"""From a user's columns to unit-free ones, by each feature's metric."""

from dataclasses import dataclass

import numpy as np

from stream_skel.clustering.tuning import TUNING

ABSOLUTE, EQUAL = np.inf, 0.0  # a metric is held as a period; any other value is a circle's
LEAST_SPREAD = 1e-140  # a feature that varies less is constant: its squares would underflow
BLOCK = 4096  # rows that stay in the processor's cache
_DONORS = 5  # the nearest rows that may fill a gap
_LONE = 2  # the most wild cells that are no group


def _spread(values: np.ndarray) -> float:
    """The standard deviation of sorted, centred `values`, with their extremes pulled in."""
    trim = int(np.ceil(TUNING.trim * len(values))) if len(values) > TUNING.few_rows else 0
    for kept in (np.clip(values, values[trim], values[-1 - trim]), values):
        if (reach := np.abs(kept).max()) > LEAST_SPREAD:
            return reach * (kept / reach).std()
    return 0.0


def _wrap(values: np.ndarray, period: float) -> np.ndarray:
    return (values + period / 2) % period - period / 2


@dataclass(frozen=True)
class Feature:
    """A column that varies: its place in the table, metric, centre, scale and common values.

    Values stop at `reach` from the centre, so that a lone wild cell neither swamps a variance nor
    takes a cluster of its own.
    """

    index: int
    period: float
    centre: float = 0.0
    scale: float = 1.0
    common: tuple[float, ...] = ()
    reach: float = np.inf

    @classmethod
    def of(cls, column: np.ndarray, index: int, period: float) -> "Feature | None":
        """Describe `column`, or return None if it is constant or empty."""
        values = column[:: 1 + len(column) // TUNING.enough]
        if not np.fmax.reduce(values) > np.fmin.reduce(values):  # the sample may miss a rare value
            values = column
        values = np.sort(values[~np.isnan(values)])
        if not len(values) or values[-1] - values[0] <= 1e-15 * abs(values[0]):
            return None
        if period == EQUAL:
            distinct, counts = np.unique(values, return_counts=True)
            common = distinct[np.argsort(-counts, kind="stable")[: TUNING.categories]]
            return cls(index, period, common=tuple(common))
        if period == ABSOLUTE:
            centre = values[len(values) // 2]
            values = values - centre
        else:
            centre = np.angle(np.exp(2j * np.pi * values / period).sum()) * period / (2 * np.pi)
            values = np.sort(_wrap(values - centre, period))
        if not (scale := _spread(values)):
            return None
        ends = np.delete(values, slice(_LONE + 1, -_LONE - 1))
        crowd = np.sort(np.abs(ends))[-_LONE - 1 :][0]
        return cls(index, period, centre, scale, reach=max(TUNING.linear * scale, crowd))

    def compared(self, rows: np.ndarray) -> np.ndarray:
        """The scaled values that the metric compares."""
        values = rows[:, self.index] - self.centre
        if self.period == EQUAL:
            return values
        if self.period != ABSOLUTE:
            return _wrap(values, self.period) / self.scale
        values = values.clip(-self.reach, self.reach) / self.scale
        far = np.flatnonzero(np.abs(values) > TUNING.linear)
        values[far] = np.copysign(
            TUNING.linear + np.log1p(np.abs(values[far]) - TUNING.linear), values[far]
        )
        return values

    def embedded(self, rows: np.ndarray) -> list[np.ndarray]:
        """Columns that Gaussians can describe: a point on a circle, or a flag for each value."""
        values = self.compared(rows)
        if self.period == EQUAL:
            return [np.abs(np.sign(values - value)) for value in self.common]
        if self.period != ABSOLUTE:
            radius = self.period / self.scale / (2 * np.pi)
            return [radius * np.sin(values / radius), radius * (1 - np.cos(values / radius))]
        return [values]


class Space:
    """The features of a table that vary. NaN cells stay NaN."""

    def __init__(self, rows: np.ndarray, periods: np.ndarray) -> None:
        described = (Feature.of(rows[:, i], i, period) for i, period in enumerate(periods))
        # With nothing that varies, any one column serves: the rows will form one cluster.
        self.features = [f for f in described if f] or [Feature(0, EQUAL, common=(rows[0, 0],))]
        self.indices = [f.index for f in self.features]
        self.categories = np.array([f.period == EQUAL for f in self.features])
        self.periods = np.array([f.period / f.scale or np.inf for f in self.features])

    def compared(self, rows: np.ndarray) -> np.ndarray:
        """The columns (features, rows) for agglomeration."""
        return np.array([f.compared(rows) for f in self.features])

    def embedded(self, rows: np.ndarray) -> np.ndarray:
        """The columns for refinement, built in blocks so that the table is copied only once."""
        width = sum(len(f.embedded(rows[:1])) for f in self.features)
        columns = np.empty((width, len(rows)))
        for start in range(0, len(rows), BLOCK):
            block = rows[start : start + BLOCK]
            columns[:, start : start + BLOCK] = [
                c for f in self.features for c in f.embedded(block)
            ]
        return columns


def fill_gaps(columns: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Replace each NaN by a value from another row of its cluster; a mean would make false ties."""
    gaps = np.isnan(columns)
    filled = np.where(gaps, 0.0, columns)
    spread = filled.std()
    for i in np.flatnonzero(gaps.any(axis=1)):
        for label in np.unique(labels[gaps[i]]):
            takers, donors = gaps[i] & (labels == label), ~gaps[i] & (labels == label)
            if not donors.any():  # then from the nearest rows that have one
                offsets = np.nan_to_num(columns - columns[:, [takers.argmax()]], nan=spread)
                distances = np.where(gaps[i], np.inf, (offsets**2).sum(axis=0))
                donors = ~gaps[i] & (distances <= np.sort(distances)[:_DONORS][-1])
            if donors.any():
                filled[i, takers] = rng.choice(columns[i, donors], takers.sum())
    return filled
