"""A skeleton's anchor: its mean and covariance as first learnt. Drift is measured from it."""

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.jit.interpreting import interpreted
from stream_skel.skeleton import factors, wide
from stream_skel.skeleton.algebra import blend, copy
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.costs import factorise
from stream_skel.skeleton.perturbation import decompose
from stream_skel.skeleton.shrinkage import add_floor
from stream_skel.skeleton.tuning import RANK
from stream_skel.skeleton.wide_scoring import is_wide


@lean
def anchor(bank: Bank, k: int) -> None:
    """Take skeleton k as it is now for the shape that its drift is measured from."""
    bank.skeletons[k].anchored = max(np.int64(bank.skeletons[k].count), 1)
    blend(bank.anchor_covariances[k], 0.0, bank.covariances[k], 1.0)
    copy(bank.means[k], bank.anchors[k])


def restore_anchor(bank: Bank, k: int) -> None:
    """Give skeleton k its anchor's covariance and count again. Its mean stays."""
    skeleton = bank.skeletons[k]
    bank.covariances[k] = bank.anchor_covariances[k]
    skeleton["count"], skeleton["waiting"] = skeleton["anchored"], 0
    decompose(bank, k)


@interpreted
def _score_wide_spare(bank: Bank, k: int, pooled_share: float) -> None:
    parts = [(pooled_share, wide.pooled(bank))]
    if pooled_share < 1:
        parts.append((1 - pooled_share, wide.read(bank, bank.anchor_covariances[k])))
    covariance = factors.condensed(factors.mixture(parts), wide.floor_of(bank))
    wide.publish(bank, NONE, factors.exact_axes(covariance))
    bank.head["factorisations"] += 1


@inner
def score_spare_by_anchor(bank: Bank, k: int) -> None:
    """Score the spare by the covariance of skeleton k's anchor, or by the pooled one for NONE.

    An anchor is shrunk toward the pooled covariance by one reading for each axis.
    """
    axes = RANK if is_wide(bank) else bank.head.features
    pooled_share = axes / (axes + bank.skeletons[k].anchored) if k != NONE else 1.0
    if is_wide(bank):
        _score_wide_spare(bank, k, pooled_share)
    else:
        blend(bank.target, 0.0, bank.anchor_covariances[k], 1.0)
        blend(bank.target, 1.0 - pooled_share, bank.pooled, pooled_share)
        add_floor(bank, bank.target)
        factorise(bank, NONE)
