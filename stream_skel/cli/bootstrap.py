"""`stream-skel bootstrap`: a model from a file of seed readings."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from stream_skel.cli.display import note, progress
from stream_skel.cli.files import add_column_arguments, add_file_arguments, open_file
from stream_skel.cli.readings import Refusals, check_outputs, read_whole
from stream_skel.pipeline.settings import Settings

if TYPE_CHECKING:
    from stream_skel.pipeline.pipeline import Pipeline

_LISTED = 20  # names on a line of the summary


def add_arguments(parser: ArgumentParser) -> None:
    usual = Settings(schema=None)
    add_file_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--label", metavar="COLUMN", help="the classes; without it they are found")
    parser.add_argument("--by", metavar="COLUMN", help="give each source its own model and alerts")
    parser.add_argument(
        "--normal",
        action="append",
        metavar="LABEL",
        help="a healthy class; every class not named so alerts (may be repeated)",
    )
    add_column_arguments(parser)
    time = parser.add_argument_group("time features (by default the seed decides)")
    for option, job in [("--rate", "judge by its rate of change"), ("--smooth", "smooth")]:
        text = f"a column to {job}, in place of those found (may be repeated)"
        time.add_argument(option, action="append", metavar="COLUMN", help=text)
    time.add_argument("--raw", action="store_true", help="add none but those named")
    model = parser.add_argument_group("model")
    for group, option, kind, job in [
        (time, "span", int, "readings to smooth over"),
        (time, "level_limit", float, "how far a wandering level may go, in ranges of its seed"),
        (model, "false_alarm_rate", float, "the share of normal readings to call unknown"),
        (model, "warmup", int, "readings from which a new or rebaselined source learns"),
        (model, "max_sources", int, "the most sources; further ones are refused"),
        (model, "seed", int, "for the random subsets"),
    ]:
        group.add_argument(
            f"--{option.replace('_', '-')}",
            type=kind,
            default=getattr(usual, option),
            metavar="N",
            help=f"{job} (default: %(default)s)",
        )
    model.add_argument(
        "--disturbance",
        choices=("full", "rotation"),
        default=usual.disturbance,
        help="the whole change of a skeleton, or the turn of its axes (default: %(default)s)",
    )


def run(args: Namespace) -> None:
    from stream_skel.files import choose_features
    from stream_skel.pipeline.seeding import seed_pipeline

    check_outputs([args.file], model=args.output)
    with open_file(args, expect=(args.label, args.by)) as table, progress("Reading") as advance:
        label, by = (name and table.find(name) for name in (args.label, args.by))
        choice = choose_features(table, label, by, args.columns, args.exclude)
        rates, smoothed = (
            ([] if args.raw else None) if names is None else [table.find(name) for name in names]
            for names in (args.rate, args.smooth)
        )
        seed = read_whole(table, choice.features, label, by, advance)
    refusals = Refusals(table)
    trimmed: dict[str | None, int] = {}
    options = ("span", "level_limit", "false_alarm_rate", "warmup", "max_sources", "seed")
    with progress("Bootstrapping") as advance:
        pipeline = seed_pipeline(
            seed.values, choice.features, seed.labels, seed.sources,
            by=by, normal=args.normal, rates=rates, smoothed=smoothed,
            missing=tuple(args.missing), disturbance=args.disturbance,
            progress=advance, refused=lambda row, refusal: refusals.add(seed, row, refusal),
            trimmed=trimmed.__setitem__,
            **{option: getattr(args, option) for option in options},
        )  # fmt: skip
    pipeline.save(args.output)
    refusals.sum_up()
    note(f"Wrote {args.output} from {len(seed.values) - refusals.count:,} readings.")
    for title, text in _summary(pipeline, choice.left_out, trimmed):
        note(f"  {title:<13} {text}")


def _listed(names: Iterable[object]) -> str:
    words = list(map(str, names))
    rest = len(words) - _LISTED
    return ", ".join(words[:_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def _summary(
    pipeline: "Pipeline", left_out: dict[str, str], trimmed: dict[str | None, int]
) -> Iterator[tuple[str, str]]:
    settings = pipeline.settings
    yield "Features", _listed(settings.columns)
    for name, reason in left_out.items():
        yield "Left out", f"{name}: {reason}"
    if trimmed:
        counts = (f"{n} of {name}" if name else n for name, n in trimmed.items())
        yield "Start-up", f"first readings left out, being far from the rest: {_listed(counts)}"
    if settings.rates:
        yield "Rates", f"{_listed(settings.rates)}: wandering, so judged by rate of change"
    if settings.smoothed:
        yield "Smoothed", f"{_listed(settings.smoothed)}: over {settings.span} readings"
    if settings.followed:
        yield "Followed", f"{_listed(settings.followed)}: slow drift is taken as normal, to a limit"
    if settings.timed:
        yield "", "If the rows are not in time order, bootstrap with --raw."
    sizes: Counter[str] = Counter()
    shares = {}
    for source in map(pipeline.fleet.peek, pipeline.fleet.names()):
        if (model := source.model) is not None:
            sizes.update({f"{c.name}{' [alerts]' * c.alert}": c.size for c in model.classes})
            shares[source.name] = model.expected_false_alarms
    if settings.by is not None:
        yield "Sources", f"by {settings.by}: {_listed(shares) or 'none has enough readings yet'}"
        if short := [name for name in pipeline.fleet.names() if name not in shares]:
            yield "Warming up", f"{_listed(short)}: too few readings, so they go on learning live"
    if not shares:
        return
    yield "Classes", _listed(f"{name} ({size:,})" for name, size in sizes.most_common())
    share = sum(shares.values()) / len(shares)
    yield "False alarms", f"expect about {share:.1%} of normal readings to be called unknown"
