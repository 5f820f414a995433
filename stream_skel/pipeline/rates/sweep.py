"""One stretch's strange readings, taken through their tracks in order."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import repeat

import numpy as np

from stream_skel.model.records import Label
from stream_skel.model.words import Word
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.rates.counting import KNOWN
from stream_skel.pipeline.rates.ledger import Ledger
from stream_skel.pipeline.rates.strange import Strange, commonest_label, describe, sender
from stream_skel.pipeline.rates.track import Surging, Track
from stream_skel.pipeline.rates.tuning import TUNING
from stream_skel.pipeline.stage import Context, Stretch, Surge

_FLAGGED = -1  # in place of a text feature's place


class Sweep:
    def __init__(
        self,
        ledger: Ledger,
        context: Context,
        stretch: Stretch,
        clock: Sequence[int],
        lone: set[Label | None],
    ) -> None:
        """`clock` has each row's moment, by which trouble must last. `lone` has the classes of
        which one reading is a surge."""
        self.ledger, self.context, self.stretch = ledger, context, stretch
        self.clock, self.lone, settings = clock, lone, context.settings
        self._needed = TUNING.opens_at / math.sqrt(settings.eagerness)
        seconds = settings.lasting_seconds
        self._lasting = (
            (settings.lasting or 1) - 1 if stretch.seconds is None or not seconds else seconds * 1e6
        )
        self._surges = [
            Surge(0, key, False, None, {}, stretch.first, {}) for key in ledger.cut_short
        ]
        self._open = ledger.surging()
        self._counted_to = {surge.key: 0 for _, surge in self._open}
        """For each surge, the row up to which its ordinary readings are counted."""
        self._looked: dict[tuple[int, int], Strange] = {}
        self._present: dict[str | None, Sequence[int]] = {}

    def run(self, rows: np.ndarray) -> list[Surge]:
        """`rows` are the flagged ones that count."""
        flagged = zip(rows.tolist(), repeat(_FLAGGED), repeat(None))
        for row, place, kind in sorted([*flagged, *self._rare_words()]):
            if self._open:
                self._wait(row)
            if place == _FLAGGED:
                self._take_flagged(row)
            else:
                self._take_rare(row, place, kind)
        self._wait(len(self.stretch))
        self.ledger.cut_short = []
        return sorted(self._surges, key=lambda surge: (surge.row, not surge.on, surge.key))

    def _rare_words(self) -> Iterable[tuple[int, int, Word]]:
        stretch = self.stretch
        for place, rare in () if stretch.warming else self.ledger.rare.items():
            found = rare.find([words[place] for words in stretch.words])
            yield from ((row, place, kind) for row, kind in found)

    def _wait(self, stop: int) -> None:
        """Count the rows before `stop` as ordinary, and end the surges that have had enough."""
        while waiting := [pair for pair in self._open if self._counted_to[pair[1].key] < stop]:
            row, _, track, surge = min((self._last_row(t, s), s.key, t, s) for t, s in waiting)
            for _, other in waiting:
                self._count_ordinary(other, min(row + 1, stop))
            if row >= stop:
                return
            if surge.told:
                self._surges.append(Surge(row, surge.key, False, surge.label, {}, surge.start, {}))
            self.ledger.end_surge(track, self.stretch.first + row)
            self._open = [pair for pair in self._open if pair[1] is not surge]
            for _, other in self._open:
                other.calm.hear_of_end(surge.calm)

    def _last_row(self, track: Track, surge: Surging) -> int:
        """The row at which a surge ends if no strange reading comes; or one past the stretch."""
        rows = self._rows_with(surge.worst)
        last = bisect_left(rows, self._counted_to[surge.key]) + surge.calm.patience(track.usual) - 1
        return rows[last] if last < len(rows) else len(self.stretch)

    def _count_ordinary(self, surge: Surging, stop: int) -> None:
        rows, start = self._rows_with(surge.worst), self._counted_to[surge.key]
        surge.calm.ordinary += max(bisect_left(rows, stop) - bisect_left(rows, start), 0)
        self._counted_to[surge.key] = max(start, stop)

    def _rows_with(self, feature: str | None) -> Sequence[int]:
        """The rows in which a sensor is present. Text may be absent from ordinary readings."""
        if feature not in self._present:
            sensors, rows = self.context.settings.sensors, range(len(self.stretch))
            self._present[feature] = rows
            if feature in sensors:
                absent = np.isnan(self.stretch.features[:, sensors.index(feature)])
                self._present[feature] = np.flatnonzero(~absent).tolist() if absent.any() else rows
        return self._present[feature]

    def _take_flagged(self, row: int) -> None:
        ledger, stretch = self.ledger, self.stretch
        label, named = stretch.labels[row], stretch.status[row] == KNOWN
        if label is not None and label not in ledger.tracks:  # this reading may have ended it
            label = self.context.stages[Classifying.name].alerting_class(label)
        track = ledger.track(label, stretch.first + row)
        excusable = ledger.excuses and not (named or label in self.lone)
        if excusable and ledger.is_excused(self._look(row, _FLAGGED)):
            return
        track.words = stretch.words[row] if stretch.words else ()
        needed = self._needed * (1 if named else ledger.clumping)
        self._add(track, row, _FLAGGED, 0.0 if label in self.lone else needed)
        if label is not None and not (named or track.surge):
            self._add(ledger.track(None, stretch.first + row), row, _FLAGGED, needed)

    def _take_rare(self, row: int, place: int, kind: Word) -> None:
        """A flagged reading has a track of its own, and only keeps its word's surge going."""
        ledger = self.ledger
        track = ledger.word_track(place, kind, self.stretch.first + row)
        if not track.surge and (self.stretch.flagged[row] or self._repeats(track, row)):
            return
        if not (ledger.excuses and ledger.is_excused(self._look(row, place))):
            self._add(track, row, place, self._needed * ledger.rare[place].clumping)

    def _repeats(self, track: Track, row: int) -> bool:
        """Whether its source has just been counted. What one source does is its behaviour."""
        if not (self.stretch.has_behaviour and track.latest):
            return False
        if self.stretch.first + row - track.last > 1 / track.usual:
            return False
        return sender(self.context, self.stretch, row) in (each.sender for each in track.latest)

    def _look(self, row: int, place: int) -> Strange:
        """Describing a reading takes far longer than counting it, so most are only counted."""
        if (row, place) not in self._looked:
            context, stretch = self.context, self.stretch
            if place == _FLAGGED:
                self._looked = {(row, place): Strange.flagged(context, stretch, row)}
            else:
                self._looked = {(row, place): Strange.rare(context, stretch, row, place)}
        return self._looked[row, place]

    def _add(self, track: Track, row: int, place: int, needed: float) -> None:
        if surge := track.surge:
            surge.calm.add(track.usual)
            self._counted_to[surge.key] = row + 1
            if surge.needs_no_look():
                return
            surge.likeness.add(reading := self._look(row, place))
            track.keep(reading)
        else:
            test = track.add(self.stretch.first + row, self.clock[row])
            if test.evidence >= min(TUNING.notable, needed):
                track.keep(self._look(row, place))
            if test.evidence < needed:
                return
            self.ledger.surges += 1
            surge = track.start_surge(self.ledger.surges, test)
            # What goes on after an answer is the same trouble, also once it has a proposal.
            surge.answered = any(s.answered and s.worst == surge.worst for _, s in self._open)
            self._open.append((track, surge))
            self._counted_to[surge.key] = row + 1
        if surge.answered:
            return
        if surge.told:
            if surge.label is None and commonest_label(track.latest) is not None:
                self._tell(track, surge, row)
        elif not needed or self.clock[row] - surge.began >= self._lasting:
            self._tell(track, surge, row)

    def _tell(self, track: Track, surge: Surging, row: int) -> None:
        surge.told, surge.label = True, commonest_label(track.latest)
        about = describe(track.latest)._asdict()
        self._surges.append(Surge(row, surge.key, True, surge.label, start=surge.start, **about))
