"""How large a departure of each sensor pages, found by trying steps on a copy of the normal."""

import copy
import dataclasses
import math
from functools import cached_property

import numpy as np

from stream_skel import storage
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.health import Health
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.stage import Stretch
from stream_skel.readings import NO_TIME, Batch, times

_PLACES = 12
"""A step that pages at so many places pages at over nine in ten of all."""
_READINGS = 100
"""For which a step is tried, beyond `lasting`. A smaller one may page later."""
_LEAD = 50
"""The readings before it, in which the normal finds its place."""
_GROWTH, _MOST_TRIES = 1.25, 60
"""From half a sensor's noise to some hundred thousand times it."""
_LEAST_CHANGE = 1e-6
"""As a share of a constant sensor's value, or of 1 if that is 0. Less may be taken for rounding."""
_OUTAGE = 1_000.0
"""In usual intervals. After it, no reading is held against the one before."""


class Sensitivity:
    """Keeps a source as it is now, and a few stretches of its readings. Trials wait until asked."""

    def __init__(self, source: Chain, readings: Batch) -> None:
        self._context, self._state = source.context, storage.encode(source.to_state())
        self._settings = settings = source.context.settings
        steps = np.diff(readings.times[readings.times != NO_TIME]) / times.SECOND
        beat = float(np.median(steps)) if settings.lasting_seconds and len(steps) else 0.0
        lasting = settings.lasting or ((settings.lasting_seconds or 0) / beat if beat > 0 else 0)
        self.readings = _READINGS + math.ceil(lasting)
        """Within which the steps page."""
        length = min(_LEAD + self.readings, len(readings))
        starts = np.unique(np.linspace(0, len(readings) - length, _PLACES).astype(int))
        self._windows = [readings.take(np.arange(start, start + length)) for start in starts]

    def _chain(self) -> Chain:
        context = dataclasses.replace(self._context, settings=self._settings, stages={})
        return Chain(context, (Health, Normal))

    @cached_property
    def _places(self) -> list[tuple[Normal, Stretch]]:
        """Where nothing pages without a step: the normal before it, and the readings from it on."""
        places = []
        for batch in self._windows if len(self._windows[0]) > 2 * _LEAD else ():
            (chain := self._chain()).restore(storage.decode(self._state, "The source"))
            stretch = Stretch(batch, np.arange(len(batch)), batch.numbers, 0, None, [])
            chain.send(stretch, chain.stages[:1])
            stretch.intervals[0] = _OUTAGE
            chain.normal.process(stretch.part(np.arange(_LEAD)))
            stretch.first += _LEAD
            places.append((chain.normal, stretch.part(np.arange(_LEAD, len(batch)))))
        return [place for place in places if not self._pages(*place, 0, 0.0)]

    def _pages(self, before: Normal, stretch: Stretch, sensor: int, step: float) -> bool:
        normal, stepped = self._chain().normal, stretch.part(np.arange(len(stretch)))
        if step:  # of wide readings, only the sensor's own block need be judged
            before = copy.copy(before)
            before.blocks = [block for block in before.blocks if sensor in block.places]
        normal.start_as(before)
        stepped.values[:, sensor] += step
        normal.process(stepped)
        return bool(stepped.trouble.any())

    def step(self, name: str, sign: int) -> float | None:
        """About the least rise (1) or fall (-1) that pages at every place; None if none does."""
        sensor = self._settings.sensors.index(name)
        places = [place for place in self._places if np.isfinite(place[1].values[:, sensor]).any()]
        if not places:
            return None
        size, passed = places[0][0].spread[sensor] / 2, 0
        values = np.concatenate([stretch.values[:, sensor] for _, stretch in places])
        if np.nanmin(values) == (level := np.nanmax(values)):
            size = max(size, _LEAST_CHANGE * (abs(level) or 1.0))
        for _ in range(_MOST_TRIES):
            while passed < len(places) and self._pages(*places[0], sensor, sign * size):
                places, passed = [*places[1:], places[0]], passed + 1
            if passed == len(places):
                digit = 10.0 ** (math.floor(math.log10(size)) - 1)
                return float(f"{math.ceil(size / digit) * digit:.2g}")
            size, passed = size * _GROWTH, 0
        return None

    def in_words(self, name: str) -> str:
        """Such as "+0.31 or -0.29 bar"."""
        if name in self._settings.inputs:
            return "never, being an input"
        if not self._places:
            return "not tried, for want of enough healthy readings"
        signs = {"up": [1], "down": [-1]}.get(self._settings.direction.get(name, ""), [1, -1])
        steps = [f"{sign * size:+,.9g}" for sign in signs if (size := self.step(name, sign))]
        unit = self._settings.schema.units.get(name, "")
        return f"{' or '.join(steps)} {unit}".strip() if steps else "none was found"
