"""A model's text features: from words to the engine's columns, and back for explanations."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Self, TypeVar

import msgspec
import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model import inputs, text_columns
from stream_skel.model.frames import Table
from stream_skel.model.labels import codes_of
from stream_skel.model.records import Change, ClassInfo, Feature
from stream_skel.model.text_columns import AXES, WIDTH, cells, columns_of
from stream_skel.model.vocabulary import Group, Vocabulary
from stream_skel.model.words import Words, is_text, spell

_RECENT = 256  # values of each feature by which a class's examples are read back
_FIRST = 1024  # readings of a cold start's warm-up that are kept for its vocabulary
_CACHED = 512  # combinations of words whose unseen features are cached
_NEAR = 0.01  # how far from its word's point a kept example may have moved with its skeleton

Described = TypeVar("Described", ClassInfo, Change)


class _State(msgspec.Struct):
    vocabulary: list[tuple[Group, list[Words]]]
    recent: list[list[str]]
    first: list[Words]


def columns_of_seed(
    table: Table, features: list[Feature] | None, text: Sequence[Feature]
) -> list[Feature]:
    """The engine's columns: a number has one, and a text feature several in its place."""
    names = [inputs.plain(name) for name in features or [*table.columns, *table.text]]
    inputs.check_features(names)
    inputs.check_names(names)
    textual: set[Feature] = {text} if isinstance(text, str) else set(text)
    for name in textual.difference(names):
        raise SkelError(f"`text` names {name!r}, which is no column of the seed. Leave it out.")
    textual.update(table.text, (n for n in table.may_be_text() if is_text(table.column(n))))
    columns = [column for n in names for column in (columns_of(n) if n in textual else [n])]
    inputs.check_features(columns)
    return columns


class Text:
    """The engine's columns say which features are text. Most models have none."""

    def __init__(self, columns: Sequence[Feature] = ()) -> None:
        self.features: tuple[Feature, ...] = ()
        self.vocabulary = Vocabulary()
        self._recent: list[dict[str, None]] = []
        self._first: list[Words] = []
        self.follow(columns)

    def follow(self, columns: Sequence[Feature]) -> None:
        """Take on the text features that the engine has gained."""
        self.features = text_columns.features_of(filter(text_columns.is_derived, columns))
        self.columns = [column for feature in self.features for column in columns_of(feature)]
        self.places = np.array(list(map(columns.index, self.columns)), np.intp)
        """Those of `columns` among the engine's."""
        self._recent += [{} for _ in self.features[len(self._recent) :]]
        self._renew()

    def words(self, x: Mapping[Any, Any]) -> Words:
        return tuple([spell(feature, x.get(feature)) for feature in self.features])

    def _renew(self) -> None:
        self._judged = self.vocabulary.places
        self._unseen: dict[Words, set[int]] = {}
        """A cache of `Vocabulary.unseen`, by the words of the features that it looks at."""

    def _unseen_in(self, words: Words) -> set[int]:
        judged = tuple([words[place] for place in self._judged])
        if (unseen := self._unseen.get(judged)) is None:
            if len(self._unseen) >= _CACHED:
                self._unseen.clear()
            unseen = self._unseen[judged] = self.vocabulary.unseen(words)
        return unseen

    def fill(self, rows: np.ndarray, readings: Sequence[Words]) -> None:
        """Write each reading's columns into its row of the engine's columns."""
        if not (self.features and len(readings)):
            return
        columns, places = list(zip(*readings, strict=True)), self.places.reshape(-1, WIDTH)
        for own, column in zip(places, columns, strict=True):
            codes, words = codes_of(column)
            rows[:, own] = np.array(list(map(cells, words)))[codes]
        judged = list(zip(*map(columns.__getitem__, self._judged), strict=True))
        whole = dict(zip(judged, readings, strict=False))
        new = {part: unseen for part, words in whole.items() if (unseen := self._unseen_in(words))}
        for row, part in enumerate(judged) if new else ():
            for place in new.get(part, ()):
                rows[row, places[place, -1]] = 1.0

    def rows(self, table: Table, columns: Sequence[Feature]) -> tuple[np.ndarray, list[Words]]:
        """A table as (n, `columns`) numbers, and its readings' words."""
        rows, readings = table.rows(columns), table.words(self.features)
        self.fill(rows, readings)
        return rows, readings

    def encoded(self, x: dict[Any, Any]) -> dict[Any, Any]:
        """A reading with columns in place of its text features."""
        reading, words = x.copy(), self.words(x)
        reading.update(zip(self.columns, chain.from_iterable(map(cells, words)), strict=True))
        for place in self._unseen_in(words):
            reading[self.columns[WIDTH * place + AXES]] = 1.0
        for feature in self.features:
            reading.pop(feature, None)
        return reading

    def learn(self, seed: Sequence[Words], false_alarm_rate: float) -> None:
        self.vocabulary = Vocabulary.learn(seed, false_alarm_rate)
        self._renew()

    def take_as_seen(self, readings: Sequence[Words]) -> None:
        self.vocabulary.add(readings)
        self._renew()

    def warm_up(self, words: Words, last: bool, false_alarm_rate: float) -> None:
        """A cold start's first readings are its seed, in which nothing counts as unseen."""
        self._first.append(words)
        del self._first[:-_FIRST]
        if last:
            absent = (None,) * len(self.features)
            self.learn([(*words, *absent[len(words) :]) for words in self._first], false_alarm_rate)
            self._first = []

    def remember(self, readings: Sequence[Words]) -> None:
        """Keep each feature's latest values."""
        for recent, column in zip(self._recent, zip(*readings, strict=True), strict=False):
            latest = column if len(column) == 1 else list(dict.fromkeys(column[::-1]))[_RECENT::-1]
            for word in latest:
                if word is not None:
                    recent[word] = recent.pop(word, None)
                    if len(recent) > _RECENT:
                        del recent[next(iter(recent))]

    def decoded(self, example: Mapping[Feature, float]) -> dict[Feature, float | str]:
        """An example by column, as a reading. A value that is long forgotten is left out."""
        reading: dict[Feature, float | str] = {}
        for column, value in example.items():
            feature = text_columns.feature_of(column)
            if not text_columns.is_derived(column):
                reading[column] = value
            elif column == (axes := columns_of(feature)[:AXES])[0]:
                place = self.features.index(feature)
                wanted = [example.get(axis, math.nan) for axis in axes]
                words = [*self._recent[place], *self.vocabulary.values(place)]
                gaps = [(math.dist(cells(word)[:AXES], wanted), word) for word in words]
                if near := [pair for pair in gaps if pair[0] < _NEAR]:
                    reading[feature] = min(near)[1]
        return reading

    def described(self, about: Described) -> Described:
        """A class or a proposal's birth, by feature in place of by column."""
        if not self.features:
            return about
        apart = text_columns.moves_by_feature(about.apart or {})
        examples = list(map(self.decoded, about.examples))
        if isinstance(about, Change):
            return about._replace(apart=apart, examples=examples)
        return dataclasses.replace(about, apart=apart, examples=examples)

    def by_feature(self, shares: np.ndarray) -> np.ndarray:
        """Each row's shares by column, as those of the numeric and then of the text features."""
        text = shares.take(self.places, 1).reshape(len(shares), len(self.features), WIDTH).sum(2)
        return np.concatenate([np.delete(shares, self.places, 1), text], 1).copy("C")

    def to_state(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary.to_state(),
            "recent": list(map(list, self._recent)),
            "first": list(map(list, self._first)),
        }

    @classmethod
    def from_state(cls, stored: Any, columns: Sequence[Feature]) -> Self:
        """Raises ValueError for a state that does not add up."""
        text = cls(columns)
        if text.features:
            state, count = msgspec.convert(stored, _State), len(text.features)
            whole = set(text.columns) == set(filter(text_columns.is_derived, columns))
            if not whole or len(state.recent) != count or any(len(w) > count for w in state.first):
                raise ValueError("the words of other features")
            text.vocabulary = Vocabulary.from_state(state.vocabulary, count)
            text._renew()
            text._recent, text._first = list(map(dict.fromkeys, state.recent)), state.first
        return text
