"""`stream-skel report`: a saved copy of the console's pages."""

from argparse import Namespace
from pathlib import Path

from stream_skel.cli.display import note, progress
from stream_skel.cli.outputs import check_outputs
from stream_skel.console.saved import saved_copy
from stream_skel.pipeline.monitor import Monitor


def run(args: Namespace) -> None:
    check_outputs([args.model], [args.output])
    monitor = Monitor.load(args.model)
    with progress("Drawing"):
        html = saved_copy(monitor.apply, Path(args.model).name, args.source)
    Path(args.output).write_text(html, encoding="utf-8", errors="replace")
    note(f"Wrote {args.output}.")
