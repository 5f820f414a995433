"""The demo's pumping station: pumps that follow demand, and the mishaps that befall them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from stream_skel.simulation import FEATURES, LOAD, MEANS, NOISE

INTERVAL = timedelta(seconds=5)
_NIGHT = (24.0, 2.8, 12.0, 1.5, 45.0)
_SHIFTS = np.array([MEANS["duty"], MEANS["boost"], _NIGHT, MEANS["duty"]])
_SHIFT_READINGS = 150
_DEMAND_MEMORY = 0.9  # from one reading to the next
_CHANGES = {
    "leak": {"flow": 9.0, "pressure": -0.8},
    "cavitation": {"vibration": 1.3},
    "cooling flush": {"temperature": -9.0},
    "wear": {"current": 2.0},
}


class Mishap(NamedTuple):
    pump: str
    kind: str
    """One of `_CHANGES`, or what becomes of the thermometer: frozen or garbled."""
    start: int
    stop: float = np.inf
    """Like `start`, in readings after the seed. Wear grows until then, and stays."""


class Station:
    """Gives a seed of `seed_readings` a pump, and then what the pumps send, without end."""

    def __init__(
        self, pumps: int, mishaps: Sequence[Mishap], seed_readings: int, start: datetime
    ) -> None:
        """`start` is the time of the first reading after the seed."""
        self.names = [f"pump-{number + 1}" for number in range(pumps)]
        self.position = -seed_readings
        self._mishaps, self._start = mishaps, start
        self._random = np.random.default_rng(0)
        self._sizes = self._random.uniform(0.9, 1.1, (pumps, len(FEATURES)))
        self._demand = np.zeros(pumps)
        self.seed = self.take(seed_readings)

    def take(self, n: int) -> pd.DataFrame:
        """The next n readings of every pump, in time order."""
        places = np.arange(self.position, self.position + n)
        self.position += n
        values = np.array([self._healthy(place) for place in places.tolist()])
        garbled = np.zeros(values.shape[:2], bool)
        for mishap in self._mishaps:
            pump = self.names.index(mishap.pump)
            during = (places >= mishap.start) & (places < mishap.stop)
            wear = np.interp(places, (mishap.start, mishap.stop), (0, 1))
            for sensor, change in _CHANGES.get(mishap.kind, {}).items():
                size = wear if mishap.kind == "wear" else during
                values[:, pump, FEATURES.index(sensor)] += change * size
            if mishap.kind == "frozen":
                values[during, pump, -1] = 52.4
            garbled[:, pump] |= during & (mishap.kind == "garbled")

        frame = pd.DataFrame(values.reshape(-1, len(FEATURES)).round(3), columns=FEATURES)
        if garbled.any():
            frame[FEATURES[-1]] = frame[FEATURES[-1]].astype(object).mask(garbled.ravel(), "ERR")
        times = pd.date_range(self._start + INTERVAL * int(places[0]), periods=n, freq=INTERVAL)
        frame.insert(0, "pump", np.tile(self.names, n))
        frame.insert(0, "time", times.repeat(len(self.names)))
        return frame

    def _healthy(self, place: int) -> np.ndarray:
        shocks = self._random.normal(size=(len(self.names), 1 + len(FEATURES)))
        fresh = np.sqrt(1 - _DEMAND_MEMORY**2) * shocks[:, 0]
        self._demand = _DEMAND_MEMORY * self._demand + fresh
        mode = _SHIFTS[place // _SHIFT_READINGS % len(_SHIFTS)]
        return self._sizes * (mode + self._demand[:, None] * LOAD + 0.5 * NOISE * shocks[:, 1:])
