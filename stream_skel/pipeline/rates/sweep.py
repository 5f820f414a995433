"""One stretch's strange readings, taken through their tracks in order."""

import math
from collections.abc import Sequence

import numpy as np

from stream_skel.model.records import Label
from stream_skel.model.words import Word
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.rates.counting import KNOWN
from stream_skel.pipeline.rates.ledger import Ledger
from stream_skel.pipeline.rates.strange import Strange, commonest_label, describe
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
        self._row = 0
        """The first that the open surges have yet to see."""

    def run(self, rows: np.ndarray) -> list[Surge]:
        """`rows` are the flagged ones that count."""
        stretch = self.stretch
        found: list[tuple[int, int, Word]] = [(row, _FLAGGED, None) for row in rows.tolist()]
        for place, rare in () if stretch.warming else self.ledger.rare.items():
            words = [each[place] for each in stretch.words]
            found += [(row, place, kind) for row, kind in rare.find(words)]
        for row, place, kind in sorted(found):
            self._wait(row)
            if place == _FLAGGED:
                self._take_flagged(row)
            else:
                self._take_rare(row, place, kind)
        self._wait(len(stretch))
        self.ledger.cut_short = []
        return sorted(self._surges, key=lambda surge: (surge.row, not surge.on, surge.key))

    def _wait(self, stop: int) -> None:
        """Count the ordinary rows before `stop`, and end the surges that have had enough."""
        while self._open and (row := self._row) < stop:
            for track, surge in self._open:
                if track.last < self.stretch.first + row and self._has(row, surge.worst):
                    surge.calm.ordinary += 1
                    if surge.calm.is_proven(track.usual):
                        self._end(track, surge, row)
            self._row += 1
        self._row = stop

    def _has(self, row: int, feature: str | None) -> bool:
        """Whether a sensor is present. Text may be absent from ordinary readings."""
        sensors, features = self.context.settings.sensors, self.stretch.features
        return feature not in sensors or not math.isnan(features.item(row, sensors.index(feature)))

    def _end(self, track: Track, surge: Surging, row: int) -> None:
        if surge.told:
            self._surges.append(Surge(row, surge.key, False, surge.label, {}, surge.start, {}))
        self.ledger.end_surge(track, self.stretch.first + row)
        self._open = self.ledger.surging()

    def _take_flagged(self, row: int) -> None:
        ledger, stretch = self.ledger, self.stretch
        label, named = stretch.labels[row], stretch.status[row] == KNOWN
        if label is not None and label not in ledger.tracks:  # this reading may have ended it
            label = self.context.stages[Classifying.name].alerting_class(label)
        track = ledger.track(label, stretch.first + row)
        reading = Strange.flagged(self.context, stretch, row)
        if not (named or label in self.lone) and ledger.is_excused(reading):
            return
        track.words = stretch.words[row] if stretch.words else ()
        needed = self._needed * (1 if named else ledger.clumping)
        self._add(track, reading, 0.0 if label in self.lone else needed)
        if label is not None and not (named or track.surge):
            self._add(ledger.track(None, reading.at), reading, needed)

    def _take_rare(self, row: int, place: int, kind: Word) -> None:
        """A flagged reading has a track of its own, and only keeps its word's surge going."""
        ledger, reading = self.ledger, Strange.rare(self.context, self.stretch, row, place)
        track = ledger.word_track(place, kind, reading.at)
        # What one source does again and again is its behaviour, where that is judged.
        is_repeat = self.stretch.has_behaviour and track.has_just_had(reading)
        is_passed_over = not track.surge and (self.stretch.flagged[row] or is_repeat)
        if not (is_passed_over or ledger.is_excused(reading)):
            self._add(track, reading, self._needed * ledger.rare[place].clumping)

    def _add(self, track: Track, reading: Strange, needed: float) -> None:
        row = reading.at - self.stretch.first
        track.take(reading, self.clock[row])
        if not (surge := track.surge):
            if track.best_test.evidence < needed:
                return
            self.ledger.surges += 1
            surge = track.start_surge(self.ledger.surges)
            # What goes on after an answer is the same trouble, also once it has a proposal.
            surge.answered = any(s.answered and s.worst == surge.worst for _, s in self._open)
            self._open = self.ledger.surging()
        if surge.told:
            is_news = surge.label is None and commonest_label(track.latest) is not None
        else:
            is_news = not needed or self.clock[row] - surge.began >= self._lasting
        if is_news and not surge.answered:
            surge.told, surge.label = True, commonest_label(track.latest)
            about = describe(track.latest)._asdict()
            self._surges.append(
                Surge(row, surge.key, True, surge.label, start=surge.start, **about)
            )
