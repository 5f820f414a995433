"""Puts the one-machine service together."""

import contextlib
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from stream_skel import storage
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.locking import locked
from stream_skel.service.local.intake import Input, Intake
from stream_skel.service.local.journal import Journal
from stream_skel.service.local.outputs import JournalEvents
from stream_skel.service.local.transport import Local, LocalOptions
from stream_skel.service.webhook.sending import sending

log = logging.getLogger(__name__)


def serve(
    path: Path,
    source: Input,
    options: LocalOptions,
    metrics: Metrics,
    stop: threading.Event,
) -> None:
    """Until the input ends or `stop` is set, and all that has come is decided and saved."""
    storage.check(path)  # before a journal is put beside it
    with locked(path), contextlib.closing(Journal(path)) as journal, ThreadPoolExecutor(1) as pool:
        intake = Intake(source, journal, stop)
        transport = Local(path, journal, options, metrics, intake)
        log.info("Serving", extra={"model": str(path)})
        reading = pool.submit(source.run, intake, lambda: transport.monitor.settings.schema)
        try:
            with sending(JournalEvents(journal), options.receiver):
                transport.serve(reading.done)
        finally:
            metrics.beat(ready=False)
            stop.set()
    reading.result()  # the input's error, now that what came before it is saved
    log.info("Stopped")
