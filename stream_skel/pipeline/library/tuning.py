"""The library's tuned numbers and limits."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # A signature
    chance: float = 0.5
    """A change of up to this many usual noises is taken for chance, and left out."""
    limit: float = 2.0
    """The usual noises for which being out by one limit counts."""
    noise: float = 2.0
    """A rise of noise by one usual noise counts as a shift of this many."""
    strides: int = 8
    """Noise is measured over strides, of which so many span the readings."""
    paging_shift: float = 6.0
    """The usual noises to which a labelled shift that never paged is enlarged."""

    # How near two are
    weights: tuple[float, ...] = (0.5, 1.0, 0.25, 1.0)
    """Of a sensor's four changes. Its offset from what is expected and its noise count most, since
    they are much the same in every way of running and on every machine."""
    leeway: float = 0.15
    """Nearness is the cosine, plus this times the logarithm of the sensors that take part."""
    most_leeway: float = 0.1
    """So that a plant-wide upset is not taken for any other."""
    unequal: float = 0.15
    """It falls by this times the logarithm of the ratio of their lengths, so that a slight
    departure is not taken for a wild one."""

    # A name
    alike: float = 0.89
    """The nearness from which two signatures are one fault. A second sensor that moves as much as
    the first gives a cosine of 0.71."""
    sure: tuple[float, float] = (0.93, 0.875)
    """The nearness from which an example gives its name, with few sensors and with many. Among few,
    unlike faults often show in the same ones. Among many, the quiet ones agree too."""
    few_and_many: tuple[int, int] = (8, 32)
    """So many sensors are few, and many. Between them that nearness falls evenly."""
    rough: float = 0.06
    """An example that was taken in another way may fall short of `alike` by so much."""
    agreeing: float = 0.8
    """It takes the name of its class, or the one that its proposal has been given, from this."""
    vote: float = 0.06
    """Examples within about this of the nearest vote, so a common fault beats its twin."""
    ahead: float = 1.25
    """A name is claimed only with this many times the votes of the next."""
    akin: float = 0.3
    """The nearness from which a name is worth offering."""
    offered: int = 3
    """The most names that are offered."""

    # A fault with no name
    main: float = 0.5
    """Its id is made from the features whose change is at least this share of the largest."""

    # Limits
    sensors: int = 24
    """The most sensors in a signature, which bounds its size on wide readings."""
    examples: int = 32
    """The most examples of one fault. The oldest gives way."""
    faults: int = 256
    """The most names, and the most faults with no name that a later proposal may turn out to be."""


TUNING = Tuning()
