"""`run` and `serve` as live readings come: many pumps, which each send one in turn.

    python -m scripts.benchmark.fleet [--sources 1000] [--turns 300] [--seconds 120]

Rates are readings for each CPU second of the process. It needs Linux, Java and Maven.
"""

import argparse
import gc
import itertools
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

from scripts.benchmark import commands, serve
from scripts.benchmark.speed import ratio
from scripts.local.broker import Broker, missing_tools
from scripts.papers.tables import print_table
from scripts.trials.rig import START, Input, Rig
from stream_skel import simulation
from stream_skel.pipeline.commands import ListSources
from stream_skel.pipeline.monitor import Monitor

SEED_TURNS, WARM_TURNS = 400, 20
_RECORDINGS = 20
"""So many pumps are simulated, and the others repeat them."""


def turns(sources: int) -> Iterator[list[serve.Reading]]:
    """For each second, a reading from every healthy pump."""
    for second, taken in enumerate(zip(*map(simulation.pump, range(_RECORDINGS)), strict=True)):
        yield [
            {"pump": f"pump-{n}", "time": START + second, **reading, "label": label}
            for n, (reading, label) in zip(range(sources), itertools.cycle(taken))
        ]


def take(stream: Iterator[list[serve.Reading]], count: int) -> list[serve.Reading]:
    return [reading for turn in itertools.islice(stream, count) for reading in turn]


def messages(readings: list[serve.Reading]) -> list[Input]:
    return [(0, each["pump"].encode(), msgspec.json.encode(each)) for each in readings]


def _line(name: str, rate: float, peer_rate: float, megabytes: float) -> list[str]:
    return [name, f"{rate:,.0f}", f"{peer_rate:,.0f}", ratio(rate, peer_rate), f"{megabytes:.0f}"]


def on_one_machine(folder: Path, readings: list[serve.Reading]) -> list[list[str]]:
    """Whole processes, beside River's `iter_csv` into a Hoeffding tree."""
    frame = pd.DataFrame(readings)
    frame.to_csv(folder / "live.csv", index=False)
    frame.drop(columns=["pump", "time"]).to_csv(folder / "plain.csv", index=False)
    (folder / "served.skel").write_bytes((folder / "fleet.skel").read_bytes())
    river = [str(Path(__file__).with_name("river_run.py")), "plain.csv", *simulation.FEATURES]
    peer_rate = len(readings) / commands.cost_of(str(folder), river, 1).cpu
    lines = []
    for name, line in [
        ("`run`", "run live.csv --model fleet.skel"),
        ("`serve --input -`", "serve --input - --model served.skel"),
    ]:
        with (folder / "live.csv").open() as file:
            cost = commands.cost_of(str(folder), ["-m", "stream_skel", *line.split()], 1, file)
        lines.append(_line(name, len(readings) / cost.cpu, peer_rate, cost.megabytes))
    return lines


def from_a_backlog(rig: Rig, warm: list[Input], timed: list[Input]) -> list[str]:
    """One warm worker, beside a plain loop around AMF."""
    cpu, _ = serve.time_a_backlog(rig, warm, timed)
    megabytes = rig.workers[-1].memory("VmHWM") / 1e6
    peer_rate = serve.peer(serve.amf_loop, rig, min(len(timed), serve.AMF_READINGS))
    return _line("`serve` on Kafka", len(timed) / cpu, peer_rate, megabytes)


def at_their_own_pace(
    rig: Rig, stream: Iterator[list[serve.Reading]], args: argparse.Namespace
) -> str:
    """The same worker, while each pump sends a reading a second."""
    worker, paced = rig.workers[-1], messages(take(stream, args.seconds))
    cpu = worker.cpu_seconds()
    waits = serve.latencies(rig, worker, paced, args.sources, args.seconds)
    share, (p50, p99) = (worker.cpu_seconds() - cpu) / args.seconds, np.percentile(waits, [50, 99])
    started = time.perf_counter()
    rig.service.ask(ListSources())
    asked = time.perf_counter()
    rig.service.copy()
    return (
        f"At a reading a second from each, the worker used {share:.0%} of a core, and committed a "
        f"decision in\n{1e3 * p50:.0f} ms (median) and {1e3 * p99:.0f} ms (p99). It listed the "
        f"sources in {asked - started:.1f} s; a copy of its state took "
        f"{time.perf_counter() - asked:.1f} s."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sources", type=int, default=1_000)
    parser.add_argument("--turns", type=int, default=300, help="readings from each, at full speed")
    parser.add_argument("--seconds", type=int, default=120, help="at their own pace")
    args = parser.parse_args()
    if problem := missing_tools():
        sys.exit(problem)
    stream = turns(args.sources)
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch), Path(scratch, "fleet.skel")
        options = {"by": "pump", "time": "time", "label": "label", "columns": simulation.FEATURES}
        Monitor.bootstrap(take(stream, SEED_TURNS), **options).save(model)
        warm, timed = take(stream, WARM_TURNS), take(stream, args.turns)
        for readings in (warm, timed):  # so that no timed process has to compile
            Monitor.load(model).observe(readings)
        gc.freeze()  # or a collection would stall the feeder
        lines = on_one_machine(folder, warm + timed)
        with Broker(folder / "kafka") as broker, Rig(broker.address, folder, model) as rig:
            lines.append(from_a_backlog(rig, messages(warm), messages(timed)))
            paced = at_their_own_pace(rig, stream, args)
    header = ["Interface", "Readings a CPU second", "The peer's", "Ratio", "Peak MB"]
    print_table(f"{args.sources:,} sources that send in turn", header, lines)
    print(f"\n{paced}")


if __name__ == "__main__":
    main()
