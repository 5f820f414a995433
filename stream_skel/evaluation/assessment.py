"""Every trial that a user's labelled readings allow."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from stream_skel.errors import SkelError, some_of
from stream_skel.evaluation import trials
from stream_skel.evaluation.measures import Figures, Naming, mean_figures
from stream_skel.evaluation.paging import Pages, pages
from stream_skel.evaluation.peers import PEERS
from stream_skel.evaluation.tasks import LEAST_CLASS, Labelled, Task, hide_classes
from stream_skel.model import SkeletonClassifier
from stream_skel.model.records import Label
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.settings import MIN_SEED
from stream_skel.policy.sampling import Progress, silently

Sources = Mapping[str | None, Labelled]

_LEAST_READINGS = 2 * LEAST_CLASS
_SAMPLED_SOURCES = 5
_MOST_SEED = 2_000
_LEAST_HEALTHY_SEED = 200
_SOURCE, _LABEL = "(source)", "(label)"  # columns that no file of readings has


@dataclass(frozen=True)
class Plan:
    """The options of `stream-skel evaluate`."""

    hide: tuple[Label, ...]
    normal: tuple[Label, ...]
    by: str | None
    in_order: bool
    raw: bool
    seed_rows: int | None
    settling: int
    draws: int
    rows: int
    delay: int
    seed: int
    false_alarm_rate: float
    eagerness: float

    @property
    def model_options(self) -> dict[str, Any]:
        return {"seed": self.seed, "false_alarm_rate": self.false_alarm_rate}


@dataclass
class Assessment:
    trials: dict[str, Figures] = field(default_factory=dict)
    """Means over the draws, by trial. One that could not be run is absent, and a note says why."""
    draws: list[dict[str, Any]] = field(default_factory=list)
    """Each draw's source, hidden classes and figures."""
    notes: list[str] = field(default_factory=list)


def assess(sources: Sources, plan: Plan, progress: Progress = silently) -> Assessment:
    """Run every trial. Each source's readings are in the file's order; a lone one is named None."""
    _check(sources, plan)
    found = Assessment()
    usable = {name: data for name, data in sources.items() if len(data) >= _LEAST_READINGS}
    if short := [name for name in sources if name not in usable]:
        found.notes.append(
            f"Left out, with under {_LEAST_READINGS} readings: {some_of(short, repr)}."
        )
    largest = dict(sorted(usable.items(), key=lambda item: -len(item[1]))[:_SAMPLED_SOURCES])
    if len(largest) < len(usable):
        found.notes.append(f"Trials other than live and alerts use only {some_of(largest, repr)}.")
    if plan.in_order:
        _in_order(usable, plan, found, lambda done: progress(done / 2))
    _hiding(largest, plan, found, lambda done: progress((1 + done) / 2 if plan.in_order else done))
    _labelled(largest, plan, found)
    return found


def _check(sources: Sources, plan: Plan) -> None:
    most = SkeletonClassifier(**plan.model_options).max_classes
    largest = max(map(len, sources.values()), default=0)
    if largest < _LEAST_READINGS:
        raise SkelError(
            f"{'The largest source has' if plan.by else 'There are'} {largest} labelled readings, "
            f"too few to score. Give at least {_LEAST_READINGS}; a few thousand are better."
        )
    classes = dict.fromkeys(label for data in sources.values() for label in data.labels)
    if any(len(set(data.labels)) > most for data in sources.values()):
        raise SkelError(
            f"The labels name {len(classes):,} classes, over the limit of {most}. "
            "Check that --label names a column of classes."
        )
    for option, labels in [("--hide", plan.hide), ("--normal", plan.normal)]:
        for label in labels:
            if label not in classes:
                raise SkelError(
                    f"No reading is of {option} {label!r}. Choose {some_of(classes, repr)}."
                )
    if len(classes) == 1 and not plan.in_order:
        raise SkelError(
            f"Every reading is of the class {some_of(classes, repr)}, so none can be hidden. "
            "Give a second class or, for rows in time order, count false pages with --in-order."
        )


def _hiding(sources: Sources, plan: Plan, found: Assessment, progress: Progress) -> None:
    emerging, quiet = [], []
    obstacles: dict[str | None, SkelError] = {}
    turns = list(product(sources, range(plan.draws)))
    for turn, (source, draw) in enumerate(turns):
        progress(turn / len(turns))
        rng = np.random.default_rng([plan.seed, draw])
        try:
            task = hide_classes(sources[source].sample(plan.rows, rng), rng, plan.hide, plan.normal)
        except SkelError as error:
            obstacles[source] = error
            continue
        emerging.append(trials.with_new_classes(task, **plan.model_options))
        quiet.append(trials.with_new_classes(task.quiet(), **plan.model_options))
        hidden = list(dict.fromkeys(task.stream.labels[task.new]))
        found.draws.append({"source": source, "hidden": hidden, **emerging[-1]})
    if emerging:
        found.trials |= {"emerging": mean_figures(emerging), "quiet": mean_figures(quiet)}
    elif plan.hide or not plan.in_order:
        raise next(iter(obstacles.values()))
    for source, obstacle in obstacles.items():
        found.notes.append(f"Draws left out{f' for {source!r}' if source else ''}. {obstacle}")
    sizes = sum((Counter(data.labels) for data in sources.values()), Counter[Label]())
    sampled = min(1.0, plan.rows / max(map(len, sources.values())))
    if emerging and (rare := [c for c, size in sizes.items() if size * sampled < LEAST_CLASS]):
        found.notes.append(f"Too rare for emerging and quiet: {some_of(rare, repr)}.")


def _labelled(sources: Sources, plan: Plan, found: Assessment) -> None:
    rng = np.random.default_rng(plan.seed)
    shuffled = [data.sample(plan.rows, rng) for data in sources.values()]
    late = [data[: plan.rows] for data in sources.values()] if plan.in_order else shuffled
    for name, streams, delay in [("labelled", shuffled, 0), ("delayed", late, plan.delay)]:
        long = [data for data in streams if len(data) >= 2 * delay]
        if long:
            figures = [trials.with_labels(data, delay, **plan.model_options) for data in long]
            found.trials[name] = mean_figures(figures)
        else:
            found.notes.append(f"Labels {delay} late take {2 * delay} readings. Lower --delay.")


def _seed_rows(data: Labelled, plan: Plan) -> int:
    """The first quarter, stopping at the first fault if enough readings come before it."""
    size = max(MIN_SEED, min(_MOST_SEED, len(data) // 4))
    first_fault = int(data[:size].among(plan.normal).argmin())
    return first_fault if first_fault >= _LEAST_HEALTHY_SEED else size


def _in_order(sources: Sources, plan: Plan, found: Assessment, progress: Progress) -> None:
    cuts = {name: plan.seed_rows or _seed_rows(data, plan) for name, data in sources.items()}
    tasks = {name: Task(data[: cuts[name]], data[cuts[name] :]) for name, data in sources.items()}
    if not any(len(task.stream) for task in tasks.values()):
        raise SkelError(f"--seed-rows {plan.seed_rows} leaves no reading to score. Lower it.")
    seeds = [task.seed for task in tasks.values()]
    labels = [label for seed in seeds for label in seed.labels]
    normal = [label for label in plan.normal if label in labels]
    if plan.normal and not normal:
        raise SkelError(
            f"The seed, which is the first readings, has none of {some_of(plan.normal, repr)}. "
            "Raise --seed-rows, or start the file at a healthy stretch."
        )
    monitor = _bootstrapped(tasks, normal, plan, lambda done: progress(done / 2))
    namings, paged = [], defaultdict[str, list[Pages]](list)
    for done, (source, task) in enumerate(tasks.items()):
        progress((1 + done / len(tasks)) / 2)
        if not len(task.stream):
            continue
        answers, watch = trials.watched(monitor, task.stream.frame().assign(**{_SOURCE: source}))
        namings.append(trials.named(task, answers))
        watches = {"alerts": watch}
        if task.seed.features:
            watches |= {
                name: p.watch(task.seed.rows, task.stream.rows) for name, p in PEERS.items()
            }
        for name, watch in watches.items():
            healthy = plan.normal or task.known
            paged[name].append(pages(task.stream.labels, watch, healthy, plan.settling))
    found.trials["live"] = Naming.total(namings).figures()
    found.trials |= {name: Pages.total(parts).figures() for name, parts in paged.items()}
    sizes = " to ".join(f"{n:,}" for n in sorted({pick(map(len, seeds)) for pick in (min, max)}))
    whose = "each source's" if plan.by else "the"
    found.notes.append(f"The seed for live and alerts was {whose} first {sizes} readings.")


def _bootstrapped(
    tasks: Mapping[str | None, Task], normal: list[Label], plan: Plan, progress: Progress
) -> Monitor:
    seeds = {source: task.seed for source, task in tasks.items()}
    first = next(iter(seeds.values()))
    frame = pd.concat(
        seed.frame().assign(**{_SOURCE: source, _LABEL: seed.labels})
        for source, seed in seeds.items()
    )
    return Monitor.bootstrap(
        frame,
        by=plan.by and _SOURCE,
        label=_LABEL,
        normal=normal,
        columns=[*first.features, *first.words],
        categories=list(first.words),
        raw=plan.raw,
        eagerness=plan.eagerness,
        max_sources=len(tasks),
        progress=progress,
        random_seed=plan.seed,
        false_alarm_rate=plan.false_alarm_rate,
    )
