"""Slow, obvious twins of the kernels. They borrow nothing from the code under test."""

import numpy as np
from scipy import stats


def distance(x, mean, covariance):
    """The squared Mahalanobis distance of the features present."""
    present = ~np.isnan(x)
    e = (x - mean)[present]
    return e @ np.linalg.solve(covariance[np.ix_(present, present)], e)


def log_density(x, mean, covariance, tails=6):
    present = ~np.isnan(x)
    shape = covariance[np.ix_(present, present)]
    return stats.multivariate_t(mean[present], shape, df=tails).logpdf(x[present])


def at_equal_tail(m, present, features):
    return stats.chi2.isf(stats.chi2.sf(m, present), features)


def conditional(x, mean, covariance):
    """The residual with missing features at their conditional mean, and their covariance."""
    gone, here = np.isnan(x), ~np.isnan(x)
    slopes = covariance[np.ix_(gone, here)] @ np.linalg.inv(covariance[np.ix_(here, here)])
    e, spread = x - mean, np.zeros_like(covariance)
    e[gone] = slopes @ e[here]
    spread[np.ix_(gone, gone)] = (
        covariance[np.ix_(gone, gone)] - slopes @ covariance[np.ix_(here, gone)]
    )
    return e, spread


def perturbed(values, axes, change):
    """Equations 16 and 17 of State et al., with one axis in each column."""
    new_values, new_axes = values.copy(), axes.copy()
    for i in range(len(values)):
        new_values[i] += axes[:, i] @ change @ axes[:, i]
        for j in range(len(values)):
            if j != i:
                share = axes[:, j] @ change @ axes[:, i] / (values[i] - values[j])
                new_axes[:, i] += share * axes[:, j]
    return new_values, new_axes


def rotation(x, mean, covariance, count):
    """Equation 35, by way of 18 and 17."""
    values, axes = np.linalg.eigh(covariance)
    change = np.outer(x - mean, x - mean) / (count + 1) - covariance / count
    return np.linalg.norm(perturbed(values, axes, change)[1] - axes, axis=0).mean()


def fading_covariance(rows, mean, memory):
    """The mean and covariance of many rows, each row fading by 1 / (memory + 1) a reading."""
    share, residuals = 1 / (memory + 1), np.empty_like(rows)
    for n, row in enumerate(rows):
        residuals[n] = row - mean
        mean = mean + share * residuals[n]
    weights = share * (1 - share) ** np.arange(len(rows), 0, -1)
    return mean, (residuals.T * weights) @ residuals


def shrunk(rows, prior, weight):
    centred = rows - rows.mean(0)
    return (centred.T @ centred + weight * prior) / (len(rows) - 1 + weight)


def bent(raw, centre, gain, amplitude):
    u = gain * (raw - centre)
    return amplitude * np.sign(u) * ((1 + np.abs(u)) ** 0.25 - 1)


def corrected(terms, energies, bins, log_odds, label, rate=0.1):
    """One AdaGrad step of a softmax whose logits are `log_odds` plus each feature's term."""
    logits = log_odds + sum(terms[i, b] for i, b in enumerate(bins))
    errors = np.exp(logits) / np.exp(logits).sum() - np.eye(len(logits))[label]
    terms = terms.copy()
    for i, middle in enumerate(bins):
        for b, share in ((middle - 1, 0.5), (middle, 1.0), (middle + 1, 0.5)):
            gradient = share * errors
            terms[i, b] -= rate * gradient / np.sqrt(0.999 * energies[i, b] + gradient**2 + 1)
    return terms
