"""The tuned numbers of the shared model and its light sources."""

from typing import NamedTuple


class Tuning(NamedTuple):
    pooled_rows: int = 6_000
    """The seed rows from which the shared model learns: enough for a threshold at 1%."""
    compared_sources: int = 32
    """The sources that are compared with each other, so that each has rows enough in the pool."""
    population: int = 20
    """With so many short sources, a seed is a fair sample of the sources that are to come."""
    strange_words: float = 0.02
    """Sources agree on a text feature if under this share of rows has a word that no other has."""

    suspicious: float = 2.0
    """A light source with more recent strange readings than this gets alerts of its own."""
    forgiven: float = 0.02
    """What an ordinary reading takes off that count: twice the usual share of strange ones."""

    most_light: int = 20_000
    """The light sources that are remembered. Their state is then a few megabytes."""
    most_watched: int = 2_000
    """Those of them that may have alerts of their own."""
    most_announced: int = 1_000
    """Past so many light sources, a new one gets no event: it is a flood."""
    warmup_bytes: int = 100 << 20
    """The room for all of their warm-ups together."""
    sweep_every: int = 8_192
    """Light readings between two checks of those limits."""
    seniority: int = 64
    """Up to so many readings, each keeps a source remembered for a further `most_light` readings
    of others. So a flood of names that come once displaces its own kind first."""


TUNING = Tuning()
