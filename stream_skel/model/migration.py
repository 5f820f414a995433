"""From the saved state of format 1, in which every skeleton kept its whole covariance."""

from typing import Any

import numpy as np

from stream_skel.model.engine import Engine
from stream_skel.model.state_checks import require
from stream_skel.policy.scaling import NEVER_SEEN
from stream_skel.skeleton import shapes
from stream_skel.skeleton.layout import STATE, covariance_sizes

_WHOLE = ("pooled", "covariances", "axes", "whiteners", "anchor_covariances")
_MOST_FEATURES = 512  # that format 1 could have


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
    references = bank.kept[bank.head["cr_capacity"] :]
    usual = references["distance"][references["time"] != 0]
    if len(usual):
        ratio = d / max(np.median(usual), 1.0)
        for record in (bank.head, bank.kept):
            for field in {"threshold", "doubt", "run_distance", "distance", "reach"}:
                if field in record.dtype.names:
                    record[field] *= ratio
        if not bank.head["rotation"]:
            bank.classes["threshold"] *= ratio
