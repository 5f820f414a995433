"""Decisions as JSON, for files and topics alike."""

import functools
import itertools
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

_OPTIONAL = {"warming": False, "silenced": False, "fault_id": None}
"""The fields that are left out where they have these values."""
_OWN_FIELDS = ("label", "status", "novelty", "alerting", "source", *_OPTIONAL)
_STATUSES = np.array(STATUSES, dtype=object)

encode = msgspec.json.encode
"""One record or event, or a list of them, as JSON."""
encode_lines = msgspec.json.Encoder().encode_lines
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
    """A struct with these JSON keys, and the optional ones."""
    if any(set(name) & {'"', "\\"} or not name.isprintable() for name in names):
        # msgspec takes no struct key that needs escaping.
        def record(*values: Any) -> dict[str, Any]:
            pairs = zip((*names, *_OPTIONAL), values, strict=False)
            return {name: value for name, value in pairs if value or name not in _OPTIONAL}

        return record
    keys = {f"f{i}": name for i, name in enumerate(names)}
    fields: list[Any] = [*keys, *((name, Any, usual) for name, usual in _OPTIONAL.items())]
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
    batch = outcome.batch
    rows = start + np.flatnonzero(outcome.decided[start:stop] & (choice != "none"))
    rows = rows[outcome.alerting[rows]] if choice == "alerting" else rows
    arrays: dict[str, Any] = {
        "label": outcome.labels[rows],
        "status": _STATUSES[outcome.status[rows]],
        "novelty": outcome.novelty[rows],
        "alerting": outcome.alerting[rows],
        **({} if batch.sources is None else {"source": batch.sources.take(rows)}),
        **{name: values[rows] for name, values in batch.position.items()},
    }
    columns = {name: values.tolist() for name, values in arrays.items()}
    if outcome.explanation is not None:
        columns["sensors"] = _explained(outcome.explanation[:, rows], outcome.settings)
    for name, values in batch.carried.items():
        columns[name] = list(map(values.__getitem__, rows.tolist()))
    optional = [
        itertools.repeat(usual) if column is None else column[rows].tolist()
        for column, usual in zip(
            (outcome.warming, outcome.silenced, outcome.faults), _OPTIONAL.values(), strict=True
        )
    ]
    return rows, list(map(_record_type(tuple(columns)), *columns.values(), *optional))
