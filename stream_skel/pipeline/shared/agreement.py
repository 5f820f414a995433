"""What a fleet's sources have in common, and so what may be expected of a new one."""

import dataclasses

import msgspec
import numpy as np

from stream_skel.pipeline.health.surveying import distrust, spikes_in
from stream_skel.pipeline.normal.new_sources import room_for_level
from stream_skel.pipeline.shared import pooling
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.stage import Context, Seed, Stage, Stretch
from stream_skel.readings import Coded
from stream_skel.storage import Document


def agree_on_words(sources: list[np.ndarray]) -> bool:
    """Whether few of each source's codes are its alone, as a location's would be."""
    if len(sources) == 1:
        return True
    codes, holders = np.unique(np.concatenate(list(map(np.unique, sources))), return_counts=True)
    own = codes[holders == 1]
    return bool(np.mean([np.isin(each, own).mean() for each in sources]) <= TUNING.strange_words)


class Agreement(Stage):
    """Stands where a source has its health, which readings of many sources cannot show.

    It judges nothing. It tells the normal how much room a new source needs, and hides from the
    classifier the features in which sources differ, so that a class holds for them all.
    """

    name = "agreement"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.differing: list[str] = []
        """The sensors, and then the text features."""
        self.sources = 0
        """How many were compared."""

    @property
    def is_guess(self) -> bool:
        """One source cannot show what sources have in common."""
        return self.sources < 2 and not self.context.settings.shared

    def explain(self) -> str:
        """For the bootstrap's summary."""
        if self.is_guess:
            return "only named faults page during a warm-up, since the seed has a single source"
        if not self.differing:
            return "judged by the fleet's normal in every feature"
        names = ", ".join(self.differing)
        return f"judged only loosely or not at all where the sources differ: {names}"

    def prepare(self, seed: Seed) -> None:
        settings, batch = self.context.settings, seed.batch
        assert batch.sources is not None
        healthy = np.ones(len(seed), bool)
        if settings.normal and seed.given is not None:
            healthy = np.array([y is None or y in settings.normal for y in seed.given])
        seed.numbers = seed.numbers.copy()
        columns = dict(zip(settings.sensors, seed.numbers.T, strict=True))
        for name, column in columns.items():
            distrust(seed, name, column, spikes_in(column))
        rows, sizes = np.flatnonzero(healthy), pooling.source_sizes(batch)
        sent = [name for name, column in columns.items() if not np.isnan(column).all()]
        differing = {*self.differing} & {*columns} - {*sent}  # an absent one keeps its normal
        if len(rows) and not (settings.shared or pooling.is_population(sizes)):
            each = [rows[places] for places in pooling.groups(batch.sources.codes[rows])]
            for name in sent:
                if room := room_for_level([columns[name][own] for own in each]):
                    seed.room[name] = room
            for name, words in batch.categories.items():
                if not agree_on_words([words.codes[own] for own in each]):
                    differing.add(name)
        differing.update(seed.room)
        self.differing = [name for name in (*columns, *settings.categories) if name in differing]
        self.sources, seed.unbounded = int(np.count_nonzero(sizes)), np.zeros(len(columns), bool)
        self.process(seed)
        if self.differing and len(rows):
            # A fault that shows only in hidden features would look like the healthy class.
            usual = seed.features[rows]
            shows = (seed.features < np.fmin.reduce(usual)) | (
                seed.features > np.fmax.reduce(usual)
            )
            seed.distrusted |= ~healthy & ~shows.any(axis=1)

    def process(self, stretch: Stretch) -> None:
        values = stretch.values = stretch.features = stretch.numbers
        stretch.failing, stretch.intervals = np.zeros(values.shape, bool), np.ones(len(values))
        stretch.mixed = True
        if self.differing:
            hidden = [name in self.differing for name in self.context.settings.sensors]
            stretch.features = np.where(hidden, 0.0, values)
            blank = Coded(np.broadcast_to(-1, len(stretch.batch)), [])
            words = stretch.batch.categories.items()
            shown = {name: blank if name in self.differing else column for name, column in words}
            stretch.batch = dataclasses.replace(stretch.batch, categories=shown)

    def to_state(self) -> Document:
        return {"differing": self.differing, "sources": self.sources}

    def restore(self, state: Document, version: int) -> None:
        self.differing = msgspec.convert(state["differing"], list[str])
        self.sources = int(state["sources"])
