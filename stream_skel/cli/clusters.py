"""What commands do on a Kafka cluster: connect, read a seed from a topic, and `feed` one.

The Kafka client is slow to import, so a command that may not need it imports this only if it does.
"""

import os
from argparse import Namespace
from collections.abc import Iterator

from stream_skel.cli.display import note, progress
from stream_skel.cli.files import Refusals, fields_of, open_file
from stream_skel.errors import SkelError
from stream_skel.kafka import feeding
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.config import client_settings
from stream_skel.kafka.history import read_history
from stream_skel.kafka.remote import Remote
from stream_skel.kafka.topics import Topics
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
from stream_skel.readings.messages import MAX_ARRAY
from stream_skel.readings.names import Row
from stream_skel.readings.registry import Registry

_MICROSECONDS_A_MILLISECOND = 1_000


def open_cluster(args: Namespace) -> Cluster:
    if not (args.brokers and args.topic):
        raise SkelError("No topic on Kafka is named. Give --topic, and the cluster's --brokers.")
    return Cluster(args.brokers, client_settings(args.kafka_config))


def open_registry(args: Namespace) -> Registry | None:
    url, token = args.schema_registry, os.environ.get("STREAM_SKEL_SCHEMA_REGISTRY_TOKEN")
    return None if url is None else Registry(url, token=token, cafile=args.schema_registry_cafile)


def topics_of(args: Namespace) -> Topics:
    return Topics.of(args.topic, args.group, args.shadow)


def open_service(args: Namespace) -> Remote:
    """Use it as a context, which closes its connections."""
    return Remote(open_cluster(args), topics_of(args), open_registry(args))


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
    refusals = [refusal for group in groups for refusal in group.batch.refusals.values()]
    if refusals:
        note(f"Left out {len(refusals):,} messages or readings. The first: {refusals[0].message}")
    return schema, as_readings(schema, (group.batch for group in groups))


def feed(args: Namespace) -> None:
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

        sent = feeding.feed(cluster, topic, blocks(), args.partitions, key, args.rate, args.array)
    note(f"Published {sent:,} readings to {topic}.")
    if refusals.count:
        raise SkelError(
            f"Rows that could not be read were left out: {refusals.count:,}. Mend them."
        )
