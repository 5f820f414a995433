"""The six accuracy tasks, set by set, with the trials and measures of `stream-skel evaluate`."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from scripts.benchmark import data, peers
from scripts.papers.tables import print_table
from stream_skel.evaluation import trials
from stream_skel.evaluation.measures import Figures, auroc, mean_figures
from stream_skel.evaluation.tasks import Labelled, Task

OURS = "stream-skel"
_COUNTS = ("names", "new_classes")

Entrants = dict[str, Callable[[Any], Figures]]


def _shown(figures: Figures, measures: Iterable[str]) -> str:
    values = ((figures[m], 1 if m in _COUNTS else 3) for m in measures if m in figures)
    return " / ".join("-" if value is None else f"{value:.{digits}f}" for value, digits in values)


def _compare(
    title: str,
    measures: list[str],
    sets: Iterable[tuple[str, list[Any]]],
    entrants: Entrants,
    args: Namespace,
) -> None:
    """A row a set, of means over its draws. The best in the first measure is bold."""
    if args.no_peers:
        entrants = {OURS: entrants[OURS]}

    def line(name: str, results: list[Figures]) -> list[str]:
        scores = [round(figures[measures[0]] or 0, 3) for figures in results]
        marks = ["**" * (score == max(scores) and len(scores) > 1) for score in scores]
        return [name, *(m + _shown(f, measures) + m for m, f in zip(marks, results, strict=True))]

    def lines() -> Iterator[list[str]]:
        table = []
        for name, tasks in sets:
            table.append([mean_figures(list(map(trial, tasks))) for trial in entrants.values()])
            yield line(name, table[-1])
        if table:
            yield line("Mean", [mean_figures(column) for column in zip(*table, strict=True)])

    legend = " / ".join(measures).replace("_", " ").replace("auroc", "AUROC")
    print_table(f"{title}: {legend}", ["Set", *entrants], lines())


def _discoverers() -> Entrants:
    def score(answers: Callable[[Task], Any], task: Task) -> Figures:
        return trials.named(task, answers(task)).figures()

    answerers = {
        OURS: lambda task: trials.discover(trials.bootstrapped(task), task.stream),
        "Frozen 3-NN": peers.neighbour_answers,
        **peers.minas(),
    }
    return {name: partial(score, answers) for name, answers in answerers.items()}


_NAMING = ["matched", "caught", "false_alarms", "unknown", "names"]


def emerging(args: Namespace) -> None:
    _compare("Emerging", _NAMING, data.with_hidden_classes(args), _discoverers(), args)


def quiet(args: Namespace) -> None:
    sets = ((name, list(map(Task.quiet, tasks))) for name, tasks in data.with_hidden_classes(args))
    _compare("Quiet", [m for m in _NAMING if m != "caught"], sets, _discoverers(), args)


def live(args: Namespace) -> None:
    _compare("Live", _NAMING, data.in_time_order(args), _discoverers(), args)


def rank(args: Namespace) -> None:
    def score(novelty: Callable[[Task], Any], task: Task) -> Figures:
        return {"auroc": auroc(task.new, novelty(task))}

    scorers = {
        OURS: lambda task: trials.bootstrapped(task).score_many(task.stream.rows),
        "3-NN": peers.neighbour_novelty,
        "Half-space trees": peers.half_space_novelty,
    }
    entrants = {name: partial(score, novelty) for name, novelty in scorers.items()}
    _compare("Rank", ["auroc"], data.with_hidden_classes(args), entrants, args)


def _classifiers(delay: int) -> Entrants:
    def score(untrained: Any, stream: Labelled) -> Figures:
        model, labels = untrained.clone(), stream.labels
        said = trials.prequential(model.predict_one, model.learn_one, stream.dicts(), labels, delay)
        return {"accuracy": trials.accuracy(labels, said, delay)}

    others = {name: partial(score, model) for name, model in peers.CLASSIFIERS.items()}
    return {OURS: partial(trials.with_labels, delay=delay), **others}


_ACCURACY = ["accuracy", "unknown", "names"]


def labelled(args: Namespace) -> None:
    _compare("Labelled", _ACCURACY, data.shuffled(args), _classifiers(0), args)


def delayed(args: Namespace) -> None:
    _compare("Delayed", _ACCURACY, data.drifting(args), _classifiers(data.LABEL_DELAY), args)
