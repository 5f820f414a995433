"""What `Monitor.observe` gives back."""

from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.frames import frame_like, objects
from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline import knowledge
from stream_skel.pipeline.records import Outcome

_STATUSES = objects([*STATUSES, "refused"])


class Verdict(NamedTuple):
    """The decision on one reading."""

    label: Label | None
    status: str
    novelty: float
    alerting: bool


class Observation:
    """The decisions and events for some readings. Each is made when it is first asked for."""

    def __init__(self, outcome: Outcome, readings: Any) -> None:
        self._outcome, self._readings = outcome, readings

    def _columns(self) -> list[np.ndarray]:
        outcome = self._outcome
        status = outcome.status
        if outcome.refusals:
            status = np.where(outcome.decided, status, len(STATUSES))
        columns = [outcome.labels, _STATUSES.take(status), outcome.novelty, outcome.alerting]
        return self._as_given(columns)

    def _as_given(self, columns: list[np.ndarray]) -> list[np.ndarray]:
        rows = self._outcome.batch.position["row"]
        if len(rows) > 1 and (rows[1:] < rows[:-1]).any():  # long form is judged in time order
            return [column[rows.argsort(kind="stable")] for column in columns]
        return columns

    @cached_property
    def decisions(self) -> Any:
        """A frame of the caller's kind, with a row for each row given; pandas for dicts."""
        return frame_like(self._readings, dict(zip(Verdict._fields, self._columns(), strict=True)))

    @property
    def decision(self) -> Verdict:
        """The last row of `decisions`, with no frame made: what `observe_one` decided."""
        return Verdict(*[column.item(-1) for column in self._columns()])

    @cached_property
    def fault_ids(self) -> list[str | None]:
        """For each row, the id of the fault or proposal that its label names."""
        if (faults := self._outcome.faults) is None:
            return [None] * len(self._outcome.labels)
        return list(self._as_given([faults])[0])

    @cached_property
    def _explained(self) -> list[Any]:
        explanation, settings = self._outcome.explanation, self._outcome.settings
        if explanation is None:
            raise SkelError("Expected values were not asked for. Give `observe` `explain=True`.")
        actual, expected, band = explanation
        tables = actual, expected, *knowledge.bounds(expected, band, settings)
        named = (zip(settings.sensors, self._as_given([*table.T]), strict=True) for table in tables)
        return [frame_like(self._readings, dict(columns)) for columns in named]

    @property
    def actual(self) -> Any:
        """A frame of each sensor's value as judged: a meter's rate, and NaN for a frozen value."""
        return self._explained[0]

    @property
    def expected(self) -> Any:
        """A frame of each sensor's expected value; NaN where it was not judged."""
        return self._explained[1]

    @property
    def low(self) -> Any:
        """A frame of the values below which each sensor pages."""
        return self._explained[2]

    @property
    def high(self) -> Any:
        """A frame of the values above which each sensor pages."""
        return self._explained[-1]

    @cached_property
    def events(self) -> list[dict[str, Any]]:
        """As in the JSON. `event["at"]["row"]` is the position in the readings given."""
        return as_dicts(self._outcome.events)

    @property
    def refusals(self) -> dict[int, str]:
        """Why each refused row got no decision, by its position."""
        rows = self._outcome.batch.position["row"]
        return {int(rows[place]): why.message for place, why in self._outcome.refusals.items()}


def as_dicts(events: list[Any]) -> list[dict[str, Any]]:
    return msgspec.to_builtins(events, enc_hook=str) if events else []
