"""From the options of `serve` to a running service, on one machine or on Kafka."""

import contextlib
import functools
import gc
import logging
import os
import threading
from argparse import Namespace
from pathlib import Path
from typing import Any

from stream_skel.cli.display import announcing_compilation
from stream_skel.cli.files import open_file
from stream_skel.cli.outputs import check_outputs
from stream_skel.monitoring import Metrics, serving
from stream_skel.pipeline.encoding import check_carried
from stream_skel.service.local import journal
from stream_skel.service.local.inbox import Input
from stream_skel.service.local.standard_input import StandardInput
from stream_skel.service.local.transport import LocalOptions
from stream_skel.service.local.transport import serve as serve_file
from stream_skel.service.messages import POSITION, Fields
from stream_skel.service.webhook.receiver import Receiver

log = logging.getLogger(__name__)

_FILE_SNAPSHOT_SECONDS = 5.0
"""The console reads the model file, so it is saved more often than a snapshot in Kafka."""


def serve(args: Namespace, local: bool, stop: threading.Event) -> None:
    check_carried(args.carry, POSITION, args.explain)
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
    return {
        "fields": Fields(args.label, tuple(dict.fromkeys(args.carry)), registry),
        "decisions": args.decisions,
        "explain": args.explain,
        "snapshot_seconds": args.snapshot_seconds or seconds,
        "receiver": _receiver(args),
    }


def _input(args: Namespace) -> Input:
    if args.input:
        args.file, args.missing = args.input, ()
        return StandardInput(
            functools.partial(open_file, args, live=True, tell=log.warning), args.carry
        )
    from stream_skel.service.local.mqtt import Mqtt, tls_context

    files = args.mqtt_cafile, args.mqtt_certfile, args.mqtt_keyfile
    password = os.environ.get("STREAM_SKEL_MQTT_PASSWORD")
    return Mqtt(args.mqtt, args.topic, password, tls_context(*files) if any(files) else None)


def _on_one_machine(args: Namespace, metrics: Metrics, stop: threading.Event) -> None:
    check_outputs([str(journal.path_of(args.model))], [args.events, args.dead], model=args.model)
    events, dead = (name and Path(name) for name in (args.events, args.dead))
    common = _common_options(args, _FILE_SNAPSHOT_SECONDS)
    options = LocalOptions(events, dead, **common)
    serve_file(Path(args.model), _input(args), options, metrics, stop)


def _on_kafka(args: Namespace, metrics: Metrics, stop: threading.Event) -> None:
    from stream_skel.cli.clusters import open_cluster, open_registry, topics_of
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


def _receiver(args: Namespace) -> Receiver | None:
    if args.webhook and args.shadow:
        log.info("A shadow pages nobody, so --webhook is not used")
    elif args.webhook:
        return Receiver(args.webhook, args.webhook_format, args.console_url)
    return None
