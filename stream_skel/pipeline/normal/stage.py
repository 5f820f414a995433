"""The stage of the normal: what the rest of the pipeline calls."""

import copy
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.health import Health
from stream_skel.pipeline.normal import clock, limits, migration, seeding, teaching, words
from stream_skel.pipeline.normal.block import Block
from stream_skel.pipeline.normal.channels import VIEW
from stream_skel.pipeline.normal.judging import Readings, Verdicts
from stream_skel.pipeline.normal.teaching import Lesson
from stream_skel.pipeline.normal.tuning import NOISE, OF_SLOW_LEVEL, STAY, TUNING, UNREST
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Answer, Context, Seed, Stage, Stretch
from stream_skel.storage import Document

_WORST = 3  # sensors whose actual and expected values a status gives
_NO_FLAGS, _NO_NUMBERS, _NO_HOURS = np.zeros(0, bool), np.zeros(0), np.zeros(0, np.int64)
_UNSIGNED = np.isin(VIEW, (NOISE, UNREST, STAY))


class Normal(Stage):
    """Judges each sensor by the source's healthy skeletons, which learn from what they explain."""

    name = "normal"
    version = 2

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        count = len(context.settings.sensors)
        self.blocks: list[Block] = []
        self.contexts: list[words.Context] = []
        self.lessons: list[Lesson] = []
        self.wanderers: list[int] = []
        """The sensors whose level moves by nature, so that its drift is no reason for a warning."""
        self.seeded = False
        """False for a classifier that was made elsewhere, which alone judges until a rebaseline."""
        self.pooled = False
        """Whether its seed was mixed. It then never learns, so no stranger can teach it."""
        self.latest = np.full((2, count), np.nan)
        """The actual and expected values of the last reading."""
        self.spread, self._related = np.zeros((2, count))
        self._readings = 0
        self._instructions = _instructions(context.settings)

    def fit(self, seed: Seed) -> None:
        """A sensor that the seed lacks keeps the normal that it had."""
        settings, old = self.context.settings, self.blocks
        self.contexts = words.find_contexts(seed)
        for context in self.contexts:
            seed.treatments[settings.categories[context.feature]].append(
                "a context for the sensors"
            )
        self.blocks, wanderers = seeding.learn(seed, words.flags_of(self.contexts, seed), settings)
        fresh = self._judged()
        for block in old:
            if len(kept := np.flatnonzero(~np.isin(block.places, fresh))):
                self.blocks.append(block.only(kept))
        self.wanderers = sorted({*self.wanderers} - {*fresh} | {*wanderers})
        for j in self.unjudged():
            text = "too few values, so it learns from its first readings"
            seed.treatments[settings.sensors[j]].append(text)
        self.seeded, self.pooled = True, seed.mixed
        self.inherit(self)
        seed.spread = self.spread

    def start_as(self, pooled: "Normal") -> None:
        """Become a copy of a fleet's normal, for one of its sources. Its own answers stand."""
        self.blocks = [block.copy() for block in pooled.blocks]
        self.contexts = list(map(copy.copy, pooled.contexts))
        self.seeded, self.pooled = pooled.seeded, True
        self.inherit(self)

    def _judged(self) -> list[int]:
        return [place for block in self.blocks for place in block.places.tolist()]

    def unjudged(self) -> list[int]:
        """The places of the sensors that have no normal."""
        return sorted({*range(len(self.context.settings.sensors))} - {*self._judged()})

    def _names(self, block: Block) -> list[str]:
        return [self.context.settings.sensors[place] for place in block.places.tolist()]

    def inherit(self, old: "Normal") -> None:
        """Keep allowing the passing departures that an operator called normal before this seed."""
        self.lessons = [lesson for lesson in old.lessons if lesson.passing]
        self.reconsider()

    def reconsider(self) -> None:
        """Work out afresh what the settings and the answers allow."""
        self._instructions = _instructions(self.context.settings)
        for block in self.blocks:
            teaching.forget(block)
            self._instruct(block)
        self._note_sensors()

    def _instruct(self, block: Block) -> None:
        settings, names = self.context.settings, self._names(block)
        for j, name in enumerate(names):
            block.sensors[j]["is_input"] = name in settings.inputs
            block.sensors[j]["harmless"] = {"up": -1, "down": 1}.get(
                settings.direction.get(name, ""), 0
            )
            if name in settings.inputs:
                block.bank.allowed[:, j] = np.inf
            elif name in settings.direction:
                block.bank.allowed[:, j, :, int(settings.direction[name] == "down")] = np.inf
                block.bank.allowed[:, j, _UNSIGNED] = np.inf
        for lesson in self.lessons:
            if lesson.stands:
                teaching.teach(lesson, block, names)

    def _note_sensors(self) -> None:
        self.spread, self._related = np.zeros((2, self.latest.shape[1]))
        for block in self.blocks:
            self.spread[block.places] = block.sensors["spread"]
            self._related[block.places] = block.sensors["related"]

    def process(self, stretch: Stretch) -> None:
        if self._instructions != _instructions(self.context.settings):
            self.reconsider()
        self._withhold(stretch)
        readings, verdicts = self.read(stretch), Verdicts.empty(*stretch.values.shape)
        for block in self.blocks:  # a mixed stretch leaves no trace
            _judge(block.copy() if stretch.mixed else block, readings, verdicts)
        self.write(stretch, verdicts)

    def is_calm(self) -> bool:
        """One block's kernel must be all that a reading needs."""
        is_plain = self.seeded and len(self.blocks) == 1
        is_current = self._instructions == _instructions(self.context.settings)
        return is_plain and is_current and not any(lesson.ignored for lesson in self.lessons)

    def write(self, stretch: Stretch, verdicts: Verdicts) -> None:
        stretch.actual = stretch.values
        if stretch.failing.any():
            stretch.actual = np.where(stretch.failing, stretch.numbers, stretch.values)
        stretch.expected, stretch.band, stretch.departure = verdicts[:3]
        stretch.trouble, stretch.figures, stretch.novelty, stretch.sudden = verdicts[3:]
        stretch.spread, stretch.related = self.spread, self._related
        stretch.explained = verdicts.novelty <= 1 if self.seeded and self.blocks else None
        if not stretch.mixed:
            self.latest[0], self.latest[1] = stretch.actual[-1], stretch.expected[-1]
            self._readings = stretch.first + len(stretch)

    def _withhold(self, stretch: Stretch) -> None:
        """Make the absurd values that were called normal absent."""
        names = self.context.settings.sensors
        standing = (lesson for lesson in self.lessons if lesson.stands)
        for name, low, high in (each for lesson in standing for each in lesson.ignored):
            if name in names:
                numbers = stretch.numbers[:, j := names.index(name)]
                rows = (low <= numbers) & (numbers <= high)
                stretch.values[rows, j], stretch.failing[rows, j] = np.nan, False

    def read(self, stretch: Stretch) -> Readings:
        settings, vouched = self.context.settings, _NO_FLAGS
        if stretch.given is not None and not stretch.mixed:
            healthy = set(filter(self.is_healthy, set(stretch.given) - {None}))
            vouched = np.fromiter(map(healthy.__contains__, stretch.given), bool, len(stretch))
        if stretch.seconds is None or settings.lasting_seconds is None:
            seconds, lasting = _NO_NUMBERS, float(settings.lasting or 0)
        else:
            seconds, lasting = stretch.seconds, float(settings.lasting_seconds)
        has_clock = any(len(block.profile) for block in self.blocks)
        return Readings(
            values=stretch.values,
            codes=np.where(stretch.failing, stretch.numbers, np.nan),
            words=words.flags_of(self.contexts, stretch),
            intervals=stretch.intervals,
            hours=clock.hours_of(stretch.times, settings) if has_clock else _NO_HOURS,
            vouched=vouched,
            seconds=seconds,
            lasting=lasting,
            first=stretch.first,
            mixed=stretch.mixed,
            learnt=not self.pooled,
        )

    def is_healthy(self, label: Any) -> bool:
        classifier, normal = self.context.stages["classifier"], self.context.settings.normal
        if classifier.model.may_become_fault(label):
            return False
        if classifier.model.class_name(label) is None:
            return not normal or label in normal
        return classifier.alerting_class(label) is None

    def take_on(self, seed: Seed) -> None:
        """Add the sensors of this seed, which have no normal yet. The others stay as they are."""
        blocks, wanderers = seeding.learn(seed, np.empty((len(seed), 0)), self.context.settings)
        for block in blocks:
            if not self.seeded:  # nothing says that those readings were healthy, or all its ways
                limits.switch_off(block.channels, slice(None))
                block.head["reach"] = np.inf
            self._instruct(block)
        self.blocks += blocks
        self.wanderers = sorted(self.wanderers + wanderers * self.seeded)
        self._note_sensors()

    def widen(self) -> None:
        old, count = self.latest.shape[1], len(self.context.settings.sensors)
        self.latest = np.pad(self.latest, [(0, 0), (0, count - old)], constant_values=np.nan)
        self._note_sensors()

    def answer(self, answer: Answer) -> None:
        health = self.context.stages.get(Health.name)  # a light source has none
        codes = health.error_codes() if health else np.full_like(self.latest, np.nan)
        is_known = self._let_stand(answer, True)
        for block in self.blocks if answer.kind != "fault" else ():
            names, own = self._names(block), codes[:, block.places]
            if not (is_known or set(answer.sensors).isdisjoint(names)):
                self.lessons.append(teaching.lesson_of(answer, block, names, own, self._readings))
                teaching.teach(self.lessons[-1], block, names)
            teaching.end_troubles(answer, block, names)
        del self.lessons[: -TUNING.answers]

    def take_back(self, answer: Answer) -> None:
        """What labels have allowed goes too."""
        if answer.kind != "fault" and not self._let_stand(answer, False):
            # Format 2 knew a lesson only by its alert.
            own = [each for each in self.lessons if (each.alert, each.answer) == (answer.alert, "")]
            for lesson in {tuple(lesson.sensors): lesson for lesson in own}.values():
                lesson.answer = answer.id
            self._let_stand(answer, False)

    def _let_stand(self, answer: Answer, stands: bool) -> bool:
        """Gives whether the answer has any lesson here."""
        own = [
            each for each in self.lessons if (each.alert, each.answer) == (answer.alert, answer.id)
        ]
        for lesson in own:
            lesson.stands = stands
        if own:
            self.reconsider()
        return bool(own)

    def describe(self) -> Iterator[tuple[str, Any]]:
        names = self.context.settings.sensors
        sizes, moves = np.zeros((2, len(names)))
        for block in self.blocks:
            slow = block.channels[:, OF_SLOW_LEVEL]
            moves[block.places] = slow["value"] - slow["middle"]
            sizes[block.places] = np.abs(block.sensors["departure"])
        yield "wander", {names[j]: moves.item(j) for j in self.wanderers}
        judged = np.flatnonzero(np.isfinite(self.latest).all(0))
        worst = judged[np.argsort(-sizes[judged], kind="stable")[:_WORST]]
        yield "worst", {names[j]: tuple(self.latest[:, j].tolist()) for j in worst.tolist()}

    def to_state(self) -> Document:
        return {
            "blocks": [block.to_state() for block in self.blocks],
            "contexts": msgspec.to_builtins(self.contexts),
            "lessons": list(map(msgspec.structs.asdict, self.lessons)),
            "wanderers": self.wanderers,
            "seeded": self.seeded,
            "pooled": self.pooled,
            "latest": self.latest.copy(),
            "readings": self._readings,
            "instructions": self._instructions,
        }

    def restore(self, state: Document, version: int) -> None:
        count, settings = self.latest.shape[1], self.context.settings
        state = migration.from_version_1(state, settings) if version == 1 else state
        self.contexts = msgspec.convert(state["contexts"], list[words.Context])
        flags = sum(len(context.words) for context in self.contexts)
        self.blocks = [Block.from_state(each, flags) for each in state["blocks"]]
        self.lessons = list(map(Lesson.from_state, state["lessons"]))
        self.wanderers = msgspec.convert(state["wanderers"], list[int])
        self.seeded, self._readings = bool(state["seeded"]), int(state["readings"])
        self.pooled = bool(state["pooled"])
        saved.fill(self.latest, state["latest"])
        if (
            sorted([*self._judged(), *self.unjudged()]) != [*range(count)]
            or not {*self.wanderers} <= {*range(count)}
            or any(
                context.feature not in range(len(settings.categories)) for context in self.contexts
            )
        ):
            raise ValueError("the normal of other features")
        if version == 1:
            self.reconsider()
        self._instructions = state.get("instructions", self._instructions)
        self._note_sensors()


def _instructions(settings: Settings) -> list[Any]:
    """The settings that the limits depend on, and that an operator may change at any time."""
    return [list(settings.inputs), settings.direction]


def _judge(block: Block, readings: Readings, verdicts: Verdicts) -> None:
    """Have a block fill in its own sensors' verdicts."""
    (n, d), flags = readings.values.shape, readings.words.shape[1]
    if (len(block.places), block.words) == (d, flags):
        block.judge(readings, verdicts)
        return
    columns = {"values": block.places, "codes": block.places, "words": slice(block.words)}
    cut = {name: getattr(readings, name)[:, own].copy() for name, own in columns.items()}
    block.judge(readings._replace(**cut), part := Verdicts.empty(n, len(block.places)))
    for whole, piece in zip(verdicts[:-2], part, strict=False):
        whole[:, block.places] = piece
    for whole, piece in zip(verdicts[-2:], part[-2:], strict=True):
        np.maximum(whole, piece, out=whole)
