"""`stream-skel demo`: the whole job on simulated pumps, as a live screen or as plain lines."""

import math
import sys
import time
from argparse import Namespace
from collections import defaultdict
from contextlib import nullcontext

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from stream_skel.cli.arguments.commands import WATCHABLE_SECONDS
from stream_skel.cli.compiling_ahead import compiling_ahead
from stream_skel.cli.demo_fleet import INTERVAL
from stream_skel.cli.demo_story import STEPS, Story
from stream_skel.cli.display import progress
from stream_skel.cli.metrics import monitored
from stream_skel.cli.outputs import check_outputs
from stream_skel.cli.pages import served
from stream_skel.console.targets import InProcess
from stream_skel.pipeline.status import SourceStatus

_INTRODUCTION = "Three simulated pumps with five sensors each, and an operator who answers pages."
_STEPS_A_CELL = 2


def run(args: Namespace) -> None:
    check_outputs([], model=args.output)
    with compiling_ahead(), monitored(args, "demo") as metrics:
        with progress("Finding classes in the seed batch"):
            story = Story(args.console, metrics)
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
    console, histories = Console(highlight=False), defaultdict[str | None, list[bool]](list)
    is_drawn = console.is_terminal and not console.is_dumb_terminal
    print(_INTRODUCTION)
    with Live(console=console, auto_refresh=False) if is_drawn else nullcontext() as live:
        for _ in range(STEPS):
            next_step = time.monotonic() + seconds / STEPS
            story.step()
            while story.news:  # `Live` keeps these lines above its table
                print("{:%H:%M}  {}".format(*story.news.pop(0)), flush=True)
            if live:
                live.update(_screen(story, histories), refresh=True)
            time.sleep(max(next_step - time.monotonic(), 0))
    print("\nSummary", *story.summary(), sep="\n  ")


def _serve(story: Story, args: Namespace) -> None:
    with progress("Living through the last four hours") as show:
        for step in range(STEPS):
            story.step()
            show(step / STEPS)
    with served(InProcess(story.monitor, "demo"), args):
        end = time.monotonic() + (math.inf if args.seconds is None else args.seconds)
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(INTERVAL.total_seconds(), left))
            story.observe(1)


def _screen(story: Story, histories: dict[str | None, list[bool]]) -> Group:
    table = Table.grid(padding=(0, 2))
    for status in story.monitor.status():
        histories[status.name].append(bool(status.alerts))
        table.add_row(status.name, _strip(histories[status.name]), _state(status))
    return Group(Text(f"\n{story.now:%H:%M}", "dim"), table)


def _strip(alerting: list[bool]) -> Text:
    """A pump's past, with a mark wherever it had an open alert."""
    cells = (alerting[at : at + _STEPS_A_CELL] for at in range(0, STEPS, _STEPS_A_CELL))
    return Text().join(
        Text("#", "bold red") if any(cell) else Text("-" if cell else " ", "green")
        for cell in cells
    )


def _state(status: SourceStatus) -> Text:
    if status.alerts:
        names = ", ".join(str(label or "unknown") for label in status.alerts.values())
        return Text(f" ALERT {names} ", "bold white on red")
    bad = ", ".join(f"{sensor} {state}" for sensor, state in status.sensors.items())
    return Text(bad, "yellow") if bad else Text("normal", "green")
