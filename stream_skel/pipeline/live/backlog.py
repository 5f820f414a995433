"""A source's latest readings, which its kernels have judged and its stages have yet to see.

The stages give the same results however a stream is cut. So readings in which nothing happens can
wait, and go down the chain as one stretch: with the first reading in which something does happen,
or before anything else reads or changes the source.
"""

import zlib

import numpy as np

from stream_skel.jit.linking import Packed
from stream_skel.pipeline import knowledge
from stream_skel.pipeline.health.stage import NOTHING_GARBLED
from stream_skel.pipeline.live.advancing import BLOCK_IS_DUE, LENGTH
from stream_skel.pipeline.normal.judging import Verdicts
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.source import Source
from stream_skel.readings import NO_TIME, Batch

_CELLS, _FEWEST_ROWS = 1024, 16  # a backlog's room: under 100 kB, unless the source is very wide
_NO_LABELS, _NO_TEXT = np.zeros(0, np.int64), np.zeros(0, bool)


class Backlog:
    """Nothing but `advance` may touch the source until `finish`."""

    def __init__(self, source: Source, part_key: str) -> None:
        """The source must be calm."""
        self.source, self.part_key, settings = source, part_key, source.context.settings
        room = max(_CELLS // len(settings.sensors), _FEWEST_ROWS)
        # Sources that send in step must not all fill up in the same batch.
        size = room - (source.readings + zlib.crc32(part_key.encode())) % room
        shape = size, len(settings.sensors)
        blank = Results(Batch(np.empty(shape), np.full(size, NO_TIME)))
        self._stretch = stretch = blank.stretch(np.arange(size), source.readings, None)
        stretch.values = stretch.features = np.empty(shape)
        stretch.failing, stretch.intervals = np.zeros(shape, bool), np.ones(size)
        stretch.seconds = None if settings.lasting_seconds is None else np.empty(size)

        health, engine, readings = source.health, source.model.engine, source.normal.read(stretch)
        self._conditions = health.sensors["condition"].copy()
        self._verdicts = Verdicts.empty(*shape)
        self._decisions = engine.blank_decisions(*shape)
        self.names, self.needs_hours = engine.register.names.copy(), len(readings.hours) > 0
        """The classes by their slots; and whether the source minds the time of the week."""
        self.progress = np.zeros(3, np.int64)
        clocks = np.array([source.latest_times, (health.clock.usual, health.clock.last)])
        limits = knowledge.hard_limits(settings)
        arrays = (
            self.progress,
            (stretch.numbers, stretch.times, clocks[0], source.longest_seconds, limits),
            (health.sensors, clocks[1], NOTHING_GARBLED, stretch.failing),
            source.normal.blocks[0].arguments(readings, self._verdicts),
            (_NO_LABELS, np.empty(size, bool), _NO_TEXT, self._decisions.arrays()),
        )
        self.packed = Packed(engine.bank, arrays)
        self.address = self.packed.address

    @property
    def readings(self) -> int:
        return self.source.readings + self.progress.item(LENGTH)

    def finish(self, results: Results | None = None, row: int = 0) -> None:
        """Take the readings down the chain. If it stopped, that was at this `row` of `results`."""
        source, some = self.source, slice(int(self.progress[LENGTH]))
        if not some.stop:
            return
        stretch = self._stretch.part(some)
        if results is not None:  # only the last reading can cause an event, and its decision stays
            stretch.batch, stretch.told = results.batch, results.told
            stretch.rows[:] = row
        source.send(stretch, ())
        source.health.catch_up(stretch, self._conditions)
        if self.progress[BLOCK_IS_DUE]:
            source.normal.blocks[0].attend()
        source.normal.write(stretch, Verdicts(*(array[some] for array in self._verdicts)))
        source.classifier.take(stretch, source.model.engine.complete(self._decisions, some.stop))
        for piece in source.conclude(stretch):
            if results is not None:
                results.add(piece)
