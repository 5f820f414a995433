"""One pass of a model over one task."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from stream_skel.evaluation.measures import Figures, Naming, auroc, naming
from stream_skel.evaluation.paging import Watch
from stream_skel.evaluation.tasks import Labelled, Task
from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import Label
from stream_skel.pipeline.monitor import Monitor


def bootstrapped(task: Task, **options: Any) -> SkeletonClassifier:
    seed = task.seed
    return SkeletonClassifier(**options).bootstrap(seed.rows, seed.labels, features=seed.features)


def discover(model: SkeletonClassifier, stream: Labelled) -> list[Label | None]:
    """The model's answers as it learns from a stream with no labels."""
    decisions = model.observe_rows(stream.rows)
    return [decisions.labels[code] for code in decisions.codes.tolist()]


def named(task: Task, answers: Sequence[Any] | np.ndarray) -> Naming:
    return naming(task.stream.labels, answers, task.known)


def with_new_classes(task: Task, **options: Any) -> Figures:
    """The AUROC of the model as it is bootstrapped, and then its naming of the stream."""
    model = bootstrapped(task, **options)
    ranking = auroc(task.new, model.score_many(task.stream.rows))
    return named(task, discover(model, task.stream)).figures() | {"auroc": ranking}


def prequential(
    answer: Callable[[Any], Any],
    learn: Callable[[Any, Any], object],
    readings: Sequence[Any],
    labels: Sequence[Any] | np.ndarray,
    delay: int = 0,
) -> list[Any]:
    """The answers for `readings[delay:]`. Each label is learnt `delay` readings after its own."""
    answers = []
    for now, earlier, label in zip(readings[delay:], readings, labels, strict=False):
        answers.append(answer(now))
        learn(earlier, label)
    return answers


def accuracy(labels: np.ndarray, predictions: Sequence[Any], delay: int) -> float:
    return float(np.mean([y == said for y, said in zip(labels[delay:], predictions, strict=True)]))


def with_labels(data: Labelled, delay: int = 0, **options: Any) -> Figures:
    """Predict and learn from a cold start. `unknown` is the share over the threshold."""
    model = SkeletonClassifier(**options)
    answers = prequential(
        lambda x: (model.predict_one(x), model.score_one(x)),
        model.learn_one, data.dicts(), data.labels, delay,
    )  # fmt: skip
    predictions, novelty = zip(*answers, strict=True)
    return {
        "readings": len(answers),
        "accuracy": accuracy(data.labels, predictions, delay),
        "unknown": float(np.mean(np.array(novelty) > 1)),
        "names": model.counts.proposals_made,
    }


def watched(monitor: Monitor, stream: pd.DataFrame) -> tuple[np.ndarray, Watch]:
    """One source's decided labels, and its pages."""
    outcome = monitor.observe(stream)
    opened = [event["at"]["row"] for event in outcome.events if event["event"] == "opened"]
    decisions = outcome.decisions
    labels = decisions["label"].astype(object).where(decisions["label"].notna(), None).to_numpy()
    return labels, Watch(opened, decisions["alerting"].to_numpy(), decisions["novelty"].to_numpy())
