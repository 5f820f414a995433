"""From a seed batch to coordinates, classes and skeletons."""

import math
from collections.abc import Callable

import numpy as np

from stream_skel.clustering.partition import partition
from stream_skel.model.register import Register
from stream_skel.model.settings import Settings
from stream_skel.policy import calibration
from stream_skel.policy.learner import CORE_MEMORY, TRAFFIC_MEMORY
from stream_skel.policy.sampling import filled, placed, thinned
from stream_skel.skeleton import coordinates
from stream_skel.skeleton.anchors import anchor
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.costs import renew_costs
from stream_skel.skeleton.fitting import fit_all, log_volume
from stream_skel.skeleton.slots import FAMILY_CAP, add_skeleton, make_room

Progress = Callable[[float], None]

_SAMPLE = 2048  # rows enough to judge a shape by
_ROWS_A_SKELETON = 24
MOST_FOUND = 32  # classes that clustering may find


def silently(_: float) -> None:
    """Progress that nobody watches."""


def _choose_coordinates(bank: Bank, rows: np.ndarray, owners: np.ndarray | None) -> None:
    """With no `owners` to judge a bend by, every feature stays straight."""
    sample = thinned(len(rows), _SAMPLE)
    columns = rows.take(sample, 0).T.take(bank.order, 0)
    classes = sample[:0] if owners is None else owners[sample]
    coordinates.choose(bank, columns, np.sort(columns), classes)
    if len(sample) < len(rows) and not bank.gain[: len(columns)].all():
        coordinates.wake_rows(bank, rows)


def _parts(bank: Bank, rows: np.ndarray, most: int, settings: Settings) -> np.ndarray:
    """Cut one class's rows into skeletons, if by Akaike's criterion several fit better than one."""
    (n, d), whole = rows.shape, np.zeros(len(rows), np.int64)
    # Where labels are streaming in, their misses start skeletons in better places than a cut does.
    count = min(n // (64 if bank.head["labelled"] else _ROWS_A_SKELETON), most)
    count = min(count, n - d - 1)  # with no more rows than features, any cut looks perfect
    if count < 2 or settings.disturbance == "rotation":
        return whole
    rows = filled(rows)
    parts = partition(rows, count, settings.clusterer, settings.seed, thorough=False)
    sizes = np.bincount(parts)
    gain = log_volume(bank, rows, whole, 1) - log_volume(bank, rows, parts, len(sizes))
    chance = -len(sizes) * math.log1p(-d / n)  # d / n a part, and more as n nears d
    cost = chance - sizes @ np.log(sizes / n) / n
    return parts if gain > cost else whole


def plant(
    bank: Bank,
    rows: np.ndarray,
    owners: np.ndarray,
    settings: Settings,
    *,
    calibrate: bool = True,
    advance: Progress = silently,
) -> float:
    """Give each class in `owners` skeletons for its placed `rows`.

    Returns the share of false alarms to expect.
    """
    head, sizes, rate = bank.head, np.bincount(owners), settings.false_alarm_rate
    present, slots = np.flatnonzero(sizes), np.empty(len(rows), np.int64)
    spare = int(head["max_skeletons"] - head["live"]) // 2  # the other half is for the stream
    members = [np.flatnonzero(owners == owner) for owner in present]
    most = min(FAMILY_CAP, spare // len(present))
    cuts = [_parts(bank, rows.take(own, 0), most, settings) for own in members]
    counts = [int(parts.max()) + 1 for parts in cuts]
    make_room(bank, sum(counts))
    for owner, own, parts, count in zip(present.tolist(), members, cuts, counts, strict=True):
        slots[own] = np.array([add_skeleton(bank, owner) for _ in range(count)])[parts]
    coordinates.note_stillness(bank, rows)
    calibration.assume(bank, rows, rate)
    if calibrate:
        held, records = calibration.calibrate(
            bank, rows, slots, settings.by_class, lambda share: advance(0.5 + 0.4 * share)
        )
    chosen = np.flatnonzero(np.bincount(slots))
    fit_all(bank, rows, slots, chosen)
    bank.skeletons["traffic"][chosen] *= min(TRAFFIC_MEMORY / len(rows), 1.0)
    bank.classes["core"][present] = 0.8 * CORE_MEMORY * sizes[present] / len(rows)
    renew_costs(bank)
    for k in chosen.tolist():
        anchor(bank, k)
    if calibrate and len(records):
        calibration.keep_for_reference(bank, held, records)
        rate = max(float((records["novelty"] > 1).mean()), rate)
    return rate


def _find_classes(
    register: Register, rows: np.ndarray, owners: np.ndarray, settings: Settings
) -> np.ndarray:
    """Fill in `owners` where it is NONE, by clustering.

    A row takes the nearest label in its cluster, and a cluster with no label becomes a class.
    """
    labelled, rows, owners = owners != NONE, filled(rows), owners.copy()
    most = max(min(register.room(), MOST_FOUND), 1)
    clusters = partition(rows, None, settings.clusterer, settings.seed, max_clusters=most)
    for cluster in np.argsort(-np.bincount(clusters), kind="stable"):
        bare = np.flatnonzero((clusters == cluster) & ~labelled)
        guides = np.flatnonzero((clusters == cluster) & labelled)
        if len(guides):
            guides = guides[thinned(len(guides), 256)]
            lengths = (rows[guides] ** 2).sum(1)
            for part in np.array_split(bare, len(bare) // 4096 + 1):
                nearest = (lengths - 2 * rows[part] @ rows[guides].T).argmin(1)
                owners[part] = owners[guides[nearest]]
        elif register.room() > 0:
            owners[bare] = register.add(register.unused("class-", 1)[1], unnamed=True)
    return owners


def seed(
    register: Register,
    rows: np.ndarray,
    owners: np.ndarray,
    settings: Settings,
    *,
    final: bool = True,
    advance: Progress = silently,
) -> float:
    """Make coordinates and skeletons from raw rows, in place of any that there are.

    Unless `final`, rows with no class are passed over and nothing is calibrated. Returns the share
    of false alarms to expect.
    """
    bank = register.bank
    bank.skeletons[:] = bank.tags[:] = bank.classes["skeletons"] = bank.kept["time"] = 0
    bank.head["used"], bank.head["live"] = 1, 0
    if final and not owners.all():
        _choose_coordinates(bank, rows, None)
        owners = _find_classes(register, placed(bank, rows), owners, settings)
    advance(0.3)
    _choose_coordinates(bank, rows, owners)
    if not owners.all():
        rows, owners = rows[owners != NONE], owners[owners != NONE]
    if final:
        bank.classes["size"] = np.bincount(owners, minlength=len(bank.classes))
        for slot in register.taken():
            register.keep_examples(slot, rows[np.flatnonzero(owners == slot)[:3]])
    if not len(rows):
        return settings.false_alarm_rate
    return plant(bank, placed(bank, rows), owners, settings, calibrate=final, advance=advance)
