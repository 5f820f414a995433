"""`stream-skel serve`: check the options, and be ready to stop before anything slow is loaded."""

import logging
import os
import signal
import threading
from argparse import Namespace

from stream_skel.cli.logs import start_logging
from stream_skel.errors import SkelError

log = logging.getLogger(__name__)

STOP_SECONDS = 8
"""Within the 10 s that Docker gives a container before it kills it."""


def _give_up() -> None:
    log.error(f"The service could not finish in {STOP_SECONDS} s. Nothing is lost.")
    os._exit(1)


def _stop_on_signals(stop: threading.Event) -> None:
    def handle(*_: object) -> None:
        stop.set()
        deadline = threading.Timer(STOP_SECONDS, _give_up)
        deadline.daemon = True
        deadline.start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)


def _check(args: Namespace) -> bool:
    """Whether it is to run on one machine. The brokers may be set in the environment anyway."""
    local = bool(args.input or args.mqtt)
    if args.input and args.mqtt:
        raise SkelError("A service has one input. Give --input or --mqtt, not both.")
    if not (local or args.brokers):
        raise SkelError("There is nothing to read. Give --input -, --mqtt or --brokers.")
    if args.mqtt and not args.topic:
        raise SkelError("--mqtt names a broker, but no readings on it. Give --topic too.")
    if local and args.shadow:
        raise SkelError("--shadow is for Kafka. On one machine, serve a copy of the model.")
    if not local and (args.events or args.dead):
        raise SkelError("On Kafka, events and dead letters go to topics. Leave out their files.")
    return local


def run(args: Namespace) -> None:
    local, stop = _check(args), threading.Event()
    _stop_on_signals(stop)
    start_logging(args.log_level)

    from stream_skel.cli.serving import serve

    serve(args, local, stop)
