"""From too many Gaussians to a given count, by the merges that cost the least likelihood."""

import numpy as np

from stream_skel.clustering.linkage import merge_all
from stream_skel.clustering.refinement import Mixture, Table


def prune(table: Table, labels: np.ndarray, count: int) -> np.ndarray:
    """Labels for at most `count` unions of the clusters in `labels`."""
    labels = np.unique(labels, return_inverse=True)[1]
    mixture = Mixture.of(table, labels)
    sizes, means, variances = mixture.sizes, mixture.means, mixture.variances

    def cost(n: np.ndarray, spreads: np.ndarray) -> np.ndarray:
        return n * (np.log(spreads).sum(axis=-1) / 2 - np.log(n))

    def unions(b: int) -> np.ndarray:
        share = (sizes / (sizes + sizes[b]))[:, None]
        between = share * (1 - share) * (means - means[b]) ** 2
        return share * variances + (1 - share) * variances[b] + between

    def losses(b: int) -> np.ndarray:
        apart = cost(sizes, variances)
        return (cost(sizes + sizes[b], unions(b)) - apart - apart[b]) / len(labels)

    def unite(a: int, b: int) -> np.ndarray:
        variances[b] = unions(b)[a]
        means[b] += (means[a] - means[b]) * sizes[a] / (sizes[a] + sizes[b])
        sizes[b] += sizes[a]
        return losses(b)

    return merge_all(np.array([losses(b) for b in range(len(sizes))]), unite).cut(count)[labels]
