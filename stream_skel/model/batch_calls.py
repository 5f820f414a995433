"""The classifier's calls for many readings at once. Each `_many` gives what its loop would."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from stream_skel.clustering.counting import MAX_CLUSTERS
from stream_skel.errors import ReadingError, SkelError
from stream_skel.model import inputs
from stream_skel.model.core import Core, locked
from stream_skel.model.engine import Engine
from stream_skel.model.frames import Table, objects, table_of
from stream_skel.model.labels import UNLABELLED, factorise
from stream_skel.model.records import STATUSES, Decision, Decisions, Feature, Label
from stream_skel.model.text import Text, columns_of_seed
from stream_skel.model.words import Words, is_absent
from stream_skel.policy.sampling import silently
from stream_skel.skeleton.bank import NONE

_STATUSES = objects(STATUSES)

Columns = tuple[np.ndarray, ...]
"""Labels, statuses and novelties."""


class BatchCalls(Core):
    @abstractmethod
    def observe_one(self, x: dict[Any, Any], y: Any = None) -> Decision: ...

    @locked
    def bootstrap(
        self,
        X: Any,
        y: Any = None,
        *,
        features: Sequence[Feature] | None = None,
        text: Sequence[Feature] = (),
        progress: Callable[[float], None] | None = None,
    ) -> Self:
        """Start afresh from a seed batch. Rows with no label are clustered into classes.

        An array's columns are named by `features`, or else 0, 1, 2... A column of strings is a
        text feature, and so is one named in `text`, such as a port's number. Keep the rows in time
        order if they have one. `progress` is called with the share done.
        """
        features = None if features is None else list(features)
        table, settings = table_of(X, features), self._settings()
        columns = columns_of_seed(table, features, text)
        texts = Text(columns)
        rows, words = texts.rows(table, columns)
        inputs.screen(rows, columns, empty_ok=True)
        given, labels = UNLABELLED if y is None else factorise(y, len(rows))
        if not (usable := ~np.isnan(rows).all(1)).any():
            raise SkelError(
                "The seed batch has no values. Give it at least one row and one feature."
            )
        if not usable.all():
            rows = rows[usable]
            if y is not None:
                given, labels = factorise([labels[i] for i in given[usable]], len(rows))
        texts.learn(words, settings.false_alarm_rate)
        texts.remember(words)
        engine = Engine(settings, columns, warm_up=0)
        engine.register.prefix = self._engine.register.prefix
        engine.bootstrap(rows, given, labels, progress or silently)
        self._engine, self._text = engine, texts
        return self

    @locked
    def observe_many(self, X: Any, y: Any = None) -> Any:
        """Exactly the `observe_one` loop, as a frame of label, status and novelty.

        If any row or label is refused, none is observed.
        """
        table = self._table(X)
        columns = self._observe_table(table, y, skip_empty=False)
        return table.frame(dict(zip(Decision._fields, columns, strict=True)))

    @locked
    def learn_many(self, X: Any, y: Any = None) -> None:
        """Exactly the `learn_one` loop."""
        self._observe_table(self._table(X), y, skip_empty=True)

    @locked
    def observe_rows(
        self,
        rows: np.ndarray,
        labels: Sequence[Any] | None = None,
        words: Sequence[Words] = (),
        explained: np.ndarray | None = None,
    ) -> Decisions:
        """`observe_many` on arrays, with each feature's blame and the changes of classes.

        `rows` is (n, d) in the order of `numeric_features`. If the model has `text_features`,
        `words` has a tuple of their values for each row, as `words.spell` gives them. A row that is
        `explained` is known to be normal in its numbers, so only its words can make it strange.
        """
        engine, text, rows = self._engine, self._text, self._with_words(rows, words)
        inputs.screen(rows, engine.features)
        given, distinct = self._labels(labels, len(rows))
        if self._may_lack_room(distinct):  # a copy meets the refusal first
            copy.deepcopy(engine).observe(rows, given, distinct, blame=False)
        decisions = engine.observe(rows, given, distinct, blame=True, explained=explained)
        if not text.features:
            return decisions
        changes, start = [], 0
        for change in decisions.changes:  # each is told in the words known at its row
            text.remember(words[start : change.row + 1])
            changes.append(text.described(change))
            start = change.row + 1
        text.remember(words[start:])
        return decisions._replace(blame=text.by_feature(decisions.blame), changes=changes)

    @property
    def engine(self) -> Engine:
        """For the pipeline, which gives live readings to its kernel."""
        return self._engine

    @locked
    def judge_rows(self, rows: np.ndarray, words: Sequence[Words] = ()) -> Decisions:
        """`observe_rows` by the known classes alone, with nothing learnt and no blame."""
        engine, rows = self._engine, self._with_words(rows, words)
        inputs.screen(rows, engine.features, empty_ok=True)
        owners, novelty, _ = engine.predict(rows)
        owners[novelty > 1] = NONE
        status = np.where(owners, STATUSES.index("known"), STATUSES.index("unknown"))
        flagged = (novelty > 1) | (engine.bank.classes["alert"][owners] != 0)
        blame = np.zeros((len(rows), len(self.features)), np.float32)
        names = engine.register.names.copy()
        return Decisions(owners, names, status.astype(np.int8), novelty, flagged, blame, [])

    def _with_words(self, rows: np.ndarray, words: Sequence[Words]) -> np.ndarray:
        """The engine's rows, from the numeric features' and the words."""
        engine, text = self._engine, self._text
        width = len(engine.features) - len(text.columns)
        rows = np.require(rows, np.float64, ["C", "W"])
        if rows.ndim != 2 or rows.shape[1] != width:
            raise SkelError(f"The rows have the shape {rows.shape}. Give {width} columns.")
        if not text.features:
            return rows
        if engine.warming or len(words) != len(rows):
            raise SkelError(
                "With text features, this call needs the words of each row, and a model that has "
                "warmed up. Use the `_many` calls."
            )
        whole = np.empty((len(rows), len(engine.features)))
        whole[:, np.delete(np.arange(whole.shape[1]), text.places)] = rows
        text.fill(whole, words)
        return whole

    @locked
    def predict_many(self, X: Any) -> Any:
        """`predict_one` for each row, as a series."""
        table, rows = self._rows(X)
        register = self._engine.register
        owners = self._engine.predict(rows)[0]
        return table.series(
            "label", objects(register.names)[np.where(owners, owners, register.commonest())]
        )

    @locked
    def score_many(self, X: Any, y: Any = None) -> Any:
        """`score_one` for each row, as a series."""
        table, rows = self._rows(X)
        return table.series("novelty", self._engine.predict(rows)[1])

    @locked
    def predict_proba_many(self, X: Any) -> Any:
        """`predict_proba_one` for each row, as a frame with a column a class."""
        table, rows = self._rows(X)
        register, odds = self._engine.register, self._engine.predict(rows, odds=True)[2]
        slots = sorted(register.taken(proposed=False))
        return table.frame({register.name(slot): odds[:, slot] for slot in slots})

    @locked
    def label_refusal(self, label: Any) -> str | None:
        """Why `observe_one` would refuse this label, or None if it would not."""
        try:
            self._labels([label], 1)
        except ReadingError as error:
            return str(error)
        return None

    def _table(self, X: Any) -> Table:
        """An array's columns are `features`; a cold start fed only arrays numbers them itself."""
        numbered = self._engine.cold and all(type(name) is int for name in self.features)
        return Table(X, None if numbered else self.features)

    def _rows(self, X: Any) -> tuple[Table, np.ndarray]:
        table, columns = self._table(X), self._engine.features
        rows = self._text.rows(table, columns)[0]
        inputs.screen(rows, columns, empty_ok=True)
        return table, rows

    def _labels(self, y: Any, count: int) -> tuple[np.ndarray, list[Label | None]]:
        if y is None:
            return UNLABELLED
        given, labels = factorise(y, count)
        register = self._engine.register
        register.check_room(sum(map(register.is_new, labels)))
        return given, labels

    def _may_lack_room(self, labels: list[Label | None]) -> bool:
        """Whether the classes that the end of a warm-up finds may leave a later label no room."""
        engine = self._engine
        return (
            bool(labels) and engine.warming and engine.register.room() < len(labels) + MAX_CLUSTERS
        )

    def _observe_table(self, table: Table, y: Any, *, skip_empty: bool) -> Columns:
        engine, text, known = self._engine, self._text, len(self._engine.features)
        fresh = [name for name in engine.new_features(table.columns) if name not in text.features]
        if (text.features and engine.warming) or (fresh and _brings_text(table, fresh)):
            return self._observe_singly(table, y, skip_empty=skip_empty)
        columns = [*engine.features, *fresh]
        inputs.check_features(columns)
        rows, words = text.rows(table, columns)
        inputs.screen(rows, columns, empty_ok=skip_empty)
        given, labels = self._labels(y, len(rows))
        if skip_empty and (empty := np.isnan(rows).all(1)).any():
            rows, given = rows[~empty], given[~empty] if len(given) else given
        arriving = [i for i in range(known, len(columns)) if not np.isnan(rows[:, i]).all()]
        if self._may_lack_room(labels) or (arriving and np.isnan(rows[0, arriving]).any()):
            return self._observe_singly(table, y, skip_empty=skip_empty)
        if arriving:
            engine.add_features({columns[i]: rows[0, i] for i in arriving})
        if len(engine.features) < len(columns):
            rows = rows.take([*range(known), *arriving], 1)
        out = engine.observe(rows, given, labels, blame=False)
        text.remember(words)
        return objects(out.labels).take(out.codes), _STATUSES.take(out.status), out.novelty

    def _observe_singly(self, table: Table, y: Any, *, skip_empty: bool) -> Columns:
        """The loop itself, where a reading can change how a later one is read, or get it refused.

        It runs on a copy, so that a refusal changes nothing.
        """
        given, labels = self._labels(y, len(table))
        twin, decisions = copy.copy(self), []
        for row, x in enumerate(table.readings()):
            try:
                decisions.append(twin.observe_one(x, labels[given[row]] if labels else None))
            except ReadingError as error:
                if not (skip_empty and isinstance(error, inputs.NoFeatureError)):
                    raise ReadingError(f"Row {row}: {error}") from None
        self._engine, self._text = twin._engine, twin._text
        return (
            objects([decision.label for decision in decisions]),
            objects([decision.status for decision in decisions]),
            np.array([decision.novelty for decision in decisions], np.float64),
        )


def _brings_text(table: Table, fresh: list[Feature]) -> bool:
    """Whether the first value of one of these columns is a string."""
    columns = (table.column(name) for name in table.may_be_text() if name in fresh)
    firsts = (next((cell for cell in cells if not is_absent(cell)), None) for cells in columns)
    return any(isinstance(first, str) for first in firsts)
