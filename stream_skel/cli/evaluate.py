"""`stream-skel evaluate`: the model's scores on a user's own labelled file."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_skel.cli.display import escaped, note, print_columns, print_json, progress
from stream_skel.cli.files import fields_of, read_seed
from stream_skel.errors import SkelError
from stream_skel.evaluation.assessment import Assessment, Plan, Sources, assess
from stream_skel.evaluation.tasks import Labelled
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.readings import Schema, spelling

_LEAST = {
    "draws": 1,
    "rows": 2 * MIN_SEED,
    "delay": 1,
    "seed": 0,
    "seed_rows": MIN_SEED,
    "settling": 1,
}
_TABLES = {
    "No labels after the seed": ("emerging", "quiet", "live"),
    "Every reading's label, at once or late": ("labelled", "delayed"),
    "Faults and pages, beside three textbook detectors; delays are in readings": (
        "alerts",
        "PCA",
        "neighbours",
        "autoregression",
    ),
}
_SHARES = ("matched", "unknown", "false_alarms", "accuracy", "healthy_time_alerting", "covered")
_KEY = """\
emerging: shuffled, and the hidden classes arrive. quiet: they never do. live: the file's order.
matched: named rightly. caught: new readings given no known class. false alarms: other readings
given none. unknown: given no name at all. names: made up by the model."""


def run(args: Namespace) -> None:
    for name, least in _LEAST.items():
        if (given := getattr(args, name)) is not None and given < least:
            raise SkelError(f"--{name.replace('_', '-')} is {given}. Give {least} or more.")
    usual = Settings(schema=Schema(sensors=()))
    own: dict[str, Any] = {
        name: tuple(map(spelling.label, getattr(args, name))) for name in ("hide", "normal")
    }
    own |= {
        n: getattr(usual, n) for n in ("eagerness", "false_alarm_rate") if getattr(args, n) is None
    }
    own["in_order"] = bool(args.in_order or args.by or args.normal or args.seed_rows)
    plan = Plan(**fields_of(Plan, args) | own)
    sources = _read(args)
    with progress("Evaluating") as advance:
        found = assess(sources, plan, advance)
    if args.json:
        print_json(found)
    else:
        _print(found)


def _read(args: Namespace) -> Sources:
    """Each source's labelled readings, less those that a pipeline would refuse."""

    schema, batch = read_seed(args)
    for name, reason in schema.left_out.items():
        note(f"Left out {name}: {reason}")
    batch = batch.take(~np.isnan(batch.numbers).all(axis=1))
    words = {name: column.objects() for name, column in batch.categories.items()}
    assert batch.labels is not None
    data = Labelled(schema.sensors, batch.numbers, batch.labels.objects(), words)
    labelled = batch.labels.codes >= 0
    if not labelled.all():
        note(f"Left out {np.sum(~labelled):,} of {len(data):,} readings: they have no label.")
    sources = np.full(len(batch), None) if batch.sources is None else batch.sources.objects()
    return {name: data[labelled & (sources == name)] for name in dict.fromkeys(sources)}


def _cell(measure: str, figures: Mapping[str, Any]) -> str:
    value = figures.get(measure)
    if value is None:
        return "-"
    if measure in ("auroc", "score", "average_precision"):
        return f"{value:.3f}"
    if measure in _SHARES or (measure == "caught" and "faults" not in figures):
        return f"{value:.1%}"
    return f"{value:,.{int(value < 100)}f}".removesuffix(".0")


def _print_table(rows: Mapping[str, Mapping[str, Any]]) -> None:
    measures = list(dict.fromkeys(measure for figures in rows.values() for measure in figures))
    cells = [["", *(name.replace("_", " ").replace("auroc", "AUROC") for name in measures)]]
    cells += [[name, *(_cell(m, figures) for m in measures)] for name, figures in rows.items()]
    if "alerts" in rows:  # so many measures fit only down the page
        cells = [list(line) for line in zip(*cells, strict=True)]
    print_columns([[f"  {name}", *values] for name, *values in cells], str.rjust)


def _print(found: Assessment) -> None:
    for title, names in _TABLES.items():
        if rows := {name: found.trials[name] for name in names if name in found.trials}:
            print(title)
            _print_table(rows)
            print()
    if found.draws:
        print("Each draw of emerging", *map(_draw, found.draws), "", sep="\n")
    print(_KEY, *map(escaped, found.notes), sep="\n")


def _draw(draw: Mapping[str, Any]) -> str:
    shown = "  ".join(f"{m} {_cell(m, draw):>6}" for m in ("matched", "unknown", "caught"))
    hidden = ", ".join(map(str, draw["hidden"])) + (
        f" in {draw['source']}" if draw["source"] else ""
    )
    return escaped(f"  {shown}  names {draw['names']:>2}  hiding {hidden}")
