"""Speed as live readings come: one at a time, or one from each source in turn."""

import itertools
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import pandas as pd
from river.anomaly import HalfSpaceTrees

from scripts.benchmark.data import sized
from scripts.benchmark.paging import forest_step
from scripts.benchmark.speed import ratio
from scripts.papers.tables import print_table
from stream_skel import Monitor, simulation

_SEED_READINGS, _TURNS = 1_000, 300
"""Of each source. In so many turns, every source's backlog is emptied at least once."""


def _readings(sources: int, turns: int) -> pd.DataFrame:
    """Healthy pumps, each of which sends once a minute."""
    times = pd.date_range("2026-01-05", periods=turns, freq="min")
    tables = (
        pd.DataFrame(reading for reading, _ in itertools.islice(simulation.pump(n), turns)).assign(
            time=times, pump=f"pump-{n}"
        )
        for n in range(sources)
    )
    return pd.concat(tables).sort_values("time", kind="stable")


def _microseconds(call: Callable[[Any], Any], items: Sequence[Any], each: int = 1) -> float:
    """The mean for a reading, after a first tenth that compiles and loads."""
    warm = len(items) // 10
    for item in items[:warm]:
        call(item)
    started = time.process_time()
    for item in items[warm:]:
        call(item)
    return 1e6 * (time.process_time() - started) / (len(items) - warm) / each


def _in_turn(sources: int, turns: int) -> float:
    table, seeded = _readings(sources, _SEED_READINGS + turns), sources * _SEED_READINGS
    monitor = Monitor.bootstrap(table[:seeded], by="pump")
    batches = [table[start : start + sources] for start in range(seeded, len(table), sources)]
    return _microseconds(monitor.observe, batches, sources)


def _costs(args: Namespace) -> Iterator[tuple[str, float]]:
    table = _readings(1, _SEED_READINGS + sized(args, 10_000))
    seed, stream = table[:_SEED_READINGS], table[_SEED_READINGS:]
    numbers = stream[list(simulation.FEATURES)]
    scaled = (numbers - numbers.min()) / (numbers.max() - numbers.min())
    if find_spec("krcf"):
        step = forest_step(scaled.shape[1])
        yield "Random cut forest", _microseconds(step, scaled.to_numpy().tolist())
    else:
        print("The random cut forest is left out: pip install krcf", file=sys.stderr)
    trees, dicts = HalfSpaceTrees(seed=0), scaled.to_dict("records")
    yield (
        "Half-space trees",
        _microseconds(lambda x: (trees.score_one(x), trees.learn_one(x)), dicts),
    )
    monitor, rows = Monitor.bootstrap(seed, by="pump"), stream.to_dict("records")
    _microseconds(Monitor(monitor.parts()).observe_one, rows)  # loads the seldom needed kernels
    yield "`Monitor.observe_one`", _microseconds(monitor.observe_one, rows)
    for sources in (sized(args, 200, least=2), sized(args, 1_000, least=3)):
        yield f"One reading from each of {sources:,} sources", _in_turn(sources, _TURNS)


def turns(args: Namespace) -> None:
    costs = dict(_costs(args))
    peer, peer_cost = next(iter(costs.items()))
    lines = ([name, f"{cost:.1f}", ratio(peer_cost, cost)] for name, cost in costs.items())
    print_table("Live readings", ["Call", "CPU µs a reading", f"Speed ÷ {peer.lower()}"], lines)
