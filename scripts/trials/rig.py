"""Real workers on a real broker, for the service's tests, its fault trials and its benchmark."""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from kafka import KafkaProducer, TopicPartition, errors
from prometheus_client.parser import text_string_to_metric_families

from stream_skel import simulation
from stream_skel.kafka.client import Client, Record
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.homes import Homes
from stream_skel.kafka.locating import Locator
from stream_skel.kafka.provisioning import ensure_readings, prepare
from stream_skel.kafka.remote import Remote
from stream_skel.kafka.topics import Topics
from stream_skel.kafka.transactions import send_all
from stream_skel.pipeline.monitor import Monitor

T = TypeVar("T")
Input = tuple[int, bytes | None, bytes | None]
"""A partition, a key and a value."""

PATIENCE = 180.0
"""For any one wait: enough for a first compile on a busy machine."""
STREAM_SKEL = (sys.executable, "-m", "stream_skel")
START = 1_700_000_000
ROOT = Path(__file__).parents[2]


def wait_for(condition: Callable[[], T], what: str, seconds: float = PATIENCE) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds:g} s for {what}.")
        time.sleep(0.05)
    return value


def pump_model(path: Path, sources: int | None = None, timed: bool = False) -> Path:
    """Bootstrap one simulated pump or, under `by`, the pumps `pump-0`, `pump-1`...

    If `timed`, readings have a field `time`, with a count of seconds from `START`.
    """
    seed = [
        {"pump": f"pump-{n}", **reading, "mode": label} | ({"time": START + at} if timed else {})
        for n in range(sources or 1)
        for at, (reading, label) in enumerate(itertools.islice(simulation.pump(n), 600), -600)
    ]
    options = {"by": "pump" if sources else None, "time": "time" if timed else None}
    Monitor.bootstrap(seed, label="mode", columns=simulation.FEATURES, **options).save(path)
    return path


class Process:
    """One `stream-skel serve`."""

    def __init__(
        self,
        command: Sequence[str],
        log: Path,
        environment: dict[str, str],
        stdin: int | None = None,
    ) -> None:
        self.log = log
        with log.open("wb") as file:
            self.popen = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=file,
                stderr=file,
                env=os.environ | environment,
                cwd=ROOT,
            )

    def lines(self, message: str = "") -> list[dict[str, Any]]:
        """The whole lines of its structured log whose message starts so."""
        whole = self.log.read_text().split("\n")[:-1]
        parsed = (json.loads(line) for line in whole if line.startswith("{"))
        return [line for line in parsed if line.get("message", "").startswith(message)]

    def wait_for(self, condition: Callable[[], T], what: str) -> T:
        """Like `wait_for`, but it fails at once if the worker has ended, and shows the log."""

        def unless_ended() -> T:
            ended = self.popen.poll() is not None
            if not (value := condition()) and ended:
                raise RuntimeError(f"The worker ended before {what}.")
            return value

        try:
            return wait_for(unless_ended, what)
        except (RuntimeError, TimeoutError) as error:
            error.add_note(self.log.read_text()[-4000:])
            raise

    def get(self, path: str) -> tuple[int, str]:
        (line,) = self.wait_for(lambda: self.lines("Serving metrics"), "its port")
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{line['port']}{path}") as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series of `stream_skel_<name>` that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"stream_skel_{name}" and labels.items() <= sample.labels.items()
        )

    def memory(self, measure: str) -> int:
        """A line of Linux's account of the process, such as VmRSS, in bytes."""
        status = Path(f"/proc/{self.popen.pid}/status").read_text()
        return int(status.partition(f"{measure}:")[2].split()[0]) * 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.popen.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def wait_until_ready(self) -> Self:
        self.wait_for(lambda: self.get("/readyz")[0] == 200, "readiness")
        return self

    def end(self, how: signal.Signals | None = signal.SIGTERM) -> int:
        """Its exit status, after the signal if one is given."""
        if how is not None:
            self.popen.send_signal(how)
        return self.popen.wait(PATIENCE)


class Rig:
    """A topic of its own, and workers that are killed when the block ends."""

    def __init__(
        self, brokers: str, folder: Path, model: Path, partitions: int = 1, group: str | None = None
    ) -> None:
        self.cluster = Cluster(brokers)
        self.topics = Topics.of(f"readings-{uuid.uuid4().hex[:8]}", group)
        self.folder, self.model, self.partitions = folder, model, partitions
        self.environment: dict[str, str] = {}
        self.workers: list[Process] = []
        self.reader = Client(self.cluster, self.topics)
        ensure_readings(self.reader.admin, self.topics.readings, partitions)
        self.producer = self.cluster.producer(linger_ms=5, delivery_timeout_ms=int(PATIENCE * 1000))
        self.service = Remote(self.cluster, self.topics)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self.workers:
            worker.end(signal.SIGKILL)
        self.service.close()
        self.producer.close()
        self.reader.close()

    @property
    def address(self) -> list[str]:
        return ["--brokers", self.cluster.brokers, "--topic", self.topics.readings]

    def serve(self, *options: Any, program: Sequence[str] = STREAM_SKEL) -> Process:
        usual = [*self.address, "--model", self.model, "--metrics-port", 0]
        log = self.folder / f"{self.topics.readings}-{len(self.workers)}.log"
        command = [*program, "serve", *map(str, [*usual, *options])]
        self.workers.append(Process(command, log, self.environment))
        return self.workers[-1]

    def publish(self, messages: Iterable[Input], producer: KafkaProducer | None = None) -> None:
        producer, parts = producer or self.producer, defaultdict(list)
        for number, key, value in messages:
            parts[TopicPartition(self.topics.readings, number)].append((key, value, None))
        futures = [f for place, part in parts.items() for f in send_all(producer, place, part)]
        producer.flush()
        for future in futures:
            future.get()

    def places(self, topic: str) -> list[TopicPartition]:
        return self.reader.places(topic)

    def drain(self, worker: Process) -> None:
        """Wait until the answer to every message is committed."""
        for place, end in self.reader.ends(self.places(self.topics.readings), 60).items():

            def answered(place: TopicPartition = place, end: int = end) -> bool:
                committed = self.reader.committed(place)
                return committed is not None and committed.offset == end

            worker.wait_for(answered, "the last answer")
        for place in self.places(self.topics.moved):
            worker.wait_for(lambda place=place: self._took_all(place), "the last moved reading")

    def _took_all(self, moved: TopicPartition) -> bool:
        end = self.reader.high_water(moved)
        if not end:
            return True
        if self.reader.end(moved) != end:  # its last message is not yet a transaction's marker
            return False
        checkpoint = Locator(self.reader, moved.partition).checkpoint
        return bool(checkpoint and checkpoint.moves and checkpoint.moves.now.moved >= end - 1)

    def add_partitions(self, count: int) -> None:
        """Widen the topic of readings to `count`, as an administrator would."""
        topic = self.topics.readings
        self.reader.admin.create_partitions({topic: count})
        wait_for(lambda: len(self.producer.partitions_for(topic)) == count, "the partitions")

    def wait_until_in_sync(self) -> None:
        """Until every replica of every topic has caught up, so that another broker may fail."""

        def in_sync() -> bool:
            with contextlib.suppress(errors.KafkaError), self.cluster.admin() as admin:
                found = [each for topic in admin.describe_topics() for each in topic["partitions"]]
                return all(len(each["isr_nodes"]) == len(each["replica_nodes"]) for each in found)
            return False

        wait_for(in_sync, "the replicas")

    def give_homes(self, homes: dict[str, int]) -> None:
        """Before any worker starts, decide where some sources live."""

        def is_prepared() -> bool:
            # One of several brokers learns late of a new topic. A worker tries again too.
            with contextlib.suppress(errors.UnknownTopicOrPartitionError):
                prepare(self.reader.admin, self.topics, self.partitions, ())
                return True
            return False

        wait_for(is_prepared, "the topics")
        Homes(self.reader).claim(homes, len(self.places(self.topics.readings)))

    def read(self, topic: str) -> list[Record]:
        """All that a read_committed reader gets, partition after partition."""
        records = []
        for place in self.places(topic):
            records += self.reader.read(place, 0, self.reader.high_water(place))
        return records

    def values(self, topic: str) -> list[Any]:
        return [json.loads(record.value) for record in self.read(topic)]

    def monitors(self) -> list[Monitor]:
        return [partition.monitor for partition in self.service.copy().partitions]

    def discard(self) -> None:
        """Delete the topics, to free the disk."""
        for worker in self.workers:
            worker.end(signal.SIGKILL)
        self.reader.admin.delete_topics([self.topics.readings, *self.topics.own])
