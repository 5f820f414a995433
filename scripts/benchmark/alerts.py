"""Faults caught and false pages under the defaults, on public data sets and generated streams.

    python -m scripts.benchmark.alerts --data FOLDER

FOLDER holds skab, kdd99_10pct, tennessee_eastman and room_occupancy as NAME.csv.gz, each with a
header, numeric features and a last column `label`. The exit status is 1 if a bar is missed.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from stream_skel.evaluation import paging
from stream_skel.model.records import STATUSES
from stream_skel.pipeline.commands import Rebaseline
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.records import Batch, Outcome
from stream_skel.pipeline.seeding import seed_pipeline

Figures = dict[str, float]

KNOWN = STATUSES.index("known")
SETTLING = 90  # readings after a fault in which an alert is not held against the model
SKAB_REGIMES = {
    "pump-1": slice(0, 10_674),
    "pump-2": slice(10_674, 14_211),
    "pump-3": slice(14_211, None),
}
SKAB_SEED = 550


def seeded(seed: pd.DataFrame, normal: str = "normal") -> Pipeline:
    columns = [name for name in seed if name not in ("pump", "label")]
    by = "pump" if "pump" in seed else None
    sources = None if by is None else seed[by].tolist()
    rows = seed[columns].to_numpy(float)
    return seed_pipeline(rows, columns, seed.label.tolist(), sources, by=by, normal=normal)


def decide(pipeline: Pipeline, stream: pd.DataFrame) -> Outcome:
    rows = stream[list(pipeline.settings.columns)].to_numpy(float)
    return pipeline.process(Batch(rows, stream.pump.tolist() if "pump" in stream else None))


def pages(labels: pd.Series, alerting: np.ndarray) -> paging.Pages:
    return paging.pages(labels.to_numpy(), alerting, ["normal"], SETTLING)


def summed(counts: list[paging.Pages]) -> Figures:
    figures = paging.Pages.total(counts).figures()
    return {name: value and round(value, 3) for name, value in figures.items()}


def skab(data: Path) -> tuple[Pipeline, list[pd.DataFrame]]:
    """The rig's three regimes play three pumps."""
    table = pd.read_csv(data / "skab.csv.gz")
    fleet = [table[rows].assign(pump=name) for name, rows in SKAB_REGIMES.items()]
    return seeded(pd.concat(pump[:SKAB_SEED] for pump in fleet)), [p[SKAB_SEED:] for p in fleet]


def pumps(data: Path) -> Figures:
    pipeline, streams = skab(data)
    return summed([pages(pump.label, decide(pipeline, pump).alerting) for pump in streams])


def attacks(data: Path) -> Figures:
    table = pd.read_csv(data / "kdd99_10pct.csv.gz", nrows=60_000)
    stream = table[7_000:]
    alerting = decide(seeded(table[:7_000]), stream).alerting
    attacked = paging.spells(stream.label, ["normal"])
    bursts = [burst for burst in attacked if burst.stop - burst.start >= 10]
    return {
        "bursts": len(bursts),
        "bursts_alerting": round(np.mean([alerting[burst].any() for burst in bursts]), 3),
        "normal_rows_alerting": round(alerting[stream.label == "normal"].mean(), 3),
    }


def recalibration(data: Path) -> Figures:
    """A 10% gain on an accelerometer of the third pump, at six places in its healthy run.

    The earlier level is that of a twin whose sensor did not change, on the same readings.
    """
    seed, streams = skab(data)
    healthy = streams[2][streams[2].label == "normal"]
    shares: dict[str, list[float]] = defaultdict(list)
    for change, sensor in product(range(1_000, 12_000, 2_000), (1, 2)):
        for name, gain in [("unchanged", 1), ("changed", 1.1), ("rebaselined", 1.1)]:
            pipeline, pump = Pipeline(seed.parts()), healthy.copy()
            pump.iloc[change:, pump.columns.get_loc(f"Accelerometer{sensor}RMS")] *= gain
            decide(pipeline, pump[: change + 300])
            if name == "rebaselined":
                pipeline.apply(Rebaseline(source="pump-3"))
            after = decide(pipeline, pump[change + 300 : change + 2_800])
            judged = slice(pipeline.settings.warmup, None)
            shares[f"{name}_flagged"].append(np.mean(after.status[judged] != KNOWN))
            shares[f"{name}_alerting"].append(after.alerting[judged].mean())
    return {name: round(np.mean(values), 3) for name, values in shares.items()}


def plant(data: Path) -> Figures:
    """Tennessee Eastman: seeded on the fault-free run; each faulty run meets a fresh model."""
    table = pd.read_csv(data / "tennessee_eastman.csv.gz")
    first, *runs = (table[start : start + 960] for start in range(0, len(table), 960))
    parts = seeded(first).parts()
    return summed([pages(run.label, decide(Pipeline(parts), run).alerting) for run in runs])


def room(data: Path) -> Figures:
    """Seeded on a room's first empty night; people in it play the fault."""
    table = pd.read_csv(data / "room_occupancy.csv.gz")
    empty = table.label == table.label.mode()[0]
    table["label"] = np.where(empty, "normal", "occupied")
    start = int(np.argmax(np.convolve(empty, np.ones(1_500), "valid") == 1_500))
    stream = table[start + 1_500 :]
    pipeline = seeded(table[start : start + 1_500])
    return summed([pages(stream.label, decide(pipeline, stream).alerting)])


def generated(_: Path) -> Figures:
    """Ten machines with white, correlated, heavy-tailed and wandering sensors; steps of 5 sd."""
    counts, n = [], 21_000
    for seed in range(10):
        rng = np.random.default_rng(seed)
        noise = rng.normal(size=(n, 6))
        noise[:, 2] = lfilter([0.6], [1, -0.8], noise[:, 2])
        noise[:, 3] = rng.standard_t(4, n) / np.sqrt(2)
        noise[:, 5] = 0.3 * noise[:, 5] + lfilter([0.1], [1, -0.9995], rng.normal(size=n))
        table = pd.DataFrame(noise, columns=list("abcdef")).assign(label="normal")
        for column in range(5):
            fault = table.index[4_000 * column + 3_000 :][:200]
            table.loc[fault, table.columns[column]] += 5
            table.loc[fault, "label"] = "step"
        stream = table[1_000:]
        counts.append(pages(stream.label, decide(seeded(table[:1_000]), stream).alerting))
    return summed(counts)


BARS: dict[Callable[[Path], Figures], Callable[[Figures], bool] | None] = {
    pumps: lambda f: (
        f["caught"] >= 28 and f["false_pages"] <= 2 and f["healthy_time_alerting"] <= 0.05
    ),
    attacks: lambda f: f["bursts_alerting"] >= 0.9 and f["normal_rows_alerting"] <= 0.05,
    recalibration: lambda f: all(
        f[f"rebaselined_{what}"] <= f[f"unchanged_{what}"] + 0.01
        for what in ("flagged", "alerting")
    ),
    plant: None,
    room: None,
    generated: None,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of data sets")
    parser.add_argument("--only", nargs="+", choices=[measure.__name__ for measure in BARS])
    args = parser.parse_args()
    missed = False
    for measure, bar in BARS.items():
        if args.only is None or measure.__name__ in args.only:
            figures = measure(args.data)
            verdict = "" if bar is None else "bar met" if bar(figures) else "BAR MISSED"
            missed |= verdict == "BAR MISSED"
            print(f"{measure.__name__:<14}{json.dumps(figures)} {verdict}", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
