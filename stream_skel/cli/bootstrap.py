"""`stream-skel bootstrap`: a model from seed readings, in a file or on a topic."""

from argparse import Namespace

from stream_skel.cli.arguments.declaring import options_in
from stream_skel.cli.arguments.shared import SETTINGS
from stream_skel.cli.display import as_flags, note, progress
from stream_skel.cli.files import read_seed
from stream_skel.cli.outputs import check_outputs
from stream_skel.errors import SkelError
from stream_skel.pipeline.locking import locked
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.options import settings_for
from stream_skel.readings import Batch, Schema


def run(args: Namespace) -> None:
    check_outputs([args.file], model=args.output)
    if args.file is None:
        from stream_skel.cli.clusters import read_topic

        schema, seed = read_topic(args)
    elif args.since or args.until:
        raise SkelError("--since and --until choose from a topic. For FILE, use --leave-out.")
    else:
        schema, seed = read_seed(args)
    with locked(args.output):
        monitor = learn(args, schema, seed, args.inherit)
        monitor.save(args.output)
    assert monitor.summary is not None
    note(f"Wrote {args.output} from {monitor.summary.readings:,} readings.")
    for title, text in monitor.summary.lines:
        note(f"  {title:<13} {as_flags(text)}")
    if args.inherit:
        names = ", ".join(str(fault.name) for fault in monitor.faults) or "no named fault"
        note(f"  {'Inherited':<13} {names}, and the past alerts of {args.inherit}")


def learn(args: Namespace, schema: Schema, seed: Batch, inherit: str | None = None) -> Monitor:
    values = {each.name: getattr(args, each.name) for each in options_in(SETTINGS)}
    given = {name: value for name, value in values.items() if value not in (None, [])}
    given["limits"] = dict(args.limits)
    given["direction"] = {name: way for name, way in args.direction if way is not None}
    with progress("Bootstrapping") as advance:
        return Monitor.from_batch(
            seed, settings_for(schema, **given), args.leave_out, inherit, advance
        )
