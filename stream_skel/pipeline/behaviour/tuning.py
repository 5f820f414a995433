"""The tuned numbers and limits of sources' behaviour."""

from typing import NamedTuple

from stream_skel.readings.times import HOUR

INACTIVE, INACTIVE_IN_WORDS = HOUR, "an hour"
"""An alert is inactive once its source has sent nothing for so long. That is checked as often."""


class Tuning(NamedTuple):
    # Which streams and fields
    evenly_spaced: float = 0.5
    """If this share of a seed's readings come on a beat, they are samples and not events."""
    few_values: int = 20
    """A field with no more values is a mode, a flag or a code. Any other is a target or a size."""
    changing: float = 0.25
    """Events change their target at this share of a source's rows. A batch number seldom does."""
    leaping: float = 0.1
    """A size doubles or halves at this share of its changes, and is negative less often."""
    most_fields: int = 12
    """That are counted, and that are summed. A skeleton's cost grows with the cube of that."""
    commonest_value: float = 0.001
    """A field is counted if some value has this share of the seed. A client's port has none."""

    # Windows
    windows: tuple[int, ...] = (600, 7_200)
    """In seconds. The short one shows a burst at once, and the long one what is spread thinly."""
    steps: int = 10
    """A window moves on in so many steps. A busy source gives a reading at each of the short's,"""
    growth: float = 1.2
    """and whenever its events have grown so many times, so that a short burst gives several."""
    windows_in_seed: int = 6
    """A window is used only if the seed is so many times as long."""
    late_in_a_row: int = 8
    """After so many events from before a source's window, it is the window that is wrong."""
    few_sources: int = 5
    """A value is rare until so many sources have used it, or a quarter of a small fleet."""
    jitter: float = 0.25
    """Two gaps that differ by less than this share keep a beat,"""
    beats: int = 4
    """which counts after so many in a row. Chance gives that once in some thousands of events."""
    shortest_beat: int = 5
    """Seconds. Closer events are one burst, which whole seconds would make regular."""

    largest_share: float = 0.01
    """In a sum, no event counts for more than this share of the seed's events are above."""

    # Normals
    small_count: float = 20.0
    """Below this, a count is judged by how many more it is; above, by how many times as many."""
    chance_events: float = 1.2
    chance_share: float = 0.3
    """Each count of a seed is blurred by about so many events and this share. Otherwise one that
    never moved would page for a single event, and no day could be busier than the seed's."""
    weekend_share: float = 1.0
    """The blur of a seed of days off, which cannot show how busy a working day is."""
    working_share: float = 0.25
    """Up to this share of a weekend's events may be those of Friday night and Monday's dawn."""

    # A seed that is not clean
    typical: float = 2 / 3
    """The others are compared with this share of the sources, by the time that they are active."""
    parts: int = 24
    """A source is always there if it is active in most of so many parts of the seed."""
    usually_there: float = 0.1
    """A whole event has the sizes that this share of such sources' events have."""
    rounds: int = 2
    """Of comparing behaviour: with the typical sources, and then with all that are like those."""
    far_out: float = 1.4
    """Behaviour is unlike theirs at so many times their limit. Or the busiest would all be."""
    oddest: int = 3
    odd_share: float = 0.05
    """So many of the oddest sources, up to this share, are learnt for themselves alone. One
    host's backup would otherwise set the whole fleet's limits."""
    fewest_strange: int = 5
    """A source with fewer events cannot stand for others. One with fewer strange ones is unlike
    the rest only if they are most of what it sent."""
    strange_share: float = 0.2
    """A source is unlike the rest if the typical ones leave this share of its events unknown."""
    habit: int = 4 * HOUR
    """What a source of the seed does at times so far apart is its habit, such as a server's."""

    # Alerts
    striking: float = 4.0
    """A page may speak of a measure that is so many times as usual, though within its limits,"""
    mostly: float = 2 / 3
    """and names the values that this share of the latest events have."""
    examples: int = 3
    """The values that a page names. Also the events that it shows,"""
    candidates: int = 24
    """chosen from so many of the latest at which the source was past a limit."""

    # Memory
    most_sources: int = 10_000
    most_values: int = 50_000
    most_pairs: int = 200_000
    """Of a source and a value."""
    most_pasts: int = 1_000
    """The busiest sources, which have a normal of their own."""
    crowded: int = 200
    """With so many others that have been past their limits, the quiet ones give way."""
    most_chains: int = 1_300
    """Of both kinds."""


TUNING = Tuning()
