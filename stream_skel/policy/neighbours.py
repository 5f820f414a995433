"""Nothing is kept of labelled readings. This module goes with its last callers."""

from stream_skel.skeleton.bank import NONE, Bank


def pass_on(bank: Bank, owner: int, heir: int = NONE) -> None:
    """Does nothing."""
