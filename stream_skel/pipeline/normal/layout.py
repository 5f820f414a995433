"""The arrays of a block: d sensors that are judged together, by k skeletons of w columns.

A *placed* value is in its sensor's standard deviations from its centre. The columns are the placed
sensors, then their recent means if the block has lags, and then a flag for each word of context.
"""

from typing import NamedTuple

import numpy as np

from stream_skel.pipeline import saved
from stream_skel.pipeline.normal.tuning import CHANNELS, VIEWS

SENSOR = saved.record(
    # What the seed showed.
    centre="in its own units",
    scale="its standard deviation in its own units",
    spread="its usual noise in its own units",
    low="its range, placed",
    high="",
    lowest="its extremes, placed; infinite if a long tail or bursts will pass them by nature",
    highest="",
    resolution="the step between its values, placed",
    gap="the rows that may usually pass without it",
    is_input="1 if it explains the others, and is never blamed",
    alone="1 if it is expected from the inputs alone, and explains no other",
    harmless="1 or -1 if a rise or a fall never pages, else 0",
    related="1 if the other sensors explain much of it",
    wanders="1 if its distance from what they expect moves slowly and far",
    pull="the furthest past its slow level that a reading counts, so that bursts hardly move that",
    follows="the share of its expected value's moves that it makes at once",
    usual_swing="its mean distance from its baseline, in jitters",
    daily="the share of a day that a reading is, if it follows the clock",
    readings="those behind its limits: the seed's, and all since",
    # What the skeletons expect of its latest value.
    age="the rows since that value",
    run="the rows for which its recent mean has been followed",
    placed="that value",
    expected="placed",
    deviation="the doubt in that",
    widening="the factor of that doubt which comes from the other sensors' being far out",
    first_deviation="its deviation without that factor, before any suspect was set aside",
    way="the skeleton that the other sensors chose",
    cost="minus twice the log-likelihood of the other sensors, less the part that its scale adds",
    others="their least squared distance from any skeleton",
    aside="1 while it predicts no other sensor, being absent or a suspect",
    final="1 once its expected value for this reading is settled",
    tied="its first expected value and deviation, if it was as likely wrong as the first suspect",
    tied_deviation="",
    # Its views.
    started="its values since the first, or since a gap",
    settling="the readings that must pass before it gives evidence again",
    level="its placed value, as a median of three",
    lately="the mean of that over the last few readings",
    glide="its recent mean step, up to two readings ago",
    own="its placed value less the part that follows the others, likewise",
    own_1="the last two of that, of its error, its level, its steps and its error by the clock",
    own_2="",
    error_1="",
    error_2="",
    level_1="",
    level_2="",
    step_1="",
    step_2="",
    clock_1="",
    clock_2="",
    baseline="the recent mean of `own`",
    jitter="the usual distance between those two, in the ways of running that it was lately in",
    swing="its recent mean distance from the baseline, in jitters",
    season="how far its level has lately been from what is usual by the clock",
    leap="the signed size of a jump that has not been undone, or 0",
    before="the baseline before that jump",
    was_well="1 if that was near its range and in no trouble, so that the jump is no return",
    unit="the size of a usual jump then",
    peak="the furthest that it has been from there since",
    held="the readings since",
    anchor="the level near which it has stayed",
    stay="the readings for which it has",
    last_stay="the stay before that, signed as the view is",
    usual="its usual level at this hour, if it follows the clock",
    # Its trouble.
    departure="its worst channel, signed, in limits",
    worst="that channel",
    goes_on="1 if this very reading is out, and not only a smoothed channel",
    watched="the channel by which it was last out, and on which side",
    side="",
    awaited="after a stay that was too long and until one is in time, the short ones that will do",
    off_clock="the side on which it was out by the clock, until it is seen to be back",
    halfway="between its level and the usual one by the clock, when it was last out by that",
    astray="its latest readings in a row with a channel outside its envelope",
    evidence="toward trouble",
    lasted="how long that evidence has been gathering, in readings or seconds",
    since="the source's reading count when it began",
    calm="the readings since it was last out at which its trouble would have shown, and did not",
    trouble="an index into TROUBLES",
    later="while a later trouble goes on beside that one, 1 and the skeleton in which it began",
    # The record of that trouble's loads.
    owed="the readings for which it must yet be well where it was out; 0 if there is no record",
    by_load="1 if its departure has gone with the load, so that its trouble waits for those",
    with_others="1 if others were out with it, so that what they expect is no measure of load",
    noted="the readings in the record, and sums over them of the load and the departure's size",
    loads="",
    load_squares="",
    sizes="",
    size_squares="",
    sized_loads="",
    sized_load_squares="",
)
CHANNEL = saved.record(
    middle="its median in the seed",
    low="its envelope",
    high="",
    resolution="the least width that rounding gives it",
    widest="the width at which the envelope stops growing",
    above="the distances from `middle` to its limits",
    below="",
    value="smoothed",
    departure="signed, in limits",
)
SKELETON = saved.record(
    count="the readings that it has learnt",
    pending="those that its axes have yet to follow",
    rarity="minus twice the logarithm of its share of the seed",
    volume="the log-determinant of its covariance",
    taught="1 if an answer added it",
    distance="the latest reading's squared distance, over the columns that are not set aside",
    cost="minus twice the log-likelihood of those columns",
    freed="the log-determinant of the other columns' precision",
)
HEAD = saved.record(
    nearest="the skeleton that best explains the latest reading",
    strangeness="the root of its least squared distance without one sensor, over `usual`",
    usual="the recent mean of that squared distance for each column, and 1 at least",
    reach="the strangeness past which no skeleton explains a reading",
    troubled="the sensors that had evidence of trouble at that reading",
    since="the source's reading count when the last quiet reading came",
    unexplained="the readings in CR",
)


class Bank(NamedTuple):
    """The skeletons. The first axis of each array is theirs."""

    skeletons: np.ndarray
    means: np.ndarray
    covariances: np.ndarray
    axes: np.ndarray
    eigenvalues: np.ndarray
    precisions: np.ndarray
    """(k, w, w) as the axes and the eigenvalues give them."""
    least: np.ndarray
    """(k, d) each sensor's variance given the others at first. A calm spell does not lower it."""
    jitters: np.ndarray
    """(k, d) the usual size of each sensor's jumps."""
    leeway: np.ndarray
    """(k, d, channels, 2) its own limits below and above, as multiples of the sensor's."""
    allowed: np.ndarray
    """(k, d, channels, 2) the distances below and above each middle that were called normal."""
    leans: np.ndarray
    """(k, d) how far out each sensor has lately been here, since its trouble began."""
    showed: np.ndarray
    """(k, d) the readings at which this way of running has shown that trouble; minus infinity
    if a later trouble began while it was well."""
    well: np.ndarray
    """(k, d) those here since the sensor was last out."""

    @classmethod
    def empty(cls, k: int, width: int, d: int) -> "Bank":
        covariances, axes, precisions = np.zeros((3, k, width, width))
        means, eigenvalues = np.zeros((2, k, width))
        least, *of_ways = np.zeros((4, k, d))
        allowed = np.zeros((k, d, len(CHANNELS), 2), np.float32)
        shapes = means, covariances, axes, eigenvalues, precisions
        limits = np.ones((k, d)), np.ones_like(allowed), allowed
        return cls(np.zeros(k, SKELETON), *shapes, least, *limits, *of_ways)

    def take(self, which: np.ndarray) -> "Bank":
        return Bank(*(array[which] for array in self))


class Work(NamedTuple):
    """Room for one reading's arithmetic. The first four are (k, w)."""

    offsets: np.ndarray
    """From each skeleton's mean. A column that is set aside is put where the others expect it."""
    pulls: np.ndarray
    """The precision times that."""
    errors: np.ndarray
    variances: np.ndarray
    """Of the columns that are set aside, given the others."""
    system: np.ndarray
    aside: np.ndarray
    """The places of those columns."""
    views: np.ndarray
    limits: np.ndarray
    """(channels, 2) one sensor's, below and above, in the present way of running."""

    @classmethod
    def empty(cls, k: int, width: int) -> "Work":
        offsets, pulls, errors, variances = np.zeros((4, k, width))
        system, aside = np.zeros((width, width + 1)), np.zeros(width, np.int64)
        views, limits = np.zeros(len(VIEWS)), np.zeros((len(CHANNELS), 2))
        return cls(offsets, pulls, errors, variances, system, aside, views, limits)
