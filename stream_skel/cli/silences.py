"""`stream-skel silences`: announce, list and cancel periods in which nothing pages."""

from argparse import Namespace

from msgspec.structs import asdict

from stream_skel.cli import operator
from stream_skel.cli.display import print_list
from stream_skel.pipeline.commands import ShowSettings, Silence, Unsilence
from stream_skel.readings.times import iso


def run(args: Namespace) -> None:
    if args.action == "list":
        kept = operator.settings_of(operator.send(args, ShowSettings())).silences
        silences = [
            asdict(each) | {"start": iso(each.start), "stop": iso(each.stop)}
            for each in sorted(kept, key=lambda each: -each.stop)
            if args.source is None or each.source in (None, args.source)
        ]
        print_list(silences, args.json, "There are no silences.")
    else:
        change = (
            Silence(args.start, args.stop, args.why, source=args.source)
            if args.action == "add"
            else Unsilence(args.id)
        )
        operator.report(args, operator.send(args, change).events)
