"""The library's tuned numbers and limits."""

from typing import NamedTuple


class Tuning(NamedTuple):
    alike: float = 0.65
    """The cosine from which two signatures are one fault."""
    chance: float = 0.75
    """A change of up to this many usual noises is taken for chance, and left out."""
    sensors: int = 24
    """The most sensors in a signature, which bounds its size on wide readings."""
    examples: int = 32
    """The most examples of one fault. The oldest gives way."""
    faults: int = 256
    """The most names."""


TUNING = Tuning()
