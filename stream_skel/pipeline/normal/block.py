"""Some sensors that are judged together, with their skeletons, their limits and their CR."""

import copy
from typing import Any

import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.normal import clock, learning, limits
from stream_skel.pipeline.normal.channels import VIEW
from stream_skel.pipeline.normal.judging import Readings, Verdicts, judge
from stream_skel.pipeline.normal.layout import CHANNEL, HEAD, SENSOR, Bank, Work
from stream_skel.pipeline.normal.tuning import CHANNELS, CLOCK, LEVEL, STAY, TUNING, UNREST
from stream_skel.pipeline.normal.unexplained import Unexplained
from stream_skel.pipeline.stage import TROUBLES
from stream_skel.storage import Document

_OF_ITS_OWN = np.isin(VIEW, (LEVEL, CLOCK, STAY, UNREST))
"""The channels that owe nothing to the other sensors."""
_DERIVED = ("skeletons", "precisions")
_SHAPES = (
    "means",
    "covariances",
    "axes",
    "eigenvalues",
    "precisions",
    "least",
    "jitters",
    "leeway",
)
"""The arrays of a bank that only learning changes in place."""


class Block:
    def __init__(
        self, places: np.ndarray, sensors: np.ndarray, bank: Bank, floors: np.ndarray, lag: int
    ) -> None:
        self.places = places
        """Of its sensors among the source's."""
        self.sensors, self.floors, self.lag = sensors, floors, lag
        self.words = len(floors) - len(sensors) - lag
        """How many flags of context it takes: all of its source's, or none."""
        self.head, self.point = np.zeros(1, HEAD), np.zeros(len(floors))
        self.head["reach"] = np.sqrt(TUNING.far / len(floors) + 3)  # until a seed shows better
        self.channels = np.zeros((len(sensors), len(CHANNELS)), CHANNEL)
        limits.switch_off(self.channels, slice(None))
        self.profile = np.zeros((0, len(sensors), 4), np.float32)
        """(hours of the week, d, 4) as `clock` has it; empty if the clock matters to no sensor."""
        self._cr = Unexplained.empty(1, len(floors), len(sensors))
        self.set_bank(bank)

    def set_bank(self, bank: Bank) -> None:
        self.bank, self.work = bank, Work.empty(*bank.means.shape)
        self.head["nearest"] *= self.head["nearest"] < len(bank.skeletons)
        self.sensors["later"] *= self.sensors["later"] <= len(bank.skeletons)

    def end_trouble(self, which: int | slice) -> None:
        """Of these sensors, with all that it waits for."""
        for name in ("trouble", "leap", "owed", "by_load", "later"):
            self.sensors[name][which] = 0

    def set_profile(self, j: int, profile: np.ndarray) -> None:
        if not len(self.profile):
            self.profile = np.full((clock.WEEK, *self.profile.shape[1:]), np.nan, np.float32)
        self.profile[:, j] = profile

    @property
    def cr(self) -> Unexplained:
        return self._cr.take(slice(int(self.head["unexplained"][0])))

    @cr.setter
    def cr(self, readings: Unexplained) -> None:
        """There is always room for one more."""
        if (count := len(readings.stamps)) >= TUNING.cr:
            readings = readings.thinned(count := TUNING.cr * 3 // 4, self.channels)
        self._cr = readings.with_room(min(2 * count + 1, TUNING.cr))
        self.head["unexplained"] = count

    def judge(self, readings: Readings, verdicts: Verdicts) -> None:
        """Decide on readings of its own sensors, and learn from them."""
        row = -1
        while (row := judge(*self.arguments(readings, verdicts), row + 1)) < len(readings.values):
            self.attend()

    def arguments(self, readings: Readings, verdicts: Verdicts) -> tuple[Any, Any, Any, Any, Any]:
        """All that the kernel `judge` takes but its first row."""
        own = self.head, self.sensors, self.channels, self.point, self.profile
        state = *own, *self._cr, self.floors
        return tuple(readings), tuple(self.bank), tuple(self.work), state, tuple(verdicts)

    def attend(self) -> bool:
        """Do what that kernel has stopped for. Returns whether it needs new arguments."""
        if self.head["unexplained"] == len(self._cr.stamps):
            self.cr = self._cr
            return True
        nearest = int(self.head["nearest"][0])
        learning.decompose(self.bank, self.floors, slice(nearest, nearest + 1))
        return False

    def copy(self) -> "Block":
        """One that may judge and be answered, but must not learn: it has the same shapes."""
        new, arrays = copy.copy(self), self.bank._asdict()
        for name in ("head", "sensors", "channels", "point"):
            setattr(new, name, getattr(self, name).copy())
        new.bank = Bank(*(a if name in _SHAPES else a.copy() for name, a in arrays.items()))
        new.cr = self.cr
        return new

    def share_shapes(self, other: "Block") -> None:
        """Hold only once what is still the same in a copy and its original."""
        theirs = {name: getattr(other.bank, name) for name in _SHAPES}
        if all(np.array_equal(getattr(self.bank, name), a) for name, a in theirs.items()):
            self.bank, self.work = self.bank._replace(**theirs), other.work

    def only(self, some: np.ndarray) -> "Block":
        """Some of its sensors alone. One that leant on the rest keeps only its own limits."""
        old = self.bank.take(self.bank.skeletons["taught"] == 0)
        bank = Bank.empty(len(old.skeletons), len(some), len(some))
        bank.skeletons[:], bank.means[:] = old.skeletons, old.means[:, some]
        bank.covariances[:] = old.covariances[:, some][:, :, some]
        bank.jitters[:] = old.jitters[:, some]
        learning.settle(bank, self.floors[some])
        block = Block(self.places[some], self.sensors[some], bank, self.floors[some], 0)
        block.channels[:], block.profile = self.channels[some], self.profile[:, some].copy()
        for sensor, channels in zip(block.sensors, block.channels, strict=True):
            if len(some) < len(self.places) and (sensor["related"] or sensor["follows"]):
                sensor["related"] = sensor["follows"] = 0
                limits.switch_off(channels, ~_OF_ITS_OWN)
        block.sensors["started"] = 0
        block.end_trouble(slice(None))
        return block

    def to_state(self) -> Document:
        bank = {name: a.copy() for name, a in self.bank._asdict().items() if name not in _DERIVED}
        return bank | {
            "places": self.places,
            "floors": self.floors,
            "lag": self.lag,
            "point": self.point.copy(),
            "profile": self.profile,
            "cr": [array.copy() for array in self.cr],
            **{name: saved.by_name(records) for name, records in self._records().items()},
        }

    def _records(self) -> dict[str, np.ndarray]:
        own = {"head": self.head, "sensors": self.sensors, "channels": self.channels}
        return own | {"skeletons": self.bank.skeletons}

    @classmethod
    def from_state(cls, state: Document, words: int) -> "Block":
        """Kernels check no bounds, so every shape and index is checked here."""
        (k, width), (d,), lag = state["means"].shape, state["places"].shape, int(state["lag"])
        if lag not in (0, d) or width - d - lag not in (0, words) or not (k and d):
            raise ValueError("skeletons of other columns")
        bank = Bank.empty(k, width, d)
        block = cls(np.zeros(d, np.intp), np.zeros(d, SENSOR), bank, np.zeros(width), lag)
        if len(state["profile"]):
            block.set_profile(0, np.zeros(1))
        arrays: dict[str, Any] = {n: a for n, a in bank._asdict().items() if n not in _DERIVED}
        arrays |= {name: getattr(block, name) for name in ("places", "floors", "point", "profile")}
        for name, array in arrays.items():
            saved.fill(array, state[name])
        for name, records in block._records().items():
            saved.fill_by_name(records, state[name])
        block.cr = Unexplained.from_state(state["cr"], width, d)
        indexes = [
            (block.head["nearest"], k),
            (block.sensors["way"], k),
            (block.sensors["later"], k + 1),
            (block.sensors["trouble"], len(TROUBLES)),
            *((block.sensors[name], len(CHANNELS)) for name in ("worst", "watched")),
        ]
        if not all({*values.tolist()} <= {*range(count)} for values, count in indexes):
            raise ValueError("an unknown skeleton, channel or kind of trouble")
        sizes = (
            bank.eigenvalues,
            bank.leeway,
            block.head["reach"],
            block.sensors["scale"],
            *(block.channels[s] for s in ("above", "below")),
        )
        if not all((each > 0).all() for each in sizes):
            raise ValueError("a scale or a limit that is no number")
        learning.publish(bank)
        return block
