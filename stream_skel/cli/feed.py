"""`stream-skel feed`"""

from argparse import Namespace
from collections.abc import Iterator

from stream_skel.cli.clusters import open_cluster
from stream_skel.cli.display import note, progress
from stream_skel.cli.files import Refusals, open_file
from stream_skel.errors import SkelError
from stream_skel.kafka.feeding import feed
from stream_skel.kafka.topics import Topics
from stream_skel.readings.messages import MAX_ARRAY
from stream_skel.readings.names import Row


def run(args: Namespace) -> None:
    if (args.array or 0) > MAX_ARRAY:
        raise SkelError(
            f"The service refuses arrays of over {MAX_ARRAY:,}. Give a smaller --array."
        )
    cluster, topic = open_cluster(args), Topics.of(args.topic).readings
    with open_file(args, live=True, expect=[args.key]) as table, progress("Publishing") as advance:
        key, refusals = args.key and table.find(args.key), Refusals(table)

        def blocks() -> Iterator[list[Row]]:
            for records in table.records(text=[key] if key else []):
                for row, line in records:
                    if not isinstance(row, dict):
                        refusals.add(line, row)
                yield [row for row in records.items if isinstance(row, dict)]
                advance(table.done)

        sent = feed(cluster, topic, blocks(), args.partitions, key, args.rate, args.array)
    note(f"Published {sent:,} readings to {topic}.")
    if refusals.count:
        raise SkelError(
            f"Rows that could not be read were left out: {refusals.count:,}. Mend them."
        )
