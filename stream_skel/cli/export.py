"""`stream-skel export`"""

from argparse import ArgumentParser, Namespace

from stream_skel.cli.display import note
from stream_skel.cli.kafka_options import add_cluster_arguments, open_service
from stream_skel.cli.readings import check_outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    add_cluster_arguments(parser)


def run(args: Namespace) -> None:
    from stream_skel.pipeline.joining import join

    check_outputs([], model=args.output)
    with open_service(args) as service:
        pipelines = list(service.pipelines())
    join(pipelines).save(args.output)
    note(f"Saved the state of {args.topic} as {args.output}.")
    if len(pipelines) > 1 and pipelines[0].settings.by is None:
        note("It has every partition's known classes, and the busiest partition's proposals.")
