"""Errors that a user can mend. Each message gives the fact, the cause and the remedy."""

from collections.abc import Callable, Iterable
from typing import Any

MOST_LISTED = 12


def some_of(names: Iterable[Any], spell: Callable[[Any], str] = str) -> str:
    """The first few names, for a message.

    >>> some_of(range(15))
    '0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and 3 more'
    """
    rest = len(every := list(names)) - MOST_LISTED
    return ", ".join(map(spell, every[:MOST_LISTED])) + (f" and {rest:,} more" if rest > 0 else "")


class SkelError(ValueError):
    """A mistake in the input, the options or a file; commands print it with no traceback."""


class ReadingError(SkelError):
    """A reading that was refused. The model is unchanged, and the stream can go on."""


class ModelFileError(SkelError):
    """A model file or snapshot that is cut, altered, too large or of a newer format."""
