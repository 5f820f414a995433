"""The generalised mean, (mean of x^p)^(1/p), for any exponent from -inf to inf."""

from dataclasses import dataclass

import numpy as np

_NEAR_ZERO = 1e-7  # under this, the geometric mean is the more exact
_OVERFLOWS = 32  # over this, powers are held as logarithms
_NEAR_INFINITE = 1e15


@dataclass(frozen=True)
class PowerMean:
    """Split into `lift`, `add` and `lower`, so that a merge can add two clusters' totals."""

    exponent: float

    @property
    def add(self) -> np.ufunc:
        if abs(self.exponent) > _NEAR_INFINITE:
            return np.maximum if self.exponent > 0 else np.minimum
        return np.logaddexp if abs(self.exponent) > _OVERFLOWS else np.add

    def lift(self, values: np.ndarray) -> np.ndarray:
        p = self.exponent
        if abs(p) > _NEAR_INFINITE:
            return values
        if abs(p) > _OVERFLOWS:
            return p * np.log(values)
        return values**p if abs(p) > _NEAR_ZERO else np.log(values)

    def lower(self, totals: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
        p = self.exponent
        if abs(p) > _NEAR_INFINITE:
            return totals
        if abs(p) > _OVERFLOWS:
            return np.exp((totals - np.log(counts)) / p)
        return (totals / counts) ** (1 / p) if abs(p) > _NEAR_ZERO else np.exp(totals / counts)

    def over(self, values: np.ndarray, axis: int) -> np.ndarray:
        """The mean of positive `values` along `axis`."""
        return self.lower(self.add.reduce(self.lift(values), axis), values.shape[axis])
