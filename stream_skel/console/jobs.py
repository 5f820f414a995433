"""Calls to a target, which may take any time."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Result


class Job:
    """A call to the target, on a thread that does not keep the process from ending."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self.future: Future[Result] = Future()
        self.started = self.ended = time.monotonic()
        threading.Thread(target=self._run, args=(call,), daemon=True).start()

    def _run(self, call: Callable[[], Result]) -> None:
        try:
            result = call()
        except Exception as error:  # `outcome` raises it in the request's thread
            self.ended = time.monotonic()
            self.future.set_exception(error)
        else:
            self.ended = time.monotonic()
            self.future.set_result(result)

    def outcome(self, seconds: float = 0.0) -> Result | str | None:
        """The result, or why the target is out of reach, or None if there is no news yet."""
        if not wait([self.future], seconds).done:
            return None
        try:
            return self.future.result()
        except (SkelError, OSError) as error:
            return str(error)
