"""The commands' speed, as whole processes, on generated readings."""

import compileall
import os
import subprocess
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

import numpy as np
import pyarrow
import pyarrow.csv

import stream_skel
from scripts.benchmark.data import frame_of, gaussians, sized
from scripts.benchmark.serve import measure as measure_serve
from scripts.benchmark.speed import ratio
from scripts.local.broker import Broker, missing_tools
from scripts.papers.tables import print_table
from stream_skel.evaluation.tasks import Labelled

_HERE = Path(__file__).parent
_FEATURES, _CLASSES = 8, 3
_SEED_ROWS = 2_000
_SOURCE_SEED_ROWS = 300


class Cost(NamedTuple):
    cpu: float
    clock: float
    megabytes: float


def cost_of(
    folder: str, words: list[str], tries: int, stdin: IO[str] | None = None, **environment: str
) -> Cost:
    """The cheapest of some runs of Python with these arguments.

    Like its peers, the package has its bytecode, as pip leaves it, and output is buffered.
    """
    compileall.compile_dir(Path(stream_skel.__file__).parent, quiet=1)
    command = [sys.executable, _HERE / "process.py", sys.executable, *words]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | environment
    environment.pop("PYTHONUNBUFFERED", None)
    costs = []
    for _ in range(tries):
        done = subprocess.run(
            command, stdin=stdin, cwd=folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
        costs.append(Cost(*map(float, done.stdout.split())))
    return min(costs)


def _skel(folder: str, line: str, tries: int = 1, **environment: str) -> Cost:
    return cost_of(folder, ["-m", "stream_skel", *line.split()], tries, **environment)


def _write(path: Path, data: Labelled, sources: int = 0) -> None:
    frame = frame_of(data).round(4).assign(label=data.labels)
    if sources:
        frame["pump"] = np.char.add("pump-", (np.arange(len(frame)) % sources).astype(str))
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.table(frame), path, options)


def run(args: Namespace) -> None:
    count, fleet_size = sized(args, 1_000_000), sized(args, 1_000, least=2)
    seeded = max(fleet_size * _SOURCE_SEED_ROWS, _SEED_ROWS)
    data = gaussians(seeded + count, _FEATURES, _CLASSES)
    with TemporaryDirectory() as folder:
        _write(Path(folder, "seed.csv"), data[:_SEED_ROWS])
        _write(Path(folder, "seeds.csv"), data[:seeded], fleet_size)
        _write(Path(folder, "one.csv"), data[seeded:])
        _write(Path(folder, "fleet.csv"), data[seeded:], fleet_size)
        _skel(folder, "bootstrap seed.csv -o one.skel --label label")
        bootstrap = _skel(folder, "bootstrap seeds.csv -o fleet.skel --label label --by pump")
        peer = [str(_HERE / "river_run.py"), "one.csv", *data.features]
        tries = 3 if args.size >= 1 else 1
        river = cost_of(folder, peer, tries)
        one = _skel(folder, "run one.csv --model one.skel --label label", tries)
        unlabelled = _skel(folder, "run one.csv --model one.skel", tries)
        fleet = _skel(folder, "run fleet.csv --model fleet.skel --label label", tries)
        saving = _skel(folder, "run fleet.csv --model fleet.skel --label label -o saved.skel")
    lines = [
        [name, f"{cost.cpu:.1f}", f"{count / cost.cpu:,.0f}", f"{cost.megabytes:.0f}", compared]
        for name, cost, compared in [
            ("River's `iter_csv` into HT", river, ""),
            ("`run --label`", one, f"{ratio(river.cpu, one.cpu)} River"),
            ("`run`", unlabelled, f"{ratio(river.cpu, unlabelled.cpu)} River"),
            (f"`run --label`, {fleet_size:,} sources", fleet, f"{ratio(one.cpu, fleet.cpu)} one"),
            ("The same with `-o`", saving, f"{ratio(one.cpu, saving.cpu)} one"),
        ]
    ]
    name = f"`bootstrap --by`, {seeded:,} rows"
    rate = f"{seeded / bootstrap.cpu:,.0f}"
    lines.append([name, f"{bootstrap.cpu:.1f}", rate, f"{bootstrap.megabytes:.0f}", ""])
    header = ["Process", "CPU seconds", "Readings a CPU second", "Peak MB", "Ratio"]
    print_table(f"A CSV file of {count:,} rows", header, lines)


def sources(args: Namespace) -> None:
    count, fleet = sized(args, 1_000_000), sized(args, 1_000, least=2)
    seeded = fleet * _SOURCE_SEED_ROWS
    data = gaussians(seeded + count, _FEATURES, _CLASSES)
    cases = [
        (f"{fleet:,} sources with their own normal", "", fleet),
        ("The same on one model, with `--shared`", "--shared", fleet),
        (f"{count:,} names, beside {fleet // 250 or 2} real sources", "", count),
    ]
    lines = []
    with TemporaryDirectory() as folder:
        for name, option, names in cases:
            seeds = fleet if names == fleet else fleet // 250 or 2
            _write(Path(folder, "seed.csv"), data[: seeds * _SOURCE_SEED_ROWS], seeds)
            _write(Path(folder, "live.csv"), data[seeded:], names)
            _skel(folder, f"bootstrap seed.csv -o m.skel --label label --by pump {option}")
            cost = _skel(folder, "run live.csv --model m.skel -o m.skel")
            lines.append([name, f"{count / cost.cpu:,.0f}", f"{cost.megabytes:.0f}"])
    print_table(
        f"`run -o` on {count:,} rows", ["Sources", "Readings a CPU second", "Peak MB"], lines
    )


def serve(args: Namespace) -> None:
    if problem := missing_tools():
        print(f"serve is left out. {problem}", file=sys.stderr)
        return
    count = sized(args, 300_000, least=10_000)
    with TemporaryDirectory() as folder, Broker(Path(folder, "kafka")) as broker:
        found = measure_serve(broker.address, Path(folder), count=count)
    lines = (
        [interface, f"{rate:,.0f}", peer, f"{peer_rate:,.0f}", ratio(rate, peer_rate)]
        for interface, peer, rate, peer_rate in found.rows
    )
    header = ["Interface", "Readings a CPU second", "Peer", "Its rate", "Ratio"]
    print_table(f"Kafka, {count:,} readings", header, lines)
    print(
        f"\nAlerting decisions were {found.alerting_share:.1%} of all. The top rate was "
        f"{found.top_rate:,.0f} messages a second. At half of it,\na reading's decision was "
        f"committed in {1e3 * found.p50:.0f} ms (median) and {1e3 * found.p99:.0f} ms (p99). "
        f"Restoring\nthe partition, snapshot and replay, took {found.restore:.2f} s."
    )


def start(_: Namespace) -> None:
    data = gaussians(_SEED_ROWS + 2_000, _FEATURES, _CLASSES + 1)
    known = data[~data.among({data.labels[-1]})]
    bootstrap = "bootstrap seed.csv -o one.skel --label label"
    with TemporaryDirectory() as folder:
        _write(Path(folder, "seed.csv"), known[:_SEED_ROWS])
        _write(Path(folder, "ten.csv"), known[-10:])
        _write(Path(folder, "new.csv"), data[-1_000:])
        lines = []
        for name, line, tries in [
            ("`--help`", "--help", 5),
            ("`bootstrap`, compiling", bootstrap, 1),
            ("The next `run`, compiling the rest", "run new.csv --model one.skel", 1),
            (f"`bootstrap` on {_SEED_ROWS:,} rows, warm", bootstrap, 3),
            ("`run` on ten rows, warm", "run ten.csv --model one.skel", 3),
            ("`classes list`, warm", "classes list --model one.skel", 3),
            ("`report`, warm", "report one.skel -o one.html", 2),
        ]:
            cost = _skel(folder, line, tries, NUMBA_CACHE_DIR=str(Path(folder, "cache")))
            lines.append([name, f"{cost.clock:.2f}", f"{cost.cpu:.2f}", f"{cost.megabytes:.0f}"])
    print_table("Starting", ["Command", "Seconds", "CPU seconds", "Peak MB"], lines)
