"""The tuned numbers and limits of alerts. Lengths count a source's readings."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # When an alert is over
    first_hold: int = 12
    """An alert stays open for so long after its sensors are normal, in case they relapse."""
    hold_gaps: float = 1.5
    """Trouble that comes and goes is held open for this many of its gaps, and so is one episode."""
    returning: int = 72
    """A sensor whose trouble is back within this is taken to come and go."""
    longest_gap: int = 200
    """So is one that pages a third time with gaps up to this. Two may well be two faults."""

    # Which troubles are one incident
    spreading: int = 64
    """A sensor that starts to depart within this of the last to join is part of that incident."""
    involved: float = 0.4
    """So is one whose part in the alert's early signatures is this share of the worst sensor's."""
    membership: int = 1000
    """A sensor that has been normal for so long is no longer a part of an open alert."""
    gradual: int = 16
    """A sensor that leant for so long before its trouble came gradually."""
    developing: float = 1.25
    """Such a sensor joins an incident that has itself grown this many times since it opened."""
    slight: float = 1.5
    """So does one that is out by under so many limits, if both lean on other sensors."""
    lean_memory: int = 32
    """The readings over which a departure is averaged, to tell when a sensor started to depart."""
    leaning: float = 0.4
    """A sensor has started to depart when that average passes this share of its limit."""
    worse: float = 4.0
    """A blamed sensor that leaps to this many times its worst so far has a new trouble."""

    # How bad it is
    critical: float = 8.0
    """An alert is critical once a sensor is out by this many limits. It escalates again each time
    it has grown as many times."""
    mostly_strange: float = 0.5
    """A surge of strange words is critical once it is this share of what its source sends."""

    # Its name
    reviews: tuple[int, ...] = (8, 16, 32, 64, 96)
    """The ages at which an alert's name is reconsidered. After the last, the age doubles."""
    longest_review: int = 4096
    """The most between two reviews, so that the recorder still has what the trace lacks."""
    warming_look: int = 8
    """Where only a named fault pages, lasting trouble is looked up once in so many readings. A
    source that is unlike its old normal is in trouble all through its warm-up."""
    signed_at: tuple[int, ...] = (0, 16, 32, 64, 96)
    """The reviews whose signatures are kept beside the latest: as it paged, grew and settled."""
    onset: int = 8
    """The readings before an alert that may be faulty already, and so are no part of normal."""
    background: int = 320
    """The recorded readings of so long a span before those stand for normal."""
    thin: float = 0.15
    """Where at most this share of an alert's readings are strange, only they show its fault."""
    class_share: float = 0.2
    """A class is behind an alert if it has this share of the strange readings, not a stray few."""

    # What is remembered
    blamed: int = 5
    """The most sensors that an alert lists and traces."""
    lead: int = 24
    """A trace starts so long before its alert."""
    points: int = 72
    """The most points in a trace."""
    history: int = 50
    """The resolved alerts that each source remembers."""
    lone_history: int = 1_000
    """The same for a model with no `by`, which has memory to spare."""
    whole_traces: int = 5
    """Only the latest alerts keep every point of their traces; older ones keep one in four."""


TUNING = Tuning()
