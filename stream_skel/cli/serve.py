"""`stream-skel serve`"""

import contextlib
import functools
import gc
import logging
import os
import signal
import threading
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stream_skel.cli import metrics_options
from stream_skel.cli.display import announcing_compilation
from stream_skel.cli.files import add_layout_arguments, open_file
from stream_skel.cli.kafka_options import (
    Repeated,
    add_cluster_arguments,
    add_partitions_argument,
    at_least_zero,
    from_environment,
    open_cluster,
    open_registry,
    positive,
    topics_of,
)
from stream_skel.cli.logs import start_logging
from stream_skel.cli.readings import check_outputs
from stream_skel.errors import SkelError
from stream_skel.kafka.overrides import OVERRIDES

if TYPE_CHECKING:
    from stream_skel.monitoring import Metrics
    from stream_skel.service.local.intake import Input
    from stream_skel.service.webhook.receiver import Receiver

log = logging.getLogger(__name__)

STOP_SECONDS = 8
"""Within the 10 s that Docker gives a container before it kills it."""
_FILE_SNAPSHOT_SECONDS = 5.0
"""The console reads the model file, so it is saved more often than a snapshot in Kafka."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Every option may be a variable instead, such as STREAM_SKEL_MODEL."
    add = parser.add_argument
    add("--model", required=True, help="the model; without Kafka, it keeps the service's state")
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
        "--snapshot-seconds",
        type=positive(float),
        metavar="SECONDS",
        help="the longest that learning waits to be saved (default: 5, or on Kafka 60)",
    )
    add(
        "--log-level",
        choices=["debug", "info", "warning"],
        default="info",
        help="debug adds the Kafka client's log (default: %(default)s)",
    )
    add = parser.add_argument_group("on one machine").add_argument
    add("--input", choices=["-"], help="take the readings from standard input")
    add("--mqtt", metavar="URL", help="or from mqtt[s]://USER:PASSWORD@HOST, by the filter --topic")
    add("--mqtt-cafile", metavar="FILE", help="the broker's own authority, in PEM")
    add("--mqtt-certfile", metavar="FILE", help="a client certificate, in PEM")
    add("--mqtt-keyfile", metavar="FILE", help="its key, if that is in a file of its own")
    add("--events", metavar="FILE", help="add the events to this file, as JSON Lines")
    add("--dead", metavar="FILE", help="add the refused messages to this file, as JSON Lines")
    add_layout_arguments(parser.add_argument_group("reading standard input").add_argument)
    add = add_cluster_arguments(parser, required=False).add_argument
    add(
        "--start",
        choices=["earliest", "latest"],
        default="earliest",
        help="where a new service starts (default: %(default)s)",
    )
    add_partitions_argument(parser)
    add(
        "--lateness",
        type=at_least_zero,
        default=3.0,
        metavar="SECONDS",
        help="how long a moved reading waits for earlier ones (default: %(default)g)",
    )
    add(
        "--override",
        action=Repeated,
        default=[],
        choices=list(OVERRIDES),
        metavar="CAUSE",
        help="start despite a refusal, whose message names its cause (may be repeated)",
    )
    add = parser.add_argument_group("paging").add_argument
    add("--webhook", metavar="URL", help="post each incident's opening, escalation and end here")
    add("--webhook-format", choices=["json", "slack", "ntfy"], help="(default: by the host)")
    add(
        "--console-url",
        default="http://127.0.0.1:8765",
        metavar="URL",
        help="where a page's link leads (default: %(default)s)",
    )
    metrics_options.add_arguments(parser)
    from_environment(parser._actions)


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


def _receiver(args: Namespace) -> "Receiver | None":
    from stream_skel.service.webhook.receiver import Receiver

    if args.webhook and args.shadow:
        log.info("A shadow pages nobody, so --webhook is not used")
    elif args.webhook:
        return Receiver(args.webhook, args.webhook_format, args.console_url)
    return None


def run(args: Namespace) -> None:
    local, stop = _check(args), threading.Event()
    _stop_on_signals(stop)
    start_logging(args.log_level)

    from stream_skel.monitoring import Metrics, serving
    from stream_skel.pipeline.encoding import check_carried
    from stream_skel.service.messages import POSITION

    check_carried(args.carry, POSITION)
    metrics = Metrics(Path(args.model).name if args.input else args.topic, shadow=args.shadow)

    def compiling(text: str) -> None:
        metrics.beat()
        log.info(text)

    metrics.beat(ready=False)
    with contextlib.ExitStack() as stack:
        stack.enter_context(announcing_compilation(compiling))
        if args.metrics_port is not None:
            port = stack.enter_context(serving(metrics, args.metrics_port, args.metrics_host))
            log.info("Serving metrics", extra={"host": args.metrics_host, "port": port})
        (_on_one_machine if local else _on_kafka)(args, metrics, stop)


def _common_options(args: Namespace, seconds: float, registry: bool = False) -> dict[str, Any]:
    from stream_skel.service.messages import Fields

    return {
        "fields": Fields(args.label, tuple(dict.fromkeys(args.carry)), registry),
        "decisions": args.decisions,
        "snapshot_seconds": args.snapshot_seconds or seconds,
        "receiver": _receiver(args),
    }


def _input(args: Namespace) -> "Input":
    if args.input:
        from stream_skel.service.local.standard_input import StandardInput

        args.file, args.missing = args.input, ()
        return StandardInput(
            functools.partial(open_file, args, live=True, tell=log.warning), args.carry
        )
    from stream_skel.service.local.mqtt import Mqtt, tls_context

    files = args.mqtt_cafile, args.mqtt_certfile, args.mqtt_keyfile
    password = os.environ.get("STREAM_SKEL_MQTT_PASSWORD")
    return Mqtt(args.mqtt, args.topic, password, tls_context(*files) if any(files) else None)


def _on_one_machine(args: Namespace, metrics: "Metrics", stop: threading.Event) -> None:
    from stream_skel.service.local import journal, serving
    from stream_skel.service.local.transport import LocalOptions

    check_outputs([str(journal.path_of(args.model))], [args.events, args.dead], model=args.model)
    events, dead = (name and Path(name) for name in (args.events, args.dead))
    common = _common_options(args, _FILE_SNAPSHOT_SECONDS)
    options = LocalOptions(events, dead, **common)
    serving.serve(Path(args.model), _input(args), options, metrics, stop)


def _on_kafka(args: Namespace, metrics: "Metrics", stop: threading.Event) -> None:
    from stream_skel.kafka.options import Options
    from stream_skel.kafka.precompiling import precompile
    from stream_skel.kafka.seeds import Seed
    from stream_skel.kafka.worker import Worker

    cluster, topics, registry = open_cluster(args), topics_of(args), open_registry(args)
    options = Options(
        topics,
        partitions=args.partitions,
        from_end=args.start == "latest",
        lateness=args.lateness,
        overrides=args.override,
        registry=registry,
        **_common_options(args, Options.snapshot_seconds, registry is not None),
    )
    seed = Seed.load(args.model)
    precompile()
    gc.collect()
    gc.freeze()  # or each of the worker's collections would walk all that is loaded
    Worker(cluster, seed, options, metrics, stop).run()
