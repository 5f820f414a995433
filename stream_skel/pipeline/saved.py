"""Checks on saved state, which the kernels index without bounds checks."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from stream_skel.errors import ModelFileError

Record = Any
"""An element of a structured array, whose fields a kernel reads as attributes."""


def record(**meanings: str) -> np.dtype:
    """A record of floats. Each field is given with its meaning, or "" if it shares the last."""
    return np.dtype([(name, np.float64) for name in meanings], align=True)


def flat(records: np.ndarray) -> np.ndarray:
    """A copy of such records, fit to be saved."""
    return records.view(np.float64).copy()


def fill_records(target: np.ndarray, saved: np.ndarray) -> None:
    fill(target.view(np.float64), saved)


def by_name(records: np.ndarray) -> dict[str, Any]:
    """A copy of such records that a later release can read, whatever fields it adds or moves."""
    return {"fields": " ".join(records.dtype.names or ()), "values": flat(records)}


def fill_by_name(target: np.ndarray, saved: dict[str, Any]) -> None:
    if (names := tuple(saved["fields"].split())) == target.dtype.names:
        fill_records(target, saved["values"])
        return
    records = np.zeros(target.shape, [(name, np.float64) for name in names])
    fill_records(records, saved["values"])
    for name in set(names) & set(target.dtype.names or ()):
        target[name] = records[name]


def fill(target: np.ndarray, saved: np.ndarray) -> None:
    """Copy a saved array over a fresh one of the right shape and type."""
    if (saved.shape, saved.dtype) != (target.shape, target.dtype):
        raise ValueError(f"an array of shape {saved.shape} where {target.shape} belongs")
    target[...] = saved


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Refuse by name a document that passes its checksum but lacks what it should hold."""
    try:
        yield
    except ModelFileError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, zlib.error) as error:
        raise ModelFileError(f"{name} is malformed ({error!r}). Restore it from a copy.") from None
