"""Calls to a target, which may take any time."""

import logging
import threading
import time
from collections.abc import Callable

from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Result

_log = logging.getLogger(__name__)


class Job:
    """A call to the target, on a thread that does not keep the process from ending."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self.started = self.ended = time.monotonic()
        self.done = threading.Event()
        self._outcome: Result | str | None = None
        threading.Thread(target=self._run, args=(call,), daemon=True).start()

    def _run(self, call: Callable[[], Result]) -> None:
        try:
            self._outcome = call()
        except (SkelError, OSError) as error:
            self._outcome = str(error)
        except Exception:  # nobody else would hear of it, and the page would wait for ever
            _log.exception("A call failed.")
            self._outcome = "The console has a fault. Its log tells where."
        self.ended = time.monotonic()
        self.done.set()

    def outcome(self, seconds: float = 0.0) -> Result | str | None:
        """The result, or why the target is out of reach, or None if there is no news yet."""
        return self._outcome if self.done.wait(seconds) else None
