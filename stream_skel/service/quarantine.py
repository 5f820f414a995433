"""Keeps one message or command that crashes a monitor from stopping the service for good.

After a crash the service rolls back, and takes the suspects one at a time. The one that crashes
alone is refused when it comes again.
"""

import contextlib
import itertools
import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

from stream_skel.errors import SkelError

log = logging.getLogger(__name__)

FAILED = "failed"
"""The reason in the dead letter of a message that met a fault of stream-skel's own."""


class CrashError(Exception):
    """A monitor raised an error that it should not have."""


def explain(error: Exception) -> str:
    return f"stream-skel failed on it, with {error!r}. Please report this."


class Quarantine:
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
            if not (suspects := set(names)):
                raise
            log.exception("A monitor crashed, and goes back to its last commit")
            self._suspects |= suspects
            if len(suspects) == 1:
                self.crashes[suspects.pop()] = explain(error)
            raise CrashError from error

    def screen(self, messages: Sequence[Any]) -> Iterator[tuple[Sequence[Any], str | None]]:
        """The messages in runs, with each suspect alone. One that has crashed comes with why."""
        if not self._suspects:
            yield messages, None
            return

        def if_suspect(message: Any) -> Hashable:
            place = message.partition, message.offset
            return place if place in self._suspects else None

        for place, run in itertools.groupby(messages, if_suspect):
            yield list(run), self.crashes.get(place)
