"""Every tuned number of clustering, each with its reason. Features are in standard deviations."""

from typing import NamedTuple


class Tuning(NamedTuple):
    few_rows: int = 20
    """So few rows are not trimmed or thinned, and a cluster of them borrows the pooled variance.
    A sample has this many for each cluster, or small ones would be missed."""
    enough: int = 20_000
    """Rows enough for a feature's scale or a cluster's covariance."""
    passes: int = 3
    """Passes of refinement where a rough result will do. Later ones move only rows at a border."""

    # Scaling.
    trim: float = 0.01
    """The share of values at each end that is pulled in before a feature's spread is taken."""
    linear: float = 6.0
    """Further out, distances grow as their logarithm, so that outliers do not take the clusters."""
    categories: int = 32
    """The rarer values of a category look alike to the refinement, which has a column for each."""
    gap_floor: float = 0.05
    """Two rows are at least this far apart in each feature. A tie would make the distance zero."""

    # How much the estimators try.
    sample: int = 5000
    """The subsets or starts compete on this many rows, and only the winner meets them all."""
    subset_a_cluster: int = 10
    """A subset grows to this many rows a cluster, or small ones would be missed."""
    subset: int = 200
    """Rows to agglomerate. The time grows with their square, and refinement mends the rest."""
    subset_share: float = 0.75
    """A subset has at most this share of the rows, so that subsets differ."""
    overcut: int = 3
    """Times the count, to which a tree is cut before its clusters are pruned back. A class that
    merged early then has a piece of its own."""
    budget: float = 4e9
    """Multiplications, a few seconds' worth, for trying full covariances."""

    # How much the classifier tries, which clusters at each bootstrap and in each of CR's rounds.
    quick_sample: int = 2000
    """Rows to find the count on. A class of 0.5% still has ten of them."""
    quick_subset: int = 32
    quick_subset_a_cluster: int = 5
    """Rows to agglomerate when the count is given, or so many a cluster if that is more."""
    quick_iterations: int = 10
    """Iterations of c-means where a rough result will do."""
    quick_floor: float = 0.05
    """The least variance, as a share of the pooled one. Counting ties would cost too much."""

    # Refinement.
    prior_rows: float = 2.0
    """What the pooled variance is worth to a small cluster, whose own may be zero."""
    ridge: float = 0.005
    """The share of the pooled variances added to a covariance, so that duplicates are harmless."""
    least_gain: float = 2e-4
    """Refinement stops at a pass that gains fewer nats for each row past `quick_sample`."""

    # Finding the count.
    surplus: int = 8
    """Clusters to start from beyond the most that may be left, since outliers use some up."""
    rows_a_piece: int = 4
    """Each of those clusters has at least this many rows, on average."""
    whitenings: int = 2
    """Each finds a little more of the narrow directions, and the first finds most."""
    valley_depth: float = 3.2
    valley_handicap: float = 1.2
    """A valley is this many standard errors deep, even with its rows counted this many times.
    The handicap keeps a shallow dip in very many rows from counting."""
    widest_valley: int = 8
    narrowest_gap: int = 3
    """In twelfths of the way between two means. A wider valley would take in the peaks, and a
    narrower gap in one feature may be only its rounding."""
    gap_depth: float = 5.0
    gap_handicap: float = 20.0
    """The depth and handicap of a gap in one feature. It is looked for in each, so it must be far
    plainer than a valley."""
    gap_side: float = 0.1
    """The least share of the rows on each side of such a gap; fewer are a tail."""
    axes: int = 64
    most_rotated: int = 256
    """With more features, valleys are looked for along so many principal axes, to save time. Those
    are found from at most `most_rotated` features, as the cost is cubic."""
    discriminant_ridge: float = 0.02
    """The share added to each variance, which keeps the line between two clusters off the noise."""


TUNING = Tuning()
