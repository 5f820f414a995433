"""Wide skeletons fitted to a batch of placed rows.

With more features than rows, a skeleton lies far nearer its own rows than the next ones. Its noise
is therefore set so that a row which was left out would lie at the distance d.
"""

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.skeleton import factors, wide
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.disturbance import measure
from stream_skel.skeleton.factors import Factors, Split
from stream_skel.skeleton.search import set_reading
from stream_skel.skeleton.slots import blank
from stream_skel.skeleton.tuning import RANK, TUNING

_TRACE = 1e-3  # the weight of a prior that only keeps an empty feature defined


@lean
def _complete_rows(bank: Bank, k: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Each row, with its missing features at their conditional mean under skeleton k."""
    for n in range(len(rows)):
        set_reading(bank, rows[n])
        measure(bank, k)
        for i in range(rows.shape[1]):
            out[n, i] = bank.means[k, i] + bank.residual[i]


def _held_out(
    split: Split, n: int, weight: float, prior: np.ndarray, left: np.ndarray
) -> np.ndarray:
    """The distance that each of the first n split rows would have, had it been left out.

    Each row is a residual times the root of `weight`. In the metric, `prior` is the prior's noise
    and `left` the whole noise. Along the axes this is Sherman and Morrison's formula. Off them it
    is that of a regression on the axes that stand clear of chance, and the noise too loses the row.
    """
    grown, values = n / (n - 1), factors.squares(split.along.T) + prior.mean()
    parts, outside = grown * split.along[:n] ** 2 / values, split.outside[:n] ** 2
    leverage, firm = parts.sum(1), parts @ (1 - values.min() / values) ** 2
    off = (outside / np.maximum(left - outside, prior)).sum(1) * (1 - weight)
    off *= grown / np.maximum(1 - firm, 1e-9)
    return grown / weight * (leverage + off) / np.maximum(1 - leverage, 1e-9)


def _fit_once(
    bank: Bank, k: int, rows: np.ndarray, prior: Factors, worth: float, own: np.ndarray | None
) -> np.ndarray:
    """Fit skeleton k with a prior that is `worth` so many rows. Returns their held-out distances.

    `own` is the noise that an earlier pass found, whose skeleton then fills the holes.
    """
    (n, d), holes, floor = rows.shape, np.isnan(rows), wide.floor_of(bank)
    present, weight = n - holes.sum(0), 1 / (n - 1 + worth)
    if present.min() < n:
        given, rows = rows, np.where(holes, np.nansum(rows, 0) / np.maximum(present, 1), rows)
        if own is not None:
            _complete_rows(bank, k, given, rows)
    mean = rows.mean(0)
    residuals = np.concatenate([rows - mean, np.sqrt(worth) * prior.loadings])
    if own is None:
        own = prior.noise if worth > _TRACE else factors.squares(residuals.T) / n
    metric = np.maximum((present * own + worth * prior.noise) / (present + worth), floor)
    residuals *= np.sqrt(weight / metric)
    split = factors.principal_split(residuals)
    loadings, left = factors.truncated(split, metric)
    assumed = weight * (worth * np.maximum(prior.noise, floor) + (n - present) * metric)
    left += assumed
    distances, level = np.full(n, float(d)), 2.0  # one row's noise is in the mean too
    if n > 1 and worth > _TRACE:
        distances = _held_out(split, n, weight, assumed / metric, left / metric)
        distances = np.maximum(
            distances * d / (d - holes.sum(1)).clip(1), TUNING.least_distance * d
        )
        level = np.exp(np.log(distances / d).mean())
    noise = np.maximum(left * (level if worth > _TRACE else 1), floor)
    bank.means[k, :d] = mean
    bank.skeletons[k]["count"], bank.skeletons[k]["traffic"] = min(n, TUNING.memory), n
    wide.publish(bank, k, factors.exact_axes(Factors(loadings, noise)))
    bank.head["factorisations"] += 1
    varies = residuals[:n].any(0)
    return distances * ((left / noise)[varies].mean() if varies.any() else 1)


def _prior(bank: Bank, k: int, chosen: np.ndarray) -> Factors:
    """The covariance of the family's heaviest skeleton that stays as it is, or the pooled one."""
    skeletons = bank.skeletons
    counts = skeletons["count"] * (skeletons["family"] == skeletons[k]["family"])
    counts[skeletons["owner"] == NONE] = counts[chosen] = counts[NONE] = 0
    heaviest = counts.argmax()
    return wide.read(bank, bank.covariances[heaviest]) if counts[heaviest] else wide.pooled(bank)


def fit(bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, seeding: bool) -> None:
    """`fitting.fit` for wide data. The spare's members get their `bank.held_out` distances."""
    d, members = rows.shape[1], {k: np.flatnonzero(slots == k) for k in chosen.tolist()}
    groups = {k: rows[places] for k, places in members.items() if len(places)}
    for k in members:
        blank(bank, k)
    if seeding:  # a first pass with no prior, from which to pool one
        for k, group in groups.items():
            _fit_once(bank, k, group, wide.vague(d), _TRACE, None)
        wide.pool(bank)
    for k, group in groups.items():
        prior = _prior(bank, k, chosen)
        for turn in range(1 + TUNING.wide_filling_passes * np.isnan(group).any()):
            own = bank.covariances[k, RANK, :d] if seeding or turn else None
            distances = _fit_once(bank, k, group, prior, TUNING.prior_readings, own)
        if k == NONE and len(rows) <= len(bank.held_out):
            bank.held_out[members[k]] = distances


def log_volume(bank: Bank, rows: np.ndarray, parts: np.ndarray, count: int) -> float:
    """`fitting.log_volume` for wide data."""
    within = rows.copy()
    for part in np.flatnonzero(np.bincount(parts, minlength=count)):
        within[parts == part] -= rows[parts == part].mean(0)
    residuals = Factors(within / np.sqrt(len(rows)), np.zeros(rows.shape[1]))
    axes = factors.exact_axes(factors.condensed(residuals, wide.floor_of(bank)))
    bank.head["factorisations"] += 1
    return float(np.log(axes.metric).sum() + np.log1p(axes.excess).sum()) / 2
