"""What a model can say of its classes: who they are, what sets them apart, how they drift."""

import math
from collections.abc import Sequence

import numpy as np

from stream_skel.model.records import ClassInfo, Drift, Feature, Geometry, Label
from stream_skel.model.register import Register
from stream_skel.model.seeding import filled
from stream_skel.skeleton import learner
from stream_skel.skeleton.bank import NONE, Bank
from stream_skel.skeleton.coordinates import raw_units, slope
from stream_skel.skeleton.fitting import fit_one, measured
from stream_skel.skeleton.memory import recall_rows


def by_feature(bank: Bank, features: Sequence[Feature], values: np.ndarray) -> dict[Feature, float]:
    """Values in the bank's order of features, by name, largest first."""
    ranked = np.argsort(-np.abs(values), kind="stable")
    return {
        features[i]: v
        for i, v in zip(bank.order[ranked].tolist(), values[ranked].tolist(), strict=True)
    }


def _weights(bank: Bank, members: np.ndarray) -> np.ndarray:
    traffic = bank.skeletons["traffic"][members] + 1e-3
    return traffic / traffic.sum()


def _move(bank: Bank, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """From `start` to `end`, as if the scale at `start` held all the way: linear in raw units."""
    move = (raw_units(bank, end) - raw_units(bank, start)) * slope(bank, start)
    return np.where(bank.gain[: len(bank.order)] > 0, move, end - start)


def contrast(
    register: Register, features: Sequence[Feature], slot: int
) -> tuple[int, dict[Feature, float]]:
    """The nearest other known class, and the signed standard deviations from it by feature."""
    bank, d = register.bank, len(features)
    members, owners = register.skeletons(slot), bank.skeletons["owner"]
    others = np.flatnonzero(
        (owners != NONE) & (owners != slot) & (bank.classes["proposed"][owners] == 0)
    )
    others = others[others != NONE]
    if not len(members) or not len(others):
        return NONE, {}
    centre = _weights(bank, members) @ bank.means[members, :d]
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
        aliases=tuple(
            alias for alias, at in register.slots.items() if at == slot and alias != name
        ),
        nearest=register.names[nearest],
        apart=apart,
        examples=[
            {f: v for f, v in zip(features, row, strict=False) if not math.isnan(v)}
            for row in examples
        ],
    )


def drift(register: Register, features: Sequence[Feature], slot: int) -> Drift:
    bank, d = register.bank, len(features)
    members = register.skeletons(slot)
    members = members[bank.skeletons["anchored"][members] > 0]
    if not len(members):
        return Drift(0.0, 1.0, 0.0, dict.fromkeys(features, 0.0))
    weights, floor = _weights(bank, members), np.diag(bank.floor[:d])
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
    # Ranked eigenvalues pair best when the axes agree; what the overlap lacks of that is the turn.
    values_now, values_then = np.linalg.eigvalsh(now), np.linalg.eigvalsh(then)
    lacking = values_now @ values_then - np.vdot(now, then)
    most = values_now @ values_then - values_now @ values_then[::-1]
    chance = 0.02 * values_now @ values_then  # near-tied axes have no direction to turn from
    rotation = math.asin(math.sqrt(min(max(lacking / (most + chance), 0.0), 1.0)))
    return Drift(
        shift, math.sqrt(now.trace() / then.trace()), rotation, by_feature(bank, features, move)
    )


def kept_rows(bank: Bank, places: np.ndarray) -> np.ndarray:
    rows = np.empty((len(places), len(bank.order)))
    recall_rows(bank, places, rows)
    return rows


def cr_places(bank: Bank) -> np.ndarray:
    return np.flatnonzero(bank.kept["time"][: bank.head["cr_capacity"]])


def geometry(register: Register) -> Geometry:
    bank = register.bank
    members = np.flatnonzero(bank.skeletons["owner"][1:]) + 1
    skeletons, back = bank.skeletons[members], bank.order.argsort()
    axes = bank.axes[members][:, back]
    means = bank.means[members][:, back]
    return Geometry(
        labels=[register.name(owner) for owner in skeletons["owner"]],
        weights=skeletons["count"],
        means=means,
        anchors=np.where(skeletons["anchored"][:, None], bank.anchors[members][:, back], means),
        covariances=axes * bank.eigenvalues[members][:, None] @ axes.transpose(0, 2, 1),
        cr=filled(kept_rows(bank, cr_places(bank)))[:, back],
    )


def predictions(
    bank: Bank, rows: np.ndarray, classes: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's best known class (NONE if it cannot be judged), novelty and odds of `classes`."""
    answers = (
        np.zeros(len(rows), np.int64),
        np.zeros(len(rows)),
        np.zeros((len(rows) * (classes > 0), classes)),
    )
    learner.predict_rows(bank, rows, *answers)
    return answers


def probabilities(register: Register, rows: np.ndarray) -> tuple[list[Label], np.ndarray]:
    """The known classes, and each row's probabilities. A trace of the prior keeps them above 0."""
    slots = register.taken(proposed=False)
    odds = predictions(register.bank, rows, len(register.names))[2][:, slots]
    sizes = register.bank.classes["size"][slots] + 1.0
    odds += sizes * (1e-4 / max(sizes.sum(), 1))
    return [register.name(slot) for slot in slots], odds / odds.sum(1, keepdims=True)


def memberships(register: Register, row: np.ndarray) -> dict[Label, float]:
    bank = register.bank
    rejected = cr_places(bank)
    rejected = rejected[bank.kept["rides"][rejected] == 0]
    bank.skeletons[NONE] = 0
    if len(rejected):
        bank.skeletons[NONE]["owner"] = register.commonest()
        fit_one(bank, NONE, kept_rows(bank, rejected), axes=True)
    disturbances = np.full(len(register.names), np.inf)
    learner.disturbances(bank, row, disturbances)
    slots = [*register.taken(), NONE]
    terms = disturbances[slots]
    counted = np.isfinite(terms)
    whole = terms[counted].sum()
    # With one term, or nothing disturbed, (37) says nothing: each term then has it in full.
    degrees = 1 - terms / whole if whole > 0 and counted.sum() > 1 else np.ones(len(terms))
    buffer = register.unused("CR-", 1)[1] if "CR" in register.slots else "CR"
    names = [*map(register.name, slots[:-1]), buffer]
    return dict(zip(names, np.where(counted, degrees, 0.0).tolist(), strict=True))
