"""A generated compressor, and what a monitor says of it."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from stream_skel import Monitor

LEVELS = {"inlet": 12.0, "outlet": 80.0, "motor": 35.0, "oil": 60.0}


class Machine:
    """Its sensors have white noise of size 1, and nothing else unless a test adds it."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def readings(self, n, **added):
        frame = pd.DataFrame(self.rng.normal(list(LEVELS.values()), 1, (n, 4)), columns=[*LEVELS])
        return frame.assign(**{name: frame.get(name, 0) + more for name, more in added.items()})

    def wander(self, n, size, memory):
        keep = 1 - 1 / memory
        return lfilter([size * np.sqrt(1 - keep**2)], [1, -keep], self.rng.normal(size=n))

    def watch(self, seed=None, **options):
        self.monitor = Monitor.bootstrap(self.readings(2000) if seed is None else seed, **options)
        return self

    def play(self, frame, **options):
        """The pages. It keeps the other `events`, and the `decisions`."""
        outcome = self.monitor.observe(frame, **options)
        self.events, self.decisions = outcome.events, outcome.decisions
        return self.told("opened")

    def told(self, kind):
        return [event for event in self.events if event["event"] == kind]

    def blames(self, frame):
        """Of each page, the worst sensor and its kind of trouble."""
        worst = [page["sensors"][0] for page in self.play(frame)]
        return [(sensor["name"], sensor["trouble"]) for sensor in worst]

    @property
    def alerting(self):
        return self.decisions["alerting"].to_numpy()
