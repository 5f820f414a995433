"""The benchmark's streams: public data sets, and generated classes."""

from argparse import Namespace
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from stream_skel.errors import SkelError
from stream_skel.evaluation.tasks import Labelled, Task, hide_classes

LABEL_DELAY = 200
_SUFFIX = ".csv.gz"
_LEAST_ROWS = 1_000
_LEAST_CLASS = 80
# What is known of each public set's order. It chooses the tasks, and no setting of any model.
_DRIFTING = ("gas_drift", "keystroke", "noaa_weather", "outdoor", "wall_robot")
_FIRST_ROWS = {
    "gas_drift": 1_689,  # its first two batches
    "kdd99_10pct": 7_000,
    "room_occupancy": 2_500,
    "tennessee_eastman": 960,  # its fault-free run
}


def sized(args: Namespace, usual: int, least: int = 1_000) -> int:
    return max(round(usual * args.size), least)


def data_files(folder: Path) -> dict[str, Path]:
    return {path.name.removesuffix(_SUFFIX): path for path in sorted(folder.glob(f"*{_SUFFIX}"))}


def _sets(args: Namespace, only: Collection[str] | None = None) -> Iterator[tuple[str, Labelled]]:
    for name, path in data_files(args.data).items():
        if all(wanted is None or name in wanted for wanted in (args.sets, only)):
            frame = pd.read_csv(path).dropna()
            labels = frame.pop("label").to_numpy(object)
            if len(frame) >= _LEAST_ROWS:
                yield name, Labelled(tuple(frame), np.ascontiguousarray(frame, float), labels)


def shuffled(args: Namespace) -> Iterator[tuple[str, list[Labelled]]]:
    for name, data in _sets(args):
        yield name, [data.sample(sized(args, 6_000), np.random.default_rng(args.seed))]


def drifting(args: Namespace) -> Iterator[tuple[str, list[Labelled]]]:
    for name, data in _sets(args, _DRIFTING):
        yield name, [data[: sized(args, 6_000)]]


def with_hidden_classes(args: Namespace) -> Iterator[tuple[str, list[Task]]]:
    """The draws that leave at least two classes known."""
    for name, data in _sets(args):
        tasks = []
        for draw in range(args.draws):
            rng = np.random.default_rng([args.seed, draw])
            try:
                task = hide_classes(data.sample(sized(args, 8_000), rng), rng, least=_LEAST_CLASS)
            except SkelError:
                continue
            if len(task.known) >= 2:
                tasks.append(task)
        if tasks:
            yield name, tasks


def in_time_order(args: Namespace) -> Iterator[tuple[str, list[Task]]]:
    for name, data in _sets(args, _FIRST_ROWS):
        cut = _FIRST_ROWS[name]
        stream = data[cut:60_000]
        if name == "tennessee_eastman":
            stream = _each_fault_twice(stream)
        yield name, [Task(data[:cut], stream[: sized(args, 60_000)])]


def _each_fault_twice(runs: Labelled) -> Labelled:
    """Play half of every run, then the other halves. A run is 160 normal rows and 800 faulty."""
    normal, faulty = np.hsplit(np.arange(len(runs)).reshape(-1, 960), [160])
    halves = zip(np.hsplit(normal, 2), np.hsplit(faulty, 2), strict=True)
    return runs[np.concatenate([np.hstack(half).ravel() for half in halves])]


def gaussians(count: int, features: int, classes: int) -> Labelled:
    """Shuffled classes with correlated features, whose centres spread three times as wide."""
    rng = np.random.default_rng(0)
    centres = rng.normal(scale=3, size=(classes, features))
    mixing = np.eye(features) + rng.normal(size=(features, features)) / (2 * np.sqrt(features))
    codes = rng.integers(classes, size=count)
    rows = (centres[codes] + rng.normal(size=(count, features))) @ mixing
    names = np.array([f"mode-{code}" for code in range(classes)], object)
    return Labelled(tuple(f"x{i}" for i in range(features)), rows, names[codes])


def frame_of(data: Labelled) -> pd.DataFrame:
    return pd.DataFrame(data.rows, columns=list(data.features))
