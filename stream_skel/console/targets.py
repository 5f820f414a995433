"""What a console can stand in front of: a monitor in this process, a model file, or a service."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Command, Query, Result
from stream_skel.pipeline.locking import locked
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service.local import client, journal
from stream_skel.service.pace import REFRESH_SECONDS

if TYPE_CHECKING:
    from stream_skel.kafka.remote import Remote


class Target(Protocol):
    """What a console shows, for any thread. It raises SkelError or OSError when out of reach."""

    title: str

    def ask(self, query: Query) -> Result: ...

    def change(self, command: Command) -> Result:
        """Carry out a command, however long that takes."""

    def caution(self) -> str | None:
        """What an operator should know of the latest answers."""
        return None


class InProcess(Target):
    """A monitor in this process, as the demo's is."""

    def __init__(self, monitor: Monitor, title: str) -> None:
        self._monitor, self.title = monitor, title

    def ask(self, query: Query) -> Result:
        return self._monitor.apply(query)

    def change(self, command: Command) -> Result:
        return self._monitor.apply(command)


class ModelFile(Target):
    """A model file. Other programs may write it, so each change is made on what it then holds."""

    def __init__(self, path: str) -> None:
        self._path = Path(path)
        self.title = self._path.name
        self._loading = threading.RLock()
        self._version: tuple[int, int, int] | None = self._version_on_disk()
        self._monitor = Monitor.load(path)
        self._monitor.models()  # decodes every source, so that the first page need not

    def _version_on_disk(self) -> tuple[int, int, int]:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _current(self) -> Monitor:
        with self._loading:
            if (version := self._version_on_disk()) != self._version:
                self._monitor.reload(self._path)
                self._version = version
            return self._monitor

    def ask(self, query: Query) -> Result:
        return self._current().apply(query)

    def change(self, command: Command) -> Result:
        """Unlike `Monitor.editing`, this keeps a large fleet's sources decoded."""
        if journal.exists(self._path):
            return client.send(self._path, command, self._current().settings.fingerprint)
        with locked(self._path), self._loading:
            monitor, self._version = self._current(), None  # if the save fails, load again
            result = monitor.apply(command)
            if monitor.fleet.take_changed():
                monitor.save(self._path)
            self._version = self._version_on_disk()
        return result

    def caution(self) -> str | None:
        with suppress(OSError):  # a reader who may not write here cannot tell
            if journal.exists(self._path) and not client.is_running(self._path):
                return (
                    "No service is running on this model, so nothing new will show here. "
                    "Check that stream-skel serve is running."
                )
        return None


class Service(Target):
    """A service on Kafka."""

    def __init__(self, remote: "Remote", title: str) -> None:
        self._remote, self.title = remote, title

    def ask(self, query: Query) -> Result:
        return self._remote.ask(query)

    def change(self, command: Command) -> Result:
        receipt = self._remote.submit(command)
        while True:
            with suppress(SkelError):  # the command is in Kafka, and outlasts an outage
                if (result := self._remote.result(receipt)) is not None:
                    return result
            time.sleep(REFRESH_SECONDS)

    def caution(self) -> str | None:
        if self._remote.live:
            return None
        fact, which = "No worker is answering", "stream-skel serve"
        if silent := self._remote.unanswered:
            numbers = f"partition{'s' * (len(silent) > 1)} {', '.join(map(str, silent))}"
            fact, which = f"Only some workers are answering (none for {numbers})", "every worker"
        return (
            f"{fact}, so this is the service's saved state, and an answer will wait. "
            f"Check that {which} is running."
        )
