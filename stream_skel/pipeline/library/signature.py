"""A fault's signature: how each sensor departs from its source's normal, free of units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_skel.pipeline.library.tuning import TUNING

Signature = dict[str, tuple[float, float, float]]
"""For each sensor that departs, the change of its level, of its residual and of its noise."""


class Sample(NamedTuple):
    """k readings of d sensors, NaN where absent."""

    actual: np.ndarray
    expected: np.ndarray


def _mean(values: np.ndarray) -> np.ndarray:
    seen = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(seen, values, 0).sum(0) / seen.sum(0)


def summarise(sample: Sample) -> np.ndarray:
    """(2, 2, d) the means, and then the standard deviations, of the levels and the residuals."""
    values = np.stack([sample.actual, sample.actual - sample.expected], axis=1)
    means = _mean(values)
    return np.array([means, np.sqrt(_mean((values - means) ** 2))])


def signature(
    during: Sample, before: np.ndarray, spread: np.ndarray, sensors: Sequence[str]
) -> Signature:
    """`before` summarises normal readings. Where it has none, the expected values stand in."""
    (means, swings), (usual_means, usual_swings) = summarise(during), before
    with np.errstate(invalid="ignore", divide="ignore"):
        scales = np.hypot(spread, np.nan_to_num(usual_swings))
        shifts = np.where(np.isnan(usual_means), means[1], means - usual_means) / scales
        noise = 2 * np.maximum(swings[1] - np.fmax(usual_swings[1], spread), 0) / scales[1]
    return from_changes(np.array([*shifts, noise]), sensors)


def from_changes(changes: np.ndarray, sensors: Sequence[str]) -> Signature:
    """From (3, d) changes in usual noises. They are squashed, so that no sensor drowns the rest."""
    changes = np.nan_to_num(changes, posinf=0, neginf=0)
    changes = np.sign(changes) * np.log1p(np.maximum(np.abs(changes) - TUNING.chance, 0))
    sizes = (changes**2).sum(0)
    worst = np.argsort(-sizes, kind="stable")[: TUNING.sensors]
    return {sensors[j]: tuple(changes[:, j].round(3).tolist()) for j in worst if sizes[j] > 1e-4}


def directions(signatures: Sequence[Signature], sensors: Sequence[str]) -> np.ndarray:
    """(k, 3 d) unit vectors, whose products are cosines. Other sensors are left out."""
    places = {name: j for j, name in enumerate(sensors)}
    vectors = np.zeros((len(signatures), len(sensors), 3))
    for vector, each in zip(vectors, signatures, strict=True):
        for name in each.keys() & places.keys():
            vector[places[name]] = each[name]
    flat = vectors.reshape(len(signatures), 3 * len(sensors))
    lengths = np.linalg.norm(flat, axis=1, keepdims=True)
    return flat / np.where(lengths > 0, lengths, 1)


def alike(some: Sequence[Signature], others: Sequence[Signature]) -> bool:
    """Whether two alerts look like one fault."""
    sensors = sorted({name for each in (*some, *others) for name in each})
    cosines = directions(some, sensors) @ directions(others, sensors).T
    return bool((cosines >= TUNING.alike).any())


def in_words(changes: tuple[float, float, float]) -> str:
    level, residual, noise = changes
    shift = max(level, residual, key=abs)
    return "noisier" if noise > abs(shift) else "higher" if shift > 0 else "lower"
