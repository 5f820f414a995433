"""How far each row of a wide fit would lie from it, had that row been left out."""

import numpy as np

from stream_skel.skeleton.factors import Split, squares
from stream_skel.skeleton.tuning import TUNING

_ROUNDS = 5  # of the search for a level; each takes most of the way that is left
_LEAST_LEFT = 1e-9  # of 1 - leverage, which rounding can take under 0


class HeldOut:
    """The fit is taken as a ridge regression of each feature on the axes, whose residual for a row
    left out is the fitted one over 1 - leverage. Where the axes span all the rows, that is Sherman
    and Morrison's formula. An axis that noise alone would give predicts nothing.

    The first split rows are the residuals, times the root of `weight`, of n rows that have so many
    features `present`. In the split's metric, `noise` is the fit's and `prior` the part assumed.
    """

    def __init__(
        self, split: Split, present: np.ndarray, weight: float, prior: np.ndarray, noise: np.ndarray
    ) -> None:
        n, self._features = len(present), len(noise)
        grown = n / (n - 1)  # a residual, from the mean of the others
        self._scale = grown / weight * self._features / np.maximum(present, 1)
        self._values, self._noise = np.maximum(squares(split.along.T), 1e-300), noise.mean()
        self._shares = grown * split.along[:n] ** 2 / self._values  # of each axis's variance
        outside = grown * split.outside[:n] ** 2
        unexplained = np.maximum(1 - self._shares.sum(1, keepdims=True), _LEAST_LEFT)
        # The widest axis that n rows of noise give is Marchenko and Pastur's edge.
        edge = outside.sum() / unexplained.sum() * (1 + np.sqrt(n / self._features)) ** 2
        self._firmness = (1 - min(edge, self._values.min()) / self._values) ** 2
        without = np.maximum(noise - outside / unexplained, prior)  # each feature loses the row too
        self._outside = (outside / without).sum(1) * (1 - weight)

    def distances(self, level: float) -> np.ndarray:
        """Each row's distance, if the noise were `level` times the fit's."""
        noise = level * self._noise
        taken = self._firmness * self._values / (self._values + noise)
        leverage = self._shares @ taken
        along = np.maximum(self._shares @ taken**2 - leverage**2, 0)
        off = self._outside / level + self._shares @ ((1 - taken) ** 2 * self._values) / noise
        return self._scale * (along + off) / np.maximum(1 - leverage, _LEAST_LEFT) ** 2

    def level(self) -> float:
        """The level of noise at which the distances' geometric mean is d."""
        level = 1.0
        for _ in range(_ROUNDS):
            shares = np.maximum(self.distances(level) / self._features, TUNING.least_distance)
            level *= np.exp(np.log(shares).mean())
        return float(level)
