"""Wide readings: well-separated classes, each with 12 factors behind its features, and noise.

A kept model file under tests/ was trained on these, so the draws must not change.
"""

import numpy as np

FACTORS = 12


class WidePlant:
    """Classes 0 to `classes` - 1 are usual, and class `classes` is new.

    Each has its own factors, unless they are `shared`.
    """

    def __init__(
        self, features: int, classes: int = 10, *, shared: bool = False, noise: float = 1.0
    ) -> None:
        self.rng = rng = np.random.default_rng(features)
        self.classes, self.noise = classes, noise
        self.means = 3 * rng.normal(size=(classes + 1, features))
        self.loadings = rng.normal(size=(classes + 1, FACTORS, features))
        if shared:
            self.loadings[:] = self.loadings[0]

    def draw(self, count: int, new: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Rows, of which a share are `new`, and their classes."""
        rng, classes = self.rng, self.classes
        truth = np.where(rng.random(count) < new, classes, rng.integers(classes, size=count))
        rows = self.means[truth] + self.noise * rng.normal(size=(count, self.means.shape[1]))
        for label, loadings in enumerate(self.loadings):
            rows[truth == label] += rng.normal(size=((truth == label).sum(), FACTORS)) @ loadings
        return rows, truth
