"""`stream-skel serve`"""

import contextlib
import gc
import logging
import os
import signal
import threading
from argparse import ArgumentParser, Namespace

from stream_skel.cli import metrics_options
from stream_skel.cli.display import announcing_compilation
from stream_skel.cli.kafka_options import (
    Repeated,
    add_cluster_arguments,
    add_partitions_argument,
    from_environment,
    open_cluster,
    open_registry,
    positive,
    topics_of,
)
from stream_skel.cli.logs import start_logging
from stream_skel.kafka.overrides import OVERRIDES

log = logging.getLogger(__name__)

STOP_SECONDS = 8
"""Within the 10 s that Docker gives a container before it kills it."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Every option may be a variable instead, such as STREAM_SKEL_MODEL."
    add_cluster_arguments(parser)
    add = parser.add_argument
    add("--model", required=True, help="the model from which the service starts")
    add("--label", metavar="FIELD", help="learn from the labels in this field, after deciding")
    add(
        "--carry",
        action=Repeated,
        default=[],
        metavar="FIELD",
        help="copy a field into each decision (may be repeated)",
    )
    add(
        "--decisions",
        choices=["all", "alerting", "none"],
        default="all",
        help="which decisions to publish (default: %(default)s)",
    )
    add(
        "--start",
        choices=["earliest", "latest"],
        default="earliest",
        help="where a new service starts (default: %(default)s)",
    )
    add_partitions_argument(parser)
    add(
        "--snapshot-seconds",
        type=positive(float),
        default=60.0,
        metavar="SECONDS",
        help="the longest that a change waits for a snapshot (default: %(default)g)",
    )
    add(
        "--override",
        action=Repeated,
        default=[],
        choices=list(OVERRIDES),
        metavar="CAUSE",
        help="start despite a refusal, whose message names its cause (may be repeated)",
    )
    add(
        "--log-level",
        choices=["debug", "info", "warning"],
        default="info",
        help="debug adds the Kafka client's log (default: %(default)s)",
    )
    metrics_options.add_arguments(parser)
    from_environment(parser._actions)


def _give_up() -> None:
    log.error(f"The worker could not finish in {STOP_SECONDS} s. Nothing is lost.")
    os._exit(1)


def _stop_on_signals(stop: threading.Event) -> None:
    def handle(*_: object) -> None:
        stop.set()
        deadline = threading.Timer(STOP_SECONDS, _give_up)
        deadline.daemon = True
        deadline.start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handle)


def run(args: Namespace) -> None:
    stop = threading.Event()
    _stop_on_signals(stop)
    start_logging(args.log_level)
    cluster, topics, registry = open_cluster(args), topics_of(args), open_registry(args)

    from stream_skel.kafka.messages import POSITION, Fields
    from stream_skel.kafka.options import Options
    from stream_skel.kafka.rehearsal import rehearse
    from stream_skel.kafka.seeds import Seed
    from stream_skel.kafka.worker import Worker
    from stream_skel.monitoring import Metrics, serving
    from stream_skel.pipeline.encoding import check_carried

    check_carried(args.carry, POSITION)
    options = Options(
        topics,
        Fields(args.label, tuple(dict.fromkeys(args.carry)), registry is not None),
        decisions=args.decisions,
        partitions=args.partitions,
        from_end=args.start == "latest",
        snapshot_seconds=args.snapshot_seconds,
        overrides=args.override,
        registry=registry,
    )
    metrics = Metrics(args.topic, shadow=args.shadow)

    def compiling(text: str) -> None:
        metrics.beat()
        log.info(text)

    metrics.beat(ready=False)
    with contextlib.ExitStack() as stack:
        stack.enter_context(announcing_compilation(compiling))
        if args.metrics_port is not None:
            port = stack.enter_context(serving(metrics, args.metrics_port, args.metrics_host))
            log.info("Serving metrics", extra={"host": args.metrics_host, "port": port})
        seed = Seed.load(args.model)
        rehearse()
        gc.collect()
        gc.freeze()  # or each of the worker's collections would walk all that is loaded
        Worker(cluster, seed, options, metrics, stop).run()
