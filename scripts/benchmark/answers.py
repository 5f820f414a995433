"""What alerts, their history and the answers to them cost, on a generated fleet."""

import itertools
from argparse import Namespace
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from scripts.benchmark.speed import cpu_seconds
from scripts.papers.tables import print_table
from stream_skel import Monitor
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.commands import ListAlerts

_SENSORS = [f"x{i}" for i in range(8)]
_SEED, _FAULT, _GAP = 600, 100, 300
_CALLS = 20


def _readings(rng: np.random.Generator, source: int, count: int, faults: bool) -> pd.DataFrame:
    """With `faults`, one sensor after another is off for a while."""
    rows = rng.normal(size=(count, len(_SENSORS)))
    for number, start in enumerate(range(_GAP, count, _FAULT + _GAP) if faults else ()):
        rows[start : start + _FAULT, number % len(_SENSORS)] += 10
    return pd.DataFrame(rows, columns=_SENSORS).assign(pump=f"pump-{source}")


def _milliseconds(monitor: Monitor, call: Callable[[Monitor, str], object]) -> float:
    """The mean over the latest alerts of a fresh copy of the monitor."""

    def copy() -> tuple[Monitor, list[str]]:
        fresh = Monitor(monitor.parts())
        return fresh, [alert.id for alert in fresh.alerts[:_CALLS]]

    seconds = cpu_seconds(lambda fresh, ids: [call(fresh, id) for id in ids], copy)
    return 1e3 * seconds / _CALLS


def answers(args: Namespace) -> None:
    rng, sources = np.random.default_rng(args.seed), range(max(int(20 * args.size), 1))
    seed = pd.concat(_readings(rng, source, _SEED, faults=False) for source in sources)
    monitor = Monitor.bootstrap(seed, by="pump")
    for source in sources:
        monitor.observe(_readings(rng, source, TUNING.history * (_FAULT + _GAP), faults=True))
    alerts = monitor.alerts
    for alert in itertools.islice(reversed(alerts), 5 * len(_SENSORS)):
        monitor.mark_fault(alert.id, f"{alert.sensors[0].name} high")
    calls: dict[str, Callable[[Monitor, str], object]] = {
        "`alert(id)`": Monitor.alert,
        "`mark_fault`": lambda fresh, id: fresh.mark_fault(id, "leak"),
        "`mark_normal`": Monitor.mark_normal,
        "`close`": Monitor.close,
        "List the open alerts": lambda fresh, _: fresh.apply(ListAlerts(open=True)),
        "List them all": lambda fresh, _: fresh.alerts,
    }
    history = monitor.fleet.find("pump-0").alerts.ledger.history.packed.values()

    def lines() -> Iterator[list[str]]:
        for name, call in calls.items():
            yield [name, f"{_milliseconds(monitor, call):.2f} ms"]
        yield ["One source's full history", f"{sum(map(len, history)) / 1e3:.0f} kB"]

    title = f"Answers and history: {len(sources)} sources with {len(alerts):,} alerts"
    print_table(title, ["Call", "Cost"], lines())
