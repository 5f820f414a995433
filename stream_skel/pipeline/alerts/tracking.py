"""One stretch's troubles and surges, turned into episodes.

The recorder's kernel runs through the rows, and Python acts only at those where a trouble or a
surge starts or ends, or where an open alert is due to be reviewed or resolved.
"""

import itertools
from collections import deque
from collections.abc import Collection

import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.alerts import evidence, sentences
from stream_skel.pipeline.alerts.episode import Episode, hold_for
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.alerts.records import Moment
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library.signature import leading
from stream_skel.pipeline.stage import Stretch, Surge
from stream_skel.readings.times import iso

_KNOWN = STATUSES.index("known")
_UNBROKEN = 3  # strange readings in a row
_EVIDENCE = 2  # readings before a sensor's alert opens that are surely a part of it


def new_episode(ledger: Ledger, opened: Moment, start: int, crept_from: int) -> Episode:
    """One that blames nothing yet, and has no id. Its normal ends at the reading `crept_from`."""
    others = [name for other in ledger.open for name in ledger.classes(other.entry)]
    trace = ledger.recorder.latest().take(slice(0))
    return Episode(
        Entry("", ledger.context.settings.fingerprint, start, opened),
        joined_at=opened.reading,
        review_at=opened.reading,
        before=evidence.before(ledger.recorder, crept_from, ledger.normal_since, bool(ledger.open)),
        stamps=trace.stamps,
        cells=trace.cells,
        others=others,
    )


class Tracking:
    def __init__(self, ledger: Ledger, stretch: Stretch, healthy: Collection[Label]) -> None:
        self._ledger, self._stretch, self._healthy = ledger, stretch, healthy
        self._sensors = ledger.context.settings.sensors
        self._state = ledger.recorder.sensors
        self._times = stretch.times
        self._named: list[tuple[np.ndarray, Label]] = []

    def run(self, library_changed: bool) -> None:
        ledger, stretch = self._ledger, self._stretch
        stretch.alerting = np.zeros(len(stretch), bool)
        ledger.usual[0] = stretch.spread
        for episode in ledger.open if library_changed else ():
            if episode.announced is not None:
                episode.announced = ledger.context.library.current(episode.announced)
            if ledger.recognised(episode.entry) != episode.entry.recognised:
                self._announce(episode, 0)
        surges, row, covered = deque(stretch.surges), 0, 0
        while row < len(stretch):
            dues = [episode.due - stretch.first for episode in ledger.open]
            due = max(row, min([*dues, surges[0].row if surges else len(stretch)]))
            row, changed = ledger.recorder.record(
                stretch, self._times, row, min(due + 1, len(stretch))
            )
            if changed or row == due:
                self._cover(slice(covered, row))
                here = [surges.popleft() for surge in list(surges) if surge.row <= row]
                self._act(row, here)
                covered = row
            row += 1
        self._cover(slice(covered, len(stretch)))
        ledger.readings = stretch.first + len(stretch)
        if self._named:
            stretch.labels, stretch.status = stretch.labels.copy(), stretch.status.copy()
            for rows, name in self._named:
                stretch.labels[rows], stretch.status[rows] = name, _KNOWN

    def _cover(self, rows: slice) -> None:
        """Take in rows over which the open alerts stay as they are."""
        stretch = self._stretch
        for episode in self._ledger.open if rows.start < rows.stop else ():
            stretch.alerting[rows] = True
            episode.tally(stretch, rows, self._sensors, self._healthy)
            if episode.announced is not None and episode.quiet_since is None:
                self._named.append((self._faulty(episode, rows), episode.announced))

    def _faulty(self, episode: Episode, rows: slice) -> np.ndarray:
        """The rows that show its fault. Out of time order, each must show it by itself."""
        stretch, cells = self._stretch, (rows, episode.troubled())
        out = np.abs(stretch.departure[cells]) > 1
        if not stretch.timed:
            out &= np.abs(stretch.actual[cells] - stretch.expected[cells]) > stretch.band[cells]
        strange = stretch.flagged[rows] & (stretch.status[rows] != _KNOWN)
        return rows.start + np.flatnonzero(out.any(1) | strange)

    def _act(self, row: int, surges: list[Surge]) -> None:
        ledger, reading = self._ledger, self._stretch.first + row
        ledger.readings = reading + 1
        self._place_sensors(row)
        for surge in surges:
            self._place_surge(surge, row)
        for episode in list(ledger.open):
            episode.note_quiet(self._state["troubled"], reading)
            over = episode.is_over(reading)
            if over or reading >= episode.review_at:
                self._review(episode, row)
                if not episode.entry.id:
                    self._page(episode, row)
                elif over:
                    self._stretch.tell(row, ledger.resolve(episode, self._moment(row)))
                else:
                    self._announce(episode, row)
        if not ledger.open:
            self._state["ceiling"] = np.inf

    def _moment(self, row: int) -> Moment:
        return Moment(self._stretch.first + row, iso(self._times[row]), self._stretch.at(row))

    def _start(self, row: int, start: int, since: float) -> Episode:
        crept_from = int(max(min(since, start), start - TUNING.creeping))
        episode = new_episode(self._ledger, self._moment(row), max(start, 0), crept_from)
        self._ledger.open.append(episode)
        return episode

    def _place_sensors(self, row: int) -> None:
        """Give each sensor in trouble to the incident that it is a part of, or to a new one."""
        stretch, state, reading = self._stretch, self._state, self._stretch.first + row
        leapt = np.abs(stretch.departure[row]) > state["ceiling"]
        held = {sensor for episode in self._ledger.open for sensor in episode.troubled()}
        for sensor in np.flatnonzero(state["troubled"]).tolist():
            if sensor in held and not leapt[sensor]:
                continue
            name, episodes = self._sensors[sensor], self._ledger.open[::-1]
            worse = sensor in held
            since = reading if worse else state["upright_at"][sensor]
            homes = [e for e in episodes if not worse and e.has_sensor(sensor, name, reading)]
            homes += [e for e in episodes if e.is_spreading(since)]
            homes += [e for e in episodes if not worse and e.reaches(since, reading)]
            episode = homes[0] if homes else self._start(row, reading - _EVIDENCE, since)
            state["ceiling"][sensor] = np.inf
            if not episode.is_spreading(since):  # a latecomer that grows large pages after all
                state["ceiling"][sensor] = TUNING.worse * max(episode.worst(name), 1.0)
            elif sensor not in episode.members:
                episode.joined_at = reading
            episode.add_sensor(sensor, name, state[sensor], stretch, row)

    def _place_surge(self, surge: Surge, row: int) -> None:
        ledger, episodes = self._ledger, self._ledger.open[::-1]
        homes = [episode for episode in episodes if surge.key in episode.surging]
        if not surge.on:
            for episode in homes:
                episode.surging.remove(surge.key)
            return
        homes += [episode for episode in episodes if episode.has_surge(surge)]
        homes += [episode for episode in episodes if episode.is_spreading(surge.start)]
        episode = homes[0] if homes else self._start(row, surge.start, surge.start)
        # If every reading is strange, the sensors have moved: their own evidence is only slower.
        reading, strange = self._stretch.first + row, ledger.recorder.strange().readings
        unbroken = np.count_nonzero(strange > reading - _UNBROKEN) == _UNBROKEN
        episode.add_surge(surge, "level" if unbroken else "rate", reading)

    def _review(self, episode: Episode, row: int) -> None:
        """Bring its signature and its trace up to date, while the recorder has their readings."""
        ledger, entry, reading = self._ledger, episode.entry, self._stretch.first + row
        age = reading - entry.opened.reading
        later = next((each for each in TUNING.reviews if each > age), 2 * age)
        episode.review_at = reading + min(later - age, TUNING.longest_review)
        ledger.review(episode)
        if age <= TUNING.reviews[-1]:
            episode.involved = leading(entry.unpacked_signatures(), TUNING.involved)
        if age >= TUNING.reviews[1]:
            episode.stamps, episode.cells = ledger.trace_so_far(episode)
        if age >= TUNING.reviews[-1]:
            episode.settled = episode.settled or episode.size()
            for sensor in episode.troubled():
                worst = max(e.worst(self._sensors[sensor]) for e in ledger.open)
                self._state["ceiling"][sensor] = TUNING.worse * worst

    def _page(self, episode: Episode, row: int) -> None:
        ledger, stretch, entry = self._ledger, self._stretch, episode.entry
        if not entry.classes and stretch.flagged[row] and stretch.labels[row] not in episode.others:
            entry.classes = {stretch.labels[row]: 1}
        if stretch.warming and not self._is_named(entry):
            ledger.open.pop()
            self._state["troubled"] = 0  # so that the next reading is looked at afresh
            return
        entry.id, episode.announced = ledger.new_id(), ledger.library_name(entry)
        entry.recognised, entry.hold = ledger.recognised(entry), self._first_hold(episode)
        stretch.tell(row, sentences.opened(ledger.alert(entry)))

    def _first_hold(self, episode: Episode) -> int:
        """Longer where the last alerts show that this trouble comes and goes."""
        gaps, opened = [], episode.entry.opened.reading
        for last in itertools.islice(self._ledger.history, 2):
            same = any(blame.name in episode.blames for blame in last.blamed[:1])
            if not (
                same and last.resolved and 0 <= opened - last.resolved.reading <= TUNING.longest_gap
            ):
                break
            gaps.append(opened - last.resolved.reading + last.hold)
            opened = last.opened.reading
        if len(gaps) == 2 or (gaps and gaps[0] <= TUNING.returning):
            return hold_for(max(gaps))
        return TUNING.first_hold

    def _is_named(self, entry: Entry) -> bool:
        label = self._ledger.label(entry)
        return label is not None and not self._ledger.context.stages["classifier"].is_proposal(
            label
        )

    def _announce(self, episode: Episode, row: int) -> None:
        episode.entry.recognised = self._ledger.recognised(episode.entry)
        name = self._ledger.library_name(episode.entry)
        if name != episode.announced:
            episode.announced = name
            self._stretch.tell(row, sentences.named(self._ledger.alert(episode.entry), name))
