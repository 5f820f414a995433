"""`SkeletonClassifier`: River's calls, and the main job of deciding and then learning."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from river import base

from stream_skel.errors import ReadingError, SkelError
from stream_skel.model import answers, inputs
from stream_skel.model.engine import Engine
from stream_skel.model.frames import Table, objects
from stream_skel.model.labels import factorise
from stream_skel.model.operated import Operated
from stream_skel.model.records import STATUSES, Decision, Decisions, Feature, Label
from stream_skel.model.seeding import MOST_FOUND, silently
from stream_skel.model.settings import Settings
from stream_skel.policy import learner, queries
from stream_skel.skeleton.bank import NONE

Reading = dict[Any, Any]

_UNLABELLED: tuple[np.ndarray, list[Label | None]] = (np.empty(0, np.int64), [])
_STATUSES = objects(STATUSES)


class SkeletonClassifier(Operated, base.Classifier):
    """A streaming classifier that notices what it has never seen.

    Each class is a few PCA skeletons. A reading goes to the class that it disturbs least, or to
    the buffer CR if it disturbs them all; CR is re-clustered to propose new classes.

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
        self._engine = Engine(self._settings())

    def _settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.__annotations__})

    @property
    def _multiclass(self) -> bool:
        return True

    def bootstrap(
        self,
        X: Any,
        y: Any = None,
        *,
        features: Sequence[Feature] | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """Start afresh from a seed batch. Rows with no label are clustered into classes.

        An array's columns are named by `features`, or else 0, 1, 2... Keep the rows in time order
        if they have one. `progress` is called with the share done.
        """
        features = None if features is None else list(features)
        table = Table(X, features)
        names = [inputs.plain(name) for name in features or table.columns]
        inputs.check_features(names)
        inputs.check_names(names)
        rows = table.rows(names)
        inputs.screen(rows, names, empty_ok=True)
        given, labels = _UNLABELLED if y is None else factorise(y, len(rows))
        usable = ~np.isnan(rows).all(1)
        if not usable.any():
            raise SkelError(
                "The seed batch has no numbers. Give it at least one row and one feature."
            )
        if not usable.all():
            rows = rows[usable]
            given, labels = (
                _UNLABELLED
                if y is None
                else factorise([labels[i] for i in given[usable]], len(rows))
            )
        engine = Engine(self._settings(), names, slots=8, warm_up=0)
        engine.register.prefix = self.proposal_prefix
        engine.bootstrap(rows, given, labels, progress or silently)
        self._engine = engine
        return self

    def observe_one(self, x: Reading, y: Any = None) -> Decision:
        """Decide on a reading, then learn from it and from its label if it has one."""
        engine, x = self._engine, x if type(x) is dict else inputs.as_dict(x)
        try:
            label = NONE if y is None else engine.register.slots[y]
            if engine.cold and len(x) != len(engine.features):
                x, label = engine.prepare(x, y)
        except (KeyError, TypeError):  # a new label, or a bad one
            x, label = engine.prepare(x, y)
        owner, status, novelty, wanted = learner.observe_one(
            engine.bank.address, x, engine.reading_keys, label
        )
        if status < 0:  # it has holes, or else `prepare` names what is wrong with it
            return self.observe_one(engine.prepare(x, y)[0], y)
        decision = Decision(engine.register.names[owner], STATUSES[status], novelty)
        if wanted:
            engine.serve_requests()
        return decision

    def learn_one(self, x: Reading, y: Any = None) -> None:
        """`observe_one`, less the decision. A reading with none of the features teaches nothing."""
        try:
            self.observe_one(x, y)
        except inputs.NoFeatureError:
            return

    def _plain(self, x: Reading) -> Reading:
        """Raises for a bad value. A reading with no feature passes."""
        return self._engine.plain(x, inputs.values_of(x, self.features))

    def _predict(self, x: Reading) -> tuple[int, float]:
        engine, x = self._engine, x if type(x) is dict else inputs.as_dict(x)
        answer = queries.predict_one(engine.bank.address, x, engine.reading_keys)
        if answer[0] < 0:
            answer = queries.predict_one(engine.bank.address, self._plain(x), engine.reading_keys)
        return answer if answer[0] >= 0 else (NONE, 0.0)

    def predict_one(self, x: Reading, **kwargs: Any) -> Any:
        """The likeliest known class; None only while there is no class."""
        register = self._engine.register
        return register.names[self._predict(x)[0] or register.commonest()]

    def score_one(self, x: Reading, y: Any = None) -> float:
        """The novelty: higher is stranger, 1.0 is the threshold, and 0.0 means not calibrated."""
        return self._predict(x)[1]

    def predict_proba_one(self, x: Reading, **kwargs: Any) -> dict[Any, float]:
        """The probability of each known class."""
        engine, names = self._engine, self._engine.register.names
        odds, x = np.empty(len(names)), inputs.as_dict(x)
        if not queries.probabilities_one(engine.bank.address, x, engine.reading_keys, odds):
            queries.probabilities_one(
                engine.bank.address, self._plain(x), engine.reading_keys, odds
            )
        return {name: p for name, p in zip(names, odds.tolist(), strict=True) if p >= 0}

    def explain_one(self, x: Reading) -> dict[Feature, float]:
        """Each feature's share of the disturbance of the nearest healthy class, largest first."""
        shares = np.zeros(len(self.features), np.float32)
        queries.explain_row(self._engine.bank, self._row(x), shares)
        return dict(sorted(zip(self.features, shares.tolist(), strict=True), key=lambda s: -s[1]))

    def memberships_one(self, x: Reading) -> dict[Any, float]:
        """The fuzzy memberships of State et al., (37) to (39), of each class and of "CR".

        They sum to one less than the number of terms, so they are not probabilities.
        """
        return answers.memberships(self._engine.register, self._row(x))

    def _row(self, x: Reading) -> np.ndarray:
        return np.array(inputs.values_of(inputs.as_dict(x), self.features), np.float64)

    def _table(self, X: Any) -> Table:
        """An array's columns are `features`; a cold start fed only arrays numbers them itself."""
        numbered = self._engine.cold and all(type(name) is int for name in self.features)
        return Table(X, None if numbered else self.features)

    def observe_rows(self, rows: np.ndarray, labels: Sequence[Any] | None = None) -> Decisions:
        """`observe_many` for an (n, d) array in the order of `features`, with blame and changes."""
        rows = np.require(rows, np.float64, ["C", "W"])
        if rows.ndim != 2 or rows.shape[1] != len(self.features):
            raise SkelError(
                f"The rows have the shape {rows.shape}. Give {len(self.features)} columns."
            )
        inputs.screen(rows, self.features)
        given, distinct = self._labels(labels, len(rows))
        self._rehearse(rows, self.features, given, distinct)
        return self._engine.observe(rows, given, distinct, blame=True)

    def _rehearse(
        self, rows: np.ndarray, features: Sequence[Feature], given: np.ndarray, labels: list[Any]
    ) -> None:
        """The classes that the end of a warm-up finds may leave a later label no room.

        Where that can happen, a copy meets the refusal first.
        """
        engine = self._engine
        if labels and engine.warming and engine.register.room() < len(labels) + MOST_FOUND:
            list(copy.deepcopy(engine).observe_widening(rows, list(features), given, labels))

    def _labels(self, y: Any, count: int) -> tuple[np.ndarray, list[Label | None]]:
        if y is None:
            return _UNLABELLED
        given, labels = factorise(y, count)
        register = self._engine.register
        register.check_room(sum(map(register.is_new, labels)))
        return given, labels

    def _observe_table(self, table: Table, y: Any, *, skip_empty: bool) -> list[Decisions]:
        engine = self._engine
        features = [*engine.features, *engine.new_features(table.columns)]
        inputs.check_features(features)
        rows = table.rows(features)
        inputs.screen(rows, features, empty_ok=skip_empty)
        given, labels = self._labels(y, len(rows))
        if skip_empty and (empty := np.isnan(rows).all(1)).any():
            rows, given = rows[~empty], given[~empty] if len(given) else given
        self._rehearse(rows, features, given, labels)
        return list(engine.observe_widening(rows, features, given, labels))

    def observe_many(self, X: Any, y: Any = None) -> Any:
        """Exactly the `observe_one` loop, as a frame of label, status and novelty.

        If any row or label is refused, none is observed.
        """
        table = self._table(X)
        parts = self._observe_table(table, y, skip_empty=False)
        columns = [
            (
                objects(part.labels).take(part.codes),
                _STATUSES.take(part.status),
                part.novelty,
            )
            for part in parts
        ]
        joined = (
            columns[0] if len(columns) == 1 else map(np.concatenate, zip(*columns, strict=True))
        )
        return table.frame(dict(zip(Decision._fields, joined, strict=True)))

    def learn_many(self, X: Any, y: Any = None) -> None:
        """Exactly the `learn_one` loop."""
        self._observe_table(self._table(X), y, skip_empty=True)

    def _rows(self, X: Any) -> tuple[Table, np.ndarray]:
        table = self._table(X)
        rows = table.rows(self.features)
        inputs.screen(rows, self.features, empty_ok=True)
        return table, rows

    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row, as a series."""
        table, rows = self._rows(X)
        register = self._engine.register
        owners = answers.predictions(register.bank, rows)[0]
        return table.series(
            "label", objects(register.names)[np.where(owners, owners, register.commonest())]
        )

    def score_many(self, X: Any, y: Any = None) -> Any:
        """`score_one` for each row, as a series."""
        table, rows = self._rows(X)
        return table.series("novelty", answers.predictions(self._engine.bank, rows)[1])

    def predict_proba_many(self, X: Any) -> Any:
        """`predict_proba_one` for each row, as a frame with a column a class."""
        table, rows = self._rows(X)
        names, probabilities = answers.probabilities(self._engine.register, rows)
        return table.frame(dict(zip(names, probabilities.T, strict=True)))

    def label_refusal(self, label: Any) -> str | None:
        """Why `observe_one` would refuse this label, or None if it would not."""
        try:
            self._labels([label], 1)
        except ReadingError as error:
            return str(error)
        return None
