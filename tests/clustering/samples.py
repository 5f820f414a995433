"""Tables whose clusters are known."""

import numpy as np


def blobs(sizes=(60, 60, 60), features=4, gap=12.0, seed=0):
    """Unit Gaussians, shuffled, whose centres are all `gap` apart in random directions."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(features, features)))[0]
    classes = rng.permutation(np.repeat(range(len(sizes)), sizes))
    return rng.normal(size=(len(classes), features)) + axes[classes] * gap / np.sqrt(2), classes


def same(first, second):
    """Whether two labellings are one partition."""
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))
