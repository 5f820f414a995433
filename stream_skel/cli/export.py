"""`stream-skel export`"""

from argparse import ArgumentParser, Namespace

from stream_skel.cli.display import note
from stream_skel.cli.kafka_options import add_cluster_arguments, open_service
from stream_skel.cli.readings import check_outputs
from stream_skel.errors import SkelError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument("--model", help="the served model file; or give --brokers and --topic")
    add_cluster_arguments(parser, required=False)


def run(args: Namespace) -> None:
    from stream_skel.pipeline.monitor import Monitor

    check_outputs([args.model] if args.model else [], model=args.output)
    if args.model:
        Monitor.load(args.model).save(args.output)
        note(f"Saved the state of {args.model} as {args.output}.")
        return
    if not args.brokers:
        raise SkelError("There is nothing to export. Give --model, or --brokers and --topic.")
    with open_service(args) as service:
        copy = service.copy()
    copy.joined().save(args.output)
    note(f"Saved the state of {args.topic} as {args.output}.")
    if len(copy.partitions) > 1 and not copy.partitions[0].by:
        note("It has every partition's known classes, and the busiest partition's proposals.")
