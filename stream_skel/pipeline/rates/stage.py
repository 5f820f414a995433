"""The rates stage: what the rest of the pipeline calls."""

import copy
from collections.abc import Sequence
from itertools import compress

import msgspec
import numpy as np

from stream_skel.model.inputs import plain
from stream_skel.model.records import Label
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.rates import counting
from stream_skel.pipeline.rates.counting import KNOWN
from stream_skel.pipeline.rates.ledger import Ledger, keep_latest
from stream_skel.pipeline.rates.rare_words import RareWords
from stream_skel.pipeline.rates.sweep import Sweep
from stream_skel.pipeline.stage import Answer, Context, Seed, Stage, Stretch
from stream_skel.storage import Document


class Rates(Stage):
    """Finds surges: strange readings, or an alerting class's, that come far too often."""

    name = "rates"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._ledger = Ledger(context.settings.false_alarm_rate)

    @property
    def _classifier(self) -> Classifying:
        classifier: Classifying = self.context.stages["classifier"]
        return classifier

    def fit(self, seed: Seed) -> None:
        """What was marked normal stays so."""
        ledger, classifier = self._ledger, self._classifier
        ledger.usual = counting.usual_share(classifier.model.expected_false_alarms, len(seed))
        novelty = classifier.model.held_out_novelty
        ledger.clumping = counting.clumping([counting.strangest(novelty)], len(novelty))
        for track, surge in ledger.surging():
            ledger.cut(track, surge)
        ledger.tracks = {}
        false_alarm_rate = self.context.settings.false_alarm_rate
        healthy = list(compress(seed.words, ~(seed.flagged & (seed.status == KNOWN))))
        learnt = (RareWords.learn(words, false_alarm_rate) for words in zip(*healthy, strict=True))
        ledger.rare = {place: rare for place, rare in enumerate(learnt) if rare}
        for name, share in counting.mistaken(seed, classifier).items():
            ledger.track(plain(name), seed.first, share)

    def process(self, stretch: Stretch) -> None:
        clock, classifier = self._clock(stretch), self._classifier
        self._follow_classes()
        if not self.is_calm() or stretch.flagged.any():
            lone = set(map(classifier.alerting_class, self.context.settings.page_on)) - {None}
            left_out: set[Label | None] = set()
            if stretch.explained is not None:  # their sensors' trouble pages for these
                left_out = classifier.answers.known_by_sensors(classifier.model) - lone
            rows = counting.counted(stretch, left_out)
            stretch.surges = Sweep(self._ledger, self.context, stretch, clock, lone).run(rows)
            self._follow_classes()  # the track of a class that is gone goes with its surge

    def _follow_classes(self) -> None:
        ledger, classifier = self._ledger, self._classifier
        for name in [name for name in ledger.tracks if name is not None]:
            if (now := classifier.alerting_class(name)) != name:
                healthy = now is None and classifier.model.class_name(name) is not None
                ledger.rename(name, now, healthy=healthy)

    def is_calm(self) -> bool:
        return not (self._ledger.rare or self._ledger.cut_short or self._ledger.surging())

    def _clock(self, stretch: Stretch) -> Sequence[int]:
        """Each row's moment: in microseconds if trouble must last a duration, else in readings."""
        if stretch.seconds is None:
            return range(stretch.first, stretch.first + len(stretch))
        ledger = self._ledger
        clock: list[int] = (
            ledger.microseconds + (stretch.seconds * 1e6).astype(np.int64).cumsum()
        ).tolist()
        ledger.microseconds = clock[-1]
        return clock

    def answer(self, answer: Answer) -> None:
        """A surge that is called normal or over goes on in silence until its readings stop."""
        if answer.kind == "fault":
            return
        ledger, likenesses = self._ledger, dict(self._ledger.past)
        for _, surge in ledger.surging():
            if surge.key in answer.surges:
                surge.answered, likenesses[surge.key] = True, copy.deepcopy(surge.likeness)
        if answer.kind == "normal":
            ledger.excuses |= {key: likenesses[key] for key in answer.surges if key in likenesses}
            keep_latest(ledger.excuses)

    def take_back(self, answer: Answer) -> None:
        """Strange readings that still come will page again."""
        if answer.kind == "fault":
            return
        ledger = self._ledger
        for key in answer.surges if answer.kind == "normal" else ():
            if key in ledger.excuses:
                ledger.past[key] = ledger.excuses.pop(key)
        for track, surge in ledger.surging():
            if surge.answered and (surge.key in answer.surges or not surge.told):
                ledger.cut(track, surge)

    def inherit(self, old: "Rates") -> None:
        self._ledger.excuses, self._ledger.surges = old._ledger.excuses.copy(), old._ledger.surges

    def to_state(self) -> Document:
        return {"ledger": msgspec.msgpack.encode(self._ledger, enc_hook=plain)}

    def restore(self, state: Document, version: int) -> None:
        self._ledger = msgspec.msgpack.decode(state["ledger"], type=Ledger)
        if not self.context.owns_classifier:
            self._ledger.rare = {}  # what is rare in a fleet may be all that one address does

    def take_over(self) -> None:
        """Format 1 had no rates, but knew how many readings are usually strange."""
        self._ledger.usual = self._classifier.model.expected_false_alarms
