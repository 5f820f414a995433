"""`stream-skel rebaseline`: relearn normal after a recalibration, keeping named faults."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from stream_skel.cli import operator
from stream_skel.cli.bootstrap import add_leave_out_argument
from stream_skel.cli.display import progress
from stream_skel.cli.files import add_file_arguments, open_file
from stream_skel.cli.readings import Refusals, check_outputs, read_whole

if TYPE_CHECKING:
    from stream_skel.pipeline.commands import Command
    from stream_skel.pipeline.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "With FILE, its readings are the new normal of each source in it, or only of --source; a "
        "new sensor is taken on, and an absent one keeps its normal. Without FILE, the source "
        "learns from its next readings."
    )
    add_file_arguments(parser, required=False)
    add_leave_out_argument(parser)
    operator.add_target_arguments(parser, changes=True)


def run(args: Namespace) -> None:
    from stream_skel.pipeline.commands import Rebaseline, ShowSettings

    check_outputs([args.file] if args.file else [], model=args.output)
    with operator.target(args) as send:
        if args.file is None:
            steps: list[Command] = [Rebaseline(source=args.source)]
        else:
            settings = send(ShowSettings()).settings
            assert settings is not None
            steps = _from_file(args, settings)
        events = send(*steps).events
    operator.report(args, events)


def _from_file(args: Namespace, settings: "Settings") -> list["Command"]:
    from msgspec.structs import replace

    from stream_skel.pipeline import options, rebaselining
    from stream_skel.readings import widen_schema

    with open_file(args, settings.schema) as table, progress("Reading") as advance:
        schema = widen_schema(settings.schema, table)
        nameless = args.source is not None and table.absent(schema.by)
        batch = read_whole(table, replace(schema, by=()) if nameless else schema, advance)
    refusals = Refusals(table)
    for row, refusal in sorted(batch.refusals.items()):
        refusals.add(batch, row, refusal)
    refusals.sum_up()
    usable, _ = options.usable(batch, args.leave_out, schema)
    return rebaselining.commands(settings, schema, usable, args.source)
