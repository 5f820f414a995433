"""Classes that do not come from the stream: adopted from a sibling model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.engine import Engine
from stream_skel.model.inputs import is_storable
from stream_skel.model.labels import label_of
from stream_skel.model.records import Label
from stream_skel.model.register import Register
from stream_skel.policy.sampling import placed
from stream_skel.skeleton import shapes
from stream_skel.skeleton.anchors import anchor
from stream_skel.skeleton.bank import NONE
from stream_skel.skeleton.coordinates import MAX_VALUE, raw_units, slope
from stream_skel.skeleton.fitting import measured
from stream_skel.skeleton.slots import add_skeleton

_MOST_RESCALING = 1e12  # of an adopted class; its covariance takes the square, also in float32


def _spelt_features(engine: Engine) -> list[str]:
    return [str(engine.features[i]) for i in engine.bank.order]


def export_class(engine: Engine, slot: int) -> dict[str, Any]:
    bank, register, d = engine.bank, engine.register, len(engine.features)
    members = bank.skeletons_of(slot)
    examples = register.examples.get(int(bank.classes[slot]["serial"]), np.empty((0, d)))
    examples = np.pad(examples, ((0, 0), (0, d - examples.shape[1])), constant_values=np.nan)
    means, class_ = bank.means[members, :d], bank.classes[slot]
    return {
        "name": str(register.names[slot]),
        "size": int(class_["size"]),
        "features": _spelt_features(engine),
        "gain": bank.gain[:d].copy(),
        "means": raw_units(bank, means),
        "slopes": slope(bank, means),
        **shapes.export(bank, members),
        "counts": bank.skeletons["count"][members],
        "traffic": bank.skeletons["traffic"][members],
        "examples": examples[:, bank.order],
    }


def covered_proposals(register: Register, by: np.ndarray) -> list[int]:
    """The proposals most of whose traffic is on skeletons that lie within those of `by`."""
    bank, covered = register.bank, []
    for slot in register.taken(proposed=True):
        members = bank.skeletons_of(slot)
        centres = bank.means[members, : len(bank.order)]
        distances = np.min([measured(bank, k, centres)[0] for k in by], axis=0)
        if bank.traffic_shares(members) @ (distances <= bank.head["threshold"]) > 0.5:
            covered.append(slot)
    return covered


def _fits(engine: Engine, exported: dict[str, Any]) -> bool:
    """Whether `exported` is a sound class of this model's features."""
    k, d = len(exported["counts"]), len(engine.features)
    sizes = {"gain": (d,), "means": (k, d), "slopes": (k, d)}
    sizes |= shapes.exported_shapes(engine.bank, exported, k)
    sizes |= {"traffic": (k,), "counts": (k,), "examples": (len(exported["examples"]), d)}
    return (
        exported["features"] == _spelt_features(engine)
        and all(exported[key].shape == shape for key, shape in sizes.items())
        and all(exported[key].dtype == np.float64 for key in sizes)
        and all(np.isfinite(exported[key]).all() for key in sizes.keys() - {"examples"})
        and all(exported[key].min() >= 0 for key in ("gain", "slopes", "traffic"))
        and exported["counts"].min() >= 1
        and np.abs(exported["means"]).max() <= MAX_VALUE
        and isinstance(exported["name"], str)
        and is_storable(exported["name"])
        and isinstance(exported["size"], int)
        and 0 <= exported["size"] < 2**62
    )


def adopt_class(engine: Engine, exported: dict[str, Any], name: Label) -> None:
    bank, register = engine.bank, engine.register
    held = register.slots.get(label_of(name), NONE)  # type: ignore[arg-type]
    name = register.name(held) if held else register.check_free(name, NONE)
    register.check_room(int(not held or bank.classes[held]["proposed"]))
    slot = adopt_proposal(engine, exported, lambda own: register.is_new(own) and own != name)
    if register.slots.get(name, slot) == slot:
        register.accept(slot, name)
    else:
        into = register.slots[name]
        if bank.classes[into]["proposed"]:
            register.accept(into, name)
        register.merge(slot, into)


def adopt_proposal(
    engine: Engine, exported: dict[str, Any], may_keep: Callable[[str], bool] = bool
) -> int:
    """Its slot. It takes in any twin, and keeps its own name if that is free and it may."""
    bank, register, d = engine.bank, engine.register, len(engine.features)
    try:
        fits = not engine.warming and _fits(engine, exported)
    except (LookupError, TypeError, AttributeError, ValueError):
        fits = False
    if not fits:
        raise SkelError(
            "The class is damaged, or was exported by a model that did not grow from this one's "
            "bootstrap. Export it again from one that did."
        )
    k = len(exported["counts"])
    if len(register.taken(proposed=False)) >= bank.head["max_skeletons"]:
        raise SkelError("Known classes have every skeleton. Merge two, or raise `max_skeletons`.")
    gain, unscaled = bank.gain[:d], bank.gain[:d] == 0
    gain[unscaled] = exported["gain"][unscaled]
    means = placed(bank, exported["means"][:, bank.order.argsort()])
    scales = np.divide(
        slope(bank, means), exported["slopes"], out=np.ones((k, d)), where=exported["slopes"] > 0
    )
    if not scales.max() <= _MOST_RESCALING:
        gain[unscaled] = 0
        raise SkelError("The class was exported by a model of quite other units. Name it anew.")
    taken = exported["name"] in register.slots or not may_keep(exported["name"])
    slot = register.add(register.next_name() if taken else exported["name"], proposed=True)
    bank.classes[slot]["size"] = exported["size"]
    register.keep_examples(slot, exported["examples"][:, bank.order.argsort()])
    register.make_way()
    for j in range(k):
        new = add_skeleton(bank, slot)
        if new != NONE:
            bank.means[new, :d] = means[j]
            bank.skeletons[["count", "traffic"]][new] = (
                exported["counts"][j],
                exported["traffic"][j],
            )
            shapes.adopt(bank, new, exported, j, scales[j])
            anchor(bank, new)
    for twin in covered_proposals(register, bank.skeletons_of(slot)):
        if twin != slot:
            register.merge(twin, slot, for_good=True)
    register.changes.clear()
    return slot
