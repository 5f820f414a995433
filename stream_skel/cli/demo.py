"""`stream-skel demo`: the whole job on simulated pumps."""

import math
import sys
import time
from argparse import Namespace

from stream_skel.cli import console
from stream_skel.cli.arguments.commands import WATCHABLE_SECONDS
from stream_skel.cli.compiling_ahead import compiling_ahead
from stream_skel.cli.demo_fleet import INTERVAL
from stream_skel.cli.demo_screen import showing
from stream_skel.cli.demo_story import STEPS, Story
from stream_skel.cli.display import progress
from stream_skel.cli.metrics import monitored
from stream_skel.cli.outputs import check_outputs
from stream_skel.console.targets import InProcess


def run(args: Namespace) -> None:
    check_outputs([], model=args.output)
    with compiling_ahead(), monitored(args, "demo") as metrics:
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


def _tell(story: Story, args: Namespace) -> None:
    watched = sys.stdout.isatty() or args.metrics_port is not None
    seconds = WATCHABLE_SECONDS * watched if args.seconds is None else args.seconds
    with showing(story) as show:
        for _ in range(STEPS):
            next_step = time.monotonic() + seconds / STEPS
            story.step()
            show()
            time.sleep(max(next_step - time.monotonic(), 0))
    print("\nSummary", *story.summary(), sep="\n  ")


def _serve(story: Story, args: Namespace) -> None:
    with progress("Living through the last four hours") as show:
        for step in range(STEPS):
            story.step()
            show(step / STEPS)
    with console.served(InProcess(story.monitor, "demo"), args):
        end = time.monotonic() + (math.inf if args.seconds is None else args.seconds)
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(INTERVAL.total_seconds(), left))
            story.observe(1)
