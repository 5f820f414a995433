"""The tuned numbers of sensor health. Lengths count a source's readings."""

from typing import NamedTuple


class Tuning(NamedTuple):
    shortest_fault: int = 100
    """No sensor is frozen or silent sooner: coarse sensors repeat themselves for a while."""
    shortest_doubt: int = 8
    """Its value is withheld from this run on, before it can get a related sensor blamed."""
    run_margin: float = 5.0
    """A run must also be this many times the seed's longest."""
    resting_share: float = 0.25
    """A sensor that rested for this share of its seed, such as a flag, may rest for ever."""
    code_run: int = 3
    """An error code is reported once it is sent this often in a row; a lone one is passed over."""
    first_probation: int = 100
    """The sound readings after which a garbled sensor has recovered. Each relapse doubles it."""
    longest_probation: int = 100_000
    rounding_share: float = 0.005
    """Rounding may explain an error of this share of a value: three significant digits."""

    outlier_share: float = 0.02
    """At most this share of a seed's values, at either end, may be distrusted."""
    outlier_gap: float = 10.0
    """They lie beyond a gap of this many ranges of the others, which no real tail leaves."""
    code_gap: float = 2.0
    """A smaller gap will do for one exact value that turns up in scattered readings."""
    fewest_values: int = 10
    """A column with fewer distinct values is a count or a state, and may leap as it likes."""
    regime_visits: int = 3
    """Far values that come this often, in spells, are a way of running and no glitch."""

    fewest_steps: int = 100
    """The readings needed to tell a meter from a short rise."""
    meter_falls: float = 0.01
    """The share of a meter's steps that may go down, as resets and glitches do."""
    meter_rises: int = 20
    """The least number of steps up: a set point that was raised a few times is no meter."""
    meter_roughness: float = 0.02
    """How much a meter's steps differ at least. Equal steps are a historian's interpolation."""
    wrap_edge: float = 0.05
    """An angle comes within this share of a turn of both ends of its scale."""
    wrap_leap: float = 0.75
    """And it leaps by more than this share of a turn, more often than by about half a turn."""


TUNING = Tuning()
