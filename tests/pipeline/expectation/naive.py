"""Slow twins of the expectation's kernels, on whole columns. They share only the tuned numbers."""

import numpy as np
import pandas as pd

from stream_skel.pipeline.expectation.tuning import CHANNELS, TUNING


def regression_residuals(seed, rows):
    """Each column less its least-squares prediction from the others, in its own units."""
    residuals = np.empty_like(rows)
    for j in range(seed.shape[1]):
        others = np.c_[np.delete(seed, j, 1), np.ones(len(seed))]
        slopes = np.linalg.lstsq(others, seed[:, j], rcond=None)[0]
        residuals[:, j] = rows[:, j] - np.c_[np.delete(rows, j, 1), np.ones(len(rows))] @ slopes
    return residuals


def despiked(column, first):
    return pd.Series([first, first, *column]).rolling(3).median().to_numpy()[2:]


def running_mean(column, memory):
    """The plain mean of the first `memory` values, and from then on an exponential one."""
    means = []
    for count, value in enumerate(column, 1):
        plain = count <= memory
        means.append(np.mean(column[:count]) if plain else means[-1] + (value - means[-1]) / memory)
    return np.array(means)


def softened(placed, sensor):
    low, high, softness = sensor["low"], sensor["high"], sensor["softness"]
    if placed > high:
        return high + softness * np.log(1 + (placed - high) / softness)
    if placed < low:
        return low - softness * np.log(1 + (low - placed) / softness)
    return placed


def channels(rows, sensors, weights):
    """(channels, d, n) for complete rows, while nothing is out."""
    placed = (rows - sensors["centre"]) / sensors["scale"]
    soft = np.array([list(map(softened, row, sensors)) for row in placed])
    traces = []
    for level, residual in zip(placed.T, (soft @ weights.T).T, strict=True):
        steps = np.abs(np.diff(level, prepend=[level[0]] * 3))
        residual = despiked(residual, residual[0])
        baseline = np.r_[residual[0], running_mean(residual, TUNING.baseline_memory)[:-1]]
        inputs = (
            residual - baseline,
            residual,
            despiked(level, level[0]),
            np.minimum(steps[2:], steps[:-2]),
        )
        traces.append([running_mean(x, c.memory) for x, c in zip(inputs, CHANNELS, strict=True)])
    return np.swapaxes(traces, 0, 1)


def in_trouble(sizes):
    """From the sizes of a departure whose cause goes on whenever it is out."""
    evidence, trouble, flags = 0.0, False, []
    for now, size in enumerate(sizes):
        step = np.clip(TUNING.steepness * (size - 1), -1, 1)
        evidence = np.clip(evidence + step, 0, TUNING.opens_at)
        if now >= TUNING.calm and max(sizes[now + 1 - TUNING.calm : now + 1]) <= 1:
            trouble = False
        trouble |= size > 1 and evidence == TUNING.opens_at
        flags.append(trouble)
    return flags


def followed(column, gain, is_out):
    """A wandering sensor less its recent level, which stands still while it is out."""
    level, features = column[0], []
    for now, usual in enumerate(despiked(column, column[0])):
        if now and is_out[now - 1] and not is_out[now]:
            level = usual
        features.append(column[now] - level)
        if not is_out[now]:
            level += gain * (usual - level)
    return features


def nearest_modes(rows, means, precisions):
    """For complete rows with no ties."""
    squares = ((rows[:, None] - means) * precisions) ** 2
    return np.minimum(squares, TUNING.furthest_vote).sum(2).argmin(1)
