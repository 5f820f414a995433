"""Measure the processor time of the console's pages, on the file of a large fleet.

    python -m scripts.benchmark.console [--sources 2000]

One source in ten has a past alert and an open one.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.papers.tables import print_table
from stream_skel import Monitor
from stream_skel.cli.demo_fleet import Mishap, Station
from stream_skel.cli.demo_story import START
from stream_skel.console import gateway
from stream_skel.console.app import console_app
from stream_skel.console.pictures.drawing import picture
from stream_skel.console.rendering import address
from stream_skel.console.saved import saved_copy
from stream_skel.console.targets import ModelFile
from stream_skel.pipeline import commands

SEED_READINGS, READINGS = 150, 150
REPEATS = 5


def fleet(sources: int) -> Monitor:
    mishaps = [
        Mishap(f"pump-{number}", "leak", start, stop)
        for number in range(1, sources + 1, 10)
        for start, stop in [(10, 40), (110, READINGS)]
    ]
    station = Station(sources, mishaps, SEED_READINGS, START)
    monitor = Monitor.bootstrap(station.seed.assign(mode="duty"), by="pump", label="mode")
    monitor.observe(station.take(READINGS))
    return monitor


def _milliseconds(work: Callable[[], object], repeats: int = REPEATS) -> str:
    """The least of several runs, each with every picture drawn afresh."""
    seconds = []
    for _ in range(repeats):
        picture.cache_clear()
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return f"{1000 * min(seconds):,.0f}"


def _lines(path: str, alert: str) -> Iterator[list[str]]:
    gateway.FRESH_SECONDS, gateway.PATIENCE_SECONDS = (
        0,
        600,
    )  # each page asks, and is answered
    yield ["Starting, which decodes every source", _milliseconds(lambda: ModelFile(path), 1)]
    target = ModelFile(path)
    client = console_app(target).test_client()

    def get(page: str) -> None:
        assert client.get("/" + page.removeprefix("./")).status_code == 200

    yield ["The first page", _milliseconds(lambda: get(""), 1)]
    for name, page in {
        "Fleet": "",
        "Fleet, searched": address("fleet", search="pump-17"),
        "Alerts": "alerts",
        "Alert": address("alert", id=alert),
        "Source": address("source", name="pump-1"),
        "Class": address("class", source="pump-1", name="duty"),
    }.items():
        yield [name, _milliseconds(lambda page=page: get(page))]
    answer = commands.MarkFault(alert, "leak")
    yield ["An answer, with the file saved", _milliseconds(lambda: target.change(answer), 1)]
    with Monitor.editing(path) as elsewhere:
        elsewhere.apply(commands.Undo(alert))
    yield ["Fleet, after another program's answer", _milliseconds(lambda: get(""), 1)]
    yield ["A saved copy", _milliseconds(lambda: saved_copy(target.ask, ""), 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sources", type=int, default=2000)
    monitor = fleet(sources := parser.parse_args().sources)
    with TemporaryDirectory() as folder:
        monitor.save(path := str(Path(folder, "fleet.skel")))
        title = f"The console, with {sources:,} sources and {len(monitor.alerts):,} alerts"
        print_table(title, ["Page", "CPU ms"], _lines(path, monitor.alerts[0].id))


if __name__ == "__main__":
    main()
