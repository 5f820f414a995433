"""A source's latest readings, which its kernels have judged and its stages have yet to see.

The stages give the same results however a stream is cut. So readings in which nothing happens can
wait, and go down the chain as one stretch: with the first reading in which something does happen,
or before anything else reads or changes the source.
"""

import zlib

import numpy as np

from stream_skel.jit.linking import Packed
from stream_skel.model.records import Change, Decisions, Label
from stream_skel.pipeline import knowledge
from stream_skel.pipeline.health.stage import NOTHING_GARBLED
from stream_skel.pipeline.live.advancing import BLOCK_IS_DUE, IS_OVER, LENGTH, ROOM
from stream_skel.pipeline.live.row import DECISIONS, OF_THE_LAST, Row
from stream_skel.pipeline.normal.judging import Verdicts
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.source import Source
from stream_skel.pipeline.stage import Stretch

_BYTES, _FEWEST_ROWS = 512 << 10, 16  # a backlog's room
_BYTES_IN_ALL = 32 << 20  # and that of a large fleet's together
_NO_TEXT, _FIRST_ROW = np.zeros(0, bool), np.zeros(1, np.int64)


class Backlog:
    """Nothing but `advance` and `attend` may touch the source until `finish`."""

    def __init__(self, source: Source, row: Row, sources: int) -> None:
        """The source must be calm. It is one of so many `sources`."""
        self._source, self.row = source, row
        settings, health, fields = source.context.settings, source.health, row.fields
        room = max(min(_BYTES, _BYTES_IN_ALL // sources) // row.kept.itemsize, _FEWEST_ROWS)
        self._kept, self._last = np.empty(room, row.kept), np.zeros(1, row.dtype)
        self._progress, self._engine = np.zeros(ROOM + 1, np.int64), source.model.engine
        self._names = self._engine.register.names.copy()
        """The classes by their slots."""
        self._codes: dict[Label | None, int] = {None: 0}
        self._changes: list[Change] = []
        stretch = Stretch(row.batch, _FIRST_ROW, fields["numbers"], source.readings, None, [])
        stretch.values, stretch.failing = fields["values"], fields["failing"]
        stretch.intervals, stretch.seconds = fields["intervals"], fields["seconds"]
        given = source.normal.read(stretch)
        hours = fields["hours"][: len(given.hours)]
        given = given._replace(codes=fields["codes"], vouched=fields["vouched"], hours=hours)
        clocks = np.array([source.latest_times, (health.clock.usual, health.clock.last)])
        limits = knowledge.hard_limits(settings)
        arrays = (
            self._progress,
            (self._kept.view(np.int64).reshape(room, -1), self._last.view(np.int64)),
            row.words,
            (fields["numbers"], fields["time"], clocks[0], source.longest_seconds, limits),
            (health.sensors, clocks[1], NOTHING_GARBLED, fields["failing"]),
            source.normal.blocks[0].arguments(given, row.verdicts),
            ((_FIRST_ROW, fields["label"]), fields["explained"], _NO_TEXT, row.decisions),
            np.array(list(map(row.place_of, self._names))),
        )
        self.packed = Packed(self._engine.bank, arrays)
        self.address, row.needs_hours = self.packed.address, row.needs_hours or len(hours) > 0
        self._is_current = True
        """False once the classes have changed, or an array that it has packed is replaced."""
        self._start()

    def _start(self) -> None:
        source, room = self._source, len(self._kept)
        # Sources that send in step must not all fill up in the same batch.
        room -= (source.readings + zlib.crc32(str(source.name).encode())) % room
        self._progress[:] = 0, False, False, source.readings, room
        self._conditions = source.health.sensors["condition"].copy()

    def code_of(self, label: Label | None) -> int | None:
        """The slot of a label's class, negative if that alerts; None for a label that is new."""
        source = self._source
        if label is None or label in self._codes or label not in source.met_labels:
            return self._codes.get(label)
        if slot := self._engine.register.slots.get(label):
            self._codes[label] = slot if source.normal.is_healthy(label) else -slot
        return self._codes.get(label)

    @property
    def readings(self) -> int:
        return self._source.readings + self._progress.item(LENGTH)

    def _serve(self) -> None:
        progress = self._progress
        if progress[BLOCK_IS_DUE]:
            self._is_current, progress[BLOCK_IS_DUE] = not self._source.normal.blocks[0].attend(), 0
        if self._engine.bank.head["wanted"]:
            self._engine.serve_requests(progress.item(LENGTH) - 1, self._changes, splits=False)
            self._is_current &= not self._changes

    def attend(self, results: Results, row: int) -> bool:
        """Do what the kernels have stopped for at this row. Returns whether it can go on."""
        self._serve()
        if self._is_current and not self._progress[IS_OVER]:
            return True
        self.finish(results, row)
        return self._is_current and self._source.is_calm()

    def finish(self, results: Results | None = None, row: int = 0) -> None:
        """Take the readings down the chain. If it stopped, that was at this `row` of `results`."""
        source, count = self._source, self._progress.item(LENGTH)
        if not count:
            return
        self._serve()
        kept = self._kept[:count]
        found = {name: kept[name].copy() for name in kept.dtype.names or ()}
        for name in OF_THE_LAST:
            found[name] = np.zeros(count, self._last.dtype[name])
            if self._progress[IS_OVER]:
                found[name][-1] = self._last[name][0]

        # Only the last reading can cause an event or be part of an alert, and its decision stays.
        results = results or Results(self.row.batch)
        rows = np.full(count, row)
        given = (last := results.given(rows[-1:])) and [None] * (count - 1) + last
        stretch = Stretch(results.batch, rows, found["numbers"], 0, given, results.told)
        stretch.times, stretch.failing = found["time"], found["failing"]
        stretch.values = stretch.features = found["values"]
        source.send(stretch, ())
        source.health.catch_up(stretch, self._conditions)
        source.normal.write(stretch, Verdicts._make(map(found.get, Verdicts._fields)))
        codes, *others = map(found.get, DECISIONS)
        source.classifier.take(
            stretch, Decisions._make([codes, self._names, *others, self._changes])
        )
        for piece in source.conclude(stretch):
            results.add(piece)
        self._start()
