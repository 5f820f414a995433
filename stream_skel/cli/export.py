"""`stream-skel export`"""

from argparse import Namespace

from stream_skel.cli.display import note
from stream_skel.cli.operator import open_service
from stream_skel.cli.outputs import check_outputs
from stream_skel.pipeline.monitor import Monitor


def run(args: Namespace) -> None:
    check_outputs([args.model] if args.model else [], model=args.output)
    if args.model:
        Monitor.load(args.model).save(args.output)
        note(f"Saved the state of {args.model} as {args.output}.")
        return
    with open_service(args) as service:
        copy = service.copy()
    copy.joined().save(args.output)
    note(f"Saved the state of {args.topic} as {args.output}.")
    if len(copy.partitions) > 1 and not copy.partitions[0].by:
        note("It has every partition's known classes, and the busiest partition's proposals.")
