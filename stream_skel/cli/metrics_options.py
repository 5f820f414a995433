"""The options with which `run` and `demo` serve the same metrics as `serve`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from stream_skel.cli.display import note

if TYPE_CHECKING:
    from stream_skel.monitoring import Metrics


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("metrics")
    group.add_argument(
        "--metrics-port", type=int, metavar="N", help="serve /metrics, /healthz and /readyz here"
    )
    group.add_argument(
        "--metrics-host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="the address to listen on (default: %(default)s)",
    )


@contextmanager
def monitored(args: Namespace, topic: str) -> Iterator["Metrics | None"]:
    """Metrics that are served until the block ends, or None if no port was asked for."""
    if args.metrics_port is None:
        yield None
        return
    from stream_skel.monitoring import Metrics, serving

    metrics = Metrics(topic)
    with serving(metrics, args.metrics_port, args.metrics_host) as port:
        note(f"Metrics are at http://{args.metrics_host}:{port}/metrics")
        yield metrics
