"""Whole covariances as Python sees them, narrow or wide: to widen, export, adopt and draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_skel.skeleton import factors, wide
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.coordinates import LEAST_VARIANCE
from stream_skel.skeleton.factors import Factors
from stream_skel.skeleton.perturbation import decompose
from stream_skel.skeleton.tuning import RANK, TUNING


def scored(bank: Bank, slots: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The (slots, features, features) part of the covariances that skeletons are scored by."""
    if bank.wide:
        stored = bank.covariances[:, :, features][slots]
        loadings, noise = stored[:, :RANK], stored[:, RANK:] * np.eye(len(features))
        return loadings.transpose(0, 2, 1) @ loadings + noise
    d = len(bank.order)
    roots = np.linalg.inv(bank.whiteners[slots, :d, :d].astype(np.float64))[:, :, features]
    return roots.transpose(0, 2, 1) @ roots


def export(bank: Bank, slots: np.ndarray) -> dict[str, np.ndarray]:
    """The covariances of some skeletons, with the shapes of `exported_shapes`."""
    d = len(bank.order)
    if not bank.wide:
        return {"covariances": bank.covariances[slots, :d, :d]}
    return {
        "loadings": bank.covariances[slots, :RANK, :d],
        "noise": bank.covariances[slots, RANK, :d],
    }


def exported_shapes(
    bank: Bank, exported: Mapping[str, Any], count: int
) -> dict[str, tuple[int, ...]]:
    """The shapes that `adopt` needs of `count` skeletons. Format 1 exported wide ones whole."""
    d = len(bank.order)
    if "covariances" in exported or not bank.wide:
        return {"covariances": (count, d, d)}
    return {"loadings": (count, RANK, d), "noise": (count, d)}


def adopt(bank: Bank, k: int, exported: Mapping[str, Any], j: int, scales: np.ndarray) -> None:
    """Give skeleton k, which has its count, exported covariance j with each feature scaled."""
    d = len(bank.order)
    if not bank.wide:
        bank.covariances[k, :d, :d] = exported["covariances"][j] * np.outer(scales, scales)
        decompose(bank, k)
    elif "covariances" in exported:
        whole = of_sample(bank, exported["covariances"][j], bank.skeletons[k]["count"])
        wide.assign(bank, k, whole.scaled(scales))
    else:
        wide.assign(bank, k, Factors(exported["loadings"][j], exported["noise"][j]).scaled(scales))


def of_sample(bank: Bank, covariance: np.ndarray, count: float) -> Factors:
    """A wide covariance from the whole one of `count` readings, which are no longer at hand.

    It gets the pooled prior, and the noise of unseen readings after a regression on RANK axes.
    """
    freedom, prior = max(count - 1, 1), TUNING.prior_readings
    parts = [(count, factors.of_matrix(covariance)), (prior, wide.pooled(bank))]
    whole = factors.mixture((weight / (freedom + prior), part) for weight, part in parts)
    loadings, noise = factors.condensed(whole, wide.floor_of(bank))
    return Factors(loadings, noise * (1 + RANK / (freedom + prior)) ** 2)


def set_wide(bank: Bank, k: int, covariance: np.ndarray, anchor: np.ndarray) -> None:
    """Make skeleton k of a wide bank from the whole covariances that it and its anchor had."""
    skeleton = bank.skeletons[k]
    bank.eigenvalues[k] = bank.pushes[k] = bank.anchor_covariances[k] = 0
    wide.assign(bank, k, of_sample(bank, covariance, skeleton["count"]))
    if skeleton["anchored"]:
        wide.write(bank.anchor_covariances[k], of_sample(bank, anchor, skeleton["anchored"]))


def set_wide_pooled(bank: Bank, pooled: np.ndarray) -> None:
    wide.write(bank.pooled, factors.condensed(factors.of_matrix(pooled), wide.floor_of(bank)))


def _isolate(bank: Bank, covariance: np.ndarray, features: Any, variance: Any) -> None:
    """Give some features of an (r, w) covariance a variance, and no correlation."""
    covariance[:, features] = 0
    if not bank.wide:
        covariance[features] = 0
    covariance[RANK if bank.wide else features, features] = variance


def reset_feature(bank: Bank, k: int, features: Any, mean: Any, variance: Any) -> None:
    """Start one feature of skeleton k and of its anchor afresh, or an array of them."""
    bank.means[k, features] = bank.anchors[k, features] = mean
    bank.waiting_rows[k][:, features] = 0
    _isolate(bank, bank.covariances[k], features, variance)
    _isolate(bank, bank.anchor_covariances[k], features, variance)
    decompose(bank, k)


def reset_pooled(bank: Bank, features: Any, variance: Any) -> None:
    """`reset_feature` for the pooled covariance."""
    _isolate(bank, bank.pooled, features, variance)


def widen(bank: Bank, first_values: np.ndarray) -> None:
    """Add features. Each is constant at its first value, and every skeleton is unsure of it."""
    old, was_wide, slots = len(bank.order), bank.wide, bank.skeletons_of()
    pooled, covariances, anchors = bank.pooled, bank.covariances, bank.anchor_covariances
    new = np.arange(old, old + len(first_values))
    bank.resize(d=old + len(new))
    bank.order[new], bank.centre[new] = new, first_values
    bank.amplitude[new], bank.floor[new] = 1.0, LEAST_VARIANCE
    bank.first_rows[:, old:] = bank.kept_rows[:, old:] = np.nan
    if bank.wide and not was_wide:
        margin = (0, len(new))
        bank.pooled[:] = 0
        if old:
            set_wide_pooled(bank, np.pad(pooled[:old, :old], margin))
        for k in slots:
            set_wide(bank, k, *(np.pad(c[k, :old, :old], margin) for c in (covariances, anchors)))
    reset_pooled(bank, new, 1.0)
    for k in slots:
        reset_feature(bank, k, new, 0.0, 1.0)
