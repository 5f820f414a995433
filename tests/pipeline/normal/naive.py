"""Slow, obvious twins of the normal's kernels."""

import numpy as np
import pandas as pd
from scipy.stats import multivariate_t

from stream_skel.pipeline.normal.tuning import CHANNELS, OF_SLOW_LEVEL, TUNING


def conditional(point, j, known, weights, means, covariances):
    """Column j's mean and standard deviation under a mixture of Student's t, given `known`."""
    logs, centres, variances = [], [], []
    for weight, mean, covariance in zip(weights, means, covariances, strict=True):
        shape, offset = covariance[np.ix_(known, known)], (point - mean)[known]
        slopes = np.linalg.solve(shape, covariance[known, j])
        distance = offset @ np.linalg.solve(shape, offset)
        widening = max((TUNING.tails + distance) / (TUNING.tails + len(known)), 1)
        logs.append(np.log(weight) + multivariate_t.logpdf(offset, shape=shape, df=TUNING.tails))
        centres.append(mean[j] + slopes @ offset)
        variances.append((covariance[j, j] - slopes @ covariance[known, j]) * widening)
    shares = np.exp(logs - np.max(logs))
    centre = np.average(centres, weights=shares)
    return centre, np.sqrt(np.average(variances + (centres - centre) ** 2, weights=shares))


def despiked(series, first):
    return pd.Series([first, first, *series]).rolling(3).median().to_numpy()[2:]


def running_mean(series, memory, pull=np.inf):
    """A plain mean at first, and an exponential one from `memory` readings on.

    A value counts as no further than `pull` outside the span from zero to the mean.
    """
    means = [0.0]
    for count, value in enumerate(series, 1):
        nearest = np.median([0, means[-1], value])
        value = nearest + np.clip(value - nearest, -pull, pull)
        means.append(means[-1] + (value - means[-1]) / min(count, memory))
    return means[1:]


def stays(levels, low, high):
    anchor, lengths = levels[0], [0]
    for level in levels:
        has_left = abs(level - anchor) > (high - low) / 4
        anchor = level if has_left else anchor
        length = 1 if has_left else abs(lengths[-1]) + 1
        lengths.append(length if anchor > (low + high) / 2 else -length)
    return lengths[1:]


def channels(level, expected, deviation, jitter, by_clock, sensor):
    """(channels, n) for a sensor whose swing stays usual, while nothing is out."""
    own = level - sensor["follows"] * expected
    steady, baselines = despiked(own, own[0]), []
    for now in range(len(own)):
        baseline = baselines[-1] + (steady[now - 1] - baselines[-1]) / 16 if now else 0
        baselines.append(steady[now] if now + 1 < TUNING.settling else baseline)
    steps = np.r_[0, 0, np.abs(np.diff(own, prepend=own[0]))] / jitter
    levels, lately = despiked(level, level[0]), [level[0]]
    for value in levels[:-1]:
        lately.append(0.75 * lately[-1] + 0.25 * value)
    past, glides = np.r_[level[0], level[0], level], [0.0]
    for step in np.diff(past)[:-2]:
        glides.append(0.75 * glides[-1] + 0.25 * step)
    jumps, off_slope = steady - baselines, level - past[:-2] - 2 * np.array(glides)
    moves = (np.sign(jumps) * np.array([levels - lately, off_slope])).max(0).clip(0)
    views = (
        (own - baselines) / jitter,
        np.sign(jumps) * np.minimum(abs(jumps), moves / TUNING.own_share) / jitter,
        despiked((level - expected) / deviation, 0),
        levels,
        np.minimum(steps[2:], steps[:-2]),
        despiked(by_clock, 0),
        stays(levels, sensor["low"], sensor["high"]),
        np.minimum(np.abs(np.diff(level, prepend=level[0])), sensor["high"] - sensor["low"]) ** 2,
    )
    means = [running_mean(views[channel.view], channel.memory) for channel in CHANNELS]
    means[OF_SLOW_LEVEL] = running_mean(views[3], CHANNELS[OF_SLOW_LEVEL].memory, sensor["pull"])
    return np.array(means)


def troubles_begun(sizes):
    """Where the evidence is complete, for a departure whose cause goes on whenever it is out."""
    evidence, flags = 0.0, []
    for size in sizes:
        step = np.clip(TUNING.steepness * (size - 1), -1, 1 if size > 1 else -0.5)
        evidence = np.clip(evidence + step, 0, TUNING.opens_at)
        flags.append(evidence == TUNING.opens_at)
    return flags


def in_trouble(sizes):
    trouble, flags = False, []
    for now, begins in enumerate(troubles_begun(sizes)):
        if now >= TUNING.calm and max(sizes[now + 1 - TUNING.calm : now + 1]) < 1:
            trouble = False
        trouble |= begins
        flags.append(trouble)
    return flags


def goes_with_load(loads, sizes, low, high):
    load = np.average(loads, weights=sizes)
    return bool(
        abs(load - loads.mean()) > TUNING.load_shift * np.hypot(loads.std(), TUNING.same_load)
        and abs(np.corrcoef(loads, sizes)[0, 1]) > TUNING.load_correlation
        and low <= load <= high
        and 1 / np.sum((sizes / sizes.sum()) ** 2) > TUNING.fewest_alike
    )
