"""`stream-skel export`"""

from argparse import ArgumentParser, Namespace

from stream_skel.cli.display import note
from stream_skel.cli.kafka_options import add_cluster_arguments, open_service
from stream_skel.cli.readings import check_outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    add_cluster_arguments(parser)


def run(args: Namespace) -> None:
    check_outputs([], model=args.output)
    with open_service(args) as service:
        copy = service.copy()
    copy.joined().save(args.output)
    note(f"Saved the state of {args.topic} as {args.output}.")
    if len(copy.partitions) > 1 and not copy.partitions[0].by:
        note("It has every partition's known classes, and the busiest partition's proposals.")
