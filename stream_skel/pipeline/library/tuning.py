"""The library's tuned numbers and limits."""

from typing import NamedTuple


class Tuning(NamedTuple):
    alike: float = 0.88
    """The cosine from which two signatures in one sensor are one fault. A second sensor that moves
    as much as the first gives 0.71."""
    leeway: float = 0.15
    """It falls by this times the logarithm of the sensors that take part in both."""
    most_leeway: float = 0.25
    """So that a plant-wide upset is not taken for any other."""
    chance: float = 0.5
    """A change of up to this many usual noises is taken for chance, and left out."""
    limit: float = 2.0
    """The usual noises for which a departure of one limit counts."""
    noise: float = 2.0
    """A rise of noise counts this many times a shift of the same size, as it shows only once."""
    vote: float = 0.06
    """Examples within about this cosine of the nearest vote, so a common fault beats its twin."""
    paging_shift: float = 6.0
    """The usual noises to which a labelled shift that never paged is enlarged."""
    sensors: int = 24
    """The most sensors in a signature, which bounds its size on wide readings."""
    examples: int = 32
    """The most examples of one fault. The oldest gives way."""
    faults: int = 256
    """The most names."""


TUNING = Tuning()
