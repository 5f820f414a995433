"""One source's alerts, open and resolved: their names, and how they are shown."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np

from stream_skel.model.records import Label
from stream_skel.pipeline.alerts import evidence, present, sentences, traces
from stream_skel.pipeline.alerts.episode import Episode
from stream_skel.pipeline.alerts.history import Entry, History
from stream_skel.pipeline.alerts.recorder import Points, Recorder
from stream_skel.pipeline.alerts.records import Alert, Moment, Reply
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.library.faults import Library
from stream_skel.pipeline.library.index import Candidates
from stream_skel.pipeline.library.signature import alike, of_words, signature
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.stage import Context
from stream_skel.readings.times import NO_TIME, iso

STEM = "alert-"
_LIKE = 5  # earlier alerts shown beside one


class Ledger:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.recorder = Recorder(len(context.settings.sensors))
        self.open: list[Episode] = []
        self.history = History(TUNING.lone_history if context.name is None else TUNING.history)
        self.count = 0
        """The number of its latest alert."""
        self.readings = 0
        self.normal_since = 0
        """The reading at which the source last learnt what is normal."""
        self.usual = np.full((2, len(context.settings.sensors)), np.nan)
        """Each sensor's usual noise, and how far it swung in its seed."""
        self._searches: dict[str, tuple[object, Candidates]] = {}
        """By an alert's id, what its latest search of the library rested on, and what it found."""

    @property
    def classifier(self) -> Classifying:
        return self.context.stages[Classifying.name]

    def new_id(self) -> str:
        self.count += 1 + (self.count % 2 == self.context.parity)
        source = "" if self.context.name is None else f"{self.context.name}/"
        return f"{self.context.prefix}{source}{STEM}{self.count}"

    def episode(self, id: str) -> Episode | None:
        return next((episode for episode in self.open if episode.entry.id == id), None)

    def find(self, id: str) -> Entry | None:
        """Give a changed entry to `keep`."""
        episode = self.episode(id)
        return self.history.get(id) if episode is None else episode.entry

    def keep(self, entry: Entry) -> None:
        if entry.resolved is not None:
            self.history.update(entry)

    def entries(self, resolved: bool = True) -> Iterator[Entry]:
        yield from [episode.entry for episode in reversed(self.open)]
        yield from self.history if resolved else ()

    def now(self) -> Moment:
        """Just after the latest reading, for what a command brings about."""
        return Moment(self.readings, iso(self.recorder.latest().times.max(initial=NO_TIME)))

    def review(self, episode: Episode) -> None:
        """Take an open alert's signature anew, unless it is over or overtaken."""
        entry, sensors = episode.entry, self.context.settings.sensors
        earlier, age = entry.unpacked_signatures(), self.readings - 1 - entry.opened.reading
        if earlier and (episode.quiet_since is not None or episode.overtaken):
            return
        during = evidence.during(self.recorder, entry.start, bool(episode.members))
        if (words := episode.words()).keys() & self.context.settings.categories:
            entry.signatures = msgspec.msgpack.encode([of_words(words)])
        elif len(during.actual):
            kept = earlier[: sum(age > each for each in TUNING.signed_at)]
            latest = signature(during, episode.before, self.usual, sensors)
            entry.signatures = msgspec.msgpack.encode([*kept, latest])

    def resolve(self, episode: Episode, moment: Moment, why: str | None = None) -> Event:
        entry = episode.entry
        entry.blamed, entry.trace = episode.most_blamed(), self._trace(episode)
        entry.first = next(iter(episode.blames), None)
        entry.resolved = moment
        self.open = [other for other in self.open if other is not episode]
        self.history.add(entry)
        self._searches = {id: it for id, it in self._searches.items() if id in self.history.packed}
        # So that a sensor that is still in trouble is placed afresh at the next reading.
        for sensor in episode.troubled():
            self.recorder.sensors[["troubled", "ceiling"]][sensor] = 0, np.inf
        return sentences.resolved(self.alert(entry), why)

    def library_name(self, entry: Entry) -> Label | None:
        """The name that an operator gave it, or else the one that the library finds for it."""
        library, name = self.context.library, entry.fault
        if entry.verdict is None and library.can_name:
            name = self._looks_like(entry)
            name = self._name_by_proposal(entry) if name is None else name
        return None if name is None else library.current(name)

    def proposal_name(self, proposal: Label) -> Label | None:
        """Between alerts: the name of the latest that it led, or else its fault's."""
        for leader, id in self.history.leaders.items():
            if self.classifier.alerting_class(leader) == proposal and (entry := self.find(id)):
                return self.library_name(entry)
        return self.name_of_fault(proposal)

    def name_of_fault(self, proposal: Label) -> Label | None:
        """By what the proposal was when it was made, whatever its alerts look like."""
        library: Library = self.context.library
        origin = self.classifier.origin(proposal)
        if (name := library.name_given(origin)) is None:
            name = self._unless_labelled(library.name_like(origin, self.context.settings.sensors))
        return name

    def _looks_like(self, entry: Entry) -> Label | None:
        """The fault that an alert has taught, or else the one that its signature is of."""
        name: Label | None = self.context.library.taught_by(entry.model, entry.id)
        return self._unless_labelled(self._candidates(entry).sure if name is None else name)

    def _unless_labelled(self, name: Label | None) -> Label | None:
        """Where labels taught a fault, its own skeletons know it better than a signature does."""
        is_class = self.classifier.alerting_class(name) is not None
        return None if is_class and name not in self.context.library.answered else name

    def _name_by_proposal(self, entry: Entry) -> Label | None:
        """The name of its proposal's fault, if its own signature allows that."""
        leading = filter(self.classifier.is_proposal, self.classes(entry)[:1])
        name = next(map(self.name_of_fault, leading), None)
        return None if self._is_unlike(entry, name) else name

    def classes(self, entry: Entry) -> list[Label]:
        """The classes behind an alert by today's names, commonest first.

        One that is gone, or has become healthy, keeps the name that it had.
        """
        counts: Counter[Label] = Counter()
        for name, count in entry.classes.items():
            if name is not None:
                current = self.classifier.alerting_class(name)
                counts[name if current is None else current] += count
        least = TUNING.class_share * sum(entry.classes.values())
        is_proposal = self.classifier.is_proposal
        # A proposal is made late, from readings that were counted as unknown.
        return [name for name, count in counts.most_common() if count >= least or is_proposal(name)]

    def label(self, entry: Entry) -> Label | None:
        """By an operator's word, its readings' labels, the library or its class, in that order."""
        if entry.fault is None and (name := entry.label) is not None:
            own = self.classifier.alerting_class(name)
            return self.context.library.current(name) if own is None else own
        if (named := self.library_name(entry)) is not None:
            return named
        by_class = next(map(self.context.library.current, self.classes(entry)), None)
        # Words are the classifier's alone to judge.
        return None if entry.sensors and self._is_unlike(entry, by_class) else by_class

    def _is_unlike(self, entry: Entry, name: Label | None) -> bool:
        """A class also takes in other troubles, so it does not overrule the fault's examples."""
        return self.context.library.answered.get(name, False) and not self._candidates(entry).allow(
            name
        )

    def _candidates(self, entry: Entry) -> Candidates:
        library: Library = self.context.library
        basis = library.version, entry.fault, entry.signatures
        if entry.id not in self._searches or self._searches[entry.id][0] != basis:
            signatures = entry.sure_signatures() if entry.fault is None else []
            sensors = self.context.settings.sensors
            self._searches[entry.id] = basis, library.search(signatures, sensors)
        return self._searches[entry.id][1]

    def _replies(self, entry: Entry) -> list[Reply]:
        answers = self.context.library.answers
        replies = [Reply(a.kind, a.name, a.when, a.who, a.id, a.stands) for a in entry.answers]
        undos = {undo.id: undo for answer in entry.answers for undo in answers.undos(answer.id)}
        for id, undo in undos.items():
            stands = answers.stands(id)
            replies.append(Reply("undo", None, undo.when, undo.who, id, stands, tuple(undo.undoes)))
        return sorted(replies, key=lambda reply: answers.place_in_alert(reply.id))

    def stop(self, entry: Entry) -> int:
        return self.readings if entry.resolved is None else entry.resolved.reading

    def alert(self, entry: Entry) -> Alert:
        episode = self.episode(entry.id) if entry.resolved is None else None
        replies, label = self._replies(entry), self.label(entry)
        settings, first, size = self.context.settings, entry.first, entry.size
        sensors, is_unnamed = entry.blamed, label is None or self.classifier.is_proposal(label)
        if episode is not None:
            sensors = present.blamed(episode, self.recorder, settings, self.readings)
            first, size = next(iter(episode.blames), None), present.size(episode, self.recorder)
        if units := settings.schema.units:
            sensors = [msgspec.structs.replace(b, unit=units.get(b.name)) for b in sensors]
        return Alert(
            id=entry.id,
            source=self.context.name,
            label=label,
            fault=self.classifier.fault_id(label),
            opened=entry.opened,
            resolved=entry.resolved,
            readings=self.stop(entry) - entry.opened.reading,
            sensors=sensors,
            severity=entry.severity,
            incident=entry.incident or entry.id,
            first=first,
            size=round(size, 2),
            answer=next((r for r in reversed(replies) if r.stands and r.kind != "undo"), None),
            answers=replies,
            sender=entry.sender,
            likeliest=self._candidates(entry).offered if is_unnamed and episode is not None else [],
            account=entry.account,
            further_escalations=entry.further_escalations,
            inactive=entry.inactive and episode is not None,
        )

    def alert_in_full(self, entry: Entry) -> Alert:
        episode = self.episode(entry.id)
        trace = traces.unpacked(entry.trace if episode is None else self._trace(episode))
        return msgspec.structs.replace(
            self.alert(entry),
            trace=trace,
            like=self._like(entry),
            likeliest=self._candidates(entry).offered,
        )

    def _like(self, entry: Entry) -> list[str]:
        like, own = [], entry.sure_signatures()
        for other in self.history if own else ():
            earlier = other.start < entry.start or other.model != entry.model
            shared = not set(entry.sensors).isdisjoint(other.sensors)
            if earlier and shared and alike(own, other.unpacked_signatures()):
                like.append(other.id)
                if len(like) == _LIKE:
                    break
        return like

    def trace_so_far(self, episode: Episode) -> Points:
        kept = Points(episode.stamps, episode.cells)
        return traces.extended(kept, self.recorder.points(), episode.entry.opened.reading)

    def _trace(self, episode: Episode) -> bytes:
        blames = [*episode.most_blamed(), *self.alert(episode.entry).sensors]
        return self.pack(self.trace_so_far(episode), [blame.name for blame in blames])

    def pack(self, points: Points, features: list[str]) -> bytes:
        sensors = self.context.settings.sensors
        places = {name: sensors.index(name) for name in features if name in sensors}
        return traces.packed(points, places, self.recorder.sensors["origin"])
