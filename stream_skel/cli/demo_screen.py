"""The demo's display: a live screen on a terminal, and plain lines anywhere else."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from stream_skel.cli.demo_story import DRIFTED, READINGS, Story
from stream_skel.model.records import ClassInfo, Label
from stream_skel.simulation import FEATURES

_INTRODUCTION = "A simulated pump with five sensors. It will wear, and later it will leak."
_ACROSS, _UP = "pressure", "vibration"
_SPANS = (0.4, 6.6), (0.1, 4.7)
_WIDTH, _HEIGHT = 30, 11
_NEWS_LINES = 6
Colours = dict[Label | None, str]


@contextlib.contextmanager
def showing(story: Story) -> Iterator[Callable[[], None]]:
    """Call the result after each step of the story."""
    console = Console()
    print(_INTRODUCTION)
    if console.is_terminal and not console.is_dumb_terminal:
        with Live(console=console, auto_refresh=False) as live:
            yield lambda: live.update(_screen(story), refresh=True)
        return
    told = 0

    def tell() -> None:
        nonlocal told
        for position, text in story.news[told:]:
            print(f"{position:>6,}  {text}", flush=True)
        told = len(story.news)

    yield tell


def _screen(story: Story) -> Group:
    classes = story.model.classes
    cool = itertools.cycle(["cyan", "green", "blue", "magenta"])
    colours: Colours = {info.name: "bold red" if info.alert else next(cool) for info in classes}
    middle = Table.grid(padding=(0, 1))
    middle.add_row(_map(story, colours), _classes(story, classes, colours))
    top = Table.grid(padding=(0, 2))
    top.add_row(
        f"reading {story.position:>5,}",
        ProgressBar(READINGS, story.position, width=40),
        Text(" ALERT ", "bold white on red") if story.alerting else Text("no alert", "green"),
    )
    news = Table.grid(padding=(0, 2))
    news.add_column(justify="right", style="dim", no_wrap=True)
    for position, text in story.news[-_NEWS_LINES:]:
        news.add_row(f"{position:,}", Text(text))
    return Group(top, middle, news)


def _map(story: Story, colours: Colours) -> Panel:
    """The latest readings by two of their features, in their classes' colours."""
    cells = [[Text(" ")] * _WIDTH for _ in range(_HEIGHT)]
    for row, label in story.recent:
        x, y = (
            int(size * (row[FEATURES.index(feature)] - low) / (high - low))
            for feature, (low, high), size in zip(
                (_ACROSS, _UP), _SPANS, (_WIDTH, _HEIGHT), strict=True
            )
        )
        if 0 <= x < _WIDTH and 0 <= y < _HEIGHT:
            unknown = label is None
            cells[-1 - y][x] = Text("?", "yellow") if unknown else Text("o", colours.get(label, ""))
    lines = Text("\n").join(Text().join(line) for line in cells)
    return Panel(lines, title=_UP, title_align="left", subtitle=_ACROSS, subtitle_align="right")


def _classes(story: Story, classes: list[ClassInfo], colours: Colours) -> Table:
    table = Table("class", "really", box=None, padding=(0, 1, 1, 0), header_style="dim")
    table.add_column("readings", justify="right")
    table.add_column("drift", no_wrap=True)
    for info in classes:
        if info.status == "proposed":
            drift = Text("a proposal", "bold red")
        else:
            shift = story.model.drift(info.name).shift
            bar = "#" * min(round(2 * shift), 10)
            drift = Text(f"{shift:.1f} sd {bar}", "yellow" if shift > DRIFTED else "")
        name = Text(str(info.name), colours[info.name])
        table.add_row(name, story.really(info.name), f"{info.size:,}", drift)
    counts = story.model.counts
    table.add_row(Text("in CR", "dim"), "", f"{counts.cr_size:,}", "")
    return table
