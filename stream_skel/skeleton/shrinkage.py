"""The covariance that a narrow skeleton is scored by: its own, shrunk toward its family's."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.linking import late
from stream_skel.skeleton import wide
from stream_skel.skeleton.algebra import blend
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.tuning import TUNING
from stream_skel.skeleton.wide_scoring import is_wide

_ABOVE_ROUNDING = 1.0 + 1e-9  # keeps a covariance positive definite, however large it is


@inner
def prior_weight(bank: Bank) -> float:
    """How many readings its family's covariance is worth to a skeleton."""
    if is_wide(bank):
        return TUNING.prior_readings
    if bank.head.rotation:
        return TUNING.printed_prior
    return max(TUNING.prior_readings, bank.head.features * TUNING.prior_per_feature)


@late
def pool(bank: Bank) -> None:
    """Renew the pooled within-skeleton covariance of the known classes."""
    bank.head.pooled_at = bank.head.labelled
    if is_wide(bank):
        wide.pool(bank)
        return
    d, pooled, freedom = bank.head.features, bank.pooled, 1e-9
    blend(pooled, 0.0, pooled, 0.0)
    for k in range(1, bank.head.used):
        skeleton = bank.skeletons[k]
        known = skeleton.owner != NONE and not bank.classes[skeleton.owner].proposed
        if known and skeleton.count > 1.0:
            blend(pooled, 1.0, bank.covariances[k], skeleton.count)
            freedom += skeleton.count - 1.0
    # With few readings to a feature, correlations are mostly chance and variances may be zero.
    # With many, this must vanish quickly, or it would outweigh the noise of closely tied features.
    chance = 1.0 / (1.0 + (freedom / d) ** 4)
    for i in range(d):
        variance = pooled[i, i] / freedom
        for j in range(d):
            pooled[i, j] *= (1.0 - chance) / freedom
        pooled[i, i] = variance + 1.0 / (1.0 + freedom) ** 2


@inner
def pool_family(bank: Bank, family: int) -> float:
    """Put in `bank.family_scatter` that of a family and its prior. Returns their freedom."""
    freedom = TUNING.pooled_prior * prior_weight(bank)
    blend(bank.family_scatter, 0.0, bank.pooled, freedom)
    for k in range(1, bank.head.used):
        skeleton = bank.skeletons[k]
        if skeleton.family == family and skeleton.owner != NONE and skeleton.count > 1.0:
            blend(bank.family_scatter, 1.0, bank.covariances[k], skeleton.count)
            freedom += skeleton.count - 1.0
    return freedom


@inner
def add_floor(bank: Bank, covariance: np.ndarray) -> None:
    for i in range(bank.head.features):
        covariance[i, i] = max(covariance[i, i], 0.0) * _ABOVE_ROUNDING + bank.floor[i]


@inner
def shrink(bank: Bank, k: int, freedom: float) -> None:
    """Put in `bank.target` the covariance to score skeleton k by, after `pool_family`.

    It is the skeleton's own, shrunk toward its family's, which is shrunk toward the pooled one.
    """
    count, prior, out = bank.skeletons[k].count, prior_weight(bank), bank.target
    spare = k == NONE  # and so not yet counted in its family
    share, whole = prior / (freedom + spare * (count - 1.0)), count - 1.0 + prior
    blend(out, 0.0, bank.family_scatter, share / whole)
    blend(out, 1.0, bank.covariances[k], count * (1.0 + spare * share) / whole)
    add_floor(bank, out)


@inner
def set_target(bank: Bank, k: int) -> None:
    """`shrink` for one skeleton."""
    shrink(bank, k, pool_family(bank, bank.skeletons[k].family))
