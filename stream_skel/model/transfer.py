"""Classes that do not come from the stream: adopted from a sibling model, or relearnt."""

from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model import seeding
from stream_skel.model.engine import Engine
from stream_skel.model.records import Label
from stream_skel.model.register import Register
from stream_skel.model.sampling import placed
from stream_skel.skeleton.bank import NONE
from stream_skel.skeleton.coordinates import raw_units, slope, wake_rows
from stream_skel.skeleton.fitting import measured
from stream_skel.skeleton.perturbation import decompose
from stream_skel.skeleton.slots import add_skeleton, anchor, drop

FEWEST_TO_REBASELINE = 30


def export_class(register: Register, slot: int) -> dict[str, Any]:
    bank, members, d = register.bank, register.bank.skeletons_of(slot), len(register.bank.order)
    means, class_ = bank.means[members, :d], bank.classes[slot]
    return {
        "name": str(register.names[slot]),
        "size": int(class_["size"]),
        "gain": bank.gain[:d].copy(),
        "means": raw_units(bank, means),
        "slopes": slope(bank, means),
        "covariances": bank.covariances[members, :d, :d],
        "counts": bank.skeletons["count"][members],
        "traffic": bank.skeletons["traffic"][members],
        "examples": register.examples.get(int(class_["serial"]), np.empty((0, d))),
    }


def _covered(register: Register, by: np.ndarray) -> list[int]:
    """The proposals most of whose traffic is on skeletons that lie within those of `by`."""
    bank, covered = register.bank, []
    for slot in register.taken(proposed=True):
        members = register.bank.skeletons_of(slot)
        centres = np.ascontiguousarray(bank.means[members, : len(bank.order)])
        distances = np.min([measured(bank, k, centres)[0] for k in by], axis=0)
        weights = bank.skeletons["traffic"][members] + 1e-3
        if weights @ (distances <= bank.head["threshold"]) > weights.sum() / 2:
            covered.append(slot)
    return covered


def adopt_class(engine: Engine, exported: dict[str, Any], name: Label) -> None:
    bank, register, d = engine.bank, engine.register, len(engine.features)
    k = len(exported["counts"])
    shapes = {
        "gain": (d,),
        "means": (k, d),
        "slopes": (k, d),
        "covariances": (k, d, d),
        "traffic": (k,),
        "counts": (k,),
    }
    if (
        engine.warming
        or not k
        or not all(
            np.shape(exported[key]) == shape and np.isfinite(exported[key]).all()
            for key, shape in shapes.items()
        )
    ):
        raise SkelError(
            "The class was exported by a model that did not grow from this one's bootstrap."
        )
    register.check_free(name, register.slots.get(name, NONE))
    register.check_room(1)
    gain = bank.gain[:d]
    gain[gain == 0] = exported["gain"][gain == 0]
    means = placed(bank, np.ascontiguousarray(exported["means"][:, bank.order.argsort()]))
    scales = np.divide(
        slope(bank, means), exported["slopes"], out=np.ones((k, d)), where=exported["slopes"] > 0
    )
    taken = exported["name"] in register.slots or exported["name"] == name
    slot = register.add(register.next_name() if taken else exported["name"], proposed=True)
    bank.classes[slot]["size"] = exported["size"]
    register.keep_examples(slot, exported["examples"])
    register.make_way()
    for j in range(k):
        new = add_skeleton(bank, slot)
        if new != NONE:
            bank.means[new, :d] = means[j]
            bank.covariances[new, :d, :d] = exported["covariances"][j] * np.outer(
                scales[j], scales[j]
            )
            bank.skeletons[["count", "traffic"]][new] = (
                exported["counts"][j],
                exported["traffic"][j],
            )
            decompose(bank, new)
            anchor(bank, new)
    for twin in _covered(register, register.bank.skeletons_of(slot)):
        if twin != slot:
            register.merge(twin, slot, for_good=True)
    if register.slots.get(name, slot) == slot:
        register.accept(slot, name)
    else:
        into = register.slots[name]
        if bank.classes[into]["proposed"]:
            register.accept(into, name)
        register.merge(slot, into)
    register.changes.clear()


def rebaseline(engine: Engine, rows: np.ndarray) -> None:
    bank, register = engine.bank, engine.register
    healthy = [slot for slot in register.taken(proposed=False) if not bank.classes[slot]["alert"]]
    if engine.warming or not healthy:
        raise SkelError(
            "There is no healthy class to relearn: all alert, or the model is still warming up."
        )
    if len(rows) < FEWEST_TO_REBASELINE:
        raise SkelError(f"A rebaseline needs {FEWEST_TO_REBASELINE} readings, and got {len(rows)}.")
    wake_rows(bank, rows)
    rows = placed(bank, rows)
    members = bank.proposed_skeletons(False)
    skeletons = bank.skeletons[members]
    distances, reaches = np.array([measured(bank, k, rows) for k in members]).transpose(1, 0, 2)
    costs, well = reaches * skeletons["factor"][:, None], np.isin(skeletons["owner"], healthy)
    # A named fault's readings are not normal, unless they are most of what the operator gave.
    best = costs.argmin(0)
    faulty = ~well[best] & (distances[best, np.arange(len(rows))] <= bank.head["threshold"])
    keep = ~faulty if faulty.mean() < 0.5 else np.ones(len(rows), bool)
    rows, owners = rows[keep], skeletons["owner"][well][costs[well].argmin(0)][keep]
    sizes = np.bincount(owners)
    owners[sizes[owners] < 5] = sizes.argmax()
    relearnt = np.unique(owners)
    for slot in relearnt:
        register.settle_merges(slot)
        for k in register.bank.skeletons_of(slot):
            drop(bank, k, NONE)
    bank.kept["time"][: bank.head["cr_capacity"]] = 0
    engine.expected_false_alarms = seeding.plant(bank, rows, owners, engine.settings)
    for slot in _covered(
        register, np.flatnonzero(np.isin(bank.skeletons["owner"][1:], relearnt)) + 1
    ):
        register.remove(slot)
