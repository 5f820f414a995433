"""What happens in the demo. The true classes serve only to explain and mark the decisions."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from itertools import islice

import numpy as np

from stream_skel import simulation
from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.records import Batch, Outcome
from stream_skel.pipeline.seeding import seed_pipeline
from stream_skel.simulation import FEATURES, INTRUDER

STEPS = 120
_STEP_READINGS = 80
READINGS = STEPS * _STEP_READINGS
DRIFTED = 2.0
"""Standard deviations, as in the alert rule StreamSkelClassDrifting."""


def _take(readings: Iterable[tuple[dict[str, float], str]], n: int) -> tuple[np.ndarray, list[str]]:
    taken = list(islice(readings, n))
    return np.array([list(reading.values()) for reading, _ in taken]), [mode for _, mode in taken]


class Story:
    """A pipeline grown from an unlabelled seed, and a pump that wears and then leaks."""

    def __init__(self) -> None:
        seed, _ = _take(simulation.pump(0), simulation.SEED_READINGS)
        self.pipeline = seed_pipeline(seed, FEATURES)
        self.model = self.pipeline.models()[None]
        self.found = len(self.model.classes)
        self.position = 0
        self.recent: deque[tuple[np.ndarray, Label | None]] = deque(maxlen=500)
        self.alerting = False
        self.news = [(0, f"found {self.found} classes in {len(seed):,} unlabelled seed readings")]
        self._pump = simulation.pump(1, wears=True, leaks=True)
        self._modes: dict[Label | None, Counter[str]] = defaultdict(Counter)
        self._marks: Counter[tuple[bool, bool]] = Counter()  # (an intruder, taken as known)
        self._events: Counter[str] = Counter()
        self._drifting: set[Label] = set()

    def step(self) -> Outcome:
        rows, modes = _take(self._pump, _STEP_READINGS)
        places = np.arange(len(rows)) + self.position + 1
        outcome = self.pipeline.process(Batch(rows, position={"row": places}))
        self.position += len(rows)
        self.alerting = bool(outcome.alerting[-1])
        self.recent.extend(zip(rows, outcome.labels, strict=True))
        for label, status, mode in zip(outcome.labels, outcome.status, modes, strict=True):
            self._modes[label][mode] += 1
            self._marks[mode == INTRUDER, STATUSES[status] == "known"] += 1
        for event in outcome.events:
            self._events[event.kind] += 1
            if event.at and (
                event.kind not in ("opened", "resolved") or self._events[event.kind] < 2
            ):
                self.news.append((event.at["row"], event.message))
        with self.pipeline.lock:
            self._notice_drift()
        return outcome

    def _notice_drift(self) -> None:
        for info in self.model.classes:
            fresh = info.status == "known" and info.name not in self._drifting
            if fresh and self.model.drift(info.name).shift > DRIFTED:
                self._drifting.add(info.name)
                text = f"{info.name} is drifting: {self._moves(info.name)}"
                self.news.append((self.position, text))

    def _moves(self, name: Label) -> str:
        moves = islice(self.model.drift(name).features.items(), 2)
        return ", ".join(f"{feature} {move:+.1f} sd" for feature, move in moves)

    def really(self, name: Label) -> str:
        """The true class of most of the readings given to `name`."""
        modes = self._modes[name]
        return max(modes, key=modes.__getitem__, default="")

    def summary(self) -> list[str]:
        marks = self._marks
        leaks = marks[True, False] + marks[True, True]
        lines = [
            f"Found {self.found} classes with no labels, then decided {self.position:,} readings."
        ]
        lines += [
            f"Followed {name} (really {self.really(name)}): {self._moves(name)}."
            for name in sorted(self._drifting, key=str)
        ]
        lines += [
            f"Proposed {info.name} (really {self.really(info.name)}), with {info.size:,} readings. "
            f"It differs most in {next(iter(info.apart))}."
            for info in self.model.proposals
        ]
        return [
            *lines,
            f"Flagged {marks[True, False] / leaks:.1%} of the {INTRUDER}'s readings and "
            f"{marks[False, False] / (self.position - leaks):.1%} of the healthy ones.",
            f"Opened {self._events['opened']} alerts as the {INTRUDER} came and went.",
        ]
