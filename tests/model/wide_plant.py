"""Wide readings: well-separated classes, each with 12 factors behind its features, and noise."""

import numpy as np

FACTORS = 12


class WidePlant:
    """Classes 0 to `classes` - 1 are usual, and class `classes` is new."""

    def __init__(self, features, classes=10, *, shared=False, noise=1.0):
        self.rng = rng = np.random.default_rng(features)
        self.classes, self.noise = classes, noise
        self.means = 3 * rng.normal(size=(classes + 1, features))
        self.loadings = rng.normal(size=(classes + 1, FACTORS, features))
        if shared:
            self.loadings[:] = self.loadings[0]

    def draw(self, count, new=0.0):
        """Rows, of which a share are `new`, and their classes."""
        rng = self.rng
        truth = np.where(
            rng.random(count) < new, self.classes, rng.integers(self.classes, size=count)
        )
        rows = self.means[truth] + self.noise * rng.normal(size=(count, self.means.shape[1]))
        for label, loadings in enumerate(self.loadings):
            rows[truth == label] += rng.normal(size=((truth == label).sum(), FACTORS)) @ loadings
        return rows, truth
