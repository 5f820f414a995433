"""The Python calls' speed beside their peers', set by set, in readings a CPU second."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from statistics import geometric_mean
from typing import Any

import pandas as pd

from scripts.benchmark import data, peers
from scripts.papers.tables import print_table
from stream_skel import SkeletonClassifier
from stream_skel.evaluation import trials
from stream_skel.evaluation.tasks import Labelled, Task

_BATCH = 1_000
_TRIES = 5
_PATIENCE = 0.5  # CPU seconds after which no further try starts


def cpu_seconds(work: Callable[..., object], prepare: Callable[[], tuple] = tuple) -> float:
    """The least of a few tries of `work(*prepare())`. Preparing is not timed."""
    tries: list[float] = []
    for _ in range(_TRIES):
        arguments = prepare()
        started = time.process_time()
        work(*arguments)
        tries.append(time.process_time() - started)
        if sum(tries) > _PATIENCE:
            break
    return min(tries)


def ratio(rate: float, other: float) -> str:
    return f"{rate / other:.{2 if rate < 3 * other else 1}f}×"


def _one_by_one(untrained: Any, stream: Labelled) -> float:
    readings, labels = stream.dicts(), stream.labels.tolist()

    def work(model: Any) -> None:
        trials.prequential(model.predict_one, model.learn_one, readings, labels)

    return len(stream) / cpu_seconds(work, lambda: (untrained.clone(),))


def _in_batches(stream: Labelled) -> float:
    parts = [stream[start : start + _BATCH] for start in range(0, len(stream), _BATCH)]
    batches = [(data.frame_of(part), pd.Series(part.labels)) for part in parts]

    def work(model: SkeletonClassifier) -> None:
        for batch in batches:
            model.observe_many(*batch)

    return len(stream) / cpu_seconds(work, lambda: (SkeletonClassifier(),))


def _our_trial(task: Task) -> Callable[[], list[Any]]:
    """Like MINAS's, it times the bootstrap and the answers, and not the making of the dicts."""
    readings = task.stream.dicts()
    return lambda: list(map(trials.bootstrapped(task).observe_one, readings))


def _rates(
    title: str,
    sets: Iterable[tuple[str, list[Any]]],
    rates: dict[str, Callable[[Any], float]],
    pairs: list[tuple[str, str]],
) -> None:
    def line(name: str, found: dict[str, float]) -> list[str]:
        ratios = (ratio(found[ours], found[peer]) for ours, peer in pairs)
        return [name, *(f"{rate:,.0f}" for rate in found.values()), *ratios]

    def lines() -> Iterator[list[str]]:
        table = []
        for name, (task, *_) in sets:
            if not table:  # so that no try pays for compiling or importing
                for rate in rates.values():
                    rate(task)
            table.append({who: rate(task) for who, rate in rates.items()})
            yield line(name, table[-1])
        if table:
            yield line("Geometric mean", {w: geometric_mean(r[w] for r in table) for w in rates})

    print_table(title, ["Set", *rates, *(f"{ours} ÷ {peer}" for ours, peer in pairs)], lines())


def python(args: Namespace) -> None:
    rates = {
        "One": lambda stream: _one_by_one(SkeletonClassifier(), stream),
        "Many": _in_batches,
        "AMF": lambda stream: _one_by_one(peers.CLASSIFIERS["AMF"], stream),
        "HT": lambda stream: _one_by_one(peers.CLASSIFIERS["HT"], stream),
    }
    title = "With labels: `predict_one` and `learn_one` (One), and `observe_many` (Many)"
    _rates(title, data.shuffled(args), rates, [("One", "AMF"), ("One", "HT"), ("Many", "HT")])

    def rate_of(trial: Callable[[Task], Callable[[], object]]) -> Callable[[Task], float]:
        return lambda task: len(task.stream) / cpu_seconds(trial(task))

    rates, pairs = {"`observe_one`": rate_of(_our_trial)}, []
    if peers.minas():
        rates["MINAS"], pairs = rate_of(peers.minas_trial), [("`observe_one`", "MINAS")]
    _rates("Without labels, as classes emerge", data.with_hidden_classes(args), rates, pairs)
