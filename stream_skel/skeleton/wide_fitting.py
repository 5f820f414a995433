"""Wide skeletons fitted to a batch of placed rows.

With more features than rows, a skeleton lies far nearer its own rows than the next ones. Its noise
is therefore set so that a row which was left out would lie at the distance d.
"""

import numpy as np

from stream_skel.jit.compiling import lean
from stream_skel.jit.interpreting import interpreted
from stream_skel.skeleton import factors, wide
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.disturbance import measure, set_reading
from stream_skel.skeleton.factors import Factors, Split, squares
from stream_skel.skeleton.tuning import TUNING

_ROUNDS = 5  # of the search for a level; each takes most of the way that is left
_LEAST_LEFT = 1e-9  # of 1 - leverage, which rounding can take under 0


class HeldOut:
    """How far each row of a fit would lie from it, had that row been left out.

    The fit is taken as a ridge regression of each feature on the axes, whose residual for a row
    left out is the fitted one over 1 - leverage. Where the axes span all the rows, that is Sherman
    and Morrison's formula. An axis that noise alone would give predicts nothing.

    The first split rows are the residuals, times the root of `weight`, of n rows that have so many
    features `present`. In the split's metric, `noise` is the fit's and `prior` the part assumed.
    """

    def __init__(
        self, split: Split, present: np.ndarray, weight: float, prior: np.ndarray, noise: np.ndarray
    ) -> None:
        n, self._features = len(present), len(noise)
        grown = n / (n - 1)  # a residual, from the mean of the others
        self._scale = grown / weight * self._features / np.maximum(present, 1)
        self._values, self._noise = np.maximum(squares(split.along.T), 1e-300), noise.mean()
        self._shares = grown * split.along[:n] ** 2 / self._values  # of each axis's variance
        outside = grown * split.outside[:n] ** 2
        unexplained = np.maximum(1 - self._shares.sum(1, keepdims=True), _LEAST_LEFT)
        # The widest axis that n rows of noise give is Marchenko and Pastur's edge.
        edge = outside.sum() / unexplained.sum() * (1 + np.sqrt(n / self._features)) ** 2
        self._firmness = (1 - min(edge, self._values.min()) / self._values) ** 2
        without = np.maximum(noise - outside / unexplained, prior)  # each feature loses the row too
        self._outside = (outside / without).sum(1) * (1 - weight)

    def distances(self, level: float) -> np.ndarray:
        """Each row's distance, if the noise were `level` times the fit's."""
        noise = level * self._noise
        taken = self._firmness * self._values / (self._values + noise)
        leverage = self._shares @ taken
        along = np.maximum(self._shares @ taken**2 - leverage**2, 0)
        off = self._outside / level + self._shares @ ((1 - taken) ** 2 * self._values) / noise
        return self._scale * (along + off) / np.maximum(1 - leverage, _LEAST_LEFT) ** 2

    def level(self) -> float:
        """The level of noise at which the distances' geometric mean is d."""
        level = 1.0
        for _ in range(_ROUNDS):
            shares = np.maximum(self.distances(level) / self._features, TUNING.least_distance)
            level *= np.exp(np.log(shares).mean())
        return float(level)


@lean
def _complete_rows(bank: Bank, k: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Each row, with its missing features at their conditional mean under skeleton k."""
    for n in range(len(rows)):
        set_reading(bank, rows[n])
        measure(bank, k)
        for i in range(rows.shape[1]):
            out[n, i] = bank.means[k, i] + bank.residual[i]


def _centred(bank: Bank, k: int, rows: np.ndarray, scored: bool) -> np.ndarray:
    """Give skeleton k its rows' count and mean, and return their residuals.

    A hole gets its conditional mean if the skeleton is already `scored`, and else the mean.
    """
    holes, given = np.isnan(rows), rows
    if holes.any():
        rows = np.where(holes, np.nansum(rows, 0) / np.maximum((~holes).sum(0), 1), rows)
        if scored:
            _complete_rows(bank, k, given, rows)
    skeleton, mean = bank.skeletons[k], rows.mean(0)
    skeleton["count"], skeleton["traffic"] = min(len(rows), TUNING.memory), len(rows)
    bank.means[k, : len(mean)] = mean
    bank.head["factorisations"] += 1
    return rows - mean


def _sketch(bank: Bank, k: int, rows: np.ndarray) -> Factors:
    """A rough covariance of the rows alone, from which to pool a prior. It is not scored."""
    residuals = _centred(bank, k, rows, scored=False)
    # A feature that the rows lack has the coordinates' own variance.
    least = np.maximum(wide.floor_of(bank), np.isnan(rows).all(0))
    metric = np.maximum(squares(residuals.T) / len(rows), least)
    split = factors.principal_split(factors.in_metric(residuals, metric * len(rows)), passes=1)
    loadings, noise = factors.truncated(split, metric)
    wide.write(bank.covariances[k], sketch := Factors(loadings, np.maximum(noise, least)))
    return sketch


def _fit_once(bank: Bank, k: int, rows: np.ndarray, prior: Factors, guess: Factors) -> np.ndarray:
    """Fit skeleton k, starting from a `guess` at its covariance. Returns the held-out distances."""
    (n, d), holes, floor = rows.shape, np.isnan(rows), wide.floor_of(bank)
    worth, present = TUNING.prior_readings, n - holes.sum(0)
    weight, residuals = 1 / (n - 1 + worth), _centred(bank, k, rows, bank.skeletons[k]["has_axes"])
    metric = np.maximum((present * guess.noise + worth * prior.noise) / (present + worth), floor)
    parts = (residuals, metric / weight), (prior.loadings, metric / weight / worth)
    weighted = np.concatenate([factors.in_metric(*part) for part in parts])
    if guess is prior:
        split = factors.principal_split(weighted)
    else:
        split = factors.principal_split(weighted, factors.in_metric(guess.loadings, metric), 1)
    loadings, left = factors.truncated(split, metric)
    assumed = weight * (worth * np.maximum(prior.noise, floor) + (n - present) * metric)
    left += assumed
    level = 2.0  # a single row's own noise is in the mean
    if n > 1:
        held_out = HeldOut(split, d - holes.sum(1), weight, assumed / metric, left / metric)
        level = held_out.level()
    noise = np.maximum(left * level, floor)
    wide.publish(bank, k, factors.exact_axes(Factors(loadings, noise)))
    varies = residuals.any(0)  # the floor may have kept the level from those that count
    return held_out.distances(1 / (left / noise)[varies].mean()) if varies.any() else np.zeros(n)


def _prior(bank: Bank, k: int, chosen: np.ndarray) -> Factors:
    """The covariance of the family's heaviest skeleton that stays as it is, or the pooled one."""
    skeletons = bank.skeletons
    counts = skeletons["count"] * (skeletons["family"] == skeletons[k]["family"])
    counts[skeletons["owner"] == NONE] = counts[chosen] = counts[NONE] = 0
    heaviest = counts.argmax()
    return wide.read(bank, bank.covariances[heaviest]) if counts[heaviest] else wide.pooled(bank)


@interpreted
def fit(bank: Bank, rows: np.ndarray, slots: np.ndarray, chosen: np.ndarray, seeding: bool) -> None:
    """`fitting.fit` for wide data. The spare's members get their `bank.held_out` distances."""
    members = {k: np.flatnonzero(slots == k) for k in chosen.tolist()}
    groups = {k: rows[places] for k, places in members.items() if len(places)}
    sketches = {k: _sketch(bank, k, group) for k, group in groups.items() if seeding}
    if seeding:
        wide.pool(bank)
    for k, group in groups.items():
        prior = _prior(bank, k, chosen)
        distances = _fit_once(bank, k, group, prior, sketches.get(k, prior))
        for _ in range(2 if np.isnan(group).any() else 0):  # so many features fix a hole at once
            distances = _fit_once(bank, k, group, prior, wide.read(bank, bank.covariances[k]))
        if k == NONE and len(rows) <= len(bank.held_out):
            bank.held_out[members[k]] = distances


@interpreted
def log_volume(bank: Bank, rows: np.ndarray, parts: np.ndarray, count: int) -> float:
    """`fitting.log_volume` for wide data."""
    within = rows.copy()
    for part in np.flatnonzero(np.bincount(parts, minlength=count)):
        within[parts == part] -= rows[parts == part].mean(0)
    residuals = Factors(within / np.sqrt(len(rows)), np.zeros(rows.shape[1]))
    axes = factors.exact_axes(factors.condensed(residuals, wide.floor_of(bank)))
    return float(np.log(axes.metric).sum() + np.log1p(axes.excess).sum()) / 2
