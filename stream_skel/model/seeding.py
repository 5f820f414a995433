"""From a seed batch to coordinates, classes and skeletons."""

import numpy as np

from stream_skel.clustering.counting import MAX_CLUSTERS
from stream_skel.clustering.partition import partition
from stream_skel.model.register import Register
from stream_skel.model.settings import Settings
from stream_skel.model.text_columns import BLUR
from stream_skel.policy.glitches import without_glitches
from stream_skel.policy.planting import HeldOut, plant
from stream_skel.policy.sampling import Progress, filled, placed, thinned
from stream_skel.policy.scaling import choose_scales
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import NONE
from stream_skel.skeleton.factors import principal_split
from stream_skel.skeleton.tuning import RANK

_GUIDES = 256  # labelled rows of a cluster that are enough to label the rest by
EXAMPLES = 3  # readings that a class keeps to show


def too_few(rows: np.ndarray) -> np.ndarray:
    """Which columns have so few values, among many rows, that they count as absent."""
    counts = len(rows) - np.count_nonzero(np.isnan(rows), 0)
    few = (counts < TUNING.first_look) & (counts < len(rows) / 2)
    return few if not few.all() else counts == 0


def _clusters(rows: np.ndarray, settings: Settings, most: int) -> np.ndarray:
    """Cluster the rows, and those with many features along their principal axes as well.

    Factors that all classes share hide the classes in every feature, but have axes of their own.
    Clusters are kept apart only by a clear valley, so the view that finds more has seen more.
    """
    views = [rows]
    if min(rows.shape) >= 2 * RANK:
        views.insert(0, principal_split((rows - rows.mean(0)).astype(np.float32)).along)
    found = (
        partition(v, None, settings.clusterer, settings.seed, max_clusters=most) for v in views
    )
    return max(found, key=np.max)


def _find_classes(
    register: Register, rows: np.ndarray, owners: np.ndarray, settings: Settings
) -> None:
    """Fill in `owners` where it is NONE, by clustering.

    A row takes the nearest label in its cluster, and a cluster with no label becomes a class.
    """
    labelled, rows = owners != NONE, filled(rows)
    most = max(min(register.room(), MAX_CLUSTERS), 1)
    clusters = _clusters(rows, settings, most)
    for cluster in np.argsort(-np.bincount(clusters), kind="stable"):
        bare = np.flatnonzero((clusters == cluster) & ~labelled)
        guides = np.flatnonzero((clusters == cluster) & labelled)
        if len(guides):
            guides = guides[thinned(len(guides), _GUIDES)]
            lengths = (rows[guides] ** 2).sum(1)
            for part in np.array_split(bare, len(bare) // TUNING.sample + 1):  # to bound the memory
                nearest = (lengths - 2 * rows[part] @ rows[guides].T).argmin(1)
                owners[part] = owners[guides[nearest]]
        elif register.room() > 0:
            owners[bare] = register.add(register.unused("class-", 1)[1], unnamed=True)


def seed(
    register: Register,
    rows: np.ndarray,
    owners: np.ndarray,
    settings: Settings,
    text_axes: list[int],
    final: bool,
    advance: Progress,
) -> HeldOut:
    """Make coordinates and skeletons from raw rows, in place of any that there are.

    If `final`, the rows with no class in `owners` are given one there. Otherwise they are passed
    over, and nothing is calibrated. `text_axes` are the columns that place text values.
    """
    bank = register.bank
    bank.skeletons[:] = bank.tags[:] = bank.classes["skeletons"] = bank.kept["time"] = 0
    bank.head["used"], bank.head["live"] = 1, 0
    examples = rows
    if final and (absent := too_few(rows)).any():
        rows = np.where(absent, np.nan, rows)
        bank.late[:] = absent[bank.order] * (not len(bank.first_rows))
    for_scales, rows = without_glitches(rows, owners, text_axes)
    if final and not owners.all():
        choose_scales(bank, bank.order.argsort(), for_scales, None)
        _find_classes(register, placed(bank, rows), owners, settings)
    advance(0.5)
    choose_scales(bank, bank.order.argsort(), for_scales, owners)
    bank.floor[bank.order.argsort()[text_axes]] += BLUR**2
    if final:
        sizes = np.bincount(owners, minlength=len(bank.classes))
        bank.classes["size"] = np.maximum(bank.classes["size"], sizes)
        for slot in register.taken():
            register.keep_examples(slot, examples[np.flatnonzero(owners == slot)[:EXAMPLES]])
    novelty, used = np.zeros(len(rows), np.float32), np.flatnonzero(owners)
    if not len(used):
        return HeldOut(novelty, settings.false_alarm_rate)
    novelty[used], false_alarms = plant(
        bank,
        placed(bank, rows.take(used, 0)),
        owners[used],
        settings.cut,
        by_class=settings.by_class,
        calibrate=final,
        advance=lambda share: advance((1 + share) / 2),
    )
    return HeldOut(novelty, false_alarms)
