"""The tuned numbers of the normal. Lengths count a sensor's own readings.

A *view* is one way of looking at a sensor, and a *channel* is a view smoothed over some readings.
A channel's *envelope* is the range that it kept to in the seed, and margins are in its widths.
"""

from typing import NamedTuple

VIEWS = ("spike", "jump", "relation", "level", "noise", "clock", "stay", "unrest")
SPIKE, JUMP, RELATION, LEVEL, NOISE, CLOCK, STAY, UNREST = range(len(VIEWS))


class Channel(NamedTuple):
    view: int
    memory: float
    """The readings over which it is smoothed."""
    margin: float
    """How far past its envelope it may go, if the seed showed it steady."""
    distrust: float = 3.0
    """A further margin, times the odds that its variance lay between the seed's stretches: a seed
    that wanders shows only a part of the wander."""
    scatter: float = 0.0
    """A further margin, times the distance from a typical stretch's extreme to the envelope: where
    the stretches disagree, the next may well go further than any."""


RECENT = 16
"""The readings that make a sensor's recent past."""
_QUICK = {"memory": RECENT, "margin": 0.75}
_SLOW = {"memory": 128, "margin": 2.5}
_SCATTER = 0.3
CHANNELS = (
    Channel(SPIKE, 1, margin=0.1, distrust=0, scatter=0.5),  # is strange, and no trouble
    Channel(JUMP, 1, margin=0.65, distrust=0, scatter=1.5),
    Channel(RELATION, 1, margin=0.45, distrust=6.0, scatter=_SCATTER),
    Channel(RELATION, **_QUICK, scatter=_SCATTER),
    Channel(LEVEL, **_QUICK),
    Channel(NOISE, 2 * RECENT, margin=1.0, scatter=_SCATTER),
    Channel(CLOCK, RECENT / 2, margin=1.0),
    Channel(STAY, 1, margin=1.0),
    Channel(RELATION, **_SLOW),
    Channel(LEVEL, **_SLOW),
    Channel(UNREST, **_SLOW, scatter=1.0),
)
# The places of some channels in that table. The slow ones are last.
OF_SPIKE, OF_JUMP, OF_READING, OF_RELATION, OF_LEVEL, OF_NOISE, OF_CLOCK, OF_STAY = range(8)
OF_SLOW_RELATION, OF_SLOW_LEVEL, OF_UNREST = range(8, len(CHANNELS))


class Tuning(NamedTuple):
    # A sensor's scale
    knee: float = 0.01
    """A sensor's range leaves out this share of its seed, at either end."""
    coarse: float = 0.12
    """The share of its values' wider gaps that a sensor's resolution is at least."""
    reach: float = 1.5
    """A seed's value counts as at most this many ranges outside the range, so none sets a slope."""

    # The skeletons
    block: int = 128
    """The most sensors that are judged together, which keeps the cost linear in wide data."""
    floor: float = 0.015
    """No skeleton trusts a sensor to within less than this share of its standard deviation,"""
    coarse_floor: float = 0.3
    """or, up to this share, less than half of its resolution."""
    vagueness: float = 0.1
    """The variance of one imagined reading that each skeleton has, so that a small one is wide."""
    tails: float = 4.0
    """A skeleton is a Student's t with these degrees of freedom, so it is unsure far from home."""
    most_skeletons: int = 16
    gain: float = 0.05
    """The nats a sensor by which more skeletons must predict held-out readings better."""
    sampled: int = 3000
    """The rows on which the skeletons are searched for."""
    passes: int = 3
    """Of refinement after the clustering. More gave no better pages."""
    folds: int = 4
    """Held-out parts are contiguous, since neighbours would vouch for each other."""
    most_cells: int = 2_000_000
    """A larger seed is sampled in stretches, to bound memory."""
    lag: float = 8.0
    """The memory of the recent means from which a sensor that lags the others is expected."""
    lag_gain: float = 0.2
    """Those are used if they cut the logarithm of some sensor's variance by this much,"""
    rows_a_lag: int = 60
    """and if each sensor has so many rows."""
    most_extra: int = 12
    """The most recent means, or words of one text feature: more columns allow fewer skeletons."""
    fewest_alike: int = 20
    """The readings that make a word, or a sensor's moves, worth learning from."""
    explains: float = 0.1
    """The share of a sensor's variance that counts: a text feature that explains it is a context,
    and a sensor that has it between the seed's stretches wanders."""
    step_share: float = 1 / 16
    """A skeleton's axes take a step when this share of its readings is new."""

    # Blame
    suspect: float = 4.0
    """The deviations past which some sensor is taken to be wrong, and set aside."""
    most_suspects: int = 3
    in_trouble: float = 20.0
    """What a sensor adds to its cost if it is in trouble already, or past its extremes."""
    tie: float = 6.0
    """A sensor whose cost is within this of the worst one's shares the blame."""

    # Limits
    tail: float = 0.0007
    """The share of the seed that lies outside an envelope, at either end."""
    strange_share: float = 0.5
    """The part of the false alarm rate that goes to whole readings' distances."""
    stretches: int = 8
    wander_room: float = 0.4
    """A sensor that the others nearly explain may wander from them by this share of its range,"""
    least_wander_margin: float = 1.25
    """or by this margin if that is more."""
    own_margin: float = 1.5
    """A skeleton's limits are so much wider than its own readings would give: they are few."""
    own_readings: float = 200.0
    """With so many of them, they weigh as much as the limits that the whole seed gives."""
    most_distrust: float = 6.0
    strangers: float = 1.15
    """Limits from many sources are so much wider, since one of them may stay at the very edge."""
    longest_tail: float = 4.0
    """The most by which a long upper tail multiplies the limits on its side."""
    burst: float = 0.9
    """The level of rare bursts is at most this share of the quick level's limit."""
    burst_memories: float = 3.0
    """Such a level takes at least so many of the slow level's memories to carry it to its limit."""
    whole_year: float = 300.0
    """A seed of so many days has shown the seasons, and gets no margin for distrust."""
    memories_in_seed: int = 12
    """A slow channel has limits only if the seed is so many times as long as its memory."""
    cancels: float = 0.6
    """A sensor's jumps are taken less its expected value's only if that leaves under this share."""
    growth: float = 1.4
    """After n readings, a quiet source's envelopes may grow by this over n widths a reading."""
    most_growth: float = 1.5
    """They stop at this multiple of their first width, or a slow ramp would carry them along."""
    coarse_growth: float = 4.0
    """Both get this many resolutions more, since a coarse sensor may come to rest a step away."""
    lastingly_off: float = 1.0
    """A relation whose slow mean is off by so many deviations has more than noise in it."""
    regular_stays: int = 6
    alike_stays: float = 1.5
    """Stays have a limit if so many of them are within this factor of the longest,"""
    stays_share: float = 0.7
    """and fill this share of the time."""
    clock_days: float = 6.0
    clock_explains: float = 0.6
    """The clock matters if a seed of so many days has it explain this share of a sensor."""
    season_days: float = 2.0
    """The days over which the level by the clock follows the seasons."""

    # Trouble
    volatility_memory: float = 64.0
    """A jump is measured from the recent mean. Its limit widens while so many readings lie further
    from that mean than the seed's did,"""
    wildest: float = 3.0
    """each counting as at most this many times the usual, so that a jump does not excuse itself.
    In the noise, a step counts as at most so many limits."""
    one_step: float = 0.25
    """In the unrest, a step counts as at most this share of the limit, so a spike never pages."""
    own_share: float = 0.5
    """A jump from what the others expect is at least this much a move of the sensor itself."""
    back: float = 0.05
    """A jump is over when this share of it is left,"""
    undone: float = 0.6
    """or when another takes back this share,"""
    as_expected: float = 1.5
    """or, unless the sensor wanders, when it is within so many deviations of its expected value."""
    returning: float = 1 / 3
    """A jump may be a return only if it began this share of its size outside the sensor's range."""
    settling: int = 4
    """The readings after a repair or an answer in which a sensor's medians still hold the past."""
    gap: float = 16.0
    """After this many usual intervals with no reading, a sensor's past says nothing."""
    opens_at: float = 2.5
    """The evidence at which trouble begins. A reading adds at most 1, so two never suffice."""
    steepness: float = 10.0
    """A reading adds this times its share past the limit, so a bare crossing must last longer."""
    smoothed_steepness: float = 2.0
    """It adds less in a smoothed channel, which says much the same from one reading to the next."""
    as_far: float = 0.75
    """A channel's cause goes on while its input is at least this share as far out as it is. A way
    of running shows a trouble where the sensor leans this share of its limit."""
    lingering: float = 2.0
    slow_lingering: float = 1.1
    """A channel falls at once to this many limits when its cause ends, so alerts end promptly."""
    relief: float = 0.85
    """A smoothed channel must come within this share of its limit, so trouble does not flap."""
    drift_relief: float = 0.6
    """After a creep it must come further, since noise alone first carried it over the limit."""
    calm: int = 8
    """The readings so far inside every limit after which trouble ends."""
    after_spike: int = 20
    """And so many more after a lone spike, since a thin fault leaves most readings normal."""
    main_way: float = 0.25
    """Trouble may end in a way of running that showed it for this share of the readings that any
    did. Fewer may be only its tail, as when a bearing cools after a stop."""
    same_load: float = 0.15
    """Loads within so many of a sensor's standard deviations are the same."""
    other_load: float = 2.5
    """A load is another if it is so many deviations from those at which a sensor was out."""
    load_correlation: float = 0.4
    """A departure goes with the load if they correlate so well,"""
    load_shift: float = 0.25
    """and if its size moves their mean by this share of the loads' standard deviation."""
    long_well: int = 64
    """The readings for which a way must have been well for trouble there to be a new one."""
    full_stay: float = 0.25
    """A stay of less than this share of the longest is only a passage to another level."""
    short_stays: int = 12
    """So many of those are more than a cycle's passages: the machine now runs in short stays."""
    slow: int = 48
    """Trouble is drift if it took longer than this from the envelope to the limit."""
    absurd: float = 20.0
    """A value this many ranges away is blamed on the sensor itself."""
    related: float = 0.25
    """Trouble is of a relation if the others explain this share of the sensor's variance."""

    # CR and answers
    cr: int = 256
    """The unexplained readings that a source keeps."""
    lesson: int = 64
    """Those of them that an answer keeps."""
    far: float = 24.0
    """The squared distance, and three more for each column, past which no skeleton explains."""
    most_taught: int = 32
    """The skeletons that answers may add."""
    taught_count: float = 200.0
    """The readings that such a skeleton counts as, at least."""
    room: float = 0.4
    """What was called normal may come back this much larger, but a worse departure pages."""
    wandering_room: float = 2.0
    """The same for a sensor that wanders, whose false page shows that its seed was too short."""
    answers: int = 256
    """The answers that can be taken back."""

    # Time order and wander
    fewest_readings: int = 100
    """A shorter seed cannot show that neighbouring readings are alike. A skeleton needs as many, or
    half a reading for each pair of columns if that is more."""
    alike: float = 0.25
    """They are if their correlation is over this, and over `beyond_chance` standard errors."""
    beyond_chance: float = 6.0
    leap: float = 6.0
    """A step this many times the usual is a switch between ways of running, and no wander."""
    too_short: float = 0.5
    """With more wander than this, the summary warns that the seed is too short."""
    surveyed: int = 32
    """The sources whose seeds tell which sensors wander in the whole fleet."""


TUNING = Tuning()
