"""An engine as plain values and arrays, and back. A state with no "format" has format 1."""

import copyreg
from typing import Any

import numpy as np

from stream_skel.errors import ModelFileError
from stream_skel.model import migration
from stream_skel.model.engine import WARM_UP, Engine
from stream_skel.model.inputs import MAX_FEATURES, SCALAR_KINDS
from stream_skel.model.register import Origin
from stream_skel.model.settings import Settings
from stream_skel.model.state_checks import check_numbers, check_structure, require, within
from stream_skel.skeleton.bank import BINS, MAX_SLOTS, Bank
from stream_skel.skeleton.costs import rebuild
from stream_skel.skeleton.layout import STATE, skeleton_bytes

FORMAT = 3

_COUNTERS = ("serials", "proposals_made", "last_number", "prefix")
_MOST_BYTES = 3 << 30  # of skeletons, past all that an engine allows itself
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def _typed(name: Any) -> Any:
    """A label or a feature's name in a form that keeps its type through MessagePack."""
    if isinstance(name, np.generic):
        return {"dtype": name.dtype.str, "value": name.item()}
    if isinstance(name, str):
        return str.__str__(name)  # MessagePack takes no subclass
    if isinstance(name, int | float) and not isinstance(name, bool):
        return (int if isinstance(name, int) else float)(name)
    return [_typed(part) for part in name] if isinstance(name, tuple | list) else name


def _untyped(stored: Any) -> Any:
    if isinstance(stored, dict):
        dtype, value = np.dtype(stored["dtype"]), stored["value"]
        require(dtype.kind in SCALAR_KINDS and isinstance(value, str | int | float), "a name")
        return dtype.type(value)
    return tuple(map(_untyped, stored)) if isinstance(stored, list) else stored


def _regions(bank: Bank, slots: np.ndarray, classes: int, places: np.ndarray) -> dict[str, Any]:
    """The index of the part of each array that is in use: no padding, no free slot or place."""
    parts = dict.fromkeys(bank.sizes, slice(None)) | dict.fromkeys("rnw", slice(bank.sizes["d"]))
    part_of = (parts | {"K": slots, "C": slice(classes), "R": places}).__getitem__
    return {name: (*map(part_of, symbols), ...) for name, (_, symbols) in STATE.items()}


def to_state(engine: Engine) -> dict[str, Any]:
    bank, register = engine.bank, engine.register
    slots, places = bank.skeletons_of(), np.flatnonzero(bank.kept["time"])
    arrays: dict[str, Any] = {"slots": slots, "places": places.astype(np.int32)}
    for name, region in _regions(bank, slots, len(register.names), places).items():
        arrays[name] = bank.arrays[name][region].copy()
    return {
        "format": FORMAT,
        "settings": dict(vars(engine.settings)),
        "features": _typed(engine.features),
        "cold": engine.cold,
        "expected_false_alarms": engine.expected_false_alarms,
        "rounds": engine.rounds,
        "names": _typed(tuple(register.names)),
        "slots": _typed(tuple(register.slots.items())),
        "origins": [{key: _typed(v) for key, v in vars(o).items()} for o in register.origins],
        "examples": [[family, rows.copy()] for family, rows in register.examples.items()],
        **{name: getattr(register, name) for name in _COUNTERS},
        "late": [[i, list(map(list, kept))] for i, kept in sorted(engine.late.items())],
        "bank": arrays,
    }


def _restore_arrays(bank: Bank, arrays: dict[str, Any], classes: int) -> dict[str, np.ndarray]:
    """Fill the bank, and give the part of each array that was filled."""
    parts = {}
    for name, region in _regions(bank, arrays["slots"], classes, arrays["places"]).items():
        array, stored = bank.arrays[name], arrays[name]
        require(stored.dtype == array.dtype, name)
        array[region] = stored
        parts[name] = array[region]
        require(stored.shape == parts[name].shape, name)
    return parts


def _restore(state: dict[str, Any]) -> Engine:
    version = state.get("format", 1)
    require(version in (1, 2, FORMAT), "the format")
    features, names = _untyped(state["features"]), _untyped(state["names"])
    arrays = state["bank"] if version > 1 else migration.arrays_of(state["bank"])
    if version < FORMAT:
        arrays = migration.with_records(migration.with_lasting_reference(arrays))
    d, used, slots = len(features), int(arrays["head"]["used"]), arrays["slots"]
    first = len(arrays["first_labels"])
    require(d <= MAX_FEATURES and first in (0, WARM_UP) and len(names) <= MAX_SLOTS, "the size")
    require(0 < used < MAX_SLOTS and within(slots - 1, used - 1), "the slots")
    require(arrays["means"].shape == (len(slots), d), "the skeletons")
    require(used * skeleton_bytes(d) < _MOST_BYTES, "the slots")
    engine = Engine(Settings(**state["settings"]), features, used + 1, len(names), first)
    bins = arrays["terms"].shape[1]
    require(bins in (0, BINS), "the correction")
    if bins:
        engine.bank.resize(B=bins)
    parts = _restore_arrays(engine.bank, arrays, len(names))
    register = engine.register
    register.names, register.slots = list(names), dict(_untyped(state["slots"]))
    register.origins = [
        Origin(**o | {"name": _untyped(o["name"]), "all_names": list(_untyped(o["all_names"]))})
        for o in state["origins"]
    ]
    register.examples = {family: rows.copy() for family, rows in state["examples"]}
    for name in _COUNTERS:
        require(type(state[name]) is type(getattr(register, name)), name)
        setattr(register, name, state[name])
    engine.cold, engine.rounds = bool(state["cold"]), int(state["rounds"])
    engine.expected_false_alarms = float(state["expected_false_alarms"])
    for i, kept in state["late"] if version > 1 else ():
        engine.late[int(i)] = [(float(value), int(owner)) for value, owner in kept]
    check_structure(engine)
    if version == 1 and engine.bank.wide:
        migration.condense(engine, state["bank"])
    check_numbers(engine.bank, parts)
    rebuild(engine.bank)
    return engine


def from_state(state: dict[str, Any]) -> Engine:
    try:
        return _restore(state)
    except _MALFORMED as error:
        raise ModelFileError(
            f"The stored model is malformed ({error}). Restore it from a copy."
        ) from None


# A bank holds the addresses of its own arrays, so a copy made field by field would share them.
copyreg.pickle(Engine, lambda engine: (from_state, (to_state(engine),)))
