"""All that the rates stage remembers of one source."""

from itertools import chain
from typing import Self

import msgspec

from stream_skel.model.inputs import plain
from stream_skel.model.records import Label
from stream_skel.model.words import Word
from stream_skel.pipeline.rates.likeness import Likeness
from stream_skel.pipeline.rates.rare_words import RareWords
from stream_skel.pipeline.rates.strange import Strange
from stream_skel.pipeline.rates.track import Surging, Track
from stream_skel.pipeline.rates.tuning import TUNING


class Ledger(msgspec.Struct):
    usual: float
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
        if name not in self.tracks:
            usual = max(seeded, self.usual * (1 if name is None else TUNING.class_share))
            self.tracks[name] = Track(usual, usual, at, at)
        return self.tracks[name]

    def word_track(self, place: int, kind: Word, at: int) -> Track:
        rare = self.rare[place]
        if kind not in rare.tracks:
            usual = max(rare.shares[kind], self.usual * TUNING.class_share)
            rare.tracks[kind] = Track(usual, usual, at, at)
        return rare.tracks[kind]

    def rename(self, name: Label, new_name: Label | None, *, healthy: bool) -> None:
        """Follow a class to its new name, which is None if the class is gone or `healthy`."""
        track = self.tracks.get(name)
        if track is None or new_name == name:
            return
        for place, word in enumerate(track.words if healthy else ()):
            if place in self.rare:
                self.rare[place].call_common(word)
        heir = self.tracks.get(new_name)
        if new_name is not None and (heir is None or (track.surge and not heir.surge)):
            self.tracks[new_name] = self.tracks.pop(name)
        elif track.surge:  # which ends by itself, as its readings stop
            track.surge.orphan = True
        else:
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
            keep_latest(self.past, TUNING.answerable)
        if track.surge.orphan:
            self.tracks = {name: other for name, other in self.tracks.items() if other is not track}
        track.reset(at)

    def cut(self, track: Track, surge: Surging) -> None:
        """End a surge between two readings. If it goes on, it must gather its evidence anew."""
        self.cut_short += [surge.key] * surge.told
        self.end_surge(track, track.last)

    def packed(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=plain)

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        ledger = msgspec.msgpack.decode(packed, type=cls)
        rates = [ledger.usual, *(track.seeded for track in ledger.tracks.values())]
        if not all(0 < rate <= 1 for rate in rates):
            raise ValueError("a usual rate that is no share")
        return ledger


def keep_latest(likenesses: dict[int, Likeness], count: int) -> None:
    for key in list(likenesses)[:-count]:
        del likenesses[key]
