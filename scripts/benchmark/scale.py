"""How the model's cost grows, what its other calls cost, and how near the peak its kernel runs."""

import copy
import tracemalloc
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np

from scripts.benchmark.data import frame_of, gaussians, sized
from scripts.benchmark.speed import cpu_seconds
from scripts.papers.tables import print_table
from stream_skel import Monitor, SkeletonClassifier, storage
from stream_skel.console.saved import saved_copy
from stream_skel.evaluation.tasks import Labelled, Task
from stream_skel.evaluation.trials import bootstrapped
from stream_skel.jit import lanes
from stream_skel.skeleton.bank import Bank
from stream_skel.skeleton.disturbance import measure

WIDTHS = (2, 8, 16, 32, 64, 128)
_FEATURES, _CLASSES, _READINGS = 16, 10, 20_000
_BATCH = 1_000


def _task(features: int, classes: int, readings: int) -> Task:
    seeded = max(2_000, 50 * classes)
    data = gaussians(seeded + readings, features, classes)
    return Task(data[:seeded], data[seeded:])


def _observe(model: SkeletonClassifier, stream: Labelled, labelled: bool = False) -> None:
    for start in range(0, len(stream), _BATCH):
        batch = stream[start : start + _BATCH]
        model.observe_many(batch.rows, batch.labels if labelled else None)


def _observing(model: SkeletonClassifier, stream: Labelled, labelled: bool = False) -> float:
    return cpu_seconds(_observe, lambda: (copy.deepcopy(model), stream, labelled))


def _growth(features: int, classes: int, readings: int) -> list[str]:
    task = _task(features, classes, readings)
    seconds, model = cpu_seconds(bootstrapped, lambda: (task,)), bootstrapped(task)
    rates = [readings / _observing(model, task.stream, labelled) for labelled in (False, True)]
    tracemalloc.start()
    model = bootstrapped(task)
    _observe(model, task.stream)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    sizes = (held, peak, len(storage.encode(model.to_state())))
    skeletons = sum(info.skeletons for info in model.classes)
    return [
        *(f"{number:,.0f}" for number in (features, classes, readings, skeletons, *rates)),
        f"{seconds:.3f}",
        *(f"{size / 1e6:.2f}" for size in sizes),
    ]


def scale(args: Namespace) -> None:
    readings = sized(args, _READINGS)
    cases = [
        *((width, _CLASSES, readings) for width in WIDTHS),
        *((_FEATURES, classes, readings) for classes in (2, 50, 200)),
        (_FEATURES, _CLASSES, 10 * readings),
    ]
    _growth(*cases[0])  # compiles
    header = ["Features", "Classes", "Readings", "Skeletons", "Rate", "Rate with labels"]
    header += ["Bootstrap, s", "Held MB", "Peak MB", "Saved MB"]
    print_table("Growth", header, (_growth(*case) for case in cases))


def _each(call: Callable[[dict], object], stream: Labelled) -> tuple[Callable[[], float], int]:
    readings = stream[:2_000].dicts()
    return lambda: cpu_seconds(lambda: list(map(call, readings))), len(readings)


def calls(args: Namespace) -> None:
    task = _task(_FEATURES, _CLASSES, sized(args, _READINGS))
    seed, stream, model = task.seed, task.stream, bootstrapped(task)
    frame = frame_of(stream)
    monitor = Monitor.bootstrap(frame_of(seed).assign(label=seed.labels), label="label")
    parts = monitor.parts()

    def timed(work: Callable[[], object], readings: int = 0) -> tuple[Callable[[], float], int]:
        return lambda: cpu_seconds(work), readings

    def holed(share: float) -> tuple[Callable[[], float], int]:
        missing = np.random.default_rng(0).random(stream.rows.shape) < share
        missing[:, 0] = False  # a reading with no feature is refused
        rows = np.where(missing, np.nan, stream.rows)
        return lambda: _observing(model, Labelled(seed.features, rows, stream.labels)), len(rows)

    with TemporaryDirectory() as folder:
        path = Path(folder, "model.skel")
        jobs = {
            "`bootstrap` with labels": timed(lambda: bootstrapped(task), len(seed)),
            "`bootstrap` without": timed(
                lambda: SkeletonClassifier().bootstrap(seed.rows), len(seed)
            ),
            "`score_many`": timed(lambda: model.score_many(frame), len(stream)),
            "`predict_proba_many`": timed(lambda: model.predict_proba_many(frame), len(stream)),
            "`observe_many`": holed(0),
            "`observe_many`, a tenth of the values missing": holed(0.1),
            "`observe_many`, half missing": holed(0.5),
            "`score_one`": _each(model.score_one, stream),
            "`predict_proba_one`": _each(model.predict_proba_one, stream),
            "`explain_one`": _each(model.explain_one, stream),
            "`memberships_one`": _each(model.memberships_one, stream),
            "`save`": timed(lambda: model.save(path)),
            "`load`": timed(lambda: SkeletonClassifier.load(path)),
            "Restoring a source from a snapshot's bytes": timed(lambda: Monitor(parts).models()),
            "Drawing the report": timed(lambda: saved_copy(monitor.apply, "")),
        }

        def lines() -> Iterator[list[str]]:
            for name, (seconds_of, readings) in jobs.items():
                seconds = min(seconds_of(), seconds_of())  # the first may compile
                rate = f"{readings / seconds:,.0f}" if readings else ""
                yield [name, f"{readings:,}" if readings else "", f"{1e3 * seconds:,.1f}", rate]

        header = ["Call", "Readings", "CPU ms", "Readings a CPU second"]
        print_table(f"Calls, at {_FEATURES} features and {_CLASSES} classes", header, lines())


@numba.njit
def _project_often(bank: Bank, skeletons: np.ndarray, laps: int) -> float:
    total = 0.0
    for _ in range(laps):
        for skeleton in skeletons:
            total += measure(bank, skeleton)[0]
    return total


@numba.njit
def _multiply_and_add(numbers: np.ndarray, laps: int) -> float:
    """Ten independent chains of fused multiply-adds, which touch no memory."""
    k = lanes.load(numbers, (0,))
    a, b, c, d, e, f, g, h, i, j = k, k + 1, k + 2, k + 3, k + 4, k + 5, k + 6, k + 7, k + 8, k + 9
    for _ in range(laps):
        a, b, c, d, e = a * k + k, b * k + k, c * k + k, d * k + k, e * k + k
        f, g, h, i, j = f * k + k, g * k + k, h * k + k, i * k + k, j * k + k
    return lanes.total(a + b + c + d + e + f + g + h + i + j)


def _peak() -> float:
    """float32 operations a CPU second: the better of that loop and a large matrix product."""
    laps, numbers = 10**7, np.full(lanes.LANES, 0.5, np.float32)
    _multiply_and_add(numbers, 1)
    looped = 2 * 10 * lanes.LANES * laps / cpu_seconds(lambda: _multiply_and_add(numbers, laps))
    left, right = np.ones((2, 1_024, 1_024), np.float32)
    return max(looped, 2 * len(left) ** 3 / cpu_seconds(lambda: left @ right))


def _arithmetic(features: int, readings: int) -> list[float]:
    """Operations a CPU second of the projection alone, and of all that `score_many` does."""
    task = _task(features, _CLASSES, readings)
    model, rows = bootstrapped(task), task.stream.rows
    model.score_many(rows[:1])  # leaves a reading in the bank
    bank = model._engine.bank
    skeletons = np.flatnonzero(bank.skeletons["owner"][1:]) + 1
    projection, sieve = 2 * features**2 + 3 * features, 4 * features * len(skeletons)
    _project_often(bank, skeletons, 1)
    alone = cpu_seconds(lambda: _project_often(bank, skeletons, readings))
    whole = cpu_seconds(lambda: model.score_many(rows))
    return [readings * len(skeletons) * projection / alone, readings * (projection + sieve) / whole]


def kernel(args: Namespace) -> None:
    peak = _peak()
    lines = (
        [str(features)]
        + [
            f"{rate / 1e9:.1f} ({rate / peak:.0%})"
            for rate in _arithmetic(features, sized(args, _READINGS))
        ]
        for features in WIDTHS
        if features >= lanes.LANES
    )
    title = f"GFLOP a CPU second, and the share of the peak of {peak / 1e9:.0f}"
    print_table(title, ["Features", "Projection", "All of `score_many`"], lines)
