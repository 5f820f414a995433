"""`stream-skel rebaseline`: relearn normal after a recalibration, keeping named faults."""

from argparse import Namespace

from msgspec.structs import replace

from stream_skel.cli import operator
from stream_skel.cli.files import open_file, read_whole
from stream_skel.cli.outputs import check_outputs
from stream_skel.pipeline import options, rebaselining
from stream_skel.pipeline.commands import Command, Rebaseline, ShowSettings
from stream_skel.readings import widen_schema


def run(args: Namespace) -> None:
    check_outputs([args.file] if args.file else [], model=args.output)
    with operator.target(args) as send:
        steps = [Rebaseline(source=args.source)] if args.file is None else _from_file(args, send)
        events = send(*steps).events
    operator.report(args, events)


def _from_file(args: Namespace, send: operator.Send) -> list[Command]:
    settings = operator.settings_of(send(ShowSettings()))
    with open_file(args, settings.schema) as table:
        schema = widen_schema(settings.schema, table)
        nameless = args.source is not None and table.absent(schema.by)
        batch = read_whole(table, replace(schema, by=()) if nameless else schema)
    usable, _ = options.usable(batch, args.leave_out, schema)
    return rebaselining.commands(settings, schema, usable, args.source)
