"""`stream-skel demo`: the whole job on a simulated pump."""

import math
import sys
import time
from argparse import ArgumentParser, Namespace

from stream_skel.cli import metrics_options
from stream_skel.cli.display import progress
from stream_skel.cli.readings import check_outputs
from stream_skel.errors import SkelError

_WATCHABLE_SECONDS = 15


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--seconds",
        type=float,
        metavar="S",
        help=f"spread the stream over this long (default: {_WATCHABLE_SECONDS} on a terminal or "
        "with --metrics-port, else no waiting)",
    )
    parser.add_argument(
        "-o", "--output", metavar="MODEL", help="save the model, for report or classes"
    )
    metrics_options.add_arguments(parser)


def run(args: Namespace) -> None:
    from stream_skel.cli.demo_screen import showing
    from stream_skel.cli.demo_story import STEPS, Story

    watched = sys.stdout.isatty() or args.metrics_port is not None
    seconds = _WATCHABLE_SECONDS * watched if args.seconds is None else args.seconds
    if not 0 <= seconds < math.inf:
        raise SkelError(f"--seconds {seconds:g} is not a duration. Give 0 or more.")
    check_outputs([], model=args.output)
    with metrics_options.monitored(args, "demo") as metrics:
        with progress("Finding classes in the seed batch"):
            story = Story()
        if metrics:
            metrics.watch(story.pipeline)
        with showing(story) as show:
            for _ in range(STEPS):
                next_step = time.monotonic() + seconds / STEPS
                outcome = story.step()
                if metrics:
                    metrics.count(outcome)
                with story.pipeline.lock:
                    show()
                time.sleep(max(next_step - time.monotonic(), 0))
    print("\nSummary", *story.summary(), sep="\n  ")
    if args.output:
        story.pipeline.save(args.output)
        print(f"\nNext: stream-skel report {args.output} -o report.html")
    else:
        print("\nNext, on your own data: stream-skel bootstrap FILE -o MODEL")
