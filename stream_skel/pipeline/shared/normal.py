"""The shared model's first stage: what the fleet expects of a source that it does not know."""

import dataclasses

import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.shared import agreement, pooling
from stream_skel.pipeline.stage import Context, Seed, Stage, Stretch
from stream_skel.readings import Coded
from stream_skel.storage import Document

_FARTHEST = 1e6  # limits; a sensor that was constant would otherwise depart by 1e38


class FleetNormal(Stage):
    """A range for each sensor. The classifier sees only the features on which sources agree."""

    name = "normal"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._ranges = np.array([agreement.Range()] * len(context.settings.sensors), float)
        self._ranges = self._ranges.reshape(-1, len(agreement.Range._fields))
        self._disputed_words: list[str] = []
        self.sources = 0
        """How many it was learnt from."""

    @property
    def spread(self) -> np.ndarray:
        return np.nan_to_num(agreement.Range(*self._ranges.T).spread, nan=1.0)

    @property
    def agreed(self) -> np.ndarray:
        return np.equal(agreement.Range(*self._ranges.T).agreed, 1)

    @property
    def is_guess(self) -> bool:
        """One source cannot show what sources have in common."""
        return self.sources < 2 and not self.context.settings.shared

    def describes(self, seed: Seed) -> bool:
        """Whether several sources agree in every feature, and these readings are like theirs."""
        low, _, high = self._ranges.T[:3]
        is_like = ((seed.numbers < low) | (seed.numbers > high)).any(axis=1).mean() < 0.5
        return bool(self.sources > 1 and self.agreed.all() and not self._disputed_words and is_like)

    def compared(self) -> tuple[list[bool], list[str]]:
        """Which sensors the classifier sees, and which text features it does not."""
        return self.agreed.tolist(), self._disputed_words

    def explain(self) -> str:
        """For the bootstrap's summary."""
        settings = self.context.settings
        if self.is_guess:
            return "only named faults page during a warm-up, since the seed has a single source"
        disputed = [*np.array(settings.sensors)[~self.agreed].tolist(), *self._disputed_words]
        if not disputed:
            return "judged by the fleet's normal in every feature"
        return f"judged only loosely or not at all where the sources differ: {', '.join(disputed)}"

    def prepare(self, seed: Seed) -> None:
        settings, batch = self.context.settings, seed.batch
        assert batch.sources is not None
        healthy = np.ones(len(seed), bool)
        if settings.normal and seed.given is not None:
            healthy = np.array([y is None or y in settings.normal for y in seed.given])
        rows, sizes = np.flatnonzero(healthy), pooling.source_sizes(batch)
        self.sources = int(np.count_nonzero(sizes))
        if settings.shared or pooling.is_population(sizes) or not len(rows):
            ranges = list(map(agreement.pooled_range, seed.numbers[rows].T))
            self._disputed_words = []
        else:
            each = [rows[places] for places in pooling.groups(batch.sources.codes[rows])]
            ranges = [agreement.compared_range([c[r] for r in each]) for c in seed.numbers.T]
            self._disputed_words = [
                name
                for name, column in batch.categories.items()
                if not agreement.agree_on_words([column.codes[r] for r in each])
            ]
        sent = ~np.isnan(seed.numbers).all(axis=0)  # an absent sensor keeps its range
        self._ranges[sent] = np.array(ranges, float).reshape(self._ranges.shape)[sent]
        self.process(seed)
        if self._disputed_words or not self.agreed.all():
            # A fault that shows only in disputed features would look like the healthy class.
            seed.distrusted |= ~healthy & ~(np.abs(seed.departure[:, self.agreed]) > 1).any(axis=1)

    def process(self, stretch: Stretch) -> None:
        low, centre, high = self._ranges.T[:3]
        values = stretch.values = stretch.actual = stretch.numbers
        stretch.expected = np.where(np.isnan(values), np.nan, centre)
        stretch.band = np.where(values > centre, high - stretch.expected, stretch.expected - low)
        stretch.band /= self.context.settings.eagerness
        with np.errstate(over="ignore"):
            departure = (values - centre) / stretch.band
        stretch.departure = np.nan_to_num(departure).clip(-_FARTHEST, _FARTHEST)
        stretch.novelty = np.abs(stretch.departure).max(axis=1, initial=0)
        stretch.trouble, stretch.spread = np.zeros(values.shape, np.int8), self.spread
        stretch.features = np.where(self.agreed, values, 0.0)
        if self._disputed_words:
            blank = Coded(np.broadcast_to(-1, len(stretch.batch)), [])
            shown = {**stretch.batch.categories, **dict.fromkeys(self._disputed_words, blank)}
            stretch.batch = dataclasses.replace(stretch.batch, categories=shown)

    def widen(self) -> None:
        new = len(self.context.settings.sensors) - len(self._ranges)
        self._ranges = np.vstack([self._ranges, *[agreement.Range()] * new])

    def to_state(self) -> Document:
        return {"ranges": self._ranges, "disputed": self._disputed_words, "sources": self.sources}

    def restore(self, state: Document, version: int) -> None:
        saved.fill(self._ranges, state["ranges"])
        self._disputed_words, self.sources = list(state["disputed"]), int(state["sources"])
