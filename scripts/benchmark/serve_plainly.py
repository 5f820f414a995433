"""Run a stream-skel command with kafka-python's public calls in place of one shortcut.

python -m scripts.benchmark.serve_plainly fetching|appending|nothing serve ...
"""

import sys
from typing import Any

from kafka import KafkaProducer, TopicPartition

from stream_skel import cli
from stream_skel.kafka import membership, transactions
from stream_skel.kafka.transactions import Message


def send_each(producer: KafkaProducer, place: TopicPartition, messages: list[Message]) -> list[Any]:
    topic, number = place
    return [producer.send(topic, value, key, headers, number) for key, value, headers in messages]


if __name__ == "__main__":
    without = sys.argv.pop(1)
    if without == "fetching":
        membership.fetch_whole_batches = lambda consumer, _: consumer
    if without == "appending":
        transactions.send_all = send_each
    sys.exit(cli.main())
