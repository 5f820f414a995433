"""Decisions as JSON, for files and topics alike."""

import functools
from collections.abc import Iterable
from typing import Any, Literal

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.records import STATUSES
from stream_skel.pipeline import knowledge
from stream_skel.pipeline.records import Outcome
from stream_skel.pipeline.settings import Settings

Choice = Literal["all", "alerting", "none"]

_OWN_FIELDS = ("label", "status", "novelty", "alerting", "warming", "silenced", "source")
_STATUSES = np.array(STATUSES, dtype=object)
_encoder = msgspec.json.Encoder()

encode = _encoder.encode
"""One record or event, or a list of them, as JSON."""
encode_lines = _encoder.encode_lines
"""A list of records or events as JSON Lines."""


def check_carried(names: Iterable[str], position: Iterable[str], explain: bool = False) -> None:
    """Refuse to carry a field that would overwrite one of the decision's own."""
    for name in sorted(set(names) & {*_OWN_FIELDS, *position, *["sensors"] * explain}):
        raise SkelError(
            f"The field {name!r} cannot be carried through: a decision has its own {name!r}. "
            "Rename it in the input, or leave it out."
        )


@functools.lru_cache(maxsize=64)
def _record_type(names: tuple[str, ...]) -> Any:
    """A struct with these JSON keys, and `warming` and `silenced`, written only when true."""
    if any(set(name) & {'"', "\\"} or not name.isprintable() for name in names):
        # msgspec takes no struct key that needs escaping.
        return lambda *values: dict(zip((*names, "warming", "silenced"), values, strict=False))
    keys = {f"f{i}": name for i, name in enumerate(names)}
    fields: list[Any] = [*keys, ("warming", bool, False), ("silenced", bool, False)]
    return msgspec.defstruct("Decision", fields, rename=keys, omit_defaults=True, gc=False)


class _Sensor(msgspec.Struct, gc=False):
    """JSON has null where there is no value, and where nothing on that side pages."""

    actual: float
    expected: float
    low: float
    high: float


def _explained(explanation: np.ndarray, settings: Settings) -> list[dict[str, _Sensor]]:
    actual, expected, band = explanation
    table = np.stack([actual, expected, *knowledge.bounds(expected, band, settings)], axis=1)
    return [dict(zip(settings.sensors, map(_Sensor, *row), strict=True)) for row in table.tolist()]


def decision_records(
    outcome: Outcome, choice: Choice = "all", start: int = 0, stop: int | None = None
) -> tuple[np.ndarray, list[Any]]:
    """The chosen readings' indexes in the batch, and for each a record to `encode`."""
    span, sources = slice(start, stop), outcome.batch.sources
    wanted = {"all": True, "alerting": outcome.alerting[span], "none": False}[choice]
    chosen = outcome.decided[span] & wanted
    rows = start + np.flatnonzero(chosen)
    whole = len(rows) == len(chosen)
    pick = span if whole else rows
    arrays = {
        "label": outcome.labels[pick],
        "status": _STATUSES[outcome.status[pick]],
        "novelty": outcome.novelty[pick],
        "alerting": outcome.alerting[pick],
        **({} if sources is None else {"source": sources.take(pick).objects()}),
        **{name: values[pick] for name, values in outcome.batch.position.items()},
    }
    columns = {name: values.tolist() for name, values in arrays.items()}
    if outcome.explanation is not None:
        columns["sensors"] = _explained(outcome.explanation[:, pick], outcome.settings)
    for name, values in outcome.batch.carried.items():
        columns[name] = values[span] if whole else [values[row] for row in rows.tolist()]
    warming = outcome.warming[pick]
    optional = [warming.tolist()] if warming.any() else []
    if outcome.silenced is not None:
        optional = [warming.tolist(), outcome.silenced[pick].tolist()]
    return rows, list(map(_record_type(tuple(columns)), *columns.values(), *optional))
