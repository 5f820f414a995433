"""The rates stage's tuned numbers. Evidence is a log-likelihood ratio, in nats."""

from typing import NamedTuple


class Tuning(NamedTuple):
    opens_at: float = 12.0
    """Evidence that starts a surge. Chance reaches it about once in a million readings at the
    rate that is tested against, and far more rarely at the usual one."""
    ends_at: float = 6.0
    """Evidence of calm that ends a short one. About one thin attack in ten then pages twice."""
    short: int = 100
    """The gaps in a short surge. Each gap is a chance to end too soon, so the evidence needed
    grows with the logarithm of their number, and a long attack stays one alert."""
    margin: float = 1.3
    """The rate that is tested against, in usual rates: a seed gives the usual rate only roughly."""
    thin: float = 3.0
    """The rate that the test for a thin surge looks for, in rates tested against."""
    dense: float = 0.5
    """The share of readings that the test for a dense surge looks for."""
    dense_against: float = 0.05
    """The least share that it tests against, so that it needs six readings."""
    gap_memory: int = 64
    """Strange readings over which a surge's own rate is averaged."""

    usual_memory: int = 10_000
    """Calm readings over which the usual rate is learnt."""
    most_learnt: float = 3.0
    """How far the usual rate may rise over the seed's, so that an intruder cannot creep in."""

    clump_tail: float = 0.03
    """The share of the seed, by novelty, whose clumping is measured."""
    clump_reach: int = 16
    """Readings to either side that belong to a clump."""
    most_clumping: float = 6.0
    """So that one glitch in the seed cannot ask for endless evidence."""

    rare: float = 0.03
    """The share of the seed up to which a text feature's value is rare."""
    all_rare: float = 0.25
    """Where rare values together have more, as with names of hosts, none of them stands out.
    Only the values that the seed lacked are then counted, unless they too have more."""
    words: int = 128
    """The commonest values of a feature whose shares are kept."""

    kept: int = 24
    """A surge is described by its latest so many readings."""
    excuses: int = 64
    """The surges that were marked normal and are remembered, and the past ones that can be."""
    blamed: float = 0.25
    """The share of a reading's blame from which a feature's value must have been marked normal."""
    typical: float = 0.1
    """The share of a surge's readings that must blame a feature for it to be typical of it."""
    leeway: float = 0.5
    """How far past what was marked normal a value, in ranges, or a novelty is still like it."""


TUNING = Tuning()
