"""The alerts stage: what the rest of the pipeline calls."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline import saved
from stream_skel.pipeline.alerts import sentences
from stream_skel.pipeline.alerts.episode import Episode
from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.alerts.recorder import widened
from stream_skel.pipeline.alerts.tracking import Tracking
from stream_skel.pipeline.library.signature import SUMMARY, moments
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.stage import Context, Seed, Stage, Stretch
from stream_skel.storage import Document


class Alerts(Stage):
    """Turns sensors in trouble and surges of strange readings into alerts, and remembers them."""

    name = "alerts"
    version = 2

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.ledger = Ledger(context)
        self._seed_labels: list[Label] = []

    def fit(self, seed: Seed) -> None:
        self.ledger.normal_since = self.ledger.readings
        _, swings = moments(seed.values[~seed.distrusted])
        np.copyto(self.ledger.usual[1], swings, where=np.isfinite(swings))
        if seed.given is not None and not self._seed_labels:
            self._seed_labels = [label for label in dict.fromkeys(seed.given) if label is not None]

    def process(self, stretch: Stretch) -> None:
        self.ledger.context = context = self.context
        healthy = context.settings.normal or self._seed_labels
        Tracking(self.ledger, stretch, healthy).run()

    def is_calm(self) -> bool:
        return not (self.ledger.open or self.ledger.recorder.sensors["troubled"].any())

    def widen(self) -> None:
        ledger, sensors = self.ledger, len(self.context.settings.sensors)
        more = sensors - ledger.usual.shape[1]
        ledger.recorder.widen(sensors)
        ledger.usual = np.pad(ledger.usual, [(0, 0), (0, more)], constant_values=np.nan)
        for episode in ledger.open:
            episode.cells = widened(episode.cells, sensors)
            episode.before = np.dstack([episode.before, np.full((*SUMMARY, more), np.nan)])

    def open_ids(self) -> list[str]:
        return [episode.entry.id for episode in self.ledger.open]

    def is_active(self) -> bool:
        return any(not episode.entry.inactive for episode in self.ledger.open)

    def make_inactive(self, silence: str) -> list[Event]:
        """For a source that has gone. Its alerts stay open, and are active again if it returns."""
        entries = [episode.entry for episode in self.ledger.open if not episode.entry.inactive]
        for entry in entries:
            entry.inactive = True
        return [sentences.inactive(self.ledger.alert(entry), silence) for entry in entries]

    def resolve_all(self, why: str) -> list[Event]:
        """For a command that ends every open alert. Trouble that goes on will page again."""
        ledger = self.ledger
        return [ledger.resolve(episode, ledger.now(), why) for episode in list(ledger.open)]

    def drop_open(self) -> None:
        """Forget the open alerts, in a copy of a source whose original will resolve them."""
        self.ledger.open = []
        self.ledger.recorder.sensors["troubled"] = 0

    def inherit(self, old: "Alerts") -> None:
        """Take on this source's alerts in a copy of an earlier model, and never reuse its ids."""
        old.resolve_all("its model was replaced")
        self.ledger.history.inherit(old.ledger.history)
        self.ledger.count = max(self.ledger.count, old.ledger.count)

    def describe(self) -> Iterator[tuple[str, Any]]:
        ledger = self.ledger
        yield "alerts", {episode.entry.id: ledger.label(episode.entry) for episode in ledger.open}

    def to_state(self) -> Document:
        ledger = self.ledger
        return {
            "recorder": ledger.recorder.to_state(),
            "open": [episode.to_state() for episode in ledger.open],
            **ledger.history.to_state(),
            "counts": [ledger.count, ledger.readings, ledger.normal_since],
            "usual": ledger.usual.copy(),
            "seed_labels": self._seed_labels,
        }

    def restore(self, state: Document, version: int) -> None:
        self.ledger = ledger = Ledger(self.context)
        ledger.recorder.restore(state["recorder"])
        ledger.history.restore(state)
        ledger.count, ledger.readings, ledger.normal_since = map(int, state["counts"])
        saved.fill(ledger.usual, state["usual"])
        self._seed_labels = msgspec.convert(state["seed_labels"], list[Label])
        ledger.open = [
            Episode.from_state(each, self.context.settings.sensors) for each in state["open"]
        ]
