"""`stream-skel feed`"""

from argparse import ArgumentParser, Namespace

from stream_skel.cli.display import note, progress
from stream_skel.cli.files import add_file_arguments, open_file
from stream_skel.cli.kafka_options import (
    add_cluster_arguments,
    add_partitions_argument,
    open_cluster,
    positive,
)
from stream_skel.errors import SkelError

_SHOWN = 20


def add_arguments(parser: ArgumentParser) -> None:
    add_file_arguments(parser)
    add = parser.add_argument
    add("--key", metavar="COLUMN", help="key each message by this column, usually the source")
    add("--rate", type=positive(float), metavar="N", help="readings a second (default: no limit)")
    add("--array", type=positive(int), metavar="N", help="send arrays of up to N readings")
    add_partitions_argument(parser)
    add_cluster_arguments(parser, service=False, reads=False)


def run(args: Namespace) -> None:
    from stream_skel.kafka.feeding import feeding
    from stream_skel.kafka.topics import Topics
    from stream_skel.readings.messages import MAX_ARRAY

    if (args.array or 0) > MAX_ARRAY:
        raise SkelError(
            f"The service refuses arrays of over {MAX_ARRAY:,}. Give a smaller --array."
        )
    topic, cluster = Topics.of(args.topic).readings, open_cluster(args)
    left_out = 0
    with open_file(args, live=True, expect=[args.key]) as table:
        key = args.key and table.find(args.key)
        with (
            feeding(cluster, topic, args.partitions, key, args.rate, args.array) as feeder,
            progress("Publishing") as advance,
        ):
            for records in table.records(text=[key] if key else []):
                refused = [(why, line) for why, line in records if not isinstance(why, dict)]
                for why, line in refused[: max(_SHOWN - left_out, 0)]:
                    note(f"Left out {table.where(line)}: {why.message}")
                left_out += len(refused)
                feeder.send([row for row in records.items if isinstance(row, dict)])
                advance(table.done)
    note(f"Published {feeder.sent:,} readings to {topic}.")
    if left_out:
        raise SkelError(f"Rows that could not be read were left out: {left_out:,}. Mend them.")
