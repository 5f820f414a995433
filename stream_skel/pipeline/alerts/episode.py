"""An open alert: which troubles belong to it, whom it blames, and when it is over."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.recorder import CELL
from stream_skel.pipeline.alerts.records import Blame, Figure, Moment
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library.signature import SUMMARY
from stream_skel.pipeline.stage import FIGURES, TROUBLES, Stretch, Surge
from stream_skel.storage import Document

_MENTIONED = 0.05  # the least share of a surge's strangeness for which a feature is blamed
_MAINLY = 0.25  # and that from which a later trouble in it is the same incident
_KINDS = 32  # classes, and labels, that one alert counts
# A state has these packed, so that it shares nothing with the live alert.
_PACKED = ("entry", "others", "members", "surging", "blames", "involved")


def number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def figure_of(kind: float, actual: float, usual: float) -> Figure | None:
    name = FIGURES[int(kind)]
    return (
        Figure(name, float(actual), float(usual))
        if name and math.isfinite(actual + usual)
        else None
    )


def at_reading(blame: Blame, stretch: Stretch, row: int, sensor: int) -> Blame:
    figure = None if stretch.figures is None else figure_of(*stretch.figures[row, sensor])
    actual, expected = number(stretch.actual[row, sensor]), number(stretch.expected[row, sensor])
    return replace(blame, actual=actual, expected=expected, figure=figure)


def with_shares(blames: list[Blame]) -> list[Blame]:
    """The worst few, with their sizes turned into shares of the blame."""
    total = sum(blame.share for blame in blames) or 1.0
    worst = sorted(blames, key=lambda blame: -blame.share)[: TUNING.blamed]
    return [replace(blame, share=round(blame.share / total, 3)) for blame in worst]


def _count(counts: dict[Any, int], names: Iterable[Any], ignored: Collection[Any]) -> None:
    for name, count in Counter(names).items():
        if name not in ignored and (name in counts or len(counts) < _KINDS):
            counts[name] = counts.get(name, 0) + count


class Episode(msgspec.Struct):
    """Sensors are given by their places. Lengths and moments count the source's readings."""

    entry: Entry
    joined_at: int
    """When the last sensor or surge joined."""
    review_at: int
    before: np.ndarray
    """A summary of the readings before it, against which its signature is taken."""
    stamps: np.ndarray
    cells: np.ndarray
    """Its trace so far, as `Points` of every sensor, since any may yet be blamed."""
    others: list[Label] = []
    """Classes that do not name it, such as those of the alerts that were open already."""
    members: dict[int, int | None] = {}
    """Its sensors, and since when each is normal; None while it is in trouble."""
    surging: list[int] = []
    """The keys of its surges that go on."""
    blames: dict[str, Blame] = {}
    """Here a share is the feature's worst departure, not yet divided by their sum."""
    involved: list[str] = []
    """The sensors that moved with it from the start, whether or not they passed their limits."""
    overtaken: bool = False
    """Whether a later alert has opened. From then on the readings show that one's trouble too."""
    settled: float = 0.0
    """Its worst departure at the last of its early reviews."""
    quiet_since: int | None = None
    announced: Label | None = None
    """The fault's name that its events last gave, and that its readings' decisions carry."""
    announced_by: int = 0
    """The version of the library in which that name was last sought."""
    escalates_at: float = TUNING.critical
    """The size at which it pages again."""

    @property
    def due(self) -> int:
        """The next reading at which it is reviewed or resolved, unless something changes."""
        if self.quiet_since is None:
            return self.review_at
        return min(self.review_at, self.quiet_since + self.entry.hold)

    def is_over(self, reading: int) -> bool:
        return self.quiet_since is not None and reading >= self.quiet_since + self.entry.hold

    def has_sensor(self, sensor: int, name: str, reading: int) -> bool:
        """A sensor that has long been normal again is free for a new trouble."""
        if self.surges_in(name):
            return True
        if sensor not in self.members:
            return bool(self.members) and name in self.involved
        since = self.members[sensor]
        return since is None or reading - since <= TUNING.membership

    def surges_in(self, name: str) -> bool:
        return bool(self.surging) and self._mainly_blames(name)

    def has_surge(self, surge: Surge) -> bool:
        same_class = surge.label is not None and self.entry.classes.get(surge.label, 0) > 0
        worst = next(iter(surge.blame), "")
        alike = self._mainly_blames(worst, surge.words.get(worst))
        return alike or (same_class and not self.members)

    def _mainly_blames(self, name: str, word: str | None = None) -> bool:
        """A surge also mentions what the usual strange readings among its own happen to blame."""
        blame = self.blames.get(name)
        if blame is None or blame.share < min(_MAINLY, self.size() / 2):
            return False
        return word is None or blame.word in (None, word)

    def words(self) -> dict[str, str | None]:
        """The text features that it mainly blames, with their values, if it blames no sensor."""
        names = [] if self.entry.sensors else filter(self._mainly_blames, self.blames)
        return {name: self.blames[name].word for name in names}

    def shows(self, sensors: np.ndarray, reading: int) -> bool:
        """Its sensors may be within their limits long before they are known to be back."""
        own = sensors[self.troubled()]
        is_out = (own["past"] > 0) | (reading - own["out_at"] <= TUNING.first_hold)
        return self.quiet_since is None and (not len(own) or bool(is_out.any()))

    def is_spreading(self, since: float) -> bool:
        """Whether what began at the reading `since` is a further effect of this incident."""
        return since <= self.joined_at + TUNING.spreading

    def reaches(self, since: float, reading: int) -> bool:
        """Whether trouble that began at `since`, after this had spread, may yet be its effect.

        One in many sensors takes longer to spread, and one that keeps worsening drags others along.
        """
        wide = since <= self.joined_at + TUNING.spreading * len(self.members)
        worsening = 0 < TUNING.developing * self.settled < self.size()
        return wide or (worsening and reading - since >= TUNING.gradual)

    def size(self) -> float:
        return max((blame.share for blame in self.blames.values()), default=0.0)

    def add_sensor(
        self, sensor: int, name: str, latest: np.void, trouble: int, now: Moment
    ) -> None:
        if sensor not in self.members:
            self.entry.sensors += [] if name in self.entry.sensors else [name]
            size = max(number(abs(latest["departure"])) or 1.0, 1.0)
            values = number(latest["actual"]), number(latest["expected"])
            self._blame(Blame(name, TROUBLES[abs(trouble)] or "limit", size, *values), now)
        self.members[sensor] = None

    def _blame(self, blame: Blame, now: Moment) -> None:
        """A feature that is blamed again keeps its first values."""
        first = self.blames.get(blame.name)
        if first is None:
            first = replace(
                blame, first_actual=blame.actual, first_expected=blame.expected, since=now
            )
        self.blames[blame.name] = replace(
            blame,
            first_actual=first.first_actual,
            first_expected=first.first_expected,
            since=first.since,
        )

    def add_surge(self, surge: Surge, trouble: str, now: Moment) -> None:
        """Sensors in trouble say more than a surge does, so it is blamed only without them."""
        entry = self.entry
        if surge.key not in self.surging:
            self.surging.append(surge.key)
            entry.surges = [*entry.surges[-_KINDS:], surge.key]
            self.joined_at = now.reading if not self.blames else self.joined_at
        entry.sender = surge.sender or entry.sender
        if self.members:
            return
        if surge.label is not None:
            entry.classes = {surge.label: 1}
        for place, (name, share) in enumerate(surge.blame.items()):
            if place and share < _MENTIONED:
                break
            blame = Blame(name, "rate", share, word=surge.words.get(name))
            if name in surge.values:
                actual, expected = map(number, surge.values[name])
                blame = Blame(name, trouble, share, actual, expected)
                entry.sensors += [] if name in entry.sensors else [name]
            self._blame(blame, now)

    def note_quiet(self, troubled: np.ndarray, reading: int) -> None:
        """Follow its sensors' return to normal, and lengthen the hold after each relapse."""
        for sensor, since in self.members.items():
            if since is None and not troubled[sensor]:
                self.members[sensor] = reading
        if not (self.surging or None in self.members.values()):
            self.quiet_since = reading if self.quiet_since is None else self.quiet_since
        elif self.quiet_since is not None:
            self.entry.hold = max(self.entry.hold, hold_for(reading - self.quiet_since))
            self.quiet_since = None

    def tally(
        self, stretch: Stretch, rows: slice, sensors: Sequence[str], healthy: Collection[Label]
    ) -> None:
        """Take in rows over which no trouble starts or ends."""
        entry, troubled = self.entry, self.troubled()
        if troubled:
            sizes = np.abs(stretch.departure[rows, troubled])
            sizes[~np.isfinite(sizes)] = 0
            for sensor, row in zip(troubled, (rows.start + sizes.argmax(0)).tolist(), strict=True):
                blame, size = self.blames[sensors[sensor]], abs(stretch.departure.item(row, sensor))
                if blame.share < size < math.inf:
                    blame = at_reading(replace(blame, share=size), stretch, row, sensor)
                trouble = TROUBLES[abs(stretch.trouble[rows.stop - 1, sensor])]
                self.blames[blame.name] = replace(blame, trouble=trouble or blame.trouble)
            if entry.fault is None and not self.overtaken:
                strange = stretch.labels[rows][stretch.flagged[rows]]
                _count(entry.classes, strange.tolist(), self.others)
        if stretch.given is not None and self.quiet_since is None and not self.overtaken:
            _count(entry.labels, stretch.given[rows], {None, *healthy})

    def troubled(self) -> list[int]:
        return [sensor for sensor, since in self.members.items() if since is None]

    def worst(self, name: str) -> float:
        """A sensor's largest departure in this alert."""
        return self.blames[name].share if name in self.blames else 0.0

    def most_blamed(self) -> list[Blame]:
        """Over its whole length, each at its worst."""
        return with_shares(list(self.blames.values()))

    def to_state(self) -> Document:
        return msgspec.structs.asdict(self) | {
            key: msgspec.msgpack.encode(getattr(self, key)) for key in _PACKED
        }

    @classmethod
    def from_state(cls, state: Document, sensors: Sequence[str]) -> "Episode":
        unpacked = {key: msgspec.msgpack.decode(state[key]) for key in _PACKED}
        episode = msgspec.convert(state | unpacked, cls)
        episode.before = episode.before[:, [0, 1, -1]]  # format 2 also had the signed departure
        points, d = len(episode.stamps), len(sensors)
        shapes = episode.before.shape, episode.stamps.shape, episode.cells.shape
        blamed = all(sensors[sensor] in episode.blames for sensor in episode.members)
        if shapes != ((*SUMMARY, d), (points, 3), (points, d, CELL)) or not blamed:
            raise ValueError("an open alert of other sensors")
        return episode


def hold_for(gap: int) -> int:
    """The hold of an alert whose trouble came back after `gap` normal readings."""
    return max(int(TUNING.hold_gaps * min(gap, TUNING.longest_gap)), TUNING.first_hold)
