"""An engine as plain values and arrays, and back."""

import dataclasses
from typing import Any

import numpy as np

from stream_skel.errors import ModelFileError, SkelError
from stream_skel.model.engine import Engine
from stream_skel.model.inputs import MAX_FEATURES
from stream_skel.model.register import Origin
from stream_skel.model.settings import Settings
from stream_skel.skeleton.bank import MAX_SLOTS, NONE, RECENT, REFERENCES, STATE, Bank, padded
from stream_skel.skeleton.slots import make_room, republish

_COUNTERS = ("serials", "proposals_made", "last_number", "prefix")


def _typed(name: Any) -> Any:
    """A label or a feature's name in a form that keeps its type through MessagePack."""
    if isinstance(name, np.generic):
        return {"dtype": name.dtype.str, "value": name.item()}
    return [_typed(part) for part in name] if isinstance(name, tuple) else name


def _untyped(stored: Any) -> Any:
    if isinstance(stored, dict):
        return np.dtype(stored["dtype"]).type(stored["value"])
    return tuple(map(_untyped, stored)) if isinstance(stored, list) else stored


def _region(symbols: str, sizes: dict[str, int]) -> tuple[slice, ...]:
    """The part of an array that is in use: no padding, and no slot that was never taken."""
    return tuple(slice(sizes["d" if symbol in "rw" else symbol]) for symbol in symbols)


def to_state(engine: Engine) -> dict[str, Any]:
    bank, register = engine.bank, engine.register
    sizes = bank.sizes | {"K": int(bank.head["used"]), "C": len(register.names)}
    arrays: dict[str, Any] = {}
    for name, (_, symbols) in STATE.items():
        array = bank.arrays[name][(*_region(symbols, sizes), ...)].copy()
        if "K" in symbols:
            array[bank.skeletons["owner"][: sizes["K"]] == NONE] = array[NONE] = 0
        fields = array.dtype.names
        arrays[name] = {field: array[field].copy() for field in fields} if fields else array
    return {
        "settings": dataclasses.asdict(engine.settings),
        "features": _typed(engine.features),
        "cold": engine.cold,
        "expected_false_alarms": engine.expected_false_alarms,
        "rounds": engine.rounds,
        "names": _typed(tuple(register.names)),
        "slots": _typed(tuple(register.slots.items())),
        "passing": _typed(tuple(register.passing)),
        "origins": [vars(origin) | {"name": _typed(origin.name)} for origin in register.origins],
        "examples": [[family, rows.copy()] for family, rows in register.examples.items()],
        **{name: getattr(register, name) for name in _COUNTERS},
        "bank": arrays,
    }


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _within(values: Any, end: int) -> bool:
    return bool(np.min(values, initial=0) >= 0 and np.max(values, initial=0) < end)


def _check(bank: Bank, names: list[Any]) -> None:
    """Kernels do not check bounds, so every stored index is checked here."""
    head, d, owners = bank.head, len(bank.order), bank.skeletons["owner"]
    half, first = int(head["cr_capacity"]) // 2, len(bank.first_rows)
    _require(head["features"] == d and sorted(bank.order) == list(range(d)), "features")
    _require(head["cr_capacity"] + REFERENCES == len(bank.kept), "CR's capacity")
    _require(_within([head["next_rejected"], head["next_doubtful"]], half), "CR's position")
    _require(
        _within(head["next_slow"], REFERENCES - RECENT) and _within(head["next_recent"], RECENT),
        "the reference's position",
    )
    _require(not first or 0 <= head["clock"] < head["next_seeding"] <= first, "the warm-up")
    _require(head["live"] == np.count_nonzero(owners) and head["wanted"] == 0, "the counts")
    _require(head["max_skeletons"] <= MAX_SLOTS - 64, "the cap on skeletons")
    _require(_within(bank.kept["skeleton"], int(head["used"])), "a kept reading")
    _require(_within(bank.kept["rides"], 2) and _within(bank.classes["proposed"], 2), "a flag")
    for slots in (owners, bank.first_labels, bank.classes["vote"]):
        _require(_within(slots, len(names)), "a class")
    named = np.array([name is not None for name in names])
    _require((named == (bank.classes["serial"][: len(names)] > 0)).all(), "the names")
    _require(named[owners[owners != NONE]].all(), "a skeleton's class")
    for name in ("means", "covariances", "axes", "eigenvalues", "pooled", "gain", "amplitude"):
        _require(np.isfinite(bank.arrays[name]).all(), name)


def _restore(state: dict[str, Any]) -> Engine:
    engine = Engine(Settings(**state["settings"]))
    bank, register, arrays = engine.bank, engine.register, state["bank"]
    engine.set_features(_untyped(state["features"]))
    register.names = list(_untyped(state["names"]))
    d, used = len(engine.features), int(arrays["head"]["used"])
    _require(d <= MAX_FEATURES and 0 < used < MAX_SLOTS, "the size")
    _require(arrays["covariances"].shape == (used, d, d), "the skeletons")
    bank.resize(d=d, K=padded(used), C=len(register.names), S=len(arrays["first_labels"]))
    for name, (_, symbols) in STATE.items():
        array = bank.arrays[name][
            (*_region(symbols, bank.sizes | {"K": used, "C": len(register.names)}), ...)
        ]
        for field in array.dtype.names or [None]:
            part, stored = (array[field], arrays[name][field]) if field else (array, arrays[name])
            _require(stored.shape == part.shape, name)
            part[...] = stored
    _check(bank, register.names)
    register.slots, register.passing = (
        dict(_untyped(state["slots"])),
        list(_untyped(state["passing"])),
    )
    _require(
        all(slot > 0 and register.names[slot] is not None for slot in register.slots.values()),
        "an alias",
    )
    register.origins = [
        Origin(**origin | {"name": _untyped(origin["name"])}) for origin in state["origins"]
    ]
    register.examples = {family: rows.copy() for family, rows in state["examples"]}
    for name in _COUNTERS:
        setattr(register, name, type(getattr(register, name))(state[name]))
    engine.cold, engine.rounds = bool(state["cold"]), int(state["rounds"])
    engine.expected_false_alarms = float(state["expected_false_alarms"])
    make_room(bank, 0)
    republish(bank)
    return engine


def from_state(state: dict[str, Any]) -> Engine:
    try:
        return _restore(state)
    except (SkelError, ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ModelFileError(
            f"The stored model is malformed ({error}). Restore it from a copy."
        ) from None
