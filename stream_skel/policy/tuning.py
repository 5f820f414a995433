"""Every tuned number of the classifier's policy, each with its reason.

A *distance* is a squared Mahalanobis distance. The *threshold* is the distance past which a reading
is rejected. A *memory* is the number of readings that a running average covers. Kernels take these
numbers as constants, so a change here compiles them again.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    # How far back the running averages look.
    prior_memory: float = 4096.0
    """The memory of a skeleton's share of the traffic: long, so a rare class is not forgotten."""
    recent_memory: float = 256.0
    """The memory of a skeleton's mean, and of how busy a class is. It averages noise to 1/16."""
    trend_memory: int = 64
    """The memory of trends, such as a push one way. Priors are renewed this often too."""

    # Where a reading stands.
    doubtful_share: float = 0.15
    """The worst of the accepted readings go to CR too, where a class close by shows first."""
    reach: float = 2.0
    """Thresholds out to which a skeleton has any claim to a reading. A young one is too narrow."""
    detached: float = 1.5
    """Thresholds past which a reading is more than a class's tail."""
    correlated: float = 0.65
    """The persistence above which neighbours in time are alike. Shuffled readings give 0.5."""

    # The threshold on the stream.
    stretch_pace: float = 0.05
    """A rejection raises the threshold by this over the root of the features, since wide data has
    tight distances."""
    stretch_features: float = 4.0
    """Added to the features under that root, to keep the steps small with one or two."""
    least_stretch: float = 0.5
    most_stretch: float = 1.5
    """The threshold's range, around the seed's. It covers a small seed's error, and not a fault."""
    event_rate: float = 2.5
    """Rejections at this many times the false alarm rate are an event, which must not raise the
    threshold past the seed's."""
    recovery: float = 3.0
    """How many times faster a threshold that has sunk returns to the seed's during an event."""

    # Following drift.
    drift_pace: float = 0.02
    """The most of the way to a reading that a pushed mean moves: five times its usual pace."""
    push_margin: int = 3
    """Added to the features in the push that chance gives, which varies most when they are few."""
    push_gain: float = 5.0
    """A push is followed at full pace once its square is a fifth over what chance gives."""
    two_groups_breadth: float = 1.4
    """The variance along the push past which a second group pulls. Drift leaves it at 1."""
    least_width: float = 1.0
    """The share of its first variance that a known skeleton keeps on each axis, however calm."""
    grown: float = 200.0
    """The readings after which a proposal learns as slowly as a known class."""
    least_busy: float = 0.1
    """A class that is this much less busy than its neighbour is only getting that one's tail."""
    least_clearance: float = 0.8
    """The share of its first distance from the healthy classes that an alerting skeleton keeps."""

    text_share: float = 0.25
    """The share of its blame from which a reading with normal numbers is strange by its words."""

    # Runs of strange readings, in a correlated stream.
    run_memory: float = 4.0
    """The memory of a run's strangeness: short, so it outlasts one ordinary reading and not
    four."""
    run_share: float = 0.3
    """A run ends when fewer than this share of the latest readings are strange."""
    run_jump: float = 6.0
    """A run ends when a reading is this many times further out than those just before it."""
    visit: float = 50.0
    """Readings this close in time count as one piece of evidence."""
    run_excess: float = 30.0
    """The thresholds, summed over its readings, by which a run must be out to be proposed at once.
    The excursions of slow noise reach about 25."""

    # When a round is held.
    doubtful_pressure: float = 0.4
    """What a doubtful reading adds to the surplus that calls a round, where a rejected one adds 1.
    So does any reading while a second group pulls at its skeleton."""
    drain: float = 1.5
    """The surplus drains this many times as fast as an ordinary stream adds to it."""
    patience_growth: float = 1.5
    most_patience: float = 120.0
    """Each round in vain raises the patience, up to this, or outliers would take all the time."""
    resting: int = 4
    """After twice this many idle rounds, only one timed round in this many clusters CR."""

    # What a round proposes.
    clusters: int = 8
    """More than there are new classes at once: a trial regrows a cluster, but cannot cut it."""
    fewest: int = 10
    """The fewest readings that make a group: a candidate, a side of a split, a mode of the seed.
    So many rejected readings more than usual call a round."""
    fewest_unsure: int = 25
    """The fewest readings where chance makes groups easily: in a wide or correlated candidate, a
    skeleton that seems to split, or a feature that seems to have a glitch."""
    unseen_count: float = 0.5
    """The reference readings that a region is taken to have besides, so that no rate is zero."""
    early_members: int = 4
    """The reference ends when one in this many members has come. The very first may be a stray."""
    least_excess: float = 3.0
    """A new class fills its region this many times faster than it used to fill."""
    evidence: float = 10.0
    """The nats of evidence that a region fills faster. A stream tries thousands of regions."""
    one_sided: float = 2.5
    """A new class has this many times the readings of the region opposite it, across its parent."""
    detached_share: float = 0.75
    compact: float = 2.0
    rare_excess: float = 1.5
    """A rare class's region fills this many times faster than it did, or it was always there."""
    rare_gain: float = 2.0
    """A class too rare for that evidence must have this share of its members detached, be at most
    this many times as wide as its parent, and gain this many nats a member."""
    mode_rows: int = 3
    mode_gain: float = 5.0
    """A known class gets a skeleton for a region that held this many seed rows, if each reading
    gains this many nats. With less, every tail would get one."""
    wide: float = 1.5
    """A candidate this many times as wide as its parent may be a slice of scattered outliers."""
    crowded: float = 0.3
    """A candidate with this many rejected readings just outside it, for each one inside, is a slice
    of scattered outliers."""
    scatter_rate: float = 0.15
    """Outliers have under this share of the stream, so a busier candidate is no slice of them."""
    kinship: float = 1.3
    """Thresholds within which two parts are one new class, for each mode of a known class."""
    same_onset: float = 150.0
    """Readings within which two parts began together."""
    same_place: float = 0.01
    """A later part must lie right on a proposal: where all but this share of a class's rows do."""

    # When a skeleton has come apart.
    split_rows: int = 80
    """The recent readings that a skeleton is judged on. Older ones would blur a group that
    moves."""
    split_gap: float = 3.1
    """The gap between the groups, in their spreads. One Gaussian cut in two has 2.65."""
    least_gap: float = 3.5
    """The least gap in the skeleton's standard deviations. Closer groups cannot be told apart."""
    split_spread: float = 2.0
    """The most spread of each group, in standard deviations. A wider one is scattered outliers."""
    split_chance: float = 4.0
    """The squared gap of the best cut through noise, over that of a random cut, at most."""

    # Labels.
    agreed: float = 2.5
    """The lead with which labels name a proposal: three, or six of a much-taught class."""
    much_taught_worth: float = 0.5
    """What a label adds to its class's lead, in place of 1, once that class has had so many that a
    stray could be among them."""
    dissent: float = 2.0
    """What a label of another class takes from the lead, so that a mixed proposal gets no name."""
    stray_labels: float = 2.0
    """Times the false alarm rate: the share of a class's labels that its own tail accounts for."""
    far: float = 5.0
    """Thresholds past which a labelled reading starts a skeleton at once."""
    rows_a_feature: float = 16.0
    """Readings for each feature and skeleton that a class needs before a miss starts another."""
    correction_rate: float = 0.1
    """AdaGrad's step, small enough that one wrong label moves no decision."""
    beside_share: float = 0.5
    """The share of a step that the bins on either side take, so one with few labels is not
    blank."""
    least_error: float = 1e-4
    """The squared error under which a block of classes is not taught, as the step would be lost."""
    energy_kept: float = 0.999
    """AdaGrad's sum of squares fades by this, or a bin could not follow drift."""
    most_emphasis: float = 20.0
    """The most weight of one feature's terms. One feature that decides alone needs several."""
    first_trust: float = 0.5
    trust_rate: float = 0.03
    """The weight of the skeletons' log-odds, which are too sure, and the pace it is learnt at."""
    least_trust: float = 0.05
    most_trust: float = 2.0
    """The range of that weight, so that a long run of one kind switches neither skeletons nor bins
    off."""
    most_trust_slope: float = 3.0
    """The most gradient that one label gives the skeletons' weight, so no wild reading decides
    it."""
    sure: float = 0.9
    """A label that had this probability teaches the correction nothing, which saves the time."""
    prior_share: float = 1e-4
    """The part of the probabilities that is shared out by class size, so that none is zero."""

    # The seed batch.
    warm_up: int = 256
    """The first readings of a cold start, or values of a late sensor, that serve as its seed."""
    first_look: int = 16
    """Until a warm-up is over, a rough model is made from this many readings."""
    sample: int = 2048
    """Rows enough to judge a shape by."""
    lasting_samples: int = 768
    """The seed rows that the lasting reference stands for. Their doubtful ones nearly fill it."""
    rows_a_skeleton: int = 24
    """A class is cut into at most one skeleton for this many rows."""
    held_out_rows: int = 20_000
    """Enough to place a threshold for one false alarm in 1,000."""
    least_doubt: float = 0.5
    """The least doubtful distance. Identical rows would give 0, and make all others doubtful."""
    folds: int = 5
    """Parts of the seed that are held out in turn. Fewer would fit on too little, more cost
    time."""
    glitch_share: float = 0.02
    """The most of a feature's values, at each end, that can be glitches."""
    glitch_gap: float = 2.0
    """A glitch is further from the other values than this many times their range."""
    wild: float = 20.0
    """Times a limit, past which a reading is surely no tail of a class."""

    # Scales. Each `_parts` is how many equal parts the sorted values are cut into.
    width_parts: int = 20
    """A feature's width leaves out one such part at each end, so that a long tail does not set
    it."""
    spread_parts: int = 100
    """A feature's spread and bins leave out one such part at each end, and so cover most of a long
    tail. A bend at one end is centred two parts in, which is past any stray."""
    pooled_share: float = 0.1
    """The share of the pooled variance added to each class's, or a constant class would choose the
    bend."""
    bend_chance: float = 4.0
    """The nats, in all, that the best of four bends gains by chance alone."""
    bend_gain: float = 0.02
    """The nats a value that pulling in a feature's tails must gain, since it costs resolution."""


TUNING = Tuning()
