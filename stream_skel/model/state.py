"""An engine as plain values and arrays, and back."""

import dataclasses
from typing import Any

import numpy as np

from stream_skel.errors import ModelFileError
from stream_skel.model.engine import WARM_UP, Engine
from stream_skel.model.inputs import MAX_FEATURES
from stream_skel.model.register import Origin
from stream_skel.model.settings import Settings
from stream_skel.skeleton.bank import MAX_SLOTS, NONE, RECENT, REFERENCES, STATE, Bank
from stream_skel.skeleton.pricing import republish

_COUNTERS = ("serials", "proposals_made", "last_number", "prefix")
_FINITE = ("means", "covariances", "axes", "eigenvalues", "pooled", "gain", "amplitude", "terms")


def _typed(name: Any) -> Any:
    """A label or a feature's name in a form that keeps its type through MessagePack."""
    if isinstance(name, np.generic):
        return {"dtype": name.dtype.str, "value": name.item()}
    return [_typed(part) for part in name] if isinstance(name, tuple) else name


def _untyped(stored: Any) -> Any:
    if isinstance(stored, dict):
        return np.dtype(stored["dtype"]).type(stored["value"])
    return tuple(map(_untyped, stored)) if isinstance(stored, list) else stored


def _regions(bank: Bank, slots: np.ndarray, classes: int, places: np.ndarray) -> dict[str, Any]:
    """The index of the part of each array that is in use: no padding, no free slot or place."""
    features = slice(bank.sizes["d"])
    parts = {"K": slots, "C": slice(classes), "R": places, "r": features, "w": features}
    return {
        name: (*(parts.get(symbol, slice(None)) for symbol in symbols), ...)
        for name, (_, symbols) in STATE.items()
    }


def to_state(engine: Engine) -> dict[str, Any]:
    bank, register = engine.bank, engine.register
    slots, places = bank.skeletons_of(), np.flatnonzero(bank.kept["time"])
    arrays: dict[str, Any] = {"slots": slots, "places": places.astype(np.int32)}
    for name, region in _regions(bank, slots, len(register.names), places).items():
        array = bank.arrays[name][region]
        fields = array.dtype.names
        arrays[name] = {field: array[field].copy() for field in fields} if fields else array.copy()
    return {
        "settings": dict(vars(engine.settings)),
        "features": _typed(engine.features),
        "cold": engine.cold,
        "expected_false_alarms": engine.expected_false_alarms,
        "rounds": engine.rounds,
        "names": _typed(tuple(register.names)),
        "slots": _typed(tuple(register.slots.items())),
        "passing": _typed(tuple(register.passing)),
        "origins": [dataclasses.asdict(o) | {"name": _typed(o.name)} for o in register.origins],
        "examples": [[family, rows.copy()] for family, rows in register.examples.items()],
        **{name: getattr(register, name) for name in _COUNTERS},
        "bank": arrays,
    }


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"at {what}")


def _within(values: Any, end: int) -> bool:
    return bool(np.min(values, initial=0) >= 0 and np.max(values, initial=0) < end)


def _check(engine: Engine) -> None:
    """Kernels do not check bounds, so every stored index is checked here."""
    bank, register = engine.bank, engine.register
    head, classes, owners = bank.head, bank.classes, bank.skeletons["owner"]
    d, names = len(bank.order), len(register.names)
    _require(head["features"] == d and sorted(bank.order.tolist()) == list(range(d)), "features")
    _require(head["cr_capacity"] == engine.settings.cr_capacity, "CR's capacity")
    _require(
        _within([head["next_rejected"], head["next_doubtful"]], head["cr_capacity"] // 2), "CR"
    )
    _require(0 <= head["next_slow"] < REFERENCES - RECENT, "the reference")
    _require(0 <= head["next_recent"] < RECENT, "the recent reference")
    _require(head["clock"] >= 0, "the clock")
    _require(head["live"] == np.count_nonzero(owners), "the counts")
    _require(head["live"] <= head["max_skeletons"] <= engine.settings.max_skeletons, "the cap")
    _require(_within(bank.kept["skeleton"], head["used"]), "a kept reading")
    _require(_within(bank.kept["rides"], 2) and _within(classes["proposed"], 2), "a flag")
    pointers = [head["run_owner"], head["run_claimant"]]
    for slots in (owners, bank.first_labels, classes["vote"], pointers):
        _require(_within(slots, names), "a class")
    named = np.array([name is not None for name in register.names])
    _require((named == (classes["serial"][:names] > 0)).all() and not named[NONE], "the names")
    _require(named[owners[owners != NONE]].all() and owners[NONE] == NONE, "a skeleton's class")
    counts = np.bincount(owners, minlength=len(classes))
    _require((counts == classes["skeletons"])[1:].all() and counts[head["run_owner"]], "a count")
    _require(all(slot > 0 and named[slot] for slot in register.slots.values()), "an alias")
    _require((bank.skeletons["count"][owners != NONE] > 0).all(), "a skeleton's count")
    for name in _FINITE:
        _require(np.isfinite(bank.arrays[name]).all(), name)


def _restore_arrays(bank: Bank, arrays: dict[str, Any], classes: int) -> None:
    for name, region in _regions(bank, arrays["slots"], classes, arrays["places"]).items():
        array = bank.arrays[name]
        part = array[region]
        for field in array.dtype.names or [None]:
            target, stored = (part[field], arrays[name][field]) if field else (part, arrays[name])
            _require(stored.shape == target.shape, name)
            target[...] = stored
        array[region] = part


def _restore(state: dict[str, Any]) -> Engine:
    arrays, features, names = state["bank"], _untyped(state["features"]), _untyped(state["names"])
    d, used, slots = len(features), int(arrays["head"]["used"]), arrays["slots"]
    first = len(arrays["first_labels"])
    _require(d <= MAX_FEATURES and first in (0, WARM_UP) and len(names) <= MAX_SLOTS, "the size")
    _require(0 < used < MAX_SLOTS and _within(slots, used), "the slots")
    _require(arrays["covariances"].shape == (len(slots), d, d), "the skeletons")
    engine = Engine(Settings(**state["settings"]), features, used + 1, len(names), first)
    _require(used <= engine.bank.head["max_skeletons"] + 1 or used * d * d < 1 << 26, "the slots")
    _restore_arrays(engine.bank, arrays, len(names))
    register = engine.register
    register.names, register.slots = list(names), dict(_untyped(state["slots"]))
    register.passing = list(_untyped(state["passing"]))
    register.origins = [Origin(**o | {"name": _untyped(o["name"])}) for o in state["origins"]]
    register.examples = {family: rows.copy() for family, rows in state["examples"]}
    for name in _COUNTERS:
        setattr(register, name, type(getattr(register, name))(state[name]))
    engine.cold, engine.rounds = bool(state["cold"]), int(state["rounds"])
    engine.expected_false_alarms = float(state["expected_false_alarms"])
    _check(engine)
    republish(engine.bank)
    return engine


def from_state(state: dict[str, Any]) -> Engine:
    try:
        return _restore(state)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ModelFileError(
            f"The stored model is malformed ({error}). Restore it from a copy."
        ) from None
