"""`stream-skel bootstrap`: a model from seed readings, in a file or on a topic."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

from stream_skel.cli import history
from stream_skel.cli.display import note, progress
from stream_skel.cli.files import (
    add_column_arguments,
    add_file_arguments,
    open_file,
    reading_options,
)
from stream_skel.cli.flags import as_flags
from stream_skel.cli.readings import Refusals, check_outputs, read_whole
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.readings import Batch, Schema

_MANY: dict[str, Any] = {"action": "append"}
_SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
_WHOLE: dict[str, Any] = {"type": int, "metavar": "N"}
_NUMBER: dict[str, Any] = {"type": float, "metavar": "N"}

# By group: each option of the monitor, how it is parsed, and its help. It has the defaults.
_OPTIONS: dict[str, list[tuple[str, dict[str, Any], str]]] = {
    "paging": [
        (
            "normal",
            _MANY | {"metavar": "LABEL"},
            "a healthy class; the others alert (may be repeated)",
        ),
        ("eagerness", _NUMBER, "above 1 smaller departures page, below 1 only larger (default: 1)"),
        ("lasting", {"metavar": "N|DURATION"}, "how long trouble must last, such as 20 or 5m"),
        (
            "holidays",
            _MANY | {"metavar": "DATE"},
            "a day that runs like a Sunday (may be repeated)",
        ),
        (
            "page_on",
            _MANY | {"metavar": "CLASS"},
            "page for a lone reading of it (may be repeated)",
        ),
    ],
    "sources": [
        ("warmup", _WHOLE, "readings from which a new or rebaselined source learns (default: 500)"),
        ("shared", _SWITCH, "keep all sources on one model for good, with alerts for each"),
        (
            "behaviour",
            {"action": BooleanOptionalAction},
            "with --shared, judge what each source does over time (default: if rows are events)",
        ),
        (
            "trust",
            _MANY | {"metavar": "SOURCE"},
            "learn its events even if unlike the rest; '*' is all (may be repeated)",
        ),
        ("idle", {"metavar": "DURATION"}, "forget any source that is silent for so long"),
        ("max_sources", _WHOLE, "the most sources with a model of their own (default: 2000)"),
    ],
    "model": [
        ("raw", _SWITCH, "the rows are in no order: no sensor is a meter, and none wanders"),
        (
            "false_alarm_rate",
            _NUMBER,
            "the share of normal readings to call unknown (default: 0.01)",
        ),
        ("seed", _WHOLE, "for the random subsets (default: 0)"),
        (
            "disturbance",
            {"choices": ("full", "rotation")},
            "the whole change of a skeleton, or the turn of its axes (default: full)",
        ),
    ],
}


def add_leave_out_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--leave-out",
        action="append",
        default=[],
        metavar="START/STOP",
        help="do not learn from this period, given in ISO 8601 (may be repeated)",
    )


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser, required=False)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--label", metavar="COLUMN", help="the classes; without it they are found")
    parser.add_argument(
        "--by",
        action="append",
        metavar="COLUMN",
        help="give each source its own model and alerts; repeat it for a compound key",
    )
    parser.add_argument("--inherit", metavar="MODEL", help="keep this model's faults and answers")
    add_leave_out_argument(parser)
    add_column_arguments(parser)
    history.add_arguments(parser)
    for title, options in _OPTIONS.items():
        group = parser.add_argument_group(title)
        for name, parsing, job in options:
            group.add_argument(f"--{name.replace('_', '-')}", help=job, **parsing)


def run(args: Namespace) -> None:
    from stream_skel.readings import infer_schema

    check_outputs([args.file] if args.file else [], model=args.output)
    if args.file is None:
        learn(args, *history.read_seed(args))
        return
    if args.since or args.until:
        raise SkelError("--since and --until choose from a topic. For FILE, use --leave-out.")
    with open_file(args) as table, progress("Reading") as advance:
        schema = infer_schema(table, **reading_options(args))
        seed = read_whole(table, schema, advance)
    refusals = Refusals(table)
    for row, refusal in sorted(seed.refusals.items()):
        refusals.add(seed, row, refusal)
    refusals.sum_up()
    learn(args, schema, seed)


def learn(args: Namespace, schema: "Schema", seed: "Batch") -> None:
    """Bootstrap on readings from anywhere, save the model, and print the summary."""
    from stream_skel.pipeline.locking import locked
    from stream_skel.pipeline.monitor import Monitor
    from stream_skel.pipeline.options import settings_for

    given = {name: getattr(args, name) for group in _OPTIONS.values() for name, *_ in group}
    settings = settings_for(schema, **{name: v for name, v in given.items() if v is not None})
    with locked(args.output), progress("Bootstrapping") as advance:
        monitor = Monitor.from_batch(seed, settings, args.leave_out, args.inherit, advance)
        monitor.save(args.output)
    assert monitor.summary is not None
    note(f"Wrote {args.output} from {monitor.summary.readings:,} readings.")
    for title, text in monitor.summary.lines:
        note(f"  {title:<13} {as_flags(text)}")
    if args.inherit:
        names = ", ".join(str(fault.name) for fault in monitor.faults) or "no named fault"
        note(f"  {'Inherited':<13} {names}, and the past alerts of {args.inherit}")
