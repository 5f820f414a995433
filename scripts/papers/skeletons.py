"""State et al.'s experiment: five Gaussian classes, then intruders from a sixth.

Each seed draws 50 readings of each class to learn from, 100 to classify, and 1,000 intruders.
No model learns from the readings that it is scored on.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from scripts.papers.tables import Result, print_results
from stream_skel import SkeletonClassifier

# The last of each is the intruders'.
MEANS = [
    (10, 11, 2, -12),
    (12, -5, 8, 13),
    (-10, 0, 9, 11),
    (-3, 14, 3, -11.5),
    (-7, -10.5, -14, 11.5),
    (0, 11, -9, -9.5),
]
# Lower triangles, row by row. Text extracted from the paper runs backwards within formulas
# ("1 ≤ i ≤ 5" too), so each matrix is read from its last entry to its first.
COVARIANCES = [
    (3.5944, 2.0100, 3.7500, 1.4720, 3.1000, 3.0600, 0.6460, 1.5350, 0.8010, 1.8369),
    (1.5566, 0.7755, 1.7766, 0.5230, 0.9305, 2.4586, 0.3745, 0.6720, 1.0050, 2.3961),
    (1.7300, 1.3740, 2.5144, 0.0200, 0.0120, 3.0725, 0.6000, 0.4600, 0.3250, 2.3144),
    (2.3618, 0.5825, 2.4038, 0.3814, 0.9920, 2.3724, 0.9805, 0.6029, 0.4250, 4.1054),
    (1.8017, 0.2860, 2.4436, 0.6330, 0.0240, 1.6301, 0.6540, 0.0210, 0.3454, 2.9441),
    (8.2725, 3.1080, 6.8986, 1.7925, 1.8390, 6.0422, 1.3680, 2.5561, 1.6410, 5.2261),
]
CLASSES = range(5)
INTRUDER = 5
# Each variant's printed figures and bars, for the readings classified and the intruders caught.
VARIANTS = {
    "default": [(495, 499), (975, 995)],
    "as printed": [(495, 495), (975, 975)],
    "Euclidean nearest mean": [(None, None), (None, None)],
}

Scores = tuple[int, int, int]


def _draw(rng: np.random.Generator, source: int, count: int) -> np.ndarray:
    covariance = np.zeros((4, 4))
    covariance[np.tril_indices(4)] = COVARIANCES[source]
    covariance += np.tril(covariance, -1).T
    return rng.multivariate_normal(MEANS[source], covariance, count, method="cholesky")


def _scores(seed: int) -> Iterator[Scores]:
    """For each variant: readings classified rightly, intruders caught, and false alarms."""
    rng = np.random.default_rng(seed)
    learnt, tested = (np.vstack([_draw(rng, c, count) for c in CLASSES]) for count in (50, 100))
    taught, truth = np.repeat(CLASSES, 50), np.repeat(CLASSES, 100)
    intruders = _draw(rng, INTRUDER, 1000)
    for disturbance in ("full", "rotation"):
        model = SkeletonClassifier(disturbance=disturbance, seed=seed).bootstrap(learnt, taught)
        caught, alarms = (np.sum(model.score_many(rows) > 1) for rows in (intruders, tested))
        yield np.sum(model.predict_many(tested) == truth), caught, alarms

    # A class's threshold is the greatest distance among its own seed readings.
    means = np.array([learnt[taught == c].mean(0) for c in CLASSES])
    limits = np.array([cdist(learnt[taught == c], means[[c]]).max() for c in CLASSES])
    distances = [cdist(rows, means) for rows in (intruders, tested)]
    caught, alarms = (np.sum(d.min(1) > limits[d.argmin(1)]) for d in distances)
    yield np.sum(distances[1].argmin(1) == truth), caught, alarms


def state(args: argparse.Namespace) -> bool:
    scores = np.array([list(_scores(seed)) for seed in range(args.seeds)])
    measures = ["Five Gaussians, right of 500", "Intruders caught of 1,000", "False alarms of 500"]
    results = [
        Result(f"{measure}: {variant}", scores[:, v, m].tolist(), *[*printed, ()][m])
        for m, measure in enumerate(measures)
        for v, (variant, printed) in enumerate(VARIANTS.items())
    ]
    return print_results("State et al.: readings", results)
