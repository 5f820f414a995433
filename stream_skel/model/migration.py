"""From the saved states of formats 1 and 2. In the first, every covariance was whole."""

from typing import Any

import numpy as np

from stream_skel.model.engine import Engine
from stream_skel.model.state_checks import require
from stream_skel.policy.kept import lasting
from stream_skel.policy.scaling import NEVER_SEEN
from stream_skel.skeleton import shapes
from stream_skel.skeleton.bank import LASTING
from stream_skel.skeleton.layout import STATE, covariance_sizes

_WHOLE = ("pooled", "covariances", "axes", "whiteners", "anchor_covariances")
_MOST_FEATURES = 512  # that format 1 could have
_SLOW_RING = 768  # the places in which both kept every sample, where `LASTING` now has a few


def arrays_of(old: dict[str, Any]) -> dict[str, Any]:
    """A format-1 bank with today's arrays and fields. New ones are zero, as are a wide model's
    covariances until `condense`.
    """
    count, d = old["means"].shape
    require(d <= _MOST_FEATURES and old["covariances"].shape == (count, d, d), "the skeletons")
    sizes = covariance_sizes(d) | {"K": count, "d": d}
    sizes |= {symbol: min(sizes[symbol], d) for symbol in "rnw"}  # padding is not saved
    arrays = {name: old[name] for name in old if not (sizes["q"] and name in _WHOLE)}
    for name, (kind, symbols) in STATE.items():
        dtype = np.dtype(kind)
        if name not in arrays:
            arrays[name] = np.zeros([sizes[symbol] for symbol in symbols], dtype)
        elif dtype.names:
            blank = np.zeros(next(iter(old[name].values())).shape, dtype)
            arrays[name] = {field: old[name].get(field, blank[field]) for field in dtype.names}
    arrays["late"] = (old["floor"] >= NEVER_SEEN).astype(np.int64)
    return arrays


def with_lasting_reference(old: dict[str, Any]) -> dict[str, Any]:
    """A bank of format 2, with only the doubtful readings of its slow ring."""
    head, kept, places = old["head"], old["kept"], old["places"]
    start = int(head["cr_capacity"])
    slow = (start <= places) & (places < start + _SLOW_RING)
    oldest_first = np.flatnonzero(slow)[kept["time"][slow].argsort(kind="stable")]
    chosen, ordinary = lasting(kept["distance"][oldest_first], head["doubt"])
    taken = np.append(oldest_first[chosen], np.flatnonzero(~slow))
    others = np.where(places < start, places, places - _SLOW_RING + LASTING)[~slow]
    counts = np.pad(ordinary, (0, len(others))).astype(np.uint8)
    return old | {
        "head": head | {"next_slow": np.array(len(chosen) % LASTING)},
        "places": np.append(start + np.arange(len(chosen)), others),
        "kept": {field: values[taken] for field, values in kept.items()} | {"ordinary": counts},
        "kept_rows": old["kept_rows"][taken],
    }


def with_records(old: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 kept each field of a record as an array of its own."""
    records = {}
    for name, (kind, _) in STATE.items():
        if fields := np.dtype(kind).names:
            records[name] = np.zeros(old[name][fields[0]].shape, kind)
            for field in fields:
                stored, target = old[name][field], records[name][field]
                require((stored.shape, stored.dtype) == (target.shape, target.dtype), name)
                target[...] = stored
    return old | records


def condense(engine: Engine, old: dict[str, Any]) -> None:
    """Give a wide model's skeletons the principal axes of their whole covariances.

    A typical reading now lies at the distance d. It lay further off, because the whole covariances
    had too few readings, so the limits and the kept readings' distances shrink in proportion.
    """
    bank, d = engine.bank, len(engine.features)
    require(old["pooled"].shape == (d, d), "the skeletons")
    require(old["anchor_covariances"].shape == old["covariances"].shape, "the skeletons")
    shapes.set_wide_pooled(bank, old["pooled"])
    for j, k in enumerate(old["slots"]):
        shapes.set_wide(bank, k, old["covariances"][j], old["anchor_covariances"][j])
    engine.set_features(engine.features)  # more skeletons are affordable now
    usual = old["kept"]["distance"][old["places"] >= bank.head["cr_capacity"]]
    if len(usual):
        ratio = d / max(np.median(usual), 1.0)
        for record in (bank.head, bank.kept):
            for field in {"threshold", "doubt", "run_distance", "distance", "reach"}:
                if field in record.dtype.names:
                    record[field] *= ratio
        if not bank.head["rotation"]:
            bank.classes["threshold"] *= ratio
