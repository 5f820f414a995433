"""The tuned numbers of the geometry. The first three also shape a saved model."""

from typing import NamedTuple

MOST_NARROW = 128
"""Features up to which a skeleton keeps all its axes. Past it, a class seldom has the readings to
fix d² numbers, and chance directions make false proposals."""
RANK = 32
"""The principal axes that a wide skeleton keeps. Those that the data has no use for cost little,
and turn toward any new factor. A multiple of `LANES`."""
STEP_READINGS = 64
"""The most readings that wait for a step, which would otherwise cost more than they do."""


class Tuning(NamedTuple):
    memory: float = 2048.0
    """The cap on a skeleton's count N, without which it freezes."""
    family_cap: int = 12
    """Skeletons of one family. More cost time in the search, and add no accuracy."""
    cold_slots: int = 32
    """The slots to which a bank grows at once in a cold start: labels start many skeletons."""

    prior_readings: float = 8.0
    """What its family's covariance is worth to a skeleton, which keeps a young one from being flat.
    A narrow skeleton, which has more to learn, takes at least `prior_per_feature` a feature."""
    prior_per_feature: float = 0.5
    printed_prior: float = 0.01
    """The family's worth under the paper's rotation: none, but to keep one reading's skeleton
    defined."""
    pooled_prior: float = 8.0
    """How many times more the pooled covariance is worth to a family, as it has many more readings
    behind it."""

    step_share: float = 0.2
    """The new share of a covariance at which its axes follow: small enough for first order."""
    step_readings_per_feature: int = 4
    """A narrow step costs as much as d readings, so past 16 features more of them may wait."""
    least_step_per_feature: float = 1 / 3
    least_step_per_pair: float = 1 / 160
    """A narrow step is costly, so even a young skeleton waits for d/3 readings, and for d²/160."""
    damping: float = 16.0
    """Limits the turn between two axes to 1/8 radian, where (17) would divide by a narrow gap."""
    tolerance: float = 0.03
    """The relative error of a typical distance that a first-order step may leave."""
    youth_tolerance: float = 1 / 32
    """Times d²/N, the further error that a young skeleton may leave: a small part of its sampling
    error."""

    noise_pace: float = 3.0
    """How many times faster than its shape a wide skeleton's level of noise follows the readings.
    Each reading gives that level to a few percent, and a young skeleton's falls quickly."""
    least_distance: float = 1e-3
    """The least distance, over d, that a reading counts for in a wide skeleton's noise. A repeated
    one lies at 0."""
    spare_probes: int = 8
    """Directions sought beyond `RANK` in a decomposition, so that the last axes converge too."""
    few_holes: float = 0.25
    """Rows with holes, for each complete one, up to which a narrow fit needs just two passes."""
    filling_passes: int = 6
    """Passes of expectation-maximisation where a batch lacks values: enough for a third of them."""

    drift_margin: float = 1.5
    """Times the change of shape that sampling gives on average, under which no rotation is told."""

    known_measured: int = 10
    proposed_measured: int = 4
    """The most skeletons of each kind that pass the sieve. The best is nearly always among them."""
    sieve_doublings: int = 2
    """A skeleton whose rough cost is past this many doublings of the best one's is not measured."""
    rival_cost: float = 2.0
    """Measuring stops once a skeleton is sure to cost this many times the cheapest."""


TUNING = Tuning()
