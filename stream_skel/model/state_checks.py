"""What holds of every engine. Kernels check no bounds, so a stored one is checked before use."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_skel.model.engine import WARM_UP, Engine
from stream_skel.model.inputs import check_features, check_names, is_storable
from stream_skel.model.register import Register
from stream_skel.skeleton.bank import LASTING, NONE, RECENT, Bank
from stream_skel.skeleton.coordinates import MAX_VALUE
from stream_skel.skeleton.tuning import RANK, STEP_READINGS

_MOST = 2**62  # of a counter
_LARGEST = 1e24  # of a number in the bank's coordinates, so that squares and sums stay finite
_RAW = {"centre", "gain", "first_rows"}  # these are in the sensors' units, or their inverse
_WITH_HOLES = {"previous", "first_rows", "kept_rows"}
_UNBOUNDED = {"threshold", "doubt", "run_distance", "reach", "distance"}
_SIGNED = {"lead", "time", "first_seen", "onset", "misfit"}


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"at {what}")


def within(values: Any, end: int) -> bool:
    values = np.asarray(values)
    return np.count_nonzero((values >= 0) & (values < end)) == values.size


@functools.cache
def _limits(dtype: np.dtype) -> tuple[np.dtype, np.ndarray, np.ndarray]:
    """A record as floats, and the least and the most that each of its fields may be."""
    fields = dtype.names or ()
    least = [-_MOST if field in _SIGNED else 0 for field in fields]
    most = [np.inf if f in _UNBOUNDED else _MOST if dtype[f].kind == "i" else 1e200 for f in fields]
    return np.dtype([(field, float) for field in fields]), np.array(least), np.array(most)


def check_numbers(bank: Bank, parts: Mapping[str, np.ndarray]) -> None:
    """Raise ValueError unless each number has a possible size. `check_structure` comes first.

    `parts` holds what was written into each array of a fresh bank; the rest needs no look.
    """
    placed, raw = list[Any](), list[Any]()
    for name, array in parts.items():
        if array.dtype.names:
            floats, least, most = _limits(array.dtype)
            values = array.reshape(-1).astype(floats).view(float).reshape(-1, len(least))
            require(((least <= values) & (values <= most)).all(), name)
        elif array.dtype.kind == "f":
            numbers = np.fmax.reduce(abs(array), None, initial=0) if name in _WITH_HOLES else array
            (raw if name in _RAW else placed).append(numbers)
    for arrays, largest in ((placed, _LARGEST), (raw, 1e250)):
        require(abs(np.concatenate(arrays, None)).max() <= largest, "a number")
    d, live = len(bank.order), bank.skeletons_of()
    head, skeletons, classes = bank.head, bank.skeletons[live], bank.classes
    positive = [bank.precisions[live, :d], bank.amplitude[:d], bank.floor[:d]]
    positive.append(bank.eigenvalues[live[skeletons["has_axes"] > 0], : RANK if bank.wide else d])
    positive += [skeletons[field] for field in ("count", "volume", "box", "rarity")]
    positive.append([head[field] for field in ("threshold", "doubt", "stretch", "patience")])
    positive.append(classes["threshold"][classes["serial"] > 0])
    require(np.concatenate(positive, None).min() > 1e-100, "a scale")
    require(bank.gain.min(initial=0) >= 0 and bank.energies.min(initial=0) >= 0, "a scale")
    directions = bank.whiteners[live, :RANK] if bank.wide else bank.axes
    require(np.abs(directions).max(initial=0) < 1.01, "the axes")
    flags = skeletons["has_axes"]
    require(within(flags, 2) and (flags >= head["rotation"]).all(), "the axes")
    scales = np.abs(bank.whiteners[live, :d, :d]).max(1, initial=0)
    if bank.wide:
        scales = bank.whiteners[live, RANK, :d]
        _check_wide(bank, live)
    require(((scales > 1e-15) & (scales < 1e4)).all(), "a whitener")


def _check_wide(bank: Bank, live: np.ndarray) -> None:
    skeletons, d = bank.skeletons[live], len(bank.order)
    require(skeletons["has_axes"].all() and (bank.eigenvalues[live, :RANK] > 1).all(), "the axes")
    require(bank.covariances[live, RANK, :d].min(initial=1) > 1e-100, "the noise")
    require(min(bank.pooled[RANK].min(), bank.anchor_covariances[:, RANK].min()) >= 0, "the noise")
    require(within(skeletons["waiting"], STEP_READINGS + 1), "the waiting readings")
    require(
        ((skeletons["waiting"] > 0) <= (skeletons["pending"] > 0)).all(), "the waiting readings"
    )
    require((np.abs(skeletons["misfit"]) <= 100 * skeletons["pending"]).all(), "the misfit")
    require(within(bank.waiting_shares, 1), "the waiting readings")


def _check_places(engine: Engine) -> None:
    bank, settings, head = engine.bank, engine.settings, engine.bank.head
    d = len(engine.features)
    require(head["features"] == d and sorted(bank.order.tolist()) == list(range(d)), "features")
    fixed = head["cr_capacity"], head["period"], head["false_alarm_rate"]
    require(
        fixed == (settings.cr_capacity, settings.cr_period, settings.false_alarm_rate)
        and head["rotation"] == (settings.disturbance == "rotation"),
        "the settings",
    )
    require(max(head["next_rejected"], head["next_doubtful"]) < settings.cr_capacity // 2, "CR")
    require(head["next_slow"] < LASTING and head["next_recent"] < RECENT, "the rings")
    require(max(head["labelled"], bank.kept["time"].max()) <= head["clock"], "the clock")
    gathered = head["clock"] - head["repeats"]
    require(not engine.warming or 0 <= gathered <= head["next_seeding"] <= WARM_UP, "the warm-up")
    for i, kept in engine.late.items():
        require(0 <= i < d and len(kept) < WARM_UP, "a late feature")
        require(
            all(abs(v) <= MAX_VALUE and 0 <= c < len(bank.classes) for v, c in kept), "a late value"
        )
    require(head["live"] == len(bank.skeletons_of()), "the counts")
    require(max(head["live"], 2) <= head["max_skeletons"] <= settings.max_skeletons, "the cap")
    homes = bank.kept["skeleton"]
    require(within(homes, head["used"]) and within(bank.kept["rides"], 2), "a kept reading")
    require(bank.skeletons["owner"][homes[bank.kept["time"] != 0]].all(), "a kept reading")


def _check_classes(register: Register) -> None:
    bank, names = register.bank, register.names
    head, classes, owners = bank.head, bank.classes, bank.skeletons["owner"]
    pointers = [head["run_owner"]]
    for slots in (owners, bank.first_labels, classes["vote"], pointers):
        require(within(slots, len(names)), "a class")
    named = np.array([name is not None for name in names])
    require((named == (classes["serial"][: len(names)] > 0)).all() and not named[NONE], "the names")
    require(
        within(classes["proposed"], 2) and (classes["proposed"] <= classes["serial"]).all(),
        "a flag",
    )
    voters = np.flatnonzero(classes["lead"] > 0)
    for slots in (owners[1:], bank.first_labels, np.array(pointers)):
        require(named[slots[slots != NONE]].all(), "a class")
    votes = classes["vote"][voters]
    require(named[voters].all() and named[votes].all() and (votes != voters).all(), "a vote")
    counts = np.bincount(owners[1:], minlength=len(classes))
    require((counts == classes["skeletons"])[1:].all(), "a class's skeletons")
    # An interrupt can leave a class without a skeleton, which only a run cannot do without.
    require(head["run_owner"] == NONE or counts[head["run_owner"]], "the run")
    require(
        all(is_storable(a) and at > 0 and named[at] for a, at in register.slots.items()), "an alias"
    )
    require(all(register.slots[register.name(slot)] == slot for slot in register.taken()), "a name")


def _check_origins(register: Register) -> None:
    """Each family is one class's or was merged into one, and has its skeletons there."""
    bank, d = register.bank, len(register.bank.order)
    merged = [origin.family for origin in register.merges()]
    families = [*bank.classes["serial"][register.taken()].tolist(), *merged]
    require(len(set(families)) == len(families), "a family")
    require(max(families, default=0) <= register.serials < _MOST, "a family")
    holders = {
        family: slot
        for slot in register.taken()
        for family in register.families_under(int(bank.classes[slot]["serial"]))
    }
    live = bank.skeletons.take(bank.skeletons_of())
    pairs = set(zip(live["family"].tolist(), live["owner"].tolist(), strict=True))
    require(pairs <= set(holders.items()), "a skeleton's family")
    for origin in register.origins:
        numbers = [origin.family, origin.into, origin.size, abs(origin.first_seen)]
        require(all(type(n) is int and 0 <= n < _MOST for n in numbers), "an origin")
        require(type(origin.proposed) is type(origin.alert) is bool, "an origin")
        require(all(map(is_storable, origin.all_names)), "an origin")
        require(register.slots[origin.name] == holders[origin.family], "an origin")
        require(not origin.into or origin.name not in register.names, "an origin")
    for rows in register.examples.values():
        require(rows.dtype == np.float64 and rows.ndim == 2 and rows.shape[1] <= d, "an example")


def check_structure(engine: Engine) -> None:
    """Raise ValueError, or what a wrong type or a missing key raises, unless every index holds."""
    check_features(engine.features)
    check_names(engine.features)
    _check_places(engine)
    _check_classes(engine.register)
    _check_origins(engine.register)
    counters = [engine.rounds, engine.register.proposals_made, engine.register.last_number]
    require(within(counters, _MOST) and 0 <= engine.expected_false_alarms <= 1, "a counter")
