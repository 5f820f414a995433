"""Alerts: episodes that open when evidence has piled up, and resolve when it has drained away.

The evidence is a cumulative sum of log novelty. A strange reading adds to it, but never so much
that one or two could open an alert. An ordinary reading drains it, and a very ordinary one faster.
A fault that comes and goes is held open for longer each time, until it is one episode.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from stream_skel.jit.compiling import kernel
from stream_skel.model.records import STATUSES, Decisions, Label
from stream_skel.pipeline import events, saved
from stream_skel.pipeline.records import Event, Position

_OPENS_AT = 24.0
_CEILING = 30.0
_MOST = 8.0  # to or from the evidence, for one reading
_RISE = 1.5  # for each unit of log novelty above the threshold
_FALL = 6.0  # and below it
_FLAGGED = 0.75  # added for an unknown or proposed reading
_NAMED = 6.0  # the whole step for a known class whose flag is on, since its readings are not novel
_FIRST_HOLD = 12.0  # readings for which an alert stays open after the evidence last stood high
_LONGEST_HOLD = 384.0
_FLAPPING = 8.0  # an alert back within this many holds, for the same cause, has twice the hold
_BLAMED = 3  # features named in an event

_EVIDENCE, _OPEN, _READINGS, _HELD, _HOLD, _QUIET, _CLASS_STATUS = range(7)
_KNOWN, _UNKNOWN = STATUSES.index("known"), STATUSES.index("unknown")
_UNCHANGED, _CLEARED = -1, 0


@kernel
def _accumulate(
    start: int,
    flagged: np.ndarray,
    status: np.ndarray,
    codes: np.ndarray,
    novelty: np.ndarray,
    blame: np.ndarray,
    state: np.ndarray,
    blamed: np.ndarray,
    alerting: np.ndarray,
) -> tuple[int, int]:
    """Go on to the next row at which an alert opens or resolves, or else to the end.

    Gives that row, and the code of the alert's class: the last to add to the evidence. Once the
    alert is open, only a proposal replaces no class, and only a known class a proposal.
    """
    code = _UNCHANGED
    for i in range(start, len(flagged)):
        step = (_RISE if novelty[i] > 1 else _FALL) * np.log(max(novelty[i], 1e-9))
        if not flagged[i]:
            step = min(step, 0.0)
        elif status[i] == _KNOWN:
            step = _NAMED
        else:
            step += _FLAGGED
        step = max(-_MOST, min(step, _MOST))
        was_open = state[_OPEN] == 1
        if step > 0:
            if state[_EVIDENCE] == 0 and not was_open:
                code, state[_CLASS_STATUS] = _CLEARED, _UNKNOWN
                for j in range(len(blamed)):
                    blamed[j] = 0
            for j in range(len(blamed)):
                blamed[j] += step * blame[i, j]
            if status[i] < (state[_CLASS_STATUS] if was_open else _UNKNOWN):
                code, state[_CLASS_STATUS] = codes[i], status[i]
        state[_EVIDENCE] = max(0.0, min(state[_EVIDENCE] + step, _CEILING))
        state[_HELD] = max(state[_HELD] - 1, 0.0)
        if state[_EVIDENCE] >= _OPENS_AT:
            state[_HELD] = state[_HOLD]
        alerting[i] = state[_HELD] > 0 or (was_open and state[_EVIDENCE] > 0)
        state[_READINGS if alerting[i] else _QUIET] += 1
        if alerting[i] != was_open:
            state[_OPEN] = 1 - state[_OPEN]
            return i, code
    return len(flagged), code


class Alerts:
    """One source's evidence, and its open alert if it has one."""

    def __init__(self, source: str | None, columns: tuple[str, ...], partition: int | None) -> None:
        self._source, self._columns = source, columns
        stem = [] if partition is None else [f"p{partition}"]
        self._stem = "/".join([*stem, *([] if source is None else [source]), "alert"])
        self._state = np.zeros(7)
        self._blamed = np.zeros(len(columns))
        self._count = 0
        self._cause: list[Any]
        self._opened_at: Position | None
        self.id: str | None
        self.label: Label | None
        self.clear()

    def update(
        self, decisions: Decisions, alerting: np.ndarray, at: Callable[[int], Position]
    ) -> Iterator[tuple[int, Event]]:
        """Fill in `alerting`, and give each event with its row."""
        d, row = decisions, -1
        while True:
            row, code = _accumulate(
                row + 1, d.flagged, d.status, d.codes, d.novelty, d.blame,
                self._state, self._blamed, alerting,
            )  # fmt: skip
            if code != _UNCHANGED:
                self.label = d.labels[code]
            if row == len(alerting):
                return
            yield row, self._open(at(row)) if self.id is None else self.resolve(at(row))

    def _open(self, at: Position) -> Event:
        self._count += 1
        self.id, self._opened_at = f"{self._stem}-{self._count}", at
        state, cause = self._state, [self.label, int(self._blamed.argmax())]
        same = self._cause in (cause, [None, cause[1]])  # it may have been named since
        flapping = same and state[_QUIET] <= _FLAPPING * state[_HOLD]
        hold = min(2 * state[_HOLD], _LONGEST_HOLD) if flapping else _FIRST_HOLD
        state[[_HOLD, _HELD, _READINGS, _QUIET]] = hold, hold, 1, 0
        self._cause = cause
        return events.opened(self._source, self.label, self.id, at, self._most_to_blame())

    def resolve(self, at: Position | None) -> Event:
        """Close the open alert."""
        event = events.resolved(
            self._source, self.label, self.id, at, self._most_to_blame(),
            self._opened_at, int(self._state[_READINGS]),
        )  # fmt: skip
        self.id = self._opened_at = self.label = None
        return event

    def clear(self) -> None:
        """Start again with no evidence."""
        self._state[:] = 0
        self._state[_HOLD], self._cause = _FIRST_HOLD, []
        self.id = self._opened_at = self.label = None

    def _most_to_blame(self) -> dict[str, float]:
        shares = self._blamed / (self._blamed.sum() or 1)
        worst = np.argsort(-shares, kind="stable")[:_BLAMED]
        return {self._columns[j]: round(float(shares[j]), 3) for j in worst if shares[j] >= 1e-3}

    def to_state(self) -> list[Any]:
        return [
            self._state,
            self._blamed,
            self._count,
            self._cause,
            self._opened_at,
            self.id,
            self.label,
        ]

    def restore(self, state: list[Any]) -> None:
        evidence, blamed, self._count, self._cause, self._opened_at, self.id, self.label = state
        saved.fill(self._state, evidence)
        saved.fill(self._blamed, blamed)
