"""What a model can say of its classes: who they are, what sets them apart, how they drift."""

import math
from collections.abc import Sequence

import numpy as np

from stream_skel.model.records import ClassInfo, Drift, Feature, Geometry, Label
from stream_skel.model.register import Register
from stream_skel.policy.kept import recall_rows
from stream_skel.policy.queries import disturbances
from stream_skel.policy.sampling import filled
from stream_skel.skeleton import shapes
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.coordinates import raw_units, slope
from stream_skel.skeleton.drift import compare_with_anchors
from stream_skel.skeleton.fitting import fit_one, measured
from stream_skel.skeleton.tuning import TUNING

_COLUMNS_TO_DRAW = 64  # of a wide model, whose whole covariances would take gigabytes


def by_feature(bank: Bank, features: Sequence[Feature], values: np.ndarray) -> dict[Feature, float]:
    """Values in the bank's order of features, by name, largest first."""
    ranked = np.argsort(-np.abs(values), kind="stable")
    return {
        features[i]: v
        for i, v in zip(bank.order[ranked].tolist(), values[ranked].tolist(), strict=True)
    }


def _move(bank: Bank, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """From `start` to `end`, as if the scale at `start` held all the way: linear in raw units."""
    move = (raw_units(bank, end) - raw_units(bank, start)) * slope(bank, start)
    return np.where(bank.gain[: len(bank.order)] > 0, move, end - start)


def contrast(
    register: Register, features: Sequence[Feature], slot: int, healthy: bool = False
) -> tuple[int, dict[Feature, float]]:
    """The nearest other known class, or the nearest healthy one, and the signed standard
    deviations from it by feature."""
    bank, d = register.bank, len(features)
    members, owners = bank.skeletons_of(slot), bank.skeletons["owner"]
    others = bank.proposed_skeletons(False)
    others = others[owners[others] != slot]
    if healthy:
        others = others[bank.classes["alert"][owners[others]] == 0]
    if not len(members) or not len(others):
        return NONE, {}
    # Between two classes that were merged there may be nothing, so the busier one speaks for both.
    families = bank.skeletons["family"][members]
    busiest = max(families, key=lambda f: bank.skeletons["traffic"][members[families == f]].sum())
    members = members[families == busiest]
    centre = bank.traffic_shares(members) @ bank.means[members, :d]
    rough = ((centre - bank.means[others, :d]) ** 2 * bank.sieve_precisions[:, others].T).sum(1)
    likely = others[rough.argsort()[: TUNING.known_measured]]
    k = min(likely, key=lambda k: measured(bank, k, centre[None])[0, 0])
    apart = _move(bank, bank.means[k, :d], centre) * np.sqrt(bank.sieve_precisions[:, k])
    return int(owners[k]), by_feature(bank, features, apart)


def describe(register: Register, features: Sequence[Feature], slot: int) -> ClassInfo:
    class_, name = register.bank.classes[slot], register.name(slot)
    nearest, apart = contrast(register, features, slot)
    examples = register.examples.get(int(class_["serial"]), np.empty((0, 0))).tolist()
    return ClassInfo(
        name=name,
        status="proposed" if class_["proposed"] else "known",
        alert=bool(class_["alert"]),
        size=int(class_["size"]),
        first_seen=int(class_["first_seen"]),
        last_seen=int(class_["last_seen"]),
        skeletons=int(class_["skeletons"]),
        aliases=tuple(alias for alias in register.all_names(slot) if alias != name),
        nearest=register.names[nearest],
        apart=apart,
        examples=[
            {f: v for f, v in zip(features, row, strict=False) if not math.isnan(v)}
            for row in examples
        ],
    )


def drift(register: Register, features: Sequence[Feature], slot: int) -> Drift:
    bank, d = register.bank, len(features)
    members = bank.skeletons_of(slot)
    members = members[bank.skeletons["anchored"][members] > 0]
    if not len(members):
        return Drift(0.0, 1.0, 0.0, dict.fromkeys(features, 0.0))
    weights = bank.traffic_shares(members)
    anchors, means = bank.anchors[members, :d], bank.means[members, :d]
    move = weights @ _move(bank, anchors, means)
    stretch = np.divide(
        slope(bank, anchors), slope(bank, means), out=np.ones_like(means), where=bank.gain[:d] > 0
    )
    shift, spread, rotation, moves = compare_with_anchors(bank, members, weights, move, stretch)
    return Drift(shift, spread, rotation, by_feature(bank, features, moves))


def kept_rows(bank: Bank, places: np.ndarray) -> np.ndarray:
    rows = np.empty((len(places), len(bank.order)))
    recall_rows(bank, places, rows)
    return rows


def cr_places(bank: Bank) -> np.ndarray:
    return np.flatnonzero(bank.kept["time"][: bank.head["cr_capacity"]])


def geometry(register: Register) -> Geometry:
    bank, members = register.bank, register.bank.skeletons_of()
    skeletons, back = bank.skeletons[members], bank.order.argsort()
    columns = np.arange(len(back))
    if bank.wide and len(members):
        means = bank.means[members][:, back]
        apart = means.var(0) / (1 / bank.precisions[members][:, back]).mean(0)
        columns = np.sort(np.argsort(-apart, kind="stable")[:_COLUMNS_TO_DRAW])
    shown = back[columns]
    means = bank.means[members][:, shown]
    return Geometry(
        columns=columns,
        labels=[register.name(owner) for owner in skeletons["owner"]],
        weights=skeletons["count"],
        means=means,
        anchors=np.where(skeletons["anchored"][:, None], bank.anchors[members][:, shown], means),
        covariances=shapes.scored(bank, members, shown),
        cr=filled(kept_rows(bank, cr_places(bank)))[:, shown],
    )


def memberships(register: Register, row: np.ndarray) -> dict[Label, float]:
    """(37) to (39) of State et al. CR counts as one more class, fitted to its rejected readings."""
    bank, rejected = register.bank, cr_places(register.bank)
    rejected = rejected[bank.kept["rides"][rejected] == 0]
    bank.skeletons[NONE] = 0
    if len(rejected):
        bank.skeletons[NONE]["owner"], head = register.commonest(), bank.head.copy()
        fit_one(bank, NONE, kept_rows(bank, rejected))
        bank.arrays["head"][()] = head  # a question changes nothing, not even a count
    least, slots = np.full(len(register.names), np.inf), [*register.taken(), NONE]
    disturbances(bank, row, least)
    terms = least[slots]
    counted = np.isfinite(terms)
    whole = terms[counted].sum()
    # With one term, or nothing disturbed, (37) says nothing: each term then has it in full.
    degrees = 1 - terms / whole if whole > 0 and counted.sum() > 1 else np.ones(len(terms))
    buffer = register.unused("CR-", 1)[1] if "CR" in register.slots else "CR"
    names = [*map(register.name, slots[:-1]), buffer]
    return dict(zip(names, np.where(counted, degrees, 0.0).tolist(), strict=True))
