"""A chain of stages, with the count and the times of the readings that have gone down it."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from stream_skel import storage
from stream_skel.errors import ModelFileError
from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import ClassInfo, Label
from stream_skel.pipeline.alerts import behind
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.health.clock import count_seconds
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.stage import Answer, Context, Seed, Stage, Stretch
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import NO_TIME, Batch, Refusal, times
from stream_skel.storage import Document

_FEWEST_TO_LAST = 4
"""The readings that must make up `lasting` as a duration, so that one gap or wrong time cannot."""

Given = list[Label | None] | None


def as_seed(batch: Batch, progress: Callable[[float], None] = lambda _: None) -> Seed:
    """All of a batch, in which no row is refused."""
    given = None if batch.labels is None or batch.labels.codes.max() < 0 else batch.labels.tolist()
    seed = Seed(batch, np.arange(len(batch)), batch.numbers, 0, given, [])
    seed.distrusted, seed.progress = np.zeros(len(batch), bool), progress
    seed.notes, seed.treatments, seed.room = [], defaultdict(list), {}
    return seed


def take_as_healthy(stretch: Stretch) -> None:
    """Write what the stages around a normal would: every value is sound, and has no class."""
    count, values = len(stretch), stretch.numbers
    stretch.values, stretch.failing = values, np.zeros(values.shape, bool)
    stretch.intervals, stretch.flagged = np.ones(count), np.zeros(count, bool)
    stretch.labels, stretch.status = np.full(count, None), np.zeros(count, np.int8)


def as_healthy_seed(batch: Batch) -> Seed:
    """For a normal alone."""
    take_as_healthy(seed := as_seed(batch))
    seed.unbounded = np.zeros(batch.numbers.shape[1], bool)
    return seed


class Chain:
    """`context.stages` may also hold a borrowed stage, which is not saved."""

    def __init__(self, context: Context, kinds: Sequence[type[Stage]]) -> None:
        self.name, self.context = context.name, context
        self._make_stages(kinds)
        self.readings = 0
        self.latest_times = np.full(2, NO_TIME)
        """Those of the latest two readings that had one."""
        self.met_labels: set[Label | None] = {None}
        """Labels that need no check before the classifier gets them. Only a cache."""
        self.warmup: Warmup | None = None
        """Present while it waits to learn, or relearn, a normal from its next readings."""

    def _make_stages(self, kinds: Iterable[type[Stage]]) -> None:
        self.stages = [kind(self.context) for kind in kinds]
        self.context.stages.update({stage.name: stage for stage in self.stages})

    @property
    def last_time(self) -> int:
        return int(self.latest_times[-1])

    @property
    def alerts(self) -> Alerts:
        return self.context.stages[Alerts.name]

    @property
    def normal(self) -> Normal:
        return self.context.stages[Normal.name]

    @property
    def classifier(self) -> Classifying:
        return self.context.stages[Classifying.name]

    @property
    def model(self) -> SkeletonClassifier:
        return self.classifier.model

    @property
    def after_classifier(self) -> list[Stage]:
        return self.stages[self.stages.index(self.classifier) + 1 :]

    def learn(self, seed: Seed, again: bool = False) -> None:
        """Send a seed down the chain. If this raises, the chain is unfit for use."""
        seed.first = self.readings
        self.forget_labels()
        for stage in self.stages:
            if again:
                stage.rebaseline(seed)
            else:
                stage.prepare(seed)
        for stage in self.stages:
            stage.fit(seed)

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        before = storage.encode(self.to_state())
        try:
            yield
        except BaseException:
            self._make_stages(map(type, self.stages))
            self.restore(storage.decode(before, "The source"))
            raise

    def runs(self, results: Results, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Given]]:
        """The rows and their labels, cut around each label that the classifier may not have met.

        A reading whose label it would refuse is refused here, before any stage has learnt from it.
        """
        given = results.given(rows)
        if given is None or self.met_labels.issuperset(given):
            yield rows, given
            return
        start = 0
        for place, label in enumerate(given):
            if label in self.met_labels:
                continue
            if start < place:
                yield rows[start:place], given[start:place]
            start = place + 1
            if message := self.model.label_refusal(label):
                results.refusals[int(rows[place])] = Refusal("label", message)
                continue
            yield rows[place:start], [label]
            self.meet(label)
        if start < len(rows):
            yield rows[start:], given[start:]

    def meet(self, label: Label | None) -> None:
        """A label stays unmet, and so goes down the chain alone, while readings may change what
        it means: a proposal may expire, and a healthy class turn out to be a fault."""
        is_proposal = str(label).startswith(self.model.proposal_prefix)
        if not (is_proposal or self.model.may_become_fault(label)):
            self.met_labels.add(label)

    def send(self, stretch: Stretch, stages: Sequence[Stage]) -> None:
        """Count the stretch's readings as this chain's next, and pass them through `stages`."""
        stretch.first, seconds = self.readings, np.empty(len(stretch))
        self.readings += len(stretch)
        count_seconds(stretch.times, self.latest_times, self.longest_seconds, seconds)
        stretch.seconds = seconds if self.context.settings.lasting_seconds else None
        for stage in stages:
            stage.process(stretch)

    @property
    def longest_seconds(self) -> float:
        """That one reading counts for, where trouble must last a duration."""
        return (self.context.settings.lasting_seconds or 0) / _FEWEST_TO_LAST

    def forget_labels(self) -> None:
        """After a change of the classes. Chains with one classifier have one set."""
        self.met_labels.intersection_update([None])

    def answer(self, answer: Answer) -> None:
        for stage in self.stages:
            stage.answer(answer)

    def take_back(self, answer: Answer) -> None:
        for stage in self.stages:
            stage.take_back(answer)

    def widen(self) -> None:
        for stage in self.stages:
            stage.widen()
        if self.warmup is not None:
            self.warmup.widen(len(self.context.settings.sensors))

    def users(self) -> list["Chain"]:
        """The chains whose readings its own classifier judges."""
        return [self]

    def named_proposals(self) -> dict[Label, Label]:
        return behind.named([user.alerts.ledger for user in self.users()])

    def classes(self) -> dict[Label, ClassInfo]:
        """Each class as users see it, by the name that the model has for it."""
        seen = {info.name: info for info in self.model.classes}
        for own, name in self.named_proposals().items():
            aliases = (*seen[own].aliases, own)
            seen[own] = dataclasses.replace(seen[own], name=name, status="known", aliases=aliases)
        return seen

    def status(self, **fields: Any) -> SourceStatus:
        own: dict[str, Any] = {"readings": self.readings, "last_seen": times.iso(self.last_time)}
        described = dict(field for stage in self.stages for field in stage.describe())
        if pending := described.get("proposals"):
            described["recognised"] = named = self.named_proposals()
            described["proposals"] = [each for each in pending if each["name"] not in named]
        return SourceStatus(name=self.name, **(own | described | fields))

    def to_state(self) -> Document:
        return {
            "readings": self.readings,
            "times": self.latest_times.tolist(),
            "warmup": self.warmup,
            "stages": {s.name: {"version": s.version, "state": s.to_state()} for s in self.stages},
        }

    def restore(self, state: Document) -> None:
        before, last = state["times"]
        self.readings, self.latest_times[:] = int(state["readings"]), (int(before), int(last))
        widths = len(self.context.settings.sensors), len(self.context.settings.categories)
        self.warmup = Warmup.from_state(state.get("warmup"), *widths)
        for stage in self.stages:
            stored = state["stages"][stage.name]
            if stored["version"] > stage.version:
                raise ModelFileError(
                    f"The model's {stage.name} stage is of a later release. Upgrade stream-skel."
                )
            stage.restore(stored["state"], stored["version"])
