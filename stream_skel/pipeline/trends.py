"""A source's sensors against their bands, from its latest readings to months ago.

Each span is a ring of points, and a point is the mean of a run of readings. Runs are counted, so
that no late, absent or absurd time can upset them. No decision depends on any of this.
"""

import bisect
from collections.abc import Sequence

import msgspec
import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline import knowledge, saved
from stream_skel.pipeline.stage import Context, Stage, Stretch
from stream_skel.storage import Document

POINTS = 96
RUNS = (10, 160, 2_560, 40_960)
"""The readings in a point of each span. At one a second, they last 16 minutes to 45 days."""
_ACTUAL, _EXPECTED, _BAND, _FURTHEST, _ERROR, _COUNT, _JUDGED = range(7)
"""An unfinished point has the sums of the first three, then the value that was furthest out in a
trouble and by how much, and the counts of the actual and of the expected values."""
_KEPT = _FURTHEST + 1
"""A finished point has the means, and that value."""


class Trend(msgspec.Struct, frozen=True):
    """One span, oldest point first."""

    run: int
    readings: list[int]
    times: list[int]
    """Of the last reading of each point: its count, and its microseconds or `NO_TIME`."""
    sensors: dict[str, list[list[float | None]]]
    """The mean actual, expected, low and high values, and the furthest value in a trouble."""


@inner
def _finish(sums: np.ndarray, origins: np.ndarray, point: np.ndarray) -> None:
    """A point's values are float32 distances from origins, so an offset of 1e9 costs no digits."""
    for j in range(len(origins)):
        point[j, _ACTUAL] = sums[j, _ACTUAL] / sums[j, _COUNT] - origins[j]
        point[j, _EXPECTED] = sums[j, _EXPECTED] / sums[j, _JUDGED] - origins[j]
        point[j, _BAND] = sums[j, _BAND] / sums[j, _JUDGED]
        point[j, _FURTHEST] = sums[j, _FURTHEST] - origins[j] if sums[j, _ERROR] else np.nan


@inner
def _pour(sums: np.ndarray, longer: np.ndarray) -> None:
    for j in range(len(sums)):
        for field in (_ACTUAL, _EXPECTED, _BAND, _COUNT, _JUDGED):
            longer[j, field] += sums[j, field]
        if sums[j, _ERROR] > longer[j, _ERROR]:
            longer[j, _ERROR], longer[j, _FURTHEST] = sums[j, _ERROR], sums[j, _FURTHEST]


@lean
def _record(
    first: int,
    times: np.ndarray,
    actual: np.ndarray,
    expected: np.ndarray,
    band: np.ndarray,
    trouble: np.ndarray,
    origins: np.ndarray,
    sums: np.ndarray,
    stamps: np.ndarray,
    points: np.ndarray,
) -> None:
    for i in range(len(times)):
        for j in range(len(origins)):
            if np.isnan(actual[i, j]):
                continue
            own, error = sums[0, j], abs(actual[i, j] - expected[i, j])
            if np.isnan(origins[j]):
                origins[j] = actual[i, j] if np.isnan(error) else expected[i, j]
            own[_ACTUAL] += actual[i, j]
            own[_COUNT] += 1
            if np.isfinite(error + band[i, j]):
                own[_EXPECTED] += expected[i, j]
                own[_BAND] += band[i, j]
                own[_JUDGED] += 1
            if trouble[i, j] and error > max(band[i, j], own[_ERROR]):
                own[_ERROR], own[_FURTHEST] = error, actual[i, j]
        count, span = first + i + 1, 0
        while span < len(RUNS) and count % RUNS[span] == 0:
            slot = count // RUNS[span] % POINTS
            stamps[span, slot, 0], stamps[span, slot, 1] = count, times[i]
            _finish(sums[span], origins, points[span, slot])
            if span + 1 < len(RUNS):
                _pour(sums[span], sums[span + 1])
            sums[span] = 0
            span += 1


class Trends(Stage):
    name = "trends"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        count = len(context.settings.sensors)
        self._origins = np.full(count, np.nan)
        self._sums = np.zeros((len(RUNS), count, _JUDGED + 1))
        self._stamps = np.zeros((0, POINTS, 2), np.int64)
        """The count of readings at each point's end, which is 0 in an empty slot, and the time."""
        self._points = np.zeros((0, POINTS, count, _KEPT), np.float32)

    def _make_room(self, readings: int) -> None:
        """A span takes no memory until its first point is due."""
        if (more := bisect.bisect(RUNS, readings) - len(self._stamps)) > 0:
            stamps, points = self._stamps, self._points
            self._stamps = np.concatenate([stamps, np.zeros((more, *stamps.shape[1:]), np.int64)])
            self._points = np.concatenate([points, np.zeros((more, *points.shape[1:]), np.float32)])

    def process(self, stretch: Stretch) -> None:
        s = stretch
        self._make_room(s.first + len(s))
        _record(
            s.first, s.times, s.actual, s.expected, s.band, s.trouble,
            self._origins, self._sums, self._stamps, self._points,
        )  # fmt: skip

    def is_calm(self) -> bool:
        return True

    def shown(self, names: Sequence[str]) -> list[Trend]:
        """The shortest span, and each that reaches further back than the one before it."""
        settings, trends = self.context.settings, list[Trend]()
        places = {name: settings.sensors.index(name) for name in names if name in settings.sensors}
        for run, stamps, points in zip(RUNS, self._stamps, self._points, strict=False):
            order = stamps[:, 0].argsort()[np.count_nonzero(stamps[:, 0] == 0) :]
            if not len(order) or (trends and len(trends[-1].readings) < POINTS):
                break
            actual, expected, band, furthest = np.moveaxis(points[order].astype(float), -1, 0)
            actual, expected, furthest = (v + self._origins for v in (actual, expected, furthest))
            low, high = knowledge.bounds(expected, band, settings)
            table = np.array([actual, expected, low, high, furthest])
            sensors = {name: table[:, :, j].tolist() for name, j in places.items()}
            counts, times = (stamps[order] - [1, 0]).T.tolist()
            trends.append(Trend(run, counts, times, sensors))
        return trends

    def widen(self) -> None:
        more = len(self.context.settings.sensors) - len(self._origins)
        self._origins = np.pad(self._origins, (0, more), constant_values=np.nan)
        self._sums = np.pad(self._sums, [(0, 0), (0, more), (0, 0)])
        widths = [(0, 0), (0, 0), (0, more), (0, 0)]
        self._points = np.pad(self._points, widths, constant_values=np.nan)

    def to_state(self) -> Document:
        filled = self._stamps[:, :, 0] > 0
        return {
            "origins": self._origins.copy(),
            "sums": self._sums.copy(),
            "slots": np.flatnonzero(filled),
            "stamps": self._stamps[filled],
            "points": self._points[filled],
        }

    def restore(self, state: Document, version: int) -> None:
        saved.fill(self._origins, state["origins"])
        saved.fill(self._sums, state["sums"])
        self._make_room(int(state["stamps"][:, 0].max(initial=0)))
        slots = np.divmod(state["slots"], POINTS)
        self._stamps[slots], self._points[slots] = state["stamps"], state["points"]
