"""One stretch's strange readings, taken through their tracks in order."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import itemgetter

import numpy as np

from stream_skel.model.records import Label
from stream_skel.model.words import Word
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.rates.counting import KNOWN
from stream_skel.pipeline.rates.ledger import Ledger
from stream_skel.pipeline.rates.likeness import Strange, blame_and_words, commonest_label
from stream_skel.pipeline.rates.track import Surging, Track
from stream_skel.pipeline.rates.tuning import TUNING
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Stretch, Surge

_CLASS = -1  # in place of a text feature's place
_WORST = 4  # features kept of a reading
_CLOSELY = 4 * TUNING.kept  # readings of a surge that are all looked at


class Sweep:
    def __init__(
        self,
        ledger: Ledger,
        stretch: Stretch,
        settings: Settings,
        classifier: Classifying,
        lone: set[Label | None],
    ) -> None:
        """`lone` has the classes of which one reading is a surge."""
        self.ledger, self.stretch, self.settings = ledger, stretch, settings
        self.classifier, self.lone = classifier, lone
        self.features = [*settings.sensors, *settings.categories]
        self._needed = TUNING.opens_at / math.sqrt(settings.eagerness)
        self.surges: list[Surge] = []
        self._open = ledger.surging()
        self._counted_to = {surge.key: 0 for _, surge in self._open}
        """For each surge, the row up to which its ordinary readings are counted."""
        self._present: dict[str | None, Sequence[int]] = {}

    def run(self, rows: np.ndarray, clock: Sequence[int]) -> list[Surge]:
        """`rows` are those that count, and `clock` has each row's moment, for `lasting`."""
        stretch, ledger = self.stretch, self.ledger
        self.surges = [
            Surge(0, key, False, None, {}, stretch.first, {}) for key in ledger.cut_short
        ]
        ledger.cut_short = []
        going = [change for change in stretch.changes if change.kind in ("labelled", "expired")]
        if len(rows) or going or ledger.rare:  # commands may have changed classes meanwhile
            self._follow([name for name in ledger.tracks if name not in {c.name for c in going}])
        named = (stretch.status[rows] == KNOWN).tolist()
        hits = [*zip(rows.tolist(), repeat(_CLASS), stretch.labels[rows], named, strict=False)]
        for row, place, kind, known in sorted([*hits, *self._rare_words()], key=itemgetter(0, 1)):
            while going and going[0].row < row:
                self._follow([going.pop(0).name])
            self._wait(row)
            if place == _CLASS:
                self._take(row, kind, known, clock[row])
            else:
                self._take_word(row, place, kind, clock[row])
        self._follow([change.name for change in going])
        self._wait(len(stretch))
        return sorted(self.surges, key=lambda surge: (surge.row, not surge.on, surge.key))

    def _rare_words(self) -> Iterator[tuple[int, int, Word, bool]]:
        """The rare values of readings that the classifier does not flag."""
        stretch = self.stretch
        flagged = stretch.flagged.tolist()
        for place, rare in () if stretch.warming else self.ledger.rare.items():
            found = rare.find([words[place] for words in stretch.words])
            yield from ((row, place, kind, False) for row, kind in found if not flagged[row])

    def _follow(self, names: list[Label | None]) -> None:
        for name in names:
            if name is not None and (now := self.classifier.alerting_class(name)) != name:
                healthy = now is None and self.classifier.model.class_name(name) is not None
                self.ledger.rename(name, now, healthy=healthy)

    def _wait(self, stop: int) -> None:
        """Count the rows before `stop` as ordinary, and end the surges that have had enough."""
        for track, surge in self._open:
            start = self._counted_to[surge.key]
            if start >= stop:
                continue
            self._counted_to[surge.key] = stop
            rows = self._rows_with(surge.worst)
            first, after = bisect_left(rows, start), bisect_left(rows, stop)
            last = first + surge.calm.patience(track.usual) - 1
            if after <= last:
                surge.calm.ordinary += after - first
                continue
            if surge.told:
                self._tell(track, surge, rows[last], on=False)
            self.ledger.end_surge(track, self.stretch.first + rows[last])
            self._open = [pair for pair in self._open if pair[1] is not surge]

    def _rows_with(self, feature: str | None) -> Sequence[int]:
        """The rows in which a sensor is present. Text may be absent from ordinary readings."""
        if feature not in self._present:
            sensors, rows = self.settings.sensors, range(len(self.stretch))
            self._present[feature] = rows
            if feature in sensors:
                absent = np.isnan(self.stretch.features[:, sensors.index(feature)])
                self._present[feature] = np.flatnonzero(~absent).tolist() if absent.any() else rows
        return self._present[feature]

    def _take(self, row: int, label: Label | None, named: bool, clock: int) -> None:
        ledger, at = self.ledger, self.stretch.first + row
        track = ledger.track(label, at)
        surge, excusable = track.surge, ledger.excuses and not (named or label in self.lone)
        if surge and not excusable and _needs_no_look(surge):
            self._prolong(track, surge, row)
            return
        reading = self._strange(row, label)
        if excusable and self._is_excused(reading):
            return
        track.words = self.stretch.words[row] if self.stretch.words else ()
        needed = self._needed * (1 if named else ledger.clumping)
        self._add(track, reading, clock, 0.0 if label in self.lone else needed)
        if label is not None and not (named or track.surge):
            self._add(ledger.track(None, at), reading, clock, needed)

    def _take_word(self, row: int, place: int, kind: Word, clock: int) -> None:
        at, word = self.stretch.first + row, self.stretch.words[row][place]
        rare = self.ledger.rare[place]
        reading = Strange(at, None, 0.0, [(self.settings.categories[place], 1.0, word or "")])
        if word not in rare.common and not self._is_excused(reading):
            track = self.ledger.word_track(place, kind, at)
            self._add(track, reading, clock, self._needed * rare.clumping)

    def _is_excused(self, reading: Strange) -> bool:
        return any(excuse.covers(reading) for excuse in self.ledger.excuses.values())

    def _prolong(self, track: Track, surge: Surging, row: int) -> None:
        surge.calm.add(track.usual)
        self._counted_to[surge.key] = row + 1

    def _add(self, track: Track, reading: Strange, clock: int, needed: float) -> None:
        row, surge = reading.at - self.stretch.first, track.surge
        if surge:
            self._prolong(track, surge, row)
            surge.likeness.add(reading)
            track.keep(reading)
        elif test := track.add(reading, clock, needed):
            self.ledger.surges += 1
            surge = track.start_surge(self.ledger.surges, test)
            # What goes on after an answer is the same trouble, also once it has a proposal.
            surge.answered = any(s.answered and s.worst == surge.worst for _, s in self._open)
            self._open.append((track, surge))
            self._counted_to[surge.key] = row + 1
        if not surge or surge.answered:
            return
        if surge.told:
            if surge.label is None and commonest_label(track.latest) is not None:
                self._tell(track, surge, row, on=True)
        elif not needed or clock - surge.began >= _lasting(self.settings):
            self._tell(track, surge, row, on=True)

    def _tell(self, track: Track, surge: Surging, row: int, *, on: bool) -> None:
        if on:
            surge.told, surge.label = True, commonest_label(track.latest)
        blame, words = blame_and_words(track.latest)
        self.surges.append(Surge(row, surge.key, on, surge.label, blame, surge.start, words))

    def _strange(self, row: int, label: Label | None) -> Strange:
        stretch = self.stretch
        shares = stretch.blame[row].tolist()
        values = [*stretch.features[row].tolist(), *(stretch.words[row] if stretch.words else ())]
        worst = heapq.nlargest(_WORST, range(len(shares)), shares.__getitem__)
        blamed = [
            (self.features[j], shares[j], values[j])
            for j in worst
            if shares[j] > 0 and values[j] is not None
        ]
        return Strange(stretch.first + row, label, float(stretch.novelty[row]), blamed)


def _needs_no_look(surge: Surging) -> bool:
    """Whether a long surge's next reading is only counted."""
    count = surge.calm.count
    return (surge.told or surge.answered) and count > _CLOSELY and count % TUNING.sampled != 0


def _lasting(settings: Settings) -> float:
    """How far the clock must go from a surge's first reading before it is told."""
    if settings.lasting_seconds is not None:
        return settings.lasting_seconds * 1e6
    return (settings.lasting or 1) - 1
