"""`stream-skel bootstrap` from a topic's history, in place of a file."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from stream_skel.cli.display import note, progress
from stream_skel.cli.files import reading_options
from stream_skel.cli.kafka_options import add_cluster_arguments, open_cluster, open_registry
from stream_skel.errors import SkelError

if TYPE_CHECKING:
    from stream_skel.readings import Batch, Schema

_MICROSECONDS_A_MILLISECOND = 1_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("with no FILE: a topic's history").add_argument
    add("--since", metavar="TIME", help="the earliest message's timestamp, in ISO 8601")
    add("--until", metavar="TIME", help="the time before which the messages end")
    add_cluster_arguments(parser, required=False, service=False)


def read_seed(args: Namespace) -> tuple["Schema", "Batch"]:
    from stream_skel.kafka.history import read_history
    from stream_skel.readings import documents_of, infer_schema, read_messages, times
    from stream_skel.readings.gathering import as_readings

    if not args.brokers or not args.topic:
        raise SkelError("There is no seed. Give FILE, or --brokers and --topic.")
    since, until = (
        text and times.parse_time(text, args.timezone) // _MICROSECONDS_A_MILLISECOND
        for text in (args.since, args.until)
    )
    registry = open_registry(args)
    with progress("Reading") as advance:
        messages = read_history(open_cluster(args), args.topic, since, until, advance)
    documents = documents_of(messages, args.by or (), registry)
    if not documents:
        raise SkelError(
            f"None of the {len(messages):,} messages in that period holds a reading. "
            "If they are Avro, give --schema-registry."
        )
    schema = infer_schema(documents, **reading_options(args))
    groups = list(read_messages(schema, messages, (), registry))
    refusals = [refusal for group in groups for _, refusal in group.dead]
    refusals += [refusal for group in groups for refusal in group.batch.refusals.values()]
    if refusals:
        note(f"Left out {len(refusals):,} messages or readings. The first: {refusals[0].message}")
    return schema, as_readings(schema, (group.batch for group in groups))
