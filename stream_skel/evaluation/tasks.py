"""Labelled readings, cut into a seed batch and a stream whose labels the model never sees."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stream_skel.errors import SkelError, some_of
from stream_skel.model.records import Label

LEAST_CLASS = 30
_HIDDEN_SHARE = 0.4
_MOST_SEED = 1_500
_ARRIVALS = (0.2, 0.6)  # the first and last new class arrive this far into the stream


@dataclass(frozen=True)
class Labelled:
    """Readings with their true classes."""

    features: tuple[str, ...]
    rows: np.ndarray
    """(n, d) float64; NaN is a missing value."""
    labels: np.ndarray
    """(n,) objects."""
    words: dict[str, np.ndarray] = field(default_factory=dict)
    """(n,) objects for each text feature. Only the trials in time order use them."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: slice | np.ndarray) -> "Labelled":
        words = {name: column[index] for name, column in self.words.items()}
        return Labelled(self.features, self.rows[index], self.labels[index], words)

    def frame(self) -> pd.DataFrame:
        """The features, without the labels."""
        return pd.DataFrame(self.rows, columns=list(self.features)).assign(**self.words)

    def among(self, classes: Collection[Label]) -> np.ndarray:
        return np.array([label in classes for label in self.labels], bool)

    def dicts(self) -> list[dict[str, float]]:
        return [dict(zip(self.features, row, strict=True)) for row in self.rows.tolist()]

    def sample(self, size: int, rng: np.random.Generator) -> "Labelled":
        """At most `size` readings, in random order."""
        return self[rng.choice(len(self), min(size, len(self)), replace=False)]


@dataclass(frozen=True)
class Task:
    """A seed to bootstrap from, and the stream on which the model is then scored."""

    seed: Labelled
    stream: Labelled

    @property
    def known(self) -> set[Label]:
        return set(self.seed.labels)

    @property
    def new(self) -> np.ndarray:
        """Which of the stream's readings are of a class that the seed lacks."""
        return ~self.stream.among(self.known)

    def quiet(self) -> "Task":
        """The same, with nothing new in the stream."""
        return Task(self.seed, self.stream[~self.new])


def hide_classes(
    sample: Labelled,
    rng: np.random.Generator,
    hidden: Collection[Label] = (),
    normal: Collection[Label] = (),
    least: int = LEAST_CLASS,
) -> Task:
    """Keep some classes of a shuffled sample out of the seed, and let them arrive one by one.

    Unless `hidden` names them, two fifths of the classes are drawn, never a `normal` one. A class
    with fewer than `least` readings takes no part.
    """
    sizes = Counter(sample.labels)
    classes = [label for label, size in sizes.most_common() if size >= least]
    if len(classes) < 2:
        raise SkelError(
            f"Hiding a class takes two classes of {least} readings or more, and the "
            f"{len(sample):,} readings used have {len(classes)}. Give more of each class, or "
            "raise --rows."
        )
    for label in hidden:
        if label not in classes:
            raise SkelError(
                f"{label!r} has {sizes[label]} of the {len(sample):,} readings used, and a hidden "
                f"class needs {least}. Raise --rows, or hide one of {some_of(classes, repr)}."
            )
    choices = [label for label in classes if (label in hidden if hidden else label not in normal)]
    count = len(choices) if hidden else round(_HIDDEN_SHARE * len(classes))
    arriving = [choices[i] for i in rng.permutation(len(choices))[:count]]
    if not 0 < len(arriving) < len(classes):
        raise SkelError(
            f"{'All' if arriving else 'None'} of {some_of(classes, repr)} would be hidden, and no "
            f"other class has {least} readings. Name some of them, but not all, with --hide."
        )
    return _arrange(sample[sample.among(set(classes))], arriving, rng)


def _arrange(sample: Labelled, arriving: list[Label], rng: np.random.Generator) -> Task:
    earliest = dict(zip(arriving, np.linspace(*_ARRIVALS, len(arriving)), strict=True))
    known = ~sample.among(earliest)
    seeded = known & (known.cumsum() <= min(_MOST_SEED, known.sum() // 2))
    stream = sample[~seeded]
    times = rng.uniform([earliest.get(label, 0.0) for label in stream.labels], 1.0)
    return Task(sample[seeded], stream[times.argsort()])
