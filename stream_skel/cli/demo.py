"""`stream-skel demo`: the whole job on simulated pumps."""

import math
import sys
import time
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from stream_skel.cli import console, metrics_options
from stream_skel.cli.compiling_ahead import compiling_ahead
from stream_skel.cli.display import progress
from stream_skel.cli.readings import check_outputs
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.cli.demo_story import Story

_WATCHABLE_SECONDS = 15


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--console",
        action="store_true",
        help="serve the console for a fleet with a history and a fault in progress, until Ctrl-C",
    )
    parser.add_argument(
        "--seconds",
        type=float,
        metavar="S",
        help=f"spread the stream over this long (default: {_WATCHABLE_SECONDS} on a terminal or "
        "with --metrics-port, else no waiting); with --console, stop after this long",
    )
    parser.add_argument(
        "-o", "--output", metavar="MODEL", help="save the model, for console, report or alerts"
    )
    console.add_listening_arguments(parser)
    metrics_options.add_arguments(parser)


def run(args: Namespace) -> None:
    from stream_skel.cli.demo_story import Story

    if args.seconds is not None and not 0 <= args.seconds < math.inf:
        raise SkelError(f"--seconds {args.seconds:g} is not a duration. Give 0 or more.")
    check_outputs([], model=args.output)
    with compiling_ahead(), metrics_options.monitored(args, "demo") as metrics:
        with progress("Finding classes in the seed batch"):
            story = Story(for_console=args.console)
        if metrics:
            story.report_to(metrics)
        (_serve if args.console else _tell)(story, args)
    if args.output:
        story.monitor.save(args.output)
        print(f"\nNext: stream-skel console --model {args.output}")
    else:
        print("\nNext: stream-skel demo --console" * (not args.console))
        print("On your own data: stream-skel bootstrap FILE -o MODEL")


def _tell(story: "Story", args: Namespace) -> None:
    from stream_skel.cli.demo_screen import showing
    from stream_skel.cli.demo_story import STEPS

    watched = sys.stdout.isatty() or args.metrics_port is not None
    seconds = _WATCHABLE_SECONDS * watched if args.seconds is None else args.seconds
    with showing(story) as show:
        for _ in range(STEPS):
            next_step = time.monotonic() + seconds / STEPS
            story.step()
            show()
            time.sleep(max(next_step - time.monotonic(), 0))
    print("\nSummary", *story.summary(), sep="\n  ")


def _serve(story: "Story", args: Namespace) -> None:
    from stream_skel.cli.demo_fleet import INTERVAL
    from stream_skel.cli.demo_story import STEPS
    from stream_skel.console.targets import InProcess

    with progress("Living through the last four hours") as show:
        for step in range(STEPS):
            story.step()
            show(step / STEPS)
    with console.served(InProcess(story.monitor, "demo"), args):
        end = time.monotonic() + (math.inf if args.seconds is None else args.seconds)
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(INTERVAL.total_seconds(), left))
            story.observe(1)
