"""How `run` and `demo` serve the same metrics as `serve`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from stream_skel.cli.display import note
from stream_skel.monitoring import Metrics, serving


@contextmanager
def monitored(args: Namespace, topic: str) -> Iterator[Metrics | None]:
    """Metrics that are served until the block ends, or None if no port was asked for."""
    if args.metrics_port is None:
        yield None
        return
    with serving(metrics := Metrics(topic), args.metrics_port, args.metrics_host) as port:
        note(f"Metrics are at http://{args.metrics_host}:{port}/metrics")
        yield metrics
