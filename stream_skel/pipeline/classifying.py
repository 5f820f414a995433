"""The classifier stage: each reading's class, and what an operator's answers do to classes."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import compress, islice, pairwise
from typing import Any

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.frames import Table, objects
from stream_skel.model.records import ClassInfo, Decisions, Label
from stream_skel.pipeline import class_events, class_rows
from stream_skel.pipeline.class_answers import ClassAnswers, first_name, is_numbered
from stream_skel.pipeline.class_times import ClassTimes
from stream_skel.pipeline.library.answers import Origin, fault_id
from stream_skel.pipeline.library.unnamed import NewProposal, own_id, signature_of
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Context, Seed, Stage, Stretch
from stream_skel.pipeline.status import ClassDrift
from stream_skel.policy.deciding import KNOWN
from stream_skel.policy.tuning import TUNING
from stream_skel.readings import NO_TIME, times
from stream_skel.storage import Document

_DRIFTS_TOLD = 8  # features of a class in a status
_ORIGINS = 256  # proposals whose faults are remembered, gone or not, since old alerts name them


def new_model(settings: Settings) -> SkeletonClassifier:
    return SkeletonClassifier(settings.false_alarm_rate, settings.disturbance, settings.seed)


class Classifying(Stage):
    """The model's numeric features are the first sensors, in order, and its text features the
    categories. A sensor that has been added is left out until a rebaseline brings its readings."""

    name = "classifier"
    version = 2
    model: SkeletonClassifier

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.answers, self._times = ClassAnswers(), ClassTimes()
        self._origins: dict[Label | None, Origin] = {}
        """By each proposal's first name."""
        self._ending: set[Label] = set()
        """Proposals that are gone from the model, at a row that later stages have yet to reach."""

    def prepare(self, seed: Seed) -> None:
        """With one normal class, a reading with no label belongs to it."""
        settings, trusted = self.context.settings, ~seed.distrusted
        labels = list(compress(seed.given or [None] * len(seed), trusted))
        if len(settings.normal) == 1:
            labels = [settings.normal[0] if label is None else label for label in labels]
        given = [label for label in dict.fromkeys(labels) if label is not None]
        model = new_model(settings)
        table = self._table(seed, settings.sensors)
        model.bootstrap(table, labels if given else None, progress=seed.progress)
        self.model, self.answers, self._times = model, ClassAnswers(), ClassTimes()
        self._origins = {}
        for label in given:
            self._flag_unless_normal(label)
        self._judge(seed)

    def rebaseline(self, seed: Seed) -> None:
        if not hasattr(self, "model"):
            self.prepare(seed)
            return
        sensors, width = self.context.settings.sensors, len(self.model.numeric_features)
        if len(sensors) > width:
            usual = map(_median, seed.features[:, width:].T)
            self.model.add_features(dict(zip(sensors[width:], usual, strict=True)))
        self.model.rebaseline(self._table(seed, self.model.numeric_features))
        self._judge(seed)

    def _table(self, seed: Seed, names: Sequence[Any]) -> Table:
        trusted = ~seed.distrusted
        seed.words = class_rows.words(seed, self.context.settings.categories)
        columns = zip(*compress(seed.words, trusted), strict=True)
        text = dict(zip(self.context.settings.categories, columns, strict=False))
        return Table(seed.features[trusted], names, text)

    def _flag_unless_normal(self, label: Label) -> None:
        normal = self.context.settings.normal
        if normal and label not in normal and self.model.class_name(label) is not None:
            self.model.set_alert(label, True)

    def _judge(self, seed: Seed) -> None:
        """Say what the model makes of the rows that it has just learnt."""
        decisions = self.model.judge_rows(seed.features, seed.words)
        self._write(seed, decisions)

    def process(self, stretch: Stretch) -> None:
        stretch.words = class_rows.words(stretch, self.context.settings.categories)
        self.take(stretch, class_rows.observe(self.model, stretch))

    def is_calm(self) -> bool:
        """The engine's kernel must take the sensors as they are."""
        settings = self.context.settings
        return not settings.categories and len(self.model.engine.features) == len(settings.sensors)

    def take(self, stretch: Stretch, decisions: Decisions) -> None:
        self._write(stretch, decisions)
        self.add_novelty(stretch, decisions.novelty)
        self.answers.follow(stretch.labels)
        stretch.changes = decisions.changes
        for change in decisions.changes:
            if change.kind == "added":  # by a new label, which goes down the chain alone
                self._flag_unless_normal(change.name)
                self.answers.settle(self.model, self.context.library)  # it may have been renamed
            if change.kind == "proposed":
                new = NewProposal(self.context.stages, signature_of(change))
                self.context.library.waiting[self.context.name, change.name] = new
            stretch.tell(change.row, class_events.changed(self.context.name, change))

    @staticmethod
    def add_novelty(stretch: Stretch, novelty: np.ndarray) -> None:
        """The classifier's own counts where the normal has none, and for strange words."""
        if stretch.explained is None:
            stretch.novelty = novelty
        elif stretch.words:
            by_words = stretch.blame[:, stretch.features.shape[1] :].sum(1) > TUNING.text_share
            by_words &= stretch.status != KNOWN
            stretch.novelty = np.maximum(stretch.novelty, np.where(by_words, novelty, 0))
            stretch.sudden = stretch.sudden | by_words

    def pieces(self, stretch: Stretch) -> Iterator[Stretch]:
        """A judged stretch for the later stages, cut before each reading that ended a proposal.

        Until that reading, the look-ups below answer as they did then, whatever the batch's size.
        """
        ends = [change for change in stretch.changes if change.kind in ("labelled", "expired")]
        if not ends:
            yield stretch
            return
        for start, stop in pairwise(sorted({0, len(stretch), *(change.row for change in ends)})):
            self._ending = {change.name for change in ends if change.row >= stop}
            piece = stretch.part(np.arange(start, stop))
            piece.first = stretch.first + start
            yield piece

    def _write(self, stretch: Stretch, decisions: Decisions) -> None:
        stretch.labels = objects(decisions.labels)[decisions.codes]
        stretch.status, stretch.classifier = decisions.status, self
        stretch.faulty = decisions.flagged
        stretch.flagged, stretch.blame = decisions.flagged, decisions.blame
        sensors = stretch.features.shape[1]
        if added := sensors + len(self.model.text_features) - decisions.blame.shape[1]:
            stretch.blame = np.insert(decisions.blame, [sensors - added] * added, 0.0, axis=1)
        self._times.follow(self.model, decisions, stretch.times)

    def inherit(self, old: "Classifying") -> None:
        """Keep an earlier model's named faults. With other features, only the library has them."""
        if not (hasattr(self, "model") and hasattr(old, "model")):
            return
        self._origins = old._origins | self._origins
        self.model.number_on_from(old.model)  # its alerts still have its proposals' names
        for info in old.model.classes:
            if info.status == "known" and info.alert and self.model.class_name(info.name) is None:
                with contextlib.suppress(SkelError):
                    self.answers.adopt(self.model, old.model, info.name, old.answers)
        self.answers.settle(self.model, self.context.library)

    def alerting_class(self, name: Label | None) -> Label | None:
        """Today's name of the class that a name or alias is of; None if it is gone or healthy."""
        return name if name in self._ending else self.model.class_name(name, alerting=True)

    def is_proposal(self, name: Label | None) -> bool:
        return name in self._ending or self.model.class_name(name, proposed=True) is not None

    def identify(self, proposal: Label, origin: Origin) -> None:
        """Say which fault a new proposal is."""
        self._origins[proposal] = origin
        if len(self._origins) > _ORIGINS:
            del self._origins[next(iter(self._origins))]

    def proposed_as(self, name: Label | None) -> Origin | None:
        """That of the proposal which a class is, or grew from; None if no reading here made one."""
        if not (name is None or is_numbered(name) or self.model.class_name(name) is None):
            name = first_name(self.model, name)
        return self._origins.get(name)

    def origin(self, name: Label) -> Origin:
        """Of a class with no name. One that no reading here proposed is a fault of its own."""
        own = self.proposed_as(name)
        return own or Origin(fault_id(self.context.prefix, self.context.name, name))

    def fault_id(self, label: Label | None) -> str | None:
        """The id of the fault that has this name, or of which it is a proposal."""
        library = self.context.library
        if label is None:
            return None
        if not library.has(label) and (is_numbered(label) or self.is_proposal(label)):
            return str(library.unnamed_id(self.origin(label)))
        return str(library.id_of(label))

    def seen(self, name: Label) -> tuple[int, int] | None:
        """The times of a class's first and last readings, if they had times."""
        return self._times.of(self.model, name)

    def _class_drift(self, info: ClassInfo) -> ClassDrift:
        drift, (_, last) = self.model.drift(info.name), self.seen(info.name) or (NO_TIME, NO_TIME)
        wanderers = self.context.stages["normal"].wanderers
        wandering = {name for j, name in enumerate(self.model.numeric_features) if j in wanderers}
        steady = ((str(name), sd) for name, sd in drift.features.items() if name not in wandering)
        moves = dict(islice(steady, _DRIFTS_TOLD))
        sizes = drift.shift, drift.spread, drift.rotation
        return ClassDrift(info.name, info.alert, *sizes, moves, times.iso(last), bool(wandering))

    def describe(self) -> Iterator[tuple[str, Any]]:
        if hasattr(self, "model"):
            proposals = self.model.proposals
            yield "proposals", [class_events.summary(p, self.fault_id(p.name)) for p in proposals]
            known = (info for info in self.model.classes if info.status == "known")
            yield "class_drift", list(map(self._class_drift, known))

    def to_state(self) -> Document:
        if not hasattr(self, "model"):
            return {}
        return {
            "model": self.model.to_state(),
            "answers": self.answers.to_state(),
            "times": self._times.to_state(self.model),
            "origins": msgspec.to_builtins(list(self._origins.items())),
        }

    def restore(self, state: Document, version: int) -> None:
        if state:
            self.adopt(SkeletonClassifier.from_state(state["model"]))
            self.answers = ClassAnswers.from_state(state["answers"], self.model)
            if version == 1:  # which held the classes of readings in time order still
                self.model.follows_drift = True
                self.identify_old_proposals()
            else:
                self._origins = dict(msgspec.convert(state["origins"], list[tuple[Label, Origin]]))
            self._times = ClassTimes.from_state(state["times"])

    def identify_old_proposals(self) -> None:
        """Formats 1 and 2 gave faults no ids."""
        for info in self.model.proposals:
            self.identify(first_name(self.model, info.name), Origin(own_id(signature_of(info))))

    def adopt(self, model: SkeletonClassifier) -> None:
        """Go on with a model that was made elsewhere."""
        settings = self.context.settings
        numbers, text = len(model.numeric_features), len(model.text_features)
        if numbers > len(settings.sensors) or text != len(settings.categories):
            raise ValueError("a classifier of other features")
        self.model = model


def _median(values: np.ndarray) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else 0.0
