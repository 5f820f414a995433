"""What a model can say of its classes: who they are, what sets them apart, how they drift."""

import math
from collections.abc import Sequence

import numpy as np

from stream_skel.model.records import ClassInfo, Drift, Feature, Geometry
from stream_skel.model.register import Register
from stream_skel.policy.kept import recall_rows
from stream_skel.policy.sampling import filled
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.coordinates import raw_units, slope
from stream_skel.skeleton.fitting import measured
from stream_skel.skeleton.perturbation import MEMORY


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
    register: Register, features: Sequence[Feature], slot: int
) -> tuple[int, dict[Feature, float]]:
    """The nearest other known class, and the signed standard deviations from it by feature."""
    bank, d = register.bank, len(features)
    members, owners = bank.skeletons_of(slot), bank.skeletons["owner"]
    others = bank.proposed_skeletons(False)
    others = others[owners[others] != slot]
    if not len(members) or not len(others):
        return NONE, {}
    centre = bank.traffic_shares(members) @ bank.means[members, :d]
    rough = ((centre - bank.means[others, :d]) ** 2 * bank.sieve_precisions[:, others].T).sum(1)
    k = min(others[rough.argsort()[:8]], key=lambda k: measured(bank, k, centre[None])[0, 0])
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
    weights, floor = bank.traffic_shares(members), np.diag(bank.floor[:d])
    anchors, means = bank.anchors[members, :d], bank.means[members, :d]
    move = weights @ _move(bank, anchors, means)
    stretch = np.divide(
        slope(bank, anchors), slope(bank, means), out=np.ones_like(means), where=bank.gain[:d] > 0
    )
    now = bank.covariances[members, :d, :d] * stretch[:, None] * stretch[:, :, None]
    now = np.tensordot(weights, now, 1) + floor
    then = np.tensordot(weights, bank.anchor_covariances[members, :d, :d], 1) + floor
    scale = np.sqrt(np.maximum(then.diagonal(), floor.diagonal()))
    move, now, then = move / scale, now / scale / scale[:, None], then / scale / scale[:, None]
    length = float(move @ move)
    shift = length / math.sqrt(max(move @ then @ move, 1e-12 * length)) if length else 0.0
    # The angle between the two shapes, as seen from the anchor, less what sampling alone gives.
    relative = np.linalg.solve(then + 1e-9 * np.eye(d), now)
    tangent = d * np.vdot(relative, relative.T) / relative.trace() ** 2 - 1
    chance = 1.5 * d * (1 / bank.skeletons["anchored"][members].sum() + 1 / MEMORY)
    rotation = math.atan(math.sqrt(max(tangent - chance, 0.0)))
    spread = math.sqrt(max(now.trace(), 0.0) / then.trace())
    return Drift(shift, spread, rotation, by_feature(bank, features, move))


def kept_rows(bank: Bank, places: np.ndarray) -> np.ndarray:
    rows = np.empty((len(places), len(bank.order)))
    recall_rows(bank, places, rows)
    return rows


def cr_places(bank: Bank) -> np.ndarray:
    return np.flatnonzero(bank.kept["time"][: bank.head["cr_capacity"]])


def geometry(register: Register) -> Geometry:
    bank = register.bank
    members = bank.skeletons_of()
    skeletons, back = bank.skeletons[members], bank.order.argsort()
    roots = np.linalg.inv(bank.whiteners[members][:, back, : len(back)].astype(float))
    means = bank.means[members][:, back]
    return Geometry(
        labels=[register.name(owner) for owner in skeletons["owner"]],
        weights=skeletons["count"],
        means=means,
        anchors=np.where(skeletons["anchored"][:, None], bank.anchors[members][:, back], means),
        covariances=roots.transpose(0, 2, 1) @ roots,
        cr=filled(kept_rows(bank, cr_places(bank)))[:, back],
    )
