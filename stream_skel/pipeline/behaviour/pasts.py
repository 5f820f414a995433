"""What is usual at each hour of the day, for the fleet and for each source that has a past.

This judges nothing. It is the unit in which a source's counts are put before the fleet's normal.
"""

from collections.abc import Container, Iterable

import msgspec
import numpy as np

from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.normal.clock import DAY
from stream_skel.pipeline.saved import fill
from stream_skel.readings.times import SECOND
from stream_skel.storage import Document


class Tally(msgspec.Struct):
    """Readings of m measures, summed by the hour of the day."""

    readings: np.ndarray
    """(DAY,)"""
    logs: np.ndarray
    """(DAY, m) sums of logarithms, in which one burst weighs little."""
    since: int = 0
    """When it began, by the fleet's clock."""

    @classmethod
    def empty(cls, measures: int, since: int = 0) -> "Tally":
        return cls(np.zeros(DAY), np.zeros((DAY, measures)), since)

    @classmethod
    def of(cls, counts: np.ndarray, hours: np.ndarray) -> "Tally":
        (tally := cls.empty(counts.shape[1])).add(counts, hours)
        return tally

    def add(self, counts: np.ndarray, hours: np.ndarray) -> None:
        np.add.at(self.readings, hours, 1)
        np.add.at(self.logs, hours, np.log1p(counts / TUNING.small_count))

    def means(self) -> np.ndarray:
        """Zero at an hour with no reading."""
        return TUNING.small_count * np.expm1(self.logs / np.maximum(self.readings, 1)[:, None])


def _with_neighbours(hourly: np.ndarray) -> np.ndarray:
    """An hour also allows what the two beside it do, since work starts early or late."""
    return np.max([np.roll(hourly, shift, axis=0) for shift in (-1, 0, 1)], axis=0)


class Pasts:
    def __init__(self, measures: int) -> None:
        self.fleet = np.zeros((DAY, measures))
        self.own: dict[str, np.ndarray] = {}
        self.gathering: dict[str, Tally] = {}

    def learn_fleet(self, tally: Tally) -> None:
        """An hour that the seed lacks is taken to be as busy as any."""
        self.fleet = tally.means()
        self.fleet[tally.readings == 0] = self.fleet.max(axis=0)

    def _smooth(self, tally: Tally) -> np.ndarray:
        """The fleet's day at one source's size, and no less than what it does all day long.

        That has so few numbers of its own that it fits the next day about as well as this one.
        """
        means, day = tally.means(), self.fleet + 1  # a measure that is mostly zero has no rhythm
        size = (tally.readings @ means) / (tally.readings @ day)
        return np.maximum(_with_neighbours(size * day), np.median(means, axis=0))

    def held_out(self, counts: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """What each half of one source's readings says is usual at those of the other half."""
        early, late = slice(len(hours) // 2), slice(len(hours) // 2, None)
        days = [self._smooth(Tally.of(counts[half], hours[half])) for half in (late, early)]
        return np.vstack([days[0][hours[early]], days[1][hours[late]]])

    def learn(self, name: str, tally: Tally) -> None:
        """Its own hours count too, as those of someone who works at night."""
        usual = np.maximum(self._smooth(tally), _with_neighbours(tally.means()))
        self.own[name] = usual.astype(np.float32)
        self.gathering.pop(name, None)

    def allow(self, name: str, counts: np.ndarray, hours: np.ndarray) -> None:
        """Take even the highest of these as usual at its hour, as for a nightly backup."""
        np.maximum.at(peaks := np.zeros_like(self.own[name]), hours, counts)
        self.own[name] = np.maximum(self.own[name], _with_neighbours(peaks))

    def of_strangers(self) -> np.ndarray:
        return _with_neighbours(self.fleet)

    def has_room(self) -> bool:
        return len(self.own) + len(self.gathering) < TUNING.most_pasts

    def gather(self, busy: Iterable[str], now: int) -> None:
        """Begin a past for each of these sources that has none."""
        for name in busy:
            if name not in self.own and name not in self.gathering and self.has_room():
                self.gathering[name] = Tally.empty(self.fleet.shape[1], now)

    def ripen(self, now: int, alerting: Container[str | None]) -> list[str]:
        """Give their pasts to the sources that have gathered for long enough, and name them."""
        ripe = [
            name
            for name, tally in self.gathering.items()
            if now - tally.since >= TUNING.gathering * SECOND
            and tally.readings.sum() >= TUNING.own_readings
            and name not in alerting
        ]
        for name in ripe:
            self.learn(name, self.gathering[name])
        return ripe

    def forget(self, name: str) -> None:
        self.own.pop(name, None)
        self.gathering.pop(name, None)

    def to_state(self) -> Document:
        gathering = {
            name: [tally.readings.copy(), tally.logs.copy(), tally.since]
            for name, tally in self.gathering.items()
        }
        return {"fleet": self.fleet, "own": dict(self.own), "gathering": gathering}

    def restore(self, state: Document) -> None:
        """The sources that it has already stay."""
        fill(self.fleet, state["fleet"])
        for name, usual in state["own"].items():
            fill(self.own.setdefault(name, np.zeros(self.fleet.shape, np.float32)), usual)
        for name, (readings, logs, since) in state["gathering"].items():
            self.gathering[name] = tally = Tally.empty(self.fleet.shape[1], int(since))
            fill(tally.readings, readings)
            fill(tally.logs, logs)
