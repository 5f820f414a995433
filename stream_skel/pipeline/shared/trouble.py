"""A light source's own first stage: whether a sensor has stayed out of the fleet's range."""

import numpy as np

from stream_skel.jit.compiling import kernel
from stream_skel.pipeline import saved
from stream_skel.pipeline.alerts.recorder import DEPARTURE
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.stage import TROUBLES, Answer, Context, Stage, Stretch
from stream_skel.storage import Document

_EVIDENCE, _ON, _LOWEST, _HIGHEST = range(4)
_LEVEL = TROUBLES.index("level")
REBASELINE = "rebaseline"
"""Stands for an alert's id among the excuses of a source that is told to warm up again."""


@kernel
def _debounce(
    values: np.ndarray,
    departure: np.ndarray,
    weights: np.ndarray,
    limits: np.ndarray,
    state: np.ndarray,
    trouble: np.ndarray,
) -> None:
    """A reading that is out adds its weight to the evidence, and one that is in takes it off."""
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            if not np.isnan(values[i, j]):
                now = departure[i, j]
                out = now < limits[0, j] or now > limits[1, j]
                evidence = state[_EVIDENCE, j] + (weights[i] if out else -weights[i])
                state[_EVIDENCE, j] = min(max(evidence, 0.0), 1.0)
                if evidence > 1 - 1e-9 and not state[_ON, j]:
                    state[_ON, j], state[_LOWEST, j], state[_HIGHEST, j] = 1, now, now
                elif evidence < 1e-9:
                    state[_ON, j] = 0
                if state[_ON, j]:
                    state[_LOWEST, j] = min(state[_LOWEST, j], now)
                    state[_HIGHEST, j] = max(state[_HIGHEST, j], now)
            trouble[i, j] = _LEVEL if state[_ON, j] else 0


class LastingTrouble(Stage):
    """Turns the departures that `FleetNormal` has written into `trouble`."""

    name = "normal"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._state = np.zeros((4, len(context.settings.sensors)))
        self.excused: dict[str, dict[str, list[float]]] = {}
        """By answered alert and sensor, the lowest and highest departure that is now normal."""

    def _limits(self) -> np.ndarray:
        sensors = self.context.settings.sensors
        limits = np.repeat([[-1.0], [1.0]], len(sensors), axis=1)
        for excused in self.excused.values():
            for sensor, (lowest, highest) in excused.items():
                j = sensors.index(sensor)
                limits[:, j] = min(limits[0, j], lowest), max(limits[1, j], highest)
        return limits

    def process(self, stretch: Stretch) -> None:
        settings = self.context.settings
        if stretch.seconds is None or settings.lasting_seconds is None:
            weights = np.full(len(stretch), 1 / (settings.lasting or TUNING.lasting))
        else:
            weights = stretch.seconds / settings.lasting_seconds
        stretch.trouble = np.empty(stretch.values.shape, np.int8)
        limits = self._limits()
        _debounce(stretch.values, stretch.departure, weights, limits, self._state, stretch.trouble)

    def answer(self, answer: Answer) -> None:
        if answer.kind == "fault":
            return
        self.excused[answer.alert] = excused = {}
        # The extremes are of a sensor's latest trouble, which may be a later and a worse one.
        ledger, extremes = self.context.stages["alerts"].ledger, self._state[_LOWEST:]
        later = {name for e in ledger.entries() if e.start > answer.start for name in e.sensors}
        if answer.kind == "close":  # the fault itself is not excused
            latest = np.nan_to_num(ledger.recorder.latest().cells[-TUNING.closing :, :, DEPARTURE])
            extremes = np.array([latest.min(0, initial=0), latest.max(0, initial=0)], float)
        for j, sensor in enumerate(self.context.settings.sensors):
            if sensor in answer.sensors and sensor not in later:
                excused[sensor] = (TUNING.excuse * extremes[:, j]).tolist()
                if answer.open:
                    self._state[:_LOWEST, j] = 0

    def take_back(self, answer: Answer) -> None:
        if answer.kind != "fault":
            self.excused.pop(answer.alert, None)

    def widen(self) -> None:
        new = len(self.context.settings.sensors) - self._state.shape[1]
        self._state = np.pad(self._state, ((0, 0), (0, new)))

    def to_state(self) -> Document:
        return {"sensors": self._state, "excused": self.excused}

    def restore(self, state: Document, version: int) -> None:
        saved.fill(self._state, state["sensors"])
        self.excused = dict(state["excused"])
        self._limits()  # raises for an unknown sensor
