"""From the options that name a cluster and a topic, to connections.

The Kafka client is slow to import, so a command that may not need it imports this only if it does.
"""

import os
from argparse import Namespace

from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.config import client_settings
from stream_skel.kafka.remote import Remote
from stream_skel.kafka.topics import Topics
from stream_skel.readings.registry import Registry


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
