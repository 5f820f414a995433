import contextlib
import itertools
import json
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.consumer.fetcher import ConsumerRecord

from scripts.trials.rig import wait_for
from stream_skel import cli, simulation
from stream_skel.kafka.ledger import Ledger
from stream_skel.kafka.messages import Fields
from stream_skel.kafka.partition import Partition
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import Outbox
from stream_skel.kafka.worker import Options, Worker
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.seeding import seed_pipeline

TOPICS = Topics.of("t")
QUICK = {"STREAM_SKEL_KAFKA_SESSION_TIMEOUT_MS": "2000"}


def readings(count, seed=50, leaks=False, **fields):
    """A pump's readings; with `leaks`, it starts to leak after 200."""
    stream = itertools.islice(simulation.pump(seed, leaks=leaks), 5_800, 5_800 + count)
    return [reading | fields for reading, _ in stream]


def as_messages(documents, partition=0, key=None):
    return [
        (partition, key, d if d is None or isinstance(d, bytes) else json.dumps(d).encode())
        for d in documents
    ]


def bootstrap(path, rows, columns, labels=None, **options):
    seed_pipeline(np.asarray(rows, float), columns, labels, **options).save(path)
    return path


def records(pairs):
    return [
        ConsumerRecord("t", 0, 0, n, 1, 0, key, value, [], None, len(key or b""), 0, 0)
        for n, (key, value) in enumerate(pairs)
    ]


def fresh(model):
    """A partition with no broker behind it."""
    pipeline = Pipeline.load(model).fork(0)
    partition = Partition(TOPICS, 0, pipeline, Ledger({}), Fields("mode", ("note",)), 0, 0, -1)
    partition.ledger.hurry(pipeline.take_changed())
    return partition


def outbox():
    return Outbox(defaultdict(lambda: 1))


class InProcess:
    """A worker in a thread of the tests, which starts much sooner than a process."""

    def __init__(self, future, monitor):
        self.future, self.monitor = future, monitor

    def wait_for(self, condition, what):
        def unless_failed():
            if self.future.done():
                self.future.result()
            return condition()

        return wait_for(unless_failed, what)

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in self.monitor.collect()
            for sample in family.samples
            if sample.name == f"stream_skel_{name}" and labels.items() <= sample.labels.items()
        )


@contextlib.contextmanager
def working(rig, topics=None, **options):
    """A ready worker, stopped in good order at the end. Its refusal is raised here."""
    stop, monitor = threading.Event(), Metrics(rig.topics.readings)
    monitor.beat(ready=False)
    options = Options(topics or rig.topics, **options)
    worker = Worker(rig.cluster, Pipeline.load(rig.model), options, monitor, stop)
    with ThreadPoolExecutor(1) as pool:
        running = InProcess(pool.submit(worker.run), monitor)
        try:
            running.wait_for(lambda: monitor.ready, "readiness")
            yield running
        finally:
            stop.set()
    running.future.result()


def serve_all(rig, messages=(), **options):
    """Publish, and serve until all is answered. Gives the stopped worker."""
    rig.publish(messages)
    with working(rig, **options) as worker:
        rig.drain(worker)
    return worker


def configure(rig, topic, name, value):
    """Change a topic's setting. The controller answers before the broker has the change."""
    admin, resource = (
        rig.reader.admin,
        ConfigResource(ConfigResourceType.TOPIC, topic, {name: value}),
    )
    admin.alter_configs([resource])

    def shown():
        return admin.describe_configs([resource], config_filter="all")["topic"][topic][name]

    wait_for(lambda: shown()["value"] == value, "the setting")


def wait_until_left(rig):
    """Until a stopped worker's last commit has taken effect, and its group is empty."""
    admin, group = rig.reader.admin, rig.topics.group
    for place in rig.places(rig.topics.readings):
        rig.reader.committed(place)
    wait_for(lambda: not admin.describe_groups([group])[group]["members"], "an empty group")


def command(*words):
    """Run the command line in this process, and give its exit status."""
    return cli.main([str(word) for word in words])
