"""What `Monitor.observe` gives back."""

from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_skel.model.frames import frame_like, objects
from stream_skel.model.records import STATUSES, Label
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
        status, novelty = outcome.status, outcome.novelty
        if outcome.refusals:
            status = np.where(outcome.decided, status, len(STATUSES))
        columns = [outcome.labels, _STATUSES.take(status), novelty, outcome.alerting]
        rows = outcome.batch.position["row"]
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
