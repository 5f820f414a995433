"""An operator's side of the one-machine service."""

import contextlib
import math
import os
import time
from pathlib import Path

from stream_skel.errors import SkelError
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.commands import Command, Result
from stream_skel.pipeline.locking import InUseError, locked
from stream_skel.service.commands import Envelope
from stream_skel.service.local.journal import Journal
from stream_skel.service.local.transport import Local, LocalOptions
from stream_skel.service.loop import Loop
from stream_skel.service.pace import LOOK_SECONDS


def is_running(path: str | os.PathLike[str]) -> bool:
    try:
        with locked(path, seconds=0):
            return False
    except InUseError:
        return True


def send(
    path: str | os.PathLike[str],
    command: Command,
    model: str | None = None,
    seconds: float = math.inf,
) -> Result:
    """The result of a change, once the model file holds it. `model` is as in `Envelope.of`.

    If no service is running, this process applies it, and the next service publishes its events.
    """
    envelope, deadline = Envelope.of(command, model), time.monotonic() + seconds
    with contextlib.closing(Journal(path)) as journal:
        journal.add_command(envelope)
        while True:
            with contextlib.suppress(InUseError), locked(path, seconds=0):
                stopped = Local(Path(path), journal, LocalOptions(), Loop(Metrics(""), False))
                while not stopped.turn([]):
                    pass
                stopped.save()
            if (result := journal.result(envelope.id)) is not None:
                return result
            if time.monotonic() > deadline:
                raise SkelError(
                    f"After {seconds:g} s, the program that holds {path} has not applied the "
                    "command. It stays in the journal, and the service will apply it, so do not "
                    "send it again."
                )
            time.sleep(LOOK_SECONDS)
