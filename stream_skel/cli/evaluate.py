"""`stream-skel evaluate`: the model's scores on a user's own labelled file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from stream_skel.cli.display import escaped, note, progress
from stream_skel.cli.files import (
    add_column_arguments,
    add_file_arguments,
    open_file,
    reading_options,
)
from stream_skel.cli.readings import Refusals, read_whole
from stream_skel.errors import SkelError
from stream_skel.pipeline.settings import MIN_SEED, Settings
from stream_skel.readings import Schema

if TYPE_CHECKING:
    from stream_skel.evaluation.assessment import Assessment, Sources

# Each option's default, least value and job.
_NUMBERS = {
    "draws": (5, 1, "samples to hide classes in"),
    "rows": (8_000, 2 * MIN_SEED, "readings in a sample"),
    "delay": (200, 1, "readings by which a delayed label is late"),
    "seed": (0, 0, "for the samples and the model"),
    "seed_rows": (None, MIN_SEED, "each source's first readings that make the seed, in time order"),
    "settling": (90, 1, "readings after a fault in which no page counts as false"),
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


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    add = parser.add_argument
    add("--label", required=True, metavar="COLUMN", help="the true classes")
    for option, job in [
        ("--hide", "keep this class out of the seed, in place of those drawn"),
        ("--normal", "a healthy class, all others being faults; implies --in-order"),
    ]:
        add(option, action="append", default=[], metavar="LABEL", help=f"{job} (may be repeated)")
    add("--in-order", action="store_true", help="the rows are in time order: score alerts too")
    add("--by", metavar="COLUMN", help="give each source its own model; implies --in-order")
    add("--raw", action="store_true", help="as for bootstrap")
    for name, (default, _, job) in _NUMBERS.items():
        text = f"{job} (default: {'up to a quarter' if default is None else default})"
        add(f"--{name.replace('_', '-')}", type=int, default=default, metavar="N", help=text)
    usual = Settings(schema=Schema(sensors=()))
    for name in ("false_alarm_rate", "eagerness"):
        option, text = f"--{name.replace('_', '-')}", "as for bootstrap (default: %(default)s)"
        add(option, type=float, default=getattr(usual, name), metavar="N", help=text)
    add("--json", action="store_true", help="answer in JSON")
    add_column_arguments(parser)


def run(args: Namespace) -> None:
    from stream_skel.cli.operator import print_json
    from stream_skel.evaluation.assessment import Plan, assess

    numbers = {name: getattr(args, name) for name in _NUMBERS}
    for name, (_, least, _) in _NUMBERS.items():
        if numbers[name] is not None and numbers[name] < least:
            option = name.replace("_", "-")
            raise SkelError(f"--{option} is {numbers[name]}. Give {least} or more.")
    plan = Plan(
        hide=_labels(args.hide),
        normal=_labels(args.normal),
        by=args.by,
        in_order=bool(args.in_order or args.by or args.normal or args.seed_rows),
        raw=args.raw,
        eagerness=args.eagerness,
        false_alarm_rate=args.false_alarm_rate,
        **numbers,
    )
    sources = _read(args)
    with progress("Evaluating") as advance:
        found = assess(sources, plan, advance)
    if args.json:
        print_json(found)
    else:
        print("\n".join(map(escaped, _lines(found))))


def _labels(words: Sequence[str]) -> tuple[Any, ...]:
    from stream_skel.readings import spelling

    return tuple(map(spelling.label, words))


def _read(args: Namespace) -> "Sources":
    """Each source's labelled readings, less those that a pipeline would refuse."""
    import numpy as np

    from stream_skel.evaluation.tasks import Labelled
    from stream_skel.readings import infer_schema

    with open_file(args) as table, progress("Reading") as advance:
        schema = infer_schema(table, **reading_options(args))
        batch = read_whole(table, schema, advance)
    for name, reason in schema.left_out.items():
        note(f"Left out {name}: {reason}")
    refusals = Refusals(table)
    for row, refusal in batch.refusals.items():
        refusals.add(batch, row, refusal)
    refusals.sum_up()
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


def _table(rows: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    measures = list(dict.fromkeys(measure for figures in rows.values() for measure in figures))
    cells = [["", *(name.replace("_", " ").replace("auroc", "AUROC") for name in measures)]]
    cells += [[name, *(_cell(m, figures) for m in measures)] for name, figures in rows.items()]
    if "alerts" in rows:  # so many measures fit only down the page
        cells = [list(line) for line in zip(*cells, strict=True)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for name, *values in cells:
        yield "  ".join([f"  {name:<{widths[0]}}", *map(str.rjust, values, widths[1:])])


def _lines(found: "Assessment") -> Iterator[str]:
    for title, names in _TABLES.items():
        if rows := {name: found.trials[name] for name in names if name in found.trials}:
            yield from (title, *_table(rows), "")
    if found.draws:
        yield "Each draw of emerging"
        for draw in found.draws:
            shown = (f"{m} {_cell(m, draw):>6}" for m in ("matched", "unknown", "caught"))
            source = f" in {draw['source']}" if draw["source"] else ""
            hidden = ", ".join(map(str, draw["hidden"]))
            yield f"  {'  '.join(shown)}  names {draw['names']:>2}  hiding {hidden}{source}"
        yield ""
    yield from (*_KEY.splitlines(), *found.notes)
