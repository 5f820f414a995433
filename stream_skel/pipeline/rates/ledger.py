"""All that the rates stage remembers of one source."""

from itertools import chain
from typing import Any

import msgspec

from stream_skel.model.records import Label
from stream_skel.model.words import Word
from stream_skel.pipeline.rates.likeness import Likeness
from stream_skel.pipeline.rates.rare_words import RareWords
from stream_skel.pipeline.rates.strange import Strange
from stream_skel.pipeline.rates.track import Share, Surging, Track
from stream_skel.pipeline.rates.tuning import TUNING


class Ledger(msgspec.Struct):
    usual: Share
    """The share of healthy readings that are strange."""
    clumping: float = 1.0
    tracks: dict[Label | None, Track] = {}
    """One for each alerting class. That of None pools the unknown readings with those of
    proposals that have no surge of their own, since an attack is spread over both at first."""
    rare: dict[int, RareWords] = {}
    """By a text feature's place."""
    surges: int = 0
    """So far."""
    past: dict[int, Likeness] = {}
    """The latest surges that are over, by key."""
    excuses: dict[int, Likeness] = {}
    """The surges that were marked normal."""
    cut_short: list[int] = []
    """The surges that a command ended, of which the alerts hear with the next reading."""
    microseconds: int = 0
    """How long the readings have lasted, where trouble must last a duration."""

    def track(self, name: Label | None, at: int, seeded: float = 0.0) -> Track:
        """The track of a class, which starts at the reading count `at` if it is new."""
        return self._track(self.tracks, name, at, seeded)

    def word_track(self, place: int, kind: Word, at: int) -> Track:
        return self._track(self.rare[place].tracks, kind, at, self.rare[place].shares[kind])

    def _track(self, tracks: dict[Any, Track], key: Any, at: int, seeded: float) -> Track:
        if key not in tracks:
            tracks[key] = Track(usual := max(seeded, self.usual), usual, at, at)
        return tracks[key]

    def rename(self, name: Label, new_name: Label | None, *, healthy: bool) -> None:
        """Follow a class to its new name, which is None if the class is gone or `healthy`."""
        track = self.tracks[name]
        for place, word in enumerate(track.words if healthy else ()):
            if place in self.rare:
                self.rare[place].call_common(word)
        heir = self.tracks.get(new_name)
        if new_name is not None and (heir is None or (track.surge and not heir.surge)):
            self.tracks[new_name] = self.tracks.pop(name)
        elif not track.surge:  # a surge ends by itself, as its readings stop
            del self.tracks[name]

    def is_excused(self, reading: Strange) -> bool:
        return any(excuse.covers(reading) for excuse in self.excuses.values())

    def surging(self) -> list[tuple[Track, Surging]]:
        tracks = chain(self.tracks.values(), *(r.tracks.values() for r in self.rare.values()))
        return [(track, track.surge) for track in tracks if track.surge]

    def end_surge(self, track: Track, at: int) -> None:
        assert track.surge is not None
        if track.surge.told:
            self.past[track.surge.key] = track.surge.likeness
            keep_latest(self.past)
        track.reset(at)

    def cut(self, track: Track, surge: Surging) -> None:
        """End a surge between two readings. If it goes on, it must gather its evidence anew."""
        self.cut_short += [surge.key] * surge.told
        self.end_surge(track, track.last)


def keep_latest(likenesses: dict[int, Likeness]) -> None:
    for key in list(likenesses)[: -TUNING.excuses]:
        del likenesses[key]
