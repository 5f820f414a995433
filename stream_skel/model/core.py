"""What every call of the classifier shares: its state, its lock, and saving and loading."""

import copy
import functools
import os
import threading
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from stream_skel import storage
from stream_skel.errors import ModelFileError
from stream_skel.model import state, text_columns
from stream_skel.model.engine import Engine
from stream_skel.model.records import Feature
from stream_skel.model.settings import Settings
from stream_skel.model.text import Text

P = ParamSpec("P")
R = TypeVar("R")
C = TypeVar("C", bound="Core")


def locked(method: Callable[Concatenate[C, P], R]) -> Callable[Concatenate[C, P], R]:
    """Let a method run whole before another thread's call starts."""

    @functools.wraps(method)
    def call(self: C, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with self._lock:
            return method(self, *args, **kwargs)

    return call


class Core:
    # As a slot, the lock is not among the attributes that a copy takes along.
    __slots__ = ("__dict__", "_lock")

    _lock: "threading.RLock"
    _engine: Engine
    _text: Text

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls)
        model._lock = threading.RLock()
        return model

    @locked
    def __getstate__(self) -> dict[str, Any]:
        return copy.deepcopy(vars(self))  # pickle reads it after the lock is released

    def _settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings.__annotations__})

    @property
    @locked
    def features(self) -> tuple[Feature, ...]:
        """The features' names, in the order of an array's columns."""
        columns = self._engine.features
        return text_columns.features_of(columns) if self._text.features else columns

    @property
    def text_features(self) -> tuple[Feature, ...]:
        """Those of `features` that are text."""
        return self._text.features

    @property
    @locked
    def numeric_features(self) -> tuple[Feature, ...]:
        """Those of `features` that are numbers."""
        columns = self._engine.features
        if not self._text.features:
            return columns
        return tuple(column for column in columns if not text_columns.is_derived(column))

    @locked
    def to_state(self) -> dict[str, Any]:
        """The whole model as plain values and arrays."""
        stored = state.to_state(self._engine)
        return stored | {"text": self._text.to_state()} if self._text.features else stored

    @classmethod
    def from_state(cls, stored: dict[str, Any]) -> Self:
        model = cls.__new__(cls)
        model._engine = state.from_state(stored)
        try:
            model._text = Text.from_state(stored.get("text"), model._engine.features)
        except (ValueError, LookupError) as error:
            raise ModelFileError(
                f"The stored text features are malformed ({error}). Restore the model from a copy."
            ) from None
        vars(model).update(vars(model._engine.settings))
        return model

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file in one step. A loaded model continues with identical decisions."""
        stored = self.to_state()
        self.from_state(stored)  # a file that would not open must not replace one that does
        storage.write(path, {"classifier": stored})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        document = storage.read(path)
        if "classifier" not in document:
            raise ModelFileError(
                f"{path} holds a model for each source, or features made from time. "
                "Open it with `stream_skel.Monitor.load`."
            )
        return cls.from_state(document["classifier"])
