"""The peers, each behind the call that its task makes."""

import contextlib
import functools
import io
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from river import anomaly, base, forest, neighbors, preprocessing, tree
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from stream_skel.evaluation.tasks import Task

CLASSIFIERS: dict[str, base.Classifier] = {
    "HT": tree.HoeffdingTreeClassifier(),
    "ARF": forest.ARFClassifier(seed=0),
    "AMF": forest.AMFClassifier(seed=0),
    "AMF-30": forest.AMFClassifier(n_estimators=30, dirichlet=0.01, seed=0),
    "KNN": preprocessing.StandardScaler()
    | neighbors.KNNClassifier(engine=neighbors.LazySearch(window_size=1_000)),
}
"""Untrained; clone one to use it."""
_MICRO_CLUSTERS = 3


def _scaled(task: Task) -> list[np.ndarray]:
    scaler = StandardScaler().fit(task.seed.rows)
    return [scaler.transform(part.rows) for part in (task.seed, task.stream)]


def _neighbours(task: Task) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mean distances to three seed readings, from seed and stream, and the nearest one's label."""
    seed, stream = _scaled(task)
    search = NearestNeighbors(n_neighbors=3).fit(seed)
    (own, _), (distances, places) = search.kneighbors(), search.kneighbors(stream)
    return own.mean(axis=1), distances.mean(axis=1), task.seed.labels[places[:, 0]]


def neighbour_novelty(task: Task) -> np.ndarray:
    return _neighbours(task)[1]


def neighbour_answers(task: Task) -> np.ndarray:
    """It never learns, and has one name for all that is stranger than 98% of the seed."""
    own, distances, labels = _neighbours(task)
    labels[distances > np.percentile(own, 98)] = "something new"
    return labels


def half_space_novelty(task: Task) -> list[float]:
    detector = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    for reading in task.seed.dicts():
        detector.learn_one(reading)
    return list(map(detector.score_one, task.stream.dicts()))


@functools.cache
def _minas_class() -> Any:
    if find_spec("streamndr") is None:
        print("MINAS is left out: pip install --no-deps streamndr==0.2.0", file=sys.stderr)
        return None
    base.MiniBatchClassifier = base.Classifier  # streamndr imports a name that River has dropped
    from streamndr.model import Minas

    return Minas


def minas_trial(task: Task, window_size: int = 2_000, **settings: int) -> Callable[[], list[Any]]:
    """A call that bootstraps MINAS and gives its answers, on readings that are ready for it."""
    seed, stream = _scaled(task)
    readings = [dict(enumerate(row)) for row in stream.tolist()]
    names, codes = np.unique(task.seed.labels, return_inverse=True)
    enough = np.bincount(codes)[codes] >= _MICRO_CLUSTERS  # or its k-means fails
    meanings = {-1: None} | {code: names[code] for code in set(codes[enough])}

    def trial() -> list[Any]:
        model = _minas_class()(
            _MICRO_CLUSTERS, random_state=0, min_short_mem_trigger=60, min_examples_cluster=20,
            window_size=window_size, **settings,
        )  # fmt: skip
        with contextlib.redirect_stdout(io.StringIO()):
            model.learn_many(seed[enough], codes[enough])
            said = [model.predict_one(reading)[0] for reading in readings]
        return [meanings.get(code, f"MINAS's {int(code)}") for code in said]

    return trial


def minas() -> dict[str, Callable[[Task], list[Any]]]:
    """One that forgets, and one with a long memory and a wider threshold; none if not installed."""
    variants = {
        "MINAS": lambda task: minas_trial(task)(),
        "MINAS-wide": lambda task: minas_trial(task, window_size=10**9, threshold_strategy=2)(),
    }
    return variants if _minas_class() else {}
