"""The classifier's settings, checked."""

import numbers
from dataclasses import dataclass

import numpy as np

from stream_skel.clustering.partition import METHODS, partition
from stream_skel.errors import SkelError
from stream_skel.skeleton.bank import MAX_SLOTS

_RANGES = {
    "seed": (0, 2**32 - 1),
    "cr_capacity": (64, 65_536),
    "cr_period": (16, 10**9),
    "max_classes": (1, 2000),
    "max_proposals": (1, 1000),
    "max_skeletons": (2, MAX_SLOTS - 64),
}
_CHOICES = {
    "disturbance": ("full", "rotation"),
    "thresholds": ("auto", "pooled", "class"),
    "clusterer": METHODS,
}


@dataclass(frozen=True)
class Settings:
    false_alarm_rate: float
    disturbance: str
    seed: int
    thresholds: str
    clusterer: str
    cr_capacity: int
    cr_period: int
    max_classes: int
    max_proposals: int
    max_skeletons: int

    def __post_init__(self) -> None:
        rate = self.false_alarm_rate
        if not (isinstance(rate, numbers.Real) and 0 < rate <= 0.5):
            raise SkelError(f"false_alarm_rate is {rate!r}. Give a share above 0, at most 0.5.")
        object.__setattr__(self, "false_alarm_rate", float(rate))
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if not (isinstance(value, numbers.Integral) and low <= int(value) <= high):
                raise SkelError(f"{name} is {value!r}. Give a whole number from {low} to {high:,}.")
            object.__setattr__(self, name, int(value))
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise SkelError(f"{name} is {getattr(self, name)!r}. Give one of {choices}.")

    def cut(self, rows: np.ndarray, count: int) -> np.ndarray:
        """A quick clustering of finite `rows` into at most `count` parts."""
        return partition(rows, count, self.clusterer, self.seed)

    @property
    def by_class(self) -> bool:
        """Whether each class has a threshold of its own."""
        return self.thresholds == "class" or (self.thresholds, self.disturbance) == (
            "auto",
            "rotation",
        )
