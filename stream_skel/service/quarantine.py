"""Keeps one message or command that meets a bug from stopping the service for good.

After a crash the service rolls back, and takes the suspects one at a time. The one that crashes
alone is refused when it comes again.
"""

import contextlib
import itertools
import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from stream_skel.errors import SkelError

log = logging.getLogger(__name__)

FAILED = "failed"
"""The reason in the dead letter of a message that met a fault of stream-skel's own."""
place_of = attrgetter("partition", "offset")


class CrashError(Exception):
    """Reading or deciding raised an error that it should not have."""


class Quarantine:
    """The messages and commands that were being handled at a crash."""

    def __init__(self) -> None:
        self._suspects: set[Hashable] = set()
        self.crashes: dict[Hashable, str] = {}
        """What went wrong, by a command's id or by a message's partition and offset."""

    @contextlib.contextmanager
    def watching(self, names: Iterable[Hashable]) -> Iterator[None]:
        """Blame a crash in the block on these inputs, and raise CrashError."""
        try:
            yield
        except (SkelError, OSError, MemoryError):  # the model or the machine is at fault
            raise
        except Exception as error:
            log.exception("The service crashed, and goes back to its last commit")
            self._suspects |= (suspects := set(names))
            if len(suspects) == 1:
                self.crashes[suspects.pop()] = (
                    f"stream-skel failed on it, with {error!r}. Please report this."
                )
            raise CrashError from error

    def screen(self, messages: Sequence[Any]) -> Iterator[tuple[Sequence[Any], str | None]]:
        """The messages in runs, with each suspect alone. One that has crashed comes with why."""
        if not self._suspects:
            yield messages, None
            return

        def if_suspect(message: Any) -> Hashable:
            return place_of(message) if place_of(message) in self._suspects else None

        for place, run in itertools.groupby(messages, if_suspect):
            yield list(run), self.crashes.get(place)
