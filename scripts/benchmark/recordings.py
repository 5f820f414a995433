"""Recordings in time order, and an operator who answers their pages."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from stream_skel import Monitor
from stream_skel.evaluation.paging import Watch

SETTLING = 90  # readings after a fault in which an alert is not held against a detector
NORMAL, UNTYPED = "normal", "fault"
_RESPONSE = 100  # readings until the operator looks at a page
_ROUND = 25  # readings between two of the operator's looks at the pager


class Recording(NamedTuple):
    family: str
    seed: pd.DataFrame
    stream: pd.DataFrame
    labels: np.ndarray
    """For each reading of the stream: NORMAL, its fault's type, or None if it is not scored."""


def read_recordings(folder: Path) -> Iterator[Recording]:
    """`index.csv` has `family`, `name` and `seed_rows` for each FAMILY/NAME.csv.gz."""
    index = pd.read_csv(folder / "index.csv")
    for family, name, size in index[["family", "name", "seed_rows"]].to_numpy():
        readings = pd.read_csv(folder / family / f"{name}.csv.gz")
        labels = readings.pop("label").to_numpy(object)[size:]
        labels = np.where(labels == "unscored", None, labels)
        yield Recording(family, readings[:size], readings[size:], labels)


@dataclass
class Operator:
    """Knows the truth. Calls a false page normal, names a real one, and closes a stale one."""

    monitor: Monitor
    labels: np.ndarray
    opened: dict[str, int] = field(default_factory=dict)
    resolved: dict[str, int] = field(default_factory=dict)
    called: dict[str, object] = field(default_factory=dict)
    """Each answered alert's class at the moment of its answer."""
    closed: int = 0

    def attend(self, stream: pd.DataFrame) -> Watch:
        parts = []
        for start in range(0, len(stream), _ROUND):
            outcome = self.monitor.observe(stream[start : start + _ROUND])
            parts.append(outcome.decisions)
            for event in outcome.events:
                if event["event"] == "opened":
                    self.opened[event["id"]] = start + event["at"]["row"]
                elif event["event"] == "resolved":
                    self.resolved.setdefault(event["id"], start + event["at"]["row"] + 1)
            self._look(start + len(outcome.decisions))
        decisions = pd.concat(parts)
        columns = (decisions[name].to_numpy() for name in ("alerting", "novelty"))
        return Watch(list(self.opened.values()), *columns)

    def _was_healthy(self, start: int, stop: int) -> bool:
        return bool((self.labels[max(start - SETTLING, 0) : stop] == NORMAL).all())

    def _look(self, now: int) -> None:
        for alert, row in self.opened.items():
            if alert not in self.called:
                if now >= min(row + _RESPONSE, len(self.labels)):
                    self._answer(alert, row, now)
            elif alert not in self.resolved and self._was_healthy(now - _RESPONSE, now):
                self.monitor.close(alert)
                self.resolved[alert], self.closed = now, self.closed + 1

    def _answer(self, alert: str, row: int, now: int) -> None:
        self.called[alert] = self.monitor.alert(alert).label
        if self._was_healthy(row, self.resolved.get(alert, now)):
            self.monitor.mark_normal(alert)
            self.resolved.setdefault(alert, now)
        elif self.labels[row] not in (NORMAL, UNTYPED, None):
            self.monitor.mark_fault(alert, self.labels[row])
