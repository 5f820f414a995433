"""The tuned numbers of the expectation. Lengths count a sensor's own readings.

A *width* is that of a channel's envelope, the range that it kept to in the seed. A channel's
*wander* is the share of its variance that lay between eight stretches of the seed.
"""

from typing import NamedTuple


class Channel(NamedTuple):
    memory: float
    """The readings over which it is smoothed."""
    margin: float
    """How many widths past its envelope it may go, if the seed showed it steady."""
    distrust: float
    """Further widths for each unit of the odds of its wander: such a seed shows only a part."""


JUMP, RELATION, LEVEL, NOISE = range(4)
CHANNELS = (
    Channel(memory=1.0, margin=0.6, distrust=0.0),  # its slow part is taken off, so it is steady
    Channel(memory=16.0, margin=0.75, distrust=3.0),
    Channel(memory=16.0, margin=1.2, distrust=2.5),  # levels leave a seed's range most readily
    Channel(memory=32.0, margin=1.3, distrust=3.5),  # a size, so its upper tail is long
)


class Tuning(NamedTuple):
    # The relations between sensors
    folds: int = 4
    """Limits come from contiguous held-out parts, since neighbours would vouch for each other."""
    ridge: float = 0.003
    """The share of a sensor's variance that the others are never trusted to explain."""
    block: int = 128
    """A sensor is predicted from at most this many, which keeps the cost linear in wide data."""
    knee: float = 0.01
    """Past this quantile of the seed, at either end, a value counts logarithmically."""
    softness: float = 1.5
    """The scale of that logarithm, in ranges between the knees."""

    # Limits
    tail: float = 0.001
    """The share of the seed that lies outside an envelope, at either end."""
    coarse: float = 0.1
    """The share of its values' wider gaps that is added to a sensor's envelopes at least."""
    stretches: int = 8
    widest_margin: float = 20.0
    """Even a level that wandered throughout its seed pages this many widths away."""
    growth: float = 1.0
    """After n readings, a quiet source's envelopes may grow by this over n widths a reading."""
    most_growth: float = 1.5
    """They stop at this multiple of their first width, or a slow ramp would carry them along."""
    coarse_growth: float = 7.0
    """Both get this many resolutions more, since a coarse sensor may come to rest a step away."""
    settling: int = 16
    """The first readings of a run, in which the channels have yet to settle."""
    run_up: int = 100
    """The readings before a fold from which its channels start."""
    most_cells: int = 2_000_000
    """A longer seed's channels are sampled, to bound memory."""

    # Trouble
    baseline_memory: float = 16.0
    """A jump is measured from the mean of this many readings before it."""
    quick_wander: float = 10.0
    """The leeway of a held jump grows by this many of its sensor's reaches in each stretch."""
    flagrant: float = 4.0
    """Unless it passed its limit by this many limits,"""
    slow_wander: float = 3.0
    """and then by this many reaches times the root of the stretches."""
    gap: float = 16.0
    """After this many usual intervals with no reading, the last baseline says nothing."""
    vast: float = 2.0
    """A jump this many of the relation's widths past its limit is never put down to wander."""
    opens_at: float = 2.5
    """The evidence at which trouble begins. A reading adds at most 1, so two never suffice."""
    steepness: float = 6.0
    """A reading adds this times its share past the limit, so a bare crossing must last longer."""
    fading: float = 0.5
    """The evidence lost by a reading that is itself inside its limits."""
    calm: int = 18
    """The readings inside every limit after which trouble ends."""
    other_mode: float = 0.05
    """What such a reading counts for in another mode than the trouble's."""
    rare_mode: float = 0.15
    """Trouble in a mode with less of the seed than this may end in any other."""
    lingering: float = 2.0
    """A channel falls at once to this many limits when its cause ends, so alerts end promptly."""
    noisiest: float = 4.0
    """A step counts for at most this many times the limit of noise, so a blip is no noise."""
    slow: int = 48
    """Trouble is drift if it took longer than this from the envelope to the limit."""
    far_back: float = 0.5
    """A return to the seed's normal from this share of a jump's limit away is a repair."""
    absurd: float = 20.0
    """A value this many ranges away is blamed on the sensor itself."""

    relief: float = 0.4
    """A slow channel must come this many widths inside its limit, so that trouble does not flap."""
    drift_relief: float = 1.1
    """After a creep it must come further, since noise alone first carried it over the limit."""
    nearly_as_far: float = 0.8
    """A sensor with this share of the worst one's error shares the blame."""
    related: float = 0.25
    """The others must explain this share of a sensor's variance, or it is judged alone: a weak
    slope is often chance, and misleads once the sensor that it rests on has wandered."""
    drift_memory: float = 512.0
    """The readings over which the drift in a source's status is averaged."""

    # Answers
    room: float = 0.25
    """What was called normal may come back this much larger, but a worse departure pages."""
    wandering_room: float = 1.0
    """The same for a sensor that wanders, whose false page shows that its seed was too short."""
    spells: int = 256
    """The spells of trouble that are remembered for answers, and 32 more for each sensor."""
    answers: int = 256
    """The answers that can be taken back. Older ones stay in force."""

    # Time order, wander and modes
    fewest_readings: int = 100
    """A shorter seed cannot show that neighbouring readings are alike."""
    alike: float = 0.25
    """They are if their correlation is over this, and over `beyond_chance` standard errors."""
    beyond_chance: float = 6.0
    wanders: float = 0.1
    """A level with more wander than this is not expected to stay in its seed's range."""
    leap: float = 6.0
    """A step this many times the usual is a switch between modes, and no part of a wander."""
    explains: float = 0.1
    """Labels or a text mode matter to a sensor if they explain this share of its variance."""
    too_short: float = 0.5
    """With more wander than this, the summary warns that the seed is too short."""
    surveyed: int = 32
    """The sources whose seeds tell which sensors wander in the whole fleet."""
    most_modes: int = 12
    """A text feature with more values than this is no context."""
    fewest_in_mode: int = 20
    sparse: float = 0.5
    """A mode's word that this share of the seed's rows lack holds until the next."""
    furthest_vote: float = 25.0
    """The most that one sensor adds to a reading's squared distance from a mode."""
    shortest_stay: int = 50
    """One sensor alone that changes class more often than this is only coarse, and has no modes."""
    modes_apart: float = 8.0
    """The standard deviations between found classes at which no reading falls between them."""


TUNING = Tuning()
