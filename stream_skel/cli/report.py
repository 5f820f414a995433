"""`stream-skel report`: a saved copy of the console's pages."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from stream_skel.cli.display import note, progress
from stream_skel.cli.readings import check_outputs, source_name


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model file")
    parser.add_argument(
        "-o", "--output", required=True, metavar="FILE.html", help="the page to write"
    )
    parser.add_argument(
        "--source",
        action="append",
        default=[],
        type=source_name,
        metavar="NAME",
        help="save this source's pages; repeat for more (default: those that most need attention)",
    )


def run(args: Namespace) -> None:
    from stream_skel.console.saved import saved_copy
    from stream_skel.pipeline.monitor import Monitor

    check_outputs([args.model], [args.output])
    monitor = Monitor.load(args.model)
    with progress("Drawing"):
        html = saved_copy(monitor.apply, Path(args.model).name, args.source)
    Path(args.output).write_text(html, encoding="utf-8", errors="replace")
    note(f"Wrote {args.output}.")
