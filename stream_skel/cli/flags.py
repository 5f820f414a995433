"""The library's messages name Python's arguments. On the command line they name its flags."""

import re

from stream_skel.cli.arguments import shared
from stream_skel.cli.arguments.declaring import options_in

_OPTIONS = options_in([*shared.LEARNING, shared.FILE, *shared.REGISTRY])
_NAMES = "|".join([*(each.name for each in _OPTIONS), "inherit", "seed_rows", "source", "carry"])
_ARGUMENT = re.compile(rf"`({_NAMES})(?:=([^`]*))?`")


def as_flags(text: str) -> str:
    """
    >>> as_flags("Give `by`, or `date_order=dmy`.")
    'Give --by, or --date-order dmy.'
    """
    return _ARGUMENT.sub(
        lambda found: f"--{found[1].replace('_', '-')} {found[2] or ''}".strip(), text
    )
