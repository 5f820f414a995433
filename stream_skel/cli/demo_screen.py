"""The demo's display: a live screen on a terminal, and plain lines anywhere else."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from stream_skel.cli.demo_story import STEPS, Story
from stream_skel.pipeline.status import SourceStatus

_INTRODUCTION = "Three simulated pumps with five sensors each, and an operator who answers pages."
_STEPS_A_CELL = 2


@contextlib.contextmanager
def showing(story: Story) -> Iterator[Callable[[], None]]:
    """Call the result after each step of the story."""
    console = Console(highlight=False)
    print(_INTRODUCTION)
    told = 0

    def tell() -> None:
        nonlocal told
        for time, text in story.news[told:]:
            print(f"{time:%H:%M}  {text}", flush=True)
        told = len(story.news)

    if not console.is_terminal or console.is_dumb_terminal:
        yield tell
        return

    histories: dict[str | None, list[bool]] = defaultdict(list)
    with Live(console=console, auto_refresh=False) as live:

        def draw() -> None:
            tell()  # `Live` keeps these lines above its table
            table = Table.grid(padding=(0, 2))
            for status in story.monitor.status():
                histories[status.name].append(bool(status.alerts))
                table.add_row(status.name, _strip(histories[status.name]), _state(status))
            live.update(Group(Text(f"\n{story.now:%H:%M}", "dim"), table), refresh=True)

        yield draw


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
