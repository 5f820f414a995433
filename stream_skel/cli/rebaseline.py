"""`stream-skel rebaseline`: relearn normal after a recalibration, keeping named faults."""

import dataclasses
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from stream_skel.cli import operator
from stream_skel.cli.display import progress
from stream_skel.cli.files import add_file_arguments, open_file
from stream_skel.cli.readings import check_outputs, note_absent, read_whole, screened
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.pipeline.commands import Result


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "With FILE, its readings are the new normal of each source in it, or only of --source. "
        "Without FILE, the source learns from its next readings."
    )
    add_file_arguments(parser, required=False)
    operator.add_target_arguments(parser, changes=True)


def run(args: Namespace) -> None:
    from stream_skel.pipeline.commands import Rebaseline

    if args.file is None:
        result = operator.send(args, Rebaseline(source=args.source))
    elif args.model:
        result = _from_file(args)
    else:
        raise SkelError(
            "FILE needs --model. Leave it out, and a service learns from what comes next."
        )
    operator.report(args, result.events)


def _from_file(args: Namespace) -> "Result":
    from stream_skel.pipeline.commands import Rebaseline
    from stream_skel.pipeline.pipeline import Pipeline

    check_outputs([args.file], model=args.output)
    pipeline = Pipeline.load(args.model)
    settings = pipeline.settings
    args.missing = [*settings.missing, *args.missing]
    with open_file(args, expect=settings.columns) as table, progress("Reading") as advance:
        note_absent(table, settings.columns)
        by = settings.by
        if by is not None:
            by = None if args.source is not None and table.absent([by]) else table.find(by)
        read = read_whole(table, settings.columns, None, by, advance)
    sources = read.sources or [args.source] * len(read.values)
    sheet = screened(table, dataclasses.replace(read, sources=sources), settings)
    names = [args.source] if args.source is not None or not sheet.groups else list(sheet.groups)
    commands = [
        Rebaseline(sheet.rows[sheet.groups.get(name, slice(0))].tolist(), source=name)
        for name in names
    ]
    return operator.apply_to_file(args, pipeline, commands)
