"""`stream-skel bootstrap` from a topic's history, in place of a file."""

from argparse import Namespace

from stream_skel.cli.clusters import open_cluster, open_registry
from stream_skel.cli.display import note, progress
from stream_skel.cli.files import fields_of
from stream_skel.errors import SkelError
from stream_skel.kafka.history import read_history
from stream_skel.readings import (
    Batch,
    ReadingOptions,
    Schema,
    documents_of,
    infer_schema,
    read_messages,
    times,
)
from stream_skel.readings.gathering import as_readings

_MICROSECONDS_A_MILLISECOND = 1_000


def read_topic(args: Namespace) -> tuple[Schema, Batch]:
    if not args.brokers:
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
    schema = infer_schema(documents, **fields_of(ReadingOptions, args))
    groups = list(read_messages(schema, messages, (), registry))
    refusals = [refusal for group in groups for _, refusal in group.dead]
    refusals += [refusal for group in groups for refusal in group.batch.refusals.values()]
    if refusals:
        note(f"Left out {len(refusals):,} messages or readings. The first: {refusals[0].message}")
    return schema, as_readings(schema, (group.batch for group in groups))
