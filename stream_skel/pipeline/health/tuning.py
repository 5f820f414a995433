"""The tuned numbers of sensor health. Lengths count a source's readings."""

from typing import NamedTuple


class Tuning(NamedTuple):
    shortest_fault: int = 100
    """No sensor is frozen or silent sooner: coarse sensors repeat themselves for a while. A garbled
    one has recovered after as many sound readings, and each relapse doubles that probation."""
    shortest_doubt: int = 8
    """Its value is withheld from this run on, before it can get a related sensor blamed."""
    run_margin: float = 5.0
    """A run must also be this many times the seed's second longest."""
    resting_share: float = 0.25
    """A sensor that was zero for this share of its seed may rest there for ever."""
    fewest_moves: int = 20
    """One that moved less often, such as a flag or a set point, may rest anywhere. Nor is it
    a meter."""
    glide: float = 0.25
    """A step under this share of its range is no leap: a sensor that stops after it has frozen."""
    on_time: float = 1.5
    """A reading within this factor of the usual interval is on time, so jitter does not count."""
    new_beat: int = 3
    """So many readings in a row that are all early, or all late, are more than jitter can make."""
    burst: float = 0.1
    """Readings that come within this share of the usual interval may have been held in a buffer."""
    code_run: int = 3
    """An error code is reported once it is sent this often in a row; a lone one is passed over."""
    forgiving: float = 0.1
    """What each further sound reading takes off the next probation."""
    rounding_share: float = 0.005
    """Rounding may explain an error of this share of a value: three significant digits."""

    outlier_share: float = 0.02
    """At most this share of a seed's values, at either end, or of a meter's steps may be wrong."""
    code_gap: float = 2.0
    """An error code that comes in scattered readings lies so many ranges from the other values,"""
    burst_gap: float = 10.0
    """and one that comes in spells this many, since a way of running also has spells."""
    fewest_values: int = 10
    """A column with fewer distinct values is a count or a state, which leaps by nature."""
    count_leap: float = 100.0
    """Only this many times its largest other value is a spike in it, as a full register's 65535
    is. A burst of errors is not."""
    code_share: float = 0.25
    """An error code may fill at most this share of a seed."""
    blocks: int = 16
    """The seed is cut into so many to find an episode: a far spell that most of them lack."""
    episode_blocks: int = 3
    """The most blocks that an episode may touch, at either end of a sensor's range. It may fill
    no more than one."""
    episode_gap: float = 2.5
    """An episode lies this many ranges of the other blocks outside them."""
    episode_smoothing: int = 8
    """That is judged on means of so many readings, in which a modest fault stands out."""
    regime_spells: int = 3
    """Far values that come in so many spells are a way of running and no glitch,"""
    regime_share: float = 0.01
    """if they also fill this share of the seed. A few short spells are incidents."""
    habit_spells: int = 10
    """Rarer ones need so many spells, as a coarse sensor's steps have."""

    fewest_steps: int = 100
    """The readings needed to tell a meter from a short rise."""
    meter_roughness: float = 0.02
    """How much a meter's steps differ at least. Equal steps are a historian's interpolation."""
    wrap_edge: float = 0.05
    """An angle comes within this share of a turn of both ends of its scale."""
    wrap_pile: float = 0.1
    """No such share of its values is at the very end, as with a machine that is off."""
    wrap_leap: float = 0.75
    """And it leaps by more than this share of a turn, more often than by about half a turn."""


TUNING = Tuning()
