"""Wallace and Kollias's experiments, and soft agglomeration against scikit-learn's.

Labels only score a finished partition: they choose no seed and no setting.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.base import BaseEstimator
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler

from scripts.papers.tables import Result, print_results, print_table
from stream_skel import CMeans, SoftAgglomerative
from stream_skel.clustering.partition import partition
from stream_skel.clustering.refinement import Table

Labelled = tuple[np.ndarray, np.ndarray]
COMPARED_ROWS = 5000
COMPARED_SEEDS = 5


@dataclass(frozen=True)
class Experiment:
    """The paper's settings, and its purities after and before refinement."""

    name: str
    draw: Callable[[int], Labelled]
    options: dict[str, float]
    paper: float
    bar: float | None = None
    paper_unrefined: float | None = None
    paper_euclidean: tuple[float | None, float | None] = (None, None)


def read(path: Path) -> Labelled:
    """The complete rows of a CSV file whose classes are in the column `label`."""
    table = pd.read_csv(path).dropna()
    classes = pd.factorize(table.pop("label"))[0]
    return table.to_numpy(float), classes


def synthetic(seed: int) -> Labelled:
    """The paper's three crossing Gaussians, drawn afresh for each seed."""
    means, deviations = [(2, 1), (1, 3), (1, 2)], [(0.5, 0.1), (0.9, 0.1), (0.1, 0.7)]
    classes = np.repeat(range(3), 100)
    rng = np.random.default_rng(seed)
    return rng.normal(np.take(means, classes, 0), np.take(deviations, classes, 0)), classes


def purity(classes: np.ndarray, labels: np.ndarray) -> float:
    """The percentage of rows that are of their cluster's commonest class."""
    return 100 * contingency_matrix(classes, labels).max(axis=0).sum() / len(classes)


def _experiments(data: Path | None) -> Iterator[Experiment]:
    iris = load_iris(return_X_y=True)
    yield Experiment("Synthetic", synthetic, {"n_clusters": 3}, 95.7, 95.0, 91.0, (66.7, 65.3))
    options = {"n_clusters": 3, "softness": 1.2, "subset": 30}
    yield Experiment("Iris", lambda _: iris, options, 96.0, 96.0, 63.3, (74.7, 74.0))
    if data is None:
        print("Wisconsin and Ionosphere were not run: they need --data.", file=sys.stderr)
        return
    wisconsin, ionosphere = read(data / "breast_wisconsin.csv.gz"), read(data / "ionosphere.csv.gz")
    options = {"n_clusters": 3, "softness": 1.3, "subset": 50}
    yield Experiment("Wisconsin", lambda _: wisconsin, options, 96.6, 96.0, 86.0)
    for count, paper in [(2, 80.0), (10, 84.9), (15, 87.2), (20, 87.7)]:
        yield Experiment(f"Ionosphere, {count}", lambda _: ionosphere, {"n_clusters": count}, paper)
    options = {"n_clusters": 25}
    yield Experiment("Ionosphere, 25", lambda _: ionosphere, options, 91.2, 91.2, 87.2, (74, 61.1))


def _purities(experiment: Experiment, seed: int) -> list[float]:
    rows, classes = experiment.draw(seed)
    model = SoftAgglomerative(seed=seed).set_params(**experiment.options)
    figures = [purity(classes, model.fit_predict(rows))]
    if experiment.bar is None:
        return figures
    model.set_params(n_subsets=1, covariance="diagonal").fit(rows)
    figures.append(purity(classes, model.labels_))
    figures.append(purity(classes[model.subset_indices_], model.subset_labels_))
    euclidean = cut_tree(linkage(rows, "average"), model.n_clusters)[:, 0]
    refined = Table.of(np.ascontiguousarray(rows.T)).refine(euclidean, model.max_passes)
    return [*figures, purity(classes, euclidean), purity(classes, refined.labels)]


def _results(data: Path | None, seeds: range) -> Iterator[Result]:
    for experiment in _experiments(data):
        name, paper = experiment.name, experiment.paper
        default, *others = zip(*(_purities(experiment, seed) for seed in seeds), strict=True)
        yield Result(f"{name}: default", default, paper, experiment.bar)
        variants = ["as printed", "as printed, unrefined", "Euclidean", "Euclidean, refined"]
        papers = [paper, experiment.paper_unrefined, *experiment.paper_euclidean]
        for variant, figures, printed in zip(variants, others, papers, strict=False):
            yield Result(f"{name}: {variant}", figures, printed)
    rows, classes = load_iris(return_X_y=True)
    for kind, printed in [("crisp", 89.3), ("fuzzy", 89.3), ("possibilistic", None)]:
        models = (CMeans(3, kind, seed, scale=False) for seed in seeds)
        figures = tuple(purity(classes, model.fit_predict(rows)) for model in models)
        yield Result(f"Iris: {kind} c-means, unscaled", figures, printed)


def wallace_kollias(args: argparse.Namespace) -> bool:
    return print_results("Wallace and Kollias: purity, %", _results(args.data, range(args.seeds)))


def _rand_indices(rows: np.ndarray, classes: np.ndarray, seed: int) -> list[float]:
    chosen = np.random.default_rng(seed).permutation(len(rows))[:COMPARED_ROWS]
    rows, classes = rows[chosen], classes[chosen]
    count, scaled = len(set(classes)), StandardScaler().fit_transform(rows)
    partitions = [
        SoftAgglomerative(count, seed=seed).fit_predict(rows),
        KMeans(count, n_init=10, random_state=seed).fit_predict(scaled),
        GaussianMixture(count, random_state=seed).fit_predict(scaled),
        SoftAgglomerative(seed=seed).fit_predict(rows),
        partition(rows, None, seed=seed),
        HDBSCAN(copy=True).fit_predict(scaled),
        HDBSCAN(min_cluster_size=25, copy=True).fit_predict(scaled),
    ]
    return [adjusted_rand_score(classes, labels) for labels in partitions]


def rivals(args: argparse.Namespace) -> bool:
    if args.data is None:
        print("The comparison with other clusterers was not run: it needs --data.", file=sys.stderr)
        return True
    seeds, scores = range(min(args.seeds, COMPARED_SEEDS)), []

    def lines() -> Iterator[list[str]]:
        for path in sorted(args.data.glob("*.csv.gz")):
            labelled = read(path)
            scores.append(np.mean([_rand_indices(*labelled, seed) for seed in seeds], axis=0))
            yield [path.name.removesuffix(".csv.gz"), *(f"{score:.2f}" for score in scores[-1])]
        yield ["Mean", *(f"{score:.3f}" for score in np.mean(scores, axis=0))]

    header = ["Set", "Soft, given", "k-means", "GaussianMixture", "Soft, found", "Bootstrap's"]
    print_table("Adjusted Rand index", [*header, "HDBSCAN", "HDBSCAN, 25"], lines())
    given, k_means, mixture, found, quick, *hdbscan = np.mean(scores, axis=0)
    return bool(given > max(k_means, mixture) and min(found, quick) > max(hdbscan))


def _cost(model: BaseEstimator, spread: float) -> tuple[float, float, float]:
    """CPU seconds, the process's peak megabytes, and the adjusted Rand index."""
    rows, classes = make_blobs(1_000_000, 16, centers=8, cluster_std=spread, random_state=0)
    model.fit(rows[:1000])  # compiling is not what is measured
    start = time.process_time()
    labels = model.fit_predict(rows)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return seconds, megabytes, adjusted_rand_score(classes, labels)


def million(_: argparse.Namespace) -> bool:
    lines, reached = [], True
    models = [SoftAgglomerative(8), SoftAgglomerative(), GaussianMixture(8, random_state=0)]
    for blobs, spread in [("separate", 1.0), ("touching", 5.0)]:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # a peak is a process's
            costs = list(pool.map(_cost, models, [spread] * len(models)))
        reached &= all(seconds <= costs[-1][0] and peak < 1000 for seconds, peak, _ in costs[:-1])
        for model, (seconds, peak, score) in zip(models, costs, strict=True):
            lines.append([blobs, f"`{model}`", f"{seconds:.1f}", f"{peak:.0f}", f"{score:.2f}"])
    header = ["8 blobs", "Model", "CPU seconds", "Peak MB", "Adjusted Rand index"]
    print_table("1,000,000 rows of 16 features", header, lines)
    return reached
