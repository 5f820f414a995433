"""The crisp, fuzzy and possibilistic c-means of State et al., equations 9 to 13."""

from dataclasses import dataclass, replace

import numpy as np

from stream_skel.clustering.counting import find_count, surplus
from stream_skel.clustering.merging import TIE
from stream_skel.clustering.space import LEAST_SPREAD, fill_gaps
from stream_skel.clustering.tuning import TUNING

KINDS = ("crisp", "fuzzy", "possibilistic")
_TINY = 1e-20
_ROUNDING = 1e-13  # squared distances this close are equal, or identical rows could be parted


@dataclass(frozen=True)
class Ranges:
    """Maps each feature's range onto (-1/2, 1/2), or without `each` all of them by one factor."""

    middles: np.ndarray
    spans: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, each: bool = True) -> "Ranges":
        low, high = np.nan_to_num([np.fmin.reduce(rows), np.fmax.reduce(rows)])
        varies = high - low > 1e-15 * np.abs(low) + LEAST_SPREAD
        spans = np.where(varies, high - low if each else (high - low).max(), np.inf)
        return cls((low + high) / 2, spans)

    def scale(self, rows: np.ndarray) -> "Points":
        return Points((rows - self.middles) / self.spans)

    def unscale(self, centres: np.ndarray) -> np.ndarray:
        return self.middles + centres * np.nan_to_num(self.spans, posinf=0)


class Points:
    """Rows (n, d) whose NaN cells count for nothing in distances and means."""

    def __init__(self, rows: np.ndarray) -> None:
        gaps = np.isnan(rows)
        self.rows = rows
        self._present = (~gaps).astype(float) if gaps.any() else None
        self._filled = rows if self._present is None else np.where(gaps, 0.0, rows)

    def distances(self, centres: np.ndarray) -> np.ndarray:
        """Squared distances (k, n); a row with gaps has its sum scaled up to every feature."""
        squares = -2 * centres @ self._filled.T + np.einsum("ij,ij->i", self._filled, self._filled)
        if self._present is None:
            squares += (centres**2).sum(axis=1, keepdims=True)
        else:
            squares += centres**2 @ self._present.T
            squares *= self.rows.shape[1] / np.maximum(self._present.sum(axis=1), 1)
        squares[squares < _ROUNDING] = _TINY
        return squares

    def means(self, weights: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
        """Equations 10 and 12 for `weights` (k, n), with `fallback` where nothing has weight."""
        present = self._present
        totals = weights.sum(axis=1, keepdims=True) if present is None else weights @ present
        return np.where(totals > 0, weights @ self._filled / np.maximum(totals, 1e-300), fallback)


@dataclass(frozen=True)
class Centroids:
    """A c-means model: `centres` (k, d), the exponent m, and if possibilistic the penalties w."""

    centres: np.ndarray
    fuzziness: float = 1.0
    penalties: np.ndarray | None = None
    iterations: int = 0

    def led_by(self, clusters: np.ndarray) -> "Centroids":
        """The same model with these clusters first, in this order."""
        order = np.concatenate([clusters, np.setdiff1d(np.arange(len(self.centres)), clusters)])
        penalties = None if self.penalties is None else self.penalties[order]
        return replace(self, centres=self.centres[order], penalties=penalties)

    def memberships(self, squares: np.ndarray) -> np.ndarray:
        """Equation 9, 11 or 13 for the squared distances (k, n)."""
        nearest = squares.min(axis=0)
        if self.fuzziness == 1:
            winners = (squares <= nearest * (1 + TIE) + _ROUNDING).argmax(axis=0)
            return (winners == np.arange(len(squares))[:, None]).astype(float)
        power = 1 / (self.fuzziness - 1)
        if self.penalties is not None:
            with np.errstate(over="ignore"):
                return 1 / (1 + (squares / self.penalties[:, None]) ** power)
        shares = (nearest / squares) ** power
        return shares / shares.sum(axis=0)

    def labels(self, points: Points) -> np.ndarray:
        """Each row's cluster of highest membership."""
        squares = points.distances(self.centres)
        if self.penalties is not None:
            squares /= self.penalties[:, None]
        return Centroids(self.centres).memberships(squares).argmax(axis=0)

    def losses(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's Σ u^m D, the first term of equation 8, and its Σ u^m."""
        squares = points.distances(self.centres)
        weights = self.memberships(squares) ** self.fuzziness
        return (weights * squares).sum(axis=1), weights.sum(axis=1)

    def settle(self, points: Points, max_iter: int, tol: float) -> "Centroids":
        """Update memberships and centres by turns until no centre moves by more than `tol`."""
        centres, done, shift = self.centres, 0, np.inf
        while done < max_iter and shift > tol:
            weights = self.memberships(points.distances(centres)) ** self.fuzziness
            centres, before = points.means(weights, centres), centres
            done, shift = done + 1, np.abs(centres - before).max()
        return replace(self, centres=centres, iterations=done)


def _spread_centres(points: Points, count: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: each centre is the best of a few rows drawn by their squared distance."""
    rows = np.nan_to_num(points.rows)
    chosen = [rng.integers(len(rows))]
    nearest = points.distances(rows[chosen])[0]
    for _ in range(1, count):
        reach = nearest.cumsum()
        drawn = np.searchsorted(reach, rng.random(2 + int(np.log(count))) * reach[-1])
        options = np.minimum(nearest, points.distances(rows[drawn]))
        best = options.sum(axis=1).argmin()
        chosen.append(drawn[best])
        nearest = options[best]
    return rows[chosen]


@dataclass(frozen=True)
class Options:
    """Those of `CMeans`, which explains them. The defaults give a rough result."""

    n_clusters: int | None
    kind: str
    seed: int | None
    max_clusters: int
    fuzziness: float = 2.0
    n_init: int = 1
    max_iter: int = TUNING.quick_iterations
    tol: float = 1e-4


def fit_centroids(points: Points, options: Options) -> Centroids:
    """The best of several starts. The possibilistic model starts from the fuzzy one."""
    fuzziness = 1.0 if options.kind == "crisp" else options.fuzziness
    limits, rng = (options.max_iter, options.tol), np.random.default_rng(options.seed)
    size = max(TUNING.sample, TUNING.few_rows * (options.n_clusters or 0))
    sample = Points(points.rows[np.sort(rng.permutation(len(points.rows))[:size])])
    if options.n_clusters is None:
        pieces = surplus(len(sample.rows), options.max_clusters)
        rough = Centroids(_spread_centres(sample, pieces, rng))
        labels = rough.settle(sample, TUNING.quick_iterations, 0).labels(sample)
        columns = fill_gaps(np.ascontiguousarray(sample.rows.T), labels, rng)
        labels = find_count(columns, labels, options.max_clusters, rng)
        starts = [sample.means(np.eye(labels.max() + 1)[:, labels], 0.0)]
    else:
        starts = [_spread_centres(sample, options.n_clusters, rng) for _ in range(options.n_init)]
    fits = [Centroids(start, fuzziness).settle(sample, *limits) for start in starts]
    model = min(fits, key=lambda fit: fit.losses(sample)[0].sum())
    if len(points.rows) > size:
        model = model.settle(points, *limits)
    return _possibilistic(model, points, *limits) if options.kind == "possibilistic" else model


def _possibilistic(fuzzy: Centroids, points: Points, max_iter: int, tol: float) -> Centroids:
    """Equation 13 from a fuzzy start, with each cluster's fuzzy variance as its penalty.

    Nothing in that model keeps centroids apart, and those of touching clusters end in one place.
    So one that goes a quarter of the way to its nearest neighbour returns to where it started.
    """
    losses, weights = fuzzy.losses(points)
    penalties = np.maximum(losses / np.maximum(weights, _TINY), 1e-12)
    model = replace(fuzzy, penalties=penalties).settle(points, max_iter, tol)
    apart = Points(fuzzy.centres).distances(fuzzy.centres)
    np.fill_diagonal(apart, np.inf)
    strayed = ((model.centres - fuzzy.centres) ** 2).sum(axis=1) > apart.min(axis=1) / 4**2
    return replace(model, centres=np.where(strayed[:, None], fuzzy.centres, model.centres))
