"""How `run` and `demo` serve the same metrics as `serve`."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from stream_skel.cli.display import note

if TYPE_CHECKING:
    from stream_skel.monitoring import Metrics


@contextmanager
def monitored(args: Namespace, topic: str) -> Iterator["Metrics | None"]:
    """Metrics that are served until the block ends, or None if no port was asked for."""
    if args.metrics_port is None:
        yield None
        return
    from stream_skel.monitoring import Metrics, serving  # which would slow every start

    with serving(metrics := Metrics(topic), args.metrics_port, args.metrics_host) as port:
        note(f"Metrics are at http://{args.metrics_host}:{port}/metrics")
        yield metrics
