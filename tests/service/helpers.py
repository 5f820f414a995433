import contextlib
import itertools
import json
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from kafka.admin import ConfigResource, ConfigResourceType

from scripts.trials.rig import wait_for
from stream_skel import cli, simulation
from stream_skel.kafka.options import Options
from stream_skel.kafka.seeds import Seed
from stream_skel.kafka.worker import Worker
from stream_skel.monitoring import Metrics
from stream_skel.pipeline.monitor import Monitor

QUICK = {"STREAM_SKEL_KAFKA_SESSION_TIMEOUT_MS": "2000", "STREAM_SKEL_LATENESS": "0.1"}


def readings(count, seed=50, leaks=False, **fields):
    """A pump's readings; with `leaks`, it starts to leak after 200."""
    stream = itertools.islice(simulation.pump(seed, leaks=leaks), 5_800, 5_800 + count)
    return [reading | fields for reading, _ in stream]


def failing(count, **fields):
    """Readings of a gross fault, with their usual noise."""
    return [r | {"pressure": r["pressure"] + 50} for r in readings(count, **fields)]


def as_messages(documents, partition=0, key=None):
    return [
        (partition, key, d if d is None or isinstance(d, bytes) else json.dumps(d).encode())
        for d in documents
    ]


def bootstrap(path, rows, columns, labels=None, sources=None, **options):
    frame = pd.DataFrame(np.asarray(rows, float), columns=list(columns))
    for option, name, cells in [("label", "mode", labels), ("by", "pump", sources)]:
        if cells is not None:
            frame[name], options[option] = pd.Series(cells, dtype=object), name
    Monitor.bootstrap(frame, columns=list(columns), **options).save(path)
    return path


def learnt(rig):
    """How many readings each source's model has had, and that it has only one."""
    pairs = [(s.name, s.readings) for monitor in rig.monitors() for s in monitor.status()]
    pairs = [(name, count) for name, count in pairs if name != "*"]
    assert len(dict(pairs)) == len(pairs) or pairs[0][0] is None
    return sum(count for _, count in pairs) if pairs and pairs[0][0] is None else dict(pairs)


def told(rig, kind):
    return [event for event in rig.values(rig.topics.events) if event["event"] == kind]


class InProcess:
    """A worker in a thread of the tests, which starts much sooner than a process."""

    def __init__(self, future, metrics):
        self.future, self.metrics = future, metrics

    def wait_for(self, condition, what):
        def unless_failed():
            if self.future.done():
                self.future.result()
            return condition()

        return wait_for(unless_failed, what)

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in self.metrics.collect()
            for sample in family.samples
            if sample.name == f"stream_skel_{name}" and labels.items() <= sample.labels.items()
        )


@contextlib.contextmanager
def working(rig, topics=None, **options):
    """A ready worker, stopped in good order at the end. Its refusal is raised here."""
    stop, metrics = threading.Event(), Metrics(rig.topics.readings)
    metrics.beat(ready=False)
    untimed = {"lateness": 0, "snapshot_seconds": math.inf}
    options = Options(topics or rig.topics, **untimed | options)
    worker = Worker(rig.cluster, Seed.load(rig.model), options, metrics, stop)
    with ThreadPoolExecutor(1) as pool:
        running = InProcess(pool.submit(worker.run), metrics)
        try:
            running.wait_for(lambda: metrics.ready, "readiness")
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
