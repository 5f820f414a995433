"""From a seed batch to skeletons, and to thresholds from its held-out rows."""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from stream_skel.clustering.partition import partition
from stream_skel.model.settings import Settings
from stream_skel.skeleton import coordinates
from stream_skel.skeleton.bank import KEPT, NONE, RECENT, REFERENCES, TUNE, Bank
from stream_skel.skeleton.fitting import fit, judge_rows
from stream_skel.skeleton.learner import DOUBTFUL_SHARE
from stream_skel.skeleton.slots import anchor, make_room, open_slot, reprice

for _k, _v in {40: 30, 41: 5, 42: 0, 43: 1, 44: 0, 45: 16}.items():
    TUNE[_k] = _v
SAMPLE = 20_000  # rows enough to calibrate on


def thinned(count: int, most: int) -> np.ndarray:
    """At most `most` places of `count`, evenly spread."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def filled(rows: np.ndarray) -> np.ndarray:
    """`rows` with each missing value at its column's mean, for clustering."""
    holes = np.isnan(rows)
    if not holes.any():
        return rows
    means = np.where(holes, 0.0, rows).sum(0) / np.maximum((~holes).sum(0), 1)
    return np.where(holes, means, rows)


def placed(bank: Bank, rows: np.ndarray) -> np.ndarray:
    out = np.empty_like(rows)
    coordinates.place_rows(bank, rows, out)
    return out


def choose_coordinates(bank: Bank, rows: np.ndarray, owners: np.ndarray | None) -> None:
    """With no `owners` to judge a bend by, every feature stays straight."""
    sample = thinned(len(rows), 2048)
    columns = np.ascontiguousarray(rows[sample].T[bank.order])
    coordinates.choose(
        bank, columns, np.sort(columns), sample[:0] if owners is None else owners[sample]
    )


def _log_volume(residuals: np.ndarray, floor: np.ndarray) -> float:
    return float(np.linalg.slogdet(residuals.T @ residuals / len(residuals) + np.diag(floor))[1])


def _parts(bank: Bank, rows: np.ndarray, most: int, settings: Settings) -> np.ndarray:
    """Cut one class's rows into skeletons, if several fit it better than one."""
    n, d = rows.shape
    count = min(int(n // TUNE[40]), most)
    if count < 2 or settings.disturbance == "rotation":
        return np.zeros(n, np.int64)
    rows = filled(rows)
    parts = partition(rows, count, settings.clusterer, settings.seed, thorough=False)
    sample = thinned(n, 2048)
    rows, some = rows[sample], parts[sample]
    members = np.eye(some.max() + 1)[some]
    sizes = np.maximum(members.sum(0), 1)
    within = rows - (members.T @ rows / sizes[:, None])[some]
    gain = (
        _log_volume(rows - rows.mean(0), bank.floor[:d]) - _log_volume(within, bank.floor[:d])
    ) / 2
    cost = -np.log(sizes[some] / len(rows)).mean() + TUNE[43] * len(sizes) * d / len(rows)
    return parts if gain > cost + TUNE[42] else np.zeros(n, np.int64)


def chi_square(features: int, tail: float) -> float:
    share = 2 / (9 * features)
    return features * max(1 - share - NormalDist().inv_cdf(tail) * math.sqrt(share), 0.1) ** 3


def _upper(scores: np.ndarray, tail: float) -> float:
    """The score that a share `tail` of new readings should exceed.

    Past the last few scores it is extrapolated, as if the logarithms had an exponential tail.
    """
    logs = np.sort(np.log(np.maximum(scores, 1e-12)))[::-1]
    n = len(logs)
    rank = tail * (n + 1)
    if rank >= 2 or n < 3:
        return float(np.exp(np.interp(rank - 1, np.arange(n), logs)))
    top = min(max(n // 10, 2), 20)
    return float(np.exp(logs[1] + (logs[:top] - logs[top]).mean() * math.log(2 / rank)))


def _held_out(
    bank: Bank,
    rows: np.ndarray,
    slots: np.ndarray,
    folds: np.ndarray,
    advance: Callable[[float], None],
) -> np.ndarray:
    """How each row sits with skeletons fitted without its fold. Fold -1 is never held out."""
    records, chosen = np.zeros(len(rows), KEPT), np.unique(slots)
    for fold in range(folds.max() + 1):
        held = folds == fold
        fit(bank, rows, np.where(held, -1, slots), chosen, True, bool(bank.head["rotation"]))
        order = np.flatnonzero(held)
        order = order[(order * 0.6180339887 % 1).argsort()]  # a seed batch may be sorted by class
        judge_rows(bank, rows, bank.skeletons["owner"][slots], order, records)
        advance(0.5 + 0.08 * fold)
    return records


def _without_glitch(records: np.ndarray, margin: float) -> np.ndarray:
    """Which held-out records may set the threshold.

    One burst of wild rows is a glitch, and would blind the model. Several show that the classes
    do stray so: they count, but only up to the limit of wildness.
    """
    distances = records["distance"]
    if len(records) < 50:
        return np.ones(len(records), bool)
    typical = len(records) * 17 // 20
    limit = TUNE[81] * np.partition(distances, typical)[typical] + margin
    wild = distances > limit
    bursts = wild & (np.convolve(wild, np.ones(5), "same") >= 3)
    if np.count_nonzero(np.diff(np.flatnonzero(bursts)) > 20) == 0:
        return ~bursts
    records["novelty"][bursts] *= limit / distances[bursts]
    distances[bursts] = limit
    return np.ones(len(records), bool)


def _set_thresholds(
    bank: Bank, records: np.ndarray, owners: np.ndarray, settings: Settings
) -> float:
    """Set the thresholds from held-out records. Returns the share of them that is rejected."""
    head, thresholds, rate = bank.head, bank.classes["threshold"], settings.false_alarm_rate
    if len(records) < 5:
        thresholds[:] = math.sqrt((head["threshold"] ** 2 + head["features"]) / 2)
        return rate
    # Identical rows give distances of 0, and must not make every other reading strange.
    head["threshold"] = max(_upper(records["distance"], rate), 1.0)
    head["doubt"] = min(max(_upper(records["distance"], DOUBTFUL_SHARE), 0.5), head["threshold"])
    least = 1e-9 if head["rotation"] else math.sqrt((1 + head["features"]) / 2)
    thresholds[:] = max(_upper(records["novelty"], rate), least)
    if settings.by_class:
        for owner in np.flatnonzero(np.bincount(owners) >= 20):
            thresholds[owner] = max(_upper(records["novelty"][owners == owner], rate), least)
    records["novelty"] /= thresholds[owners]
    return max(float((records["novelty"] > 1).mean()), rate)


def _keep_references(bank: Bank, rows: np.ndarray, records: np.ndarray) -> None:
    sample, start = thinned(len(rows), REFERENCES), int(bank.head["cr_capacity"])
    sample = sample[
        np.argsort(np.arange(len(sample)) % 4, kind="stable")
    ]  # each ring gets all parts
    places = slice(start, start + len(sample))
    records["time"], records["rides"] = -1, True
    bank.kept[places] = records[sample]
    bank.kept_rows[places] = rows[sample] - bank.means[records["skeleton"][sample], : rows.shape[1]]
    bank.head["next_slow"] = len(sample) if len(sample) < REFERENCES - RECENT else 0


def _persistence(rows: np.ndarray) -> float:
    if len(rows) < 100:
        return 0.5
    now = thinned(len(rows) - 64, 256) + 64
    gains = np.abs(rows[now] - rows[now - 64]) - np.abs(rows[now] - rows[now - 1])
    return float(np.sign(np.nansum(gains, 1)).mean() + 1) / 2


def plant(
    bank: Bank,
    rows: np.ndarray,
    owners: np.ndarray,
    settings: Settings,
    *,
    calibrate: bool = True,
    advance: Callable[[float], None] = lambda _: None,
) -> float:
    """Give each class in `owners` skeletons for its placed `rows`. Returns the false alarm rate."""
    head, n = bank.head, len(rows)
    sizes = np.bincount(owners)
    present = np.flatnonzero(sizes)
    most = min(
        int(TUNE[45]), max(int(head["max_skeletons"] - head["live"]) // 2 // len(present), 1)
    )
    slots, folds = np.empty(n, np.int64), np.full(n, -1)
    for owner in present.tolist():
        members = np.flatnonzero(owners == owner)
        parts = _parts(bank, rows[members], most, settings)
        make_room(bank, int(parts.max()) + 1)
        family = int(bank.classes[owner]["serial"])
        slots[members] = np.array([open_slot(bank, owner, family) for _ in range(parts.max() + 1)])[
            parts
        ]
        if len(members) >= TUNE[41]:
            # Contiguous folds: neighbours in time are alike, and would vouch for each other.
            folds[members] = np.arange(len(members)) * int(TUNE[41]) // len(members)
    advance(0.5)
    head["threshold"] = chi_square(rows.shape[1], settings.false_alarm_rate)
    head["doubt"] = min(chi_square(rows.shape[1], DOUBTFUL_SHARE), head["threshold"])
    head["stretch"], head["rejections"], head["persistence"] = 1.0, 0.0, _persistence(rows)
    bank.classes["threshold"], false_alarms = 1.0 if calibrate else np.inf, 0.0
    bank.terms[:], bank.energies[:], bank.emphasis[:], head["trust"] = 0.0, 0.0, 0.0, TUNE[74]
    if calibrate:
        sample = thinned(n, SAMPLE)
        records = _held_out(bank, rows[sample], slots[sample], folds[sample], advance)
        judged = records["skeleton"] != NONE
        records, sample = records[judged], sample[judged]
        ordinary = _without_glitch(records, head["threshold"])
        records, sample = records[ordinary], sample[ordinary]
        false_alarms = _set_thresholds(bank, records, owners[sample], settings)
    chosen = np.unique(slots)
    fit(bank, rows, slots, chosen, True, True)
    bank.skeletons["traffic"][chosen] *= min(TUNE[35] / n, 1.0)
    bank.classes["core"][present] = sizes[present] * 200 / n
    reprice(bank)
    if calibrate:
        _keep_references(bank, rows[sample], records)
    for k in chosen:
        anchor(bank, k)
    return false_alarms


def find_classes(rows: np.ndarray, owners: np.ndarray, most: int, settings: Settings) -> np.ndarray:
    """Fill in `owners` where it is NONE, by clustering. Clusters with no label get -1, -2..."""
    labelled = owners != NONE
    if labelled.all():
        return owners
    rows, owners = filled(rows), owners.copy()
    clusters = partition(
        rows, None, settings.clusterer, settings.seed, max_clusters=max(min(most, 32), 1)
    )
    unnamed = 0
    for cluster in np.argsort(-np.bincount(clusters), kind="stable"):
        bare = np.flatnonzero((clusters == cluster) & ~labelled)
        guides = np.flatnonzero((clusters == cluster) & labelled)
        if len(guides):
            guides = guides[thinned(len(guides), 256)]
            lengths = (rows[guides] ** 2).sum(1)
            for part in np.array_split(bare, len(bare) // 4096 + 1):
                owners[part] = owners[guides[(lengths - 2 * rows[part] @ rows[guides].T).argmin(1)]]
        elif len(bare):
            unnamed += 1
            owners[bare] = -unnamed
    return owners
