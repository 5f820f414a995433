"""One stretch's troubles and surges, turned into episodes.

The recorder's kernel runs through the rows, and Python acts only at those where a trouble or a
surge starts or ends, or where an open alert is due to be reviewed or resolved.
"""

from collections import deque
from collections.abc import Collection

import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.alerts import placing, present, sentences
from stream_skel.pipeline.alerts.episode import Episode
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.incidents import Opening
from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.alerts.recorder import LATEST
from stream_skel.pipeline.alerts.records import Account
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library.signature import leading
from stream_skel.pipeline.stage import Stretch, Surge

_KNOWN, _PROPOSED = STATUSES.index("known"), STATUSES.index("proposed")


class Tracking:
    def __init__(self, ledger: Ledger, stretch: Stretch, healthy: Collection[Label]) -> None:
        self._ledger, self._stretch, self._healthy = ledger, stretch, healthy
        self._sensors = ledger.context.settings.sensors
        self._state = ledger.recorder.sensors
        self._times = stretch.times
        self._past = present.past_limits(stretch.values, stretch.actual, ledger.context.settings)
        self._named: list[tuple[np.ndarray, Label]] = []

    def run(self) -> None:
        ledger, stretch = self._ledger, self._stretch
        stretch.alerting = np.zeros(len(stretch), bool)
        ledger.usual[0] = stretch.spread
        for episode in [e for e in ledger.open if e.announced_by != ledger.context.library.version]:
            self._announce(episode, 0)
        for entry in [episode.entry for episode in ledger.open if episode.entry.inactive]:
            entry.inactive = False
            stretch.tell(0, sentences.active(ledger.alert(entry)))
        surges, row, covered = deque(stretch.surges), 0, 0
        while row < len(stretch):
            dues = [episode.due - stretch.first for episode in ledger.open]
            due = max(row, min([*dues, surges[0].row if surges else len(stretch)]))
            row, changed = ledger.recorder.record(
                stretch, self._times, self._past, row, min(due + 1, len(stretch))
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
            stretch.faulty = stretch.flagged.copy()
            for rows, name in self._named:
                stretch.labels[rows], stretch.status[rows], stretch.faulty[rows] = (
                    name,
                    _KNOWN,
                    True,
                )

    def _cover(self, rows: slice) -> None:
        """Take in rows over which the open alerts stay as they are."""
        stretch = self._stretch
        for episode in self._ledger.open if rows.start < rows.stop else ():
            stretch.alerting[rows] = True
            episode.tally(stretch, rows, self._sensors, self._healthy)
            is_relieved = episode.members and not episode.entry.sensors  # by a later alert
            if episode.announced is not None and episode.quiet_since is None and not is_relieved:
                self._named.append((self._faulty(episode, rows), episode.announced))
        if not self._ledger.open and self._ledger.context.library.can_name:
            self._name_proposals(rows)
        if self._ledger.open and all(e.announced is not None for e in self._ledger.open):
            for change in stretch.changes:
                if change.kind == "proposed" and rows.start <= change.row < rows.stop:
                    context = self._ledger.classifier.context
                    context.library.waiting[context.name, change.name].is_news = False

    def _name_proposals(self, rows: slice) -> None:
        """A proposal whose fault has a name shows it before its next alert opens, too."""
        proposed = rows.start + np.flatnonzero(self._stretch.status[rows] == _PROPOSED)
        labels = self._stretch.labels[proposed]
        for proposal in dict.fromkeys(labels.tolist()):
            if (name := self._ledger.proposal_name(proposal)) is not None:
                self._named.append((proposed[labels == proposal], name))

    def _faulty(self, episode: Episode, rows: slice) -> np.ndarray:
        """The rows that show its fault."""
        stretch = self._stretch
        out = np.abs(stretch.departure[rows, episode.troubled()]) > 1
        strange = stretch.flagged[rows] & (stretch.status[rows] != _KNOWN)
        return rows.start + np.flatnonzero(out.any(1) | strange)

    def _act(self, row: int, surges: list[Surge]) -> None:
        ledger, reading = self._ledger, self._stretch.first + row
        ledger.readings = reading + 1
        self._state["escalates_at"] = np.inf
        is_pressing = ledger.open or surges or self._state["past"].any()
        if self._stretch.warming and not is_pressing and reading % TUNING.warming_look:
            self._state["troubled"] = 0  # so that the next reading is looked at afresh
            return
        placing.place_sensors(ledger, self._stretch, row)
        for surge in surges:
            placing.place_surge(ledger, self._stretch, surge)
        for episode in list(ledger.open):
            episode.note_quiet(self._state["troubled"], reading)
            settings, over = ledger.context.settings, episode.is_over(reading)
            is_worse = present.worsens(episode, ledger.open, ledger.recorder, settings, reading + 1)
            if is_worse and episode.entry.id:
                self._recount(episode, row, None)
                self._stretch.tell(row, sentences.escalated(ledger.alert(episode.entry)))
            if over or reading >= episode.review_at:
                self._review(episode, row)
                if not episode.entry.id:
                    self._page(episode, row)
                elif over:
                    ended = placing.moment(self._stretch, row)
                    self._stretch.tell(row, ledger.resolve(episode, ended))
                else:
                    self._announce(episode, row)
        if not ledger.open:
            self._state["ceiling"] = np.inf

    def _review(self, episode: Episode, row: int) -> None:
        """Bring its signature and its trace up to date, while the recorder has their readings."""
        ledger, entry, reading = self._ledger, episode.entry, self._stretch.first + row
        age = reading - entry.opened.reading
        later = next((each for each in TUNING.reviews if each > age), 2 * age)
        episode.review_at = reading + min(later - age, TUNING.longest_review)
        ledger.review(episode)
        self._recount(episode, row, entry.account)
        if age <= TUNING.reviews[-1]:
            episode.involved = leading(entry.sure_signatures(), TUNING.involved)
        if episode.review_at - entry.opened.reading + TUNING.lead > LATEST:
            episode.stamps, episode.cells = ledger.trace_so_far(episode)
        if age >= TUNING.reviews[-1]:
            episode.settled = episode.settled or episode.size()
            for sensor in episode.troubled():
                worst = max(e.worst(self._sensors[sensor]) for e in ledger.open)
                state = self._state[sensor]
                state["ceiling"] = TUNING.worse * worst
                # One that swings to and fro pages for its first reversal only.
                alone = sum(sensor in other.members for other in ledger.open) == 1
                state["side"] = int(min(max(state["lean"], -1), 1)) if alone else 0

    def _recount(self, episode: Episode, row: int, earlier: Account | None) -> None:
        if self._stretch.recount is not None:
            episode.entry.account = self._stretch.recount(row, episode.most_blamed(), earlier)

    def _page(self, episode: Episode, row: int) -> None:
        ledger, stretch, entry = self._ledger, self._stretch, episode.entry
        if not entry.classes and stretch.flagged[row] and stretch.labels[row] not in episode.others:
            entry.classes = {stretch.labels[row]: 1}
        is_past_limits = any(blame.limit is not None for blame in episode.blames.values())
        is_held = stretch.warming and not (is_past_limits or self._is_named(entry))
        if is_held or (stretch.told_of is not None and stretch.told_of[row]):
            ledger.open = [other for other in ledger.open if other is not episode]
            self._state["troubled"] = 0
            return
        entry.id, episode.announced = ledger.new_id(), ledger.library_name(entry)
        episode.announced_by = ledger.context.library.version
        entry.hold = placing.first_hold(ledger, episode)
        for other in ledger.open:
            other.overtaken |= other.entry.opened.reading < entry.opened.reading
        alert, signature = ledger.alert(entry), next(iter(entry.unpacked_signatures()), {})
        stretch.tell(row, sentences.opened(alert))
        if (opening := Opening.of(alert, signature, ledger.recorder.latest().times)) is not None:
            ledger.context.incidents.waiting[entry.id] = opening

    def _is_named(self, entry: Entry) -> bool:
        label, classifier = self._ledger.label(entry), self._ledger.classifier
        return label is not None and not classifier.is_proposal(label)

    def _announce(self, episode: Episode, row: int) -> None:
        """A rename is no news, nor is a name that the alert now has from its labels or class."""
        ledger, library = self._ledger, self._ledger.context.library
        was, name = library.current(episode.announced), ledger.library_name(episode.entry)
        episode.announced, episode.announced_by = name, library.version
        if name != was and (name is not None or ledger.label(episode.entry) != was):
            self._stretch.tell(row, sentences.named(ledger.alert(episode.entry), name))
