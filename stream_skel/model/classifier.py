"""`SkeletonClassifier`: River's calls, and the main job of deciding and then learning."""

from typing import Any

import numpy as np
from river import base

from stream_skel.model import inputs, insight, text_columns
from stream_skel.model.batch_calls import BatchCalls
from stream_skel.model.core import locked
from stream_skel.model.engine import Engine
from stream_skel.model.inspection_calls import InspectionCalls
from stream_skel.model.operator_calls import OperatorCalls
from stream_skel.model.records import STATUSES, Decision, Feature
from stream_skel.model.text import Text
from stream_skel.model.words import is_text
from stream_skel.policy import learner, queries
from stream_skel.skeleton.bank import NONE

Reading = dict[Any, Any]


class SkeletonClassifier(BatchCalls, InspectionCalls, OperatorCalls, base.Classifier):
    """A streaming classifier that notices what it has never seen.

    Each class is a few PCA skeletons. A reading goes to the class that it disturbs least, or to
    the buffer CR if it disturbs them all; CR is re-clustered to propose new classes. A feature is
    a number or text. Several threads may call one model.

    Parameters
    ----------
    false_alarm_rate
        The share of ordinary readings that may be called unknown.
    disturbance
        "full" counts the change of mean, eigenvalues and axes. "rotation" counts only the turn
        of the axes, as State et al. print it.
    seed
        Seeds the subsets that clustering draws.
    thresholds
        "pooled" for one threshold, "class" for one a class. "auto" is "class" with "rotation".
    clusterer
        For the bootstrap and CR: "soft" agglomeration, or "crisp", "fuzzy" or "possibilistic"
        c-means.
    cr_capacity
        The readings that CR holds.
    cr_period
        The most unlabelled readings between two rounds of CR. One comes sooner if CR fills fast.
    max_classes
        A label past this many known classes is refused.
    max_proposals
        Past this many, the proposal longest unseen gives way.
    max_skeletons
        Past this many, the class with the most folds two into one.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> model = SkeletonClassifier().bootstrap(rng.normal(size=(500, 3)), ["idle"] * 500)
    >>> model.observe_one({0: 0.1, 1: -0.3, 2: 0.2}).label
    'idle'
    >>> model.observe_many(rng.normal(9, 1, size=(100, 3))).status.iloc[-1]
    'proposed'
    >>> model.accept("new-1", name="leak")
    >>> model.predict_one({0: 9.0, 1: 9.0, 2: 9.0})
    'leak'
    """

    def __init__(
        self,
        false_alarm_rate: float = 0.01,
        disturbance: str = "full",
        seed: int = 0,
        thresholds: str = "auto",
        clusterer: str = "soft",
        cr_capacity: int = 256,
        cr_period: int = 1024,
        max_classes: int = 256,
        max_proposals: int = 64,
        max_skeletons: int = 512,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.disturbance = disturbance
        self.seed = seed
        self.thresholds = thresholds
        self.clusterer = clusterer
        self.cr_capacity = cr_capacity
        self.cr_period = cr_period
        self.max_classes = max_classes
        self.max_proposals = max_proposals
        self.max_skeletons = max_skeletons
        self._engine, self._text = Engine(self._settings()), Text()

    @property
    def _multiclass(self) -> bool:
        return True

    def observe_one(self, x: Reading, y: Any = None) -> Decision:
        """Decide on a reading, then learn from it and from its label if it has one."""
        lock = self._lock
        try:  # as `with lock`, which would take three times as long
            lock.acquire()
            engine, text = self._engine, self._text
            reading = x = x if type(x) is dict else inputs.as_dict(x)
            if text.features:
                reading = text.encoded(x)
            try:
                label = NONE if y is None else engine.register.slots[y]
                if engine.cold and len(reading) != len(engine.features):
                    reading, label = self._prepare(reading, y)
            except (KeyError, TypeError):  # a new label, or a bad one
                reading, label = self._prepare(reading, y)
            while True:
                owner, status, novelty, wanted = learner.observe_one(
                    engine.bank.address, reading, engine.reading_keys, label
                )
                if status >= 0:
                    break
                # It has holes, or else `_prepare` names what is wrong with it.
                reading, label = self._prepare(reading, y)
            decision = Decision(engine.register.names[owner], STATUSES[status], novelty)
            if text.features:
                self._learn_words(x, wanted)
            elif wanted:
                engine.serve_requests()
            return decision
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # an interrupt came while it waited for the lock
                pass

    def _prepare(self, reading: Reading, y: Any) -> tuple[Reading, int]:
        """`Engine.prepare`, where a cold start takes a new key with text as a text feature."""
        engine = self._engine
        fresh = [key for key in engine.new_features(list(reading)) if is_text([reading[key]])]
        if not fresh:
            return engine.prepare(reading, y)
        columns = [column for key in fresh for column in text_columns.columns_of(key)]
        prepared = engine.prepare(Text(columns).encoded(reading), y)
        self._text.follow(engine.features)
        return prepared

    def _learn_words(self, x: Reading, wanted: int) -> None:
        engine, text = self._engine, self._text
        words, warming = text.words(x), engine.warming
        text.remember([words])
        if wanted:
            engine.serve_requests()
        if warming:
            text.warm_up(words, not engine.warming, engine.settings.false_alarm_rate)

    def learn_one(self, x: Reading, y: Any = None) -> None:
        """`observe_one`, less the decision. A reading with none of the features teaches nothing."""
        try:
            self.observe_one(x, y)
        except inputs.NoFeatureError:
            return

    def _encoded(self, x: Reading) -> Reading:
        x = inputs.as_dict(x)
        return self._text.encoded(x) if self._text.features else x

    def _plain(self, reading: Reading) -> Reading:
        """Raises for a bad value. A reading with no feature passes."""
        return self._engine.plain(reading, inputs.values_of(reading, self._engine.features))

    def _predict(self, x: Reading) -> tuple[Any, float]:
        """The likeliest known class, and the novelty."""
        lock = self._lock
        try:
            lock.acquire()
            engine = self._engine
            if type(x) is not dict or self._text.features:
                x = self._encoded(x)
            owner, novelty = queries.predict_one(engine.bank.address, x, engine.reading_keys)
            if owner < 0:
                x = self._plain(x)
                owner, novelty = queries.predict_one(engine.bank.address, x, engine.reading_keys)
            register = engine.register
            return register.names[owner if owner > 0 else register.commonest()], novelty
        finally:
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # an interrupt came while it waited for the lock
                pass

    def predict_one(self, x: Reading, **kwargs: Any) -> Any:
        """The likeliest known class; None only while there is no class."""
        return self._predict(x)[0]

    def score_one(self, x: Reading, y: Any = None) -> float:
        """The novelty: higher is stranger, 1.0 is the threshold, and 0.0 means not calibrated."""
        return self._predict(x)[1]

    def predict_proba_one(self, x: Reading, **kwargs: Any) -> dict[Any, float]:
        """The probability of each known class."""
        with self._lock:
            engine, names = self._engine, self._engine.register.names
            odds, x = np.empty(len(names)), self._encoded(x)
            if not queries.probabilities_one(engine.bank.address, x, engine.reading_keys, odds):
                x = self._plain(x)
                queries.probabilities_one(engine.bank.address, x, engine.reading_keys, odds)
            return {name: p for name, p in zip(names, odds.tolist(), strict=True) if p >= 0}

    @locked
    def explain_one(self, x: Reading) -> dict[Feature, float]:
        """Each feature's share of the disturbance of the nearest healthy class, largest first."""
        columns = self._engine.features
        shares = np.zeros(len(columns), np.float32)
        queries.explain_row(self._engine.bank, self._row(x), shares)
        return text_columns.shares_by_feature(dict(zip(columns, shares.tolist(), strict=True)))

    @locked
    def memberships_one(self, x: Reading) -> dict[Any, float]:
        """The fuzzy memberships of State et al., (37) to (39), of each class and of "CR".

        They sum to one less than the number of terms, so they are not probabilities.
        """
        return insight.memberships(self._engine.register, self._row(x))

    def _row(self, x: Reading) -> np.ndarray:
        return np.array(inputs.values_of(self._encoded(x), self._engine.features), np.float64)
