"""The speed of `serve` beside plain kafka-python loops, on one real broker.

    python -m scripts.benchmark.serve [--data FILE.csv] [--readings 300000]
    python -m scripts.benchmark.serve --readings 50000 --latency-seconds 2      # a short run

Rates are readings for each CPU second of the client's process, all threads counted, once it is
warm. The broker's own CPU is in nobody's figure. It needs Linux, for /proc.
"""

import argparse
import contextlib
import gc
import io
import itertools
import json
import multiprocessing
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import fastavro
import msgspec
import numpy as np
import pandas as pd
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from river import forest

from scripts.local.broker import Broker, missing_tools
from scripts.trials.rig import STREAM_SKEL, Input, Process, Rig
from stream_skel import simulation
from stream_skel.kafka.client import Client
from stream_skel.pipeline.monitor import Monitor
from tests.readings.registry_server import registry_server

SEED_READINGS, FLEET_SEED_READINGS = 2_000, 300
WARM_READINGS = 20_000
AMF_READINGS = 20_000
ARRAY = 100
ARRAY_LAPS = 5
"""Arrays go through the readings this many times, or the run would be too short to time."""
LATENCY_SECONDS = 15
_TICK = 0.004

Reading = dict[str, Any]


class Row(NamedTuple):
    """One comparison, in readings a CPU second."""

    interface: str
    peer: str
    rate: float
    peer_rate: float

    @property
    def ratio(self) -> float:
        return self.rate / self.peer_rate


class Figures(NamedTuple):
    rows: list[Row]
    alerting_share: float
    top_rate: float
    """Single readings decided in a second of the clock, from a backlog."""
    p50: float
    """The seconds from a reading to its committed decision, at half the top rate."""
    p99: float
    restore: float
    """The seconds to load a busy partition's snapshot and replay what came after it."""


def _pump(wears: bool) -> Iterator[Reading]:
    """A pump that leaks now and then for 1,000 readings in every 20,000.

    If it `wears`, it soon has an alert open for good, which is the dearest case.
    """
    leaking = itertools.islice(simulation.pump(2, leaks=True), simulation.LEAK_STARTS, None)
    usual = simulation.pump(1, wears=wears)
    while True:
        for pump, count in [(usual, 9_000), (leaking, 1_000), (usual, 10_000)]:
            for reading, label in itertools.islice(pump, count):
                yield {**reading, "label": label}


def _bootstrap(seed: list[Reading], path: Path) -> Path:
    """A model for the sources that the messages name in a field."""
    features = [name for name in seed[0] if name not in ("label", "pump")]
    Monitor.bootstrap(seed, by="pump", label="label", columns=features).save(path)
    return path


def _messages(documents: Iterable[Any]) -> list[Input]:
    return [(0, b"pump-1", msgspec.json.encode(document)) for document in documents]


def _avro(readings: list[Reading], registry: Any) -> list[Input]:
    """The readings behind a registry's header, with their schema put in the registry."""
    kinds = {
        name: "string" if type(cell) is str else "double" for name, cell in readings[0].items()
    }
    fields = [{"name": name, "type": kind} for name, kind in kinds.items()]
    schema = {"type": "record", "name": "Reading", "fields": fields}
    registry.schemas.append({"schema": json.dumps(schema)})
    header, parsed = struct.pack(">bI", 0, len(registry.schemas)), fastavro.parse_schema(schema)

    def framed(reading: Reading) -> bytes:
        body = io.BytesIO()
        fastavro.schemaless_writer(body, parsed, reading)
        return header + body.getvalue()

    return [(0, b"pump-1", framed(reading)) for reading in readings]


def time_a_backlog(
    rig: Rig,
    warm: list[Input],
    timed: list[Input],
    *options: str,
    program: Sequence[str] = STREAM_SKEL,
) -> tuple[float, float]:
    """The CPU seconds and the clock's seconds that a warm worker takes over a backlog."""
    worker = rig.serve(*options, program=program)
    rig.publish(warm)
    rig.drain(worker)
    settings = {"transactional_id": rig.topics.readings, "transaction_timeout_ms": 600_000}
    with contextlib.closing(rig.cluster.producer(linger_ms=50, **settings)) as producer:
        producer.init_transactions()
        producer.begin_transaction()  # so that the whole backlog appears at one moment
        rig.publish(timed, producer)
        cpu, clock = worker.cpu_seconds(), time.perf_counter()
        producer.commit_transaction()
    place = TopicPartition(rig.topics.readings, 0)
    worker.wait_for(lambda: rig.reader.end(place) > len(warm) + len(timed), "the backlog")
    rig.drain(worker)
    return worker.cpu_seconds() - cpu, time.perf_counter() - clock


def _plain_loop(brokers: str, topic: str, count: int, work: Callable[[list[Any]], None]) -> float:
    """The messages a CPU second of a loop that polls and does `work`, after one poll to warm."""
    gc.freeze()
    settings = {"max_poll_records": 2_500, "metrics_enabled": False}
    with KafkaConsumer(bootstrap_servers=brokers, **settings) as consumer:
        place = TopicPartition(topic, 0)
        consumer.assign([place])
        consumer.seek(place, 0)
        while not (records := consumer.poll(1_000).get(place)):
            pass
        work(records)
        done, started = 0, time.process_time()
        while done < count:
            records = consumer.poll(1_000).get(place, [])
            work(records)
            done += len(records)
        return done / (time.process_time() - started)


def consume_only(brokers: str, topic: str, count: int) -> float:
    return _plain_loop(brokers, topic, count, lambda _: None)


def amf_loop(brokers: str, topic: str, count: int) -> float:
    """River's AMF with its defaults: decode, predict, learn, and publish with no transaction."""
    model = forest.AMFClassifier(seed=0)
    with KafkaProducer(bootstrap_servers=brokers, linger_ms=50, metrics_enabled=False) as producer:

        def work(records: list[Any]) -> None:
            for record in records:
                reading = json.loads(record.value)
                label, *_ = reading.pop("label"), reading.pop("pump"), reading.pop("time", None)
                decision = {"label": model.predict_one(reading), "offset": record.offset}
                model.learn_one(reading, label)
                producer.send(f"{topic}.decisions", json.dumps(decision).encode(), record.key)
            producer.flush()

        return _plain_loop(brokers, topic, count, work)


def peer(loop: Callable[[str, str, int], float], rig: Rig, count: int) -> float:
    """A peer's rate, in a process of its own like the worker's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(loop, (rig.cluster.brokers, rig.topics.readings, count))


def latencies(
    rig: Rig, worker: Process, messages: list[Input], rate: float, seconds: float
) -> np.ndarray:
    """For each reading, the seconds from when it was due until read_committed readers could see
    its decision. The feeder's own delays count, so that a stall cannot hide."""
    place, count = TopicPartition(rig.topics.decisions, 0), int(rate * seconds)
    first = rig.reader.high_water(place)
    seen: list[tuple[float, int]] = []
    done = threading.Event()

    def watch() -> None:
        with contextlib.closing(Client(rig.cluster, rig.topics)) as reader:
            while not done.wait(_TICK):
                end = reader.end(place)
                seen.append((time.perf_counter(), end))

    watcher = threading.Thread(target=watch)
    watcher.start()
    worker.wait_for(lambda: seen, "the watcher")
    stream, sent, started = itertools.cycle(messages), 0, time.perf_counter()
    while sent < count:
        time.sleep(_TICK)
        due = min(int((time.perf_counter() - started) * rate), count)
        rig.publish(itertools.islice(stream, due - sent))
        sent = due
    rig.drain(worker)
    last = rig.reader.high_water(place)
    worker.wait_for(lambda: seen[-1][1] >= last - 1, "the last decision")
    done.set()
    watcher.join()
    offsets = [record.offset for record in rig.reader.read(place, first, last)]
    times, ends = np.array(seen).T
    visible = times[np.searchsorted(ends, offsets, side="right")]
    return visible - (started + np.arange(count) / rate)


def _workload(
    data: Path | None, folder: Path, count: int, wears: bool = False, sources: int = 1
) -> tuple[Path, list[Input], list[Reading]]:
    """A model, messages with which to warm a worker, and the readings to time."""
    rows = itertools.cycle(pd.read_csv(data).to_dict("records")) if data else _pump(wears)
    source = ({"pump": f"pump-{n % sources + 1}", **row} for n, row in enumerate(rows))
    seeded = max(SEED_READINGS, sources * FLEET_SEED_READINGS)
    model = _bootstrap(list(itertools.islice(source, seeded)), folder / "speed.skel")
    warm = _messages(itertools.islice(source, WARM_READINGS))
    return model, warm, list(itertools.islice(source, count))


def measure(
    broker: str,
    folder: Path,
    data: Path | None = None,
    count: int = 300_000,
    latency_seconds: float = LATENCY_SECONDS,
    wears: bool = False,
    sources: int = 1,
) -> Figures:
    """Every figure. `data` is a CSV file of numbers with a `label` column; it is repeated.
    Its rows go to the `sources` in turn."""
    model, warm, readings = _workload(data, folder, count, wears, sources)
    with registry_server() as registry, Rig(broker, folder, model) as rig:
        options = ("--schema-registry", registry.url)
        avro = _avro(readings, registry)
        avro_cpu, _ = time_a_backlog(rig, warm + avro[:1], avro, *options)
        rig.discard()
    singles = _messages(readings)
    arrays = _messages(readings[at : at + ARRAY] for at in range(0, count, ARRAY))
    del readings, avro
    gc.freeze()  # or a collection would stall the feeder
    with Rig(broker, folder, model) as rig:
        cpu, clock = time_a_backlog(rig, warm, singles)
        started = time.perf_counter()
        rig.monitors()
        restore = time.perf_counter() - started
        amf = peer(amf_loop, rig, min(count, AMF_READINGS))
        rig.discard()
    with Rig(broker, folder, model) as rig:
        alerting_cpu, _ = time_a_backlog(rig, warm, singles, "--decisions", "alerting")
        share = len(rig.read(rig.topics.decisions)) / (len(warm) + count)
        idle = peer(consume_only, rig, count)
        rig.discard()
    with Rig(broker, folder, model) as rig:
        arrays_cpu = time_a_backlog(rig, warm, arrays * ARRAY_LAPS)[0] / ARRAY_LAPS
        rig.discard()
    with Rig(broker, folder, model, partitions=2) as rig:
        rig.give_homes({f"pump-{n + 1}": 1 for n in range(sources)})
        moved_cpu, _ = time_a_backlog(rig, warm, singles)
        rig.discard()
    with Rig(broker, folder, model) as rig:
        rig.publish(warm)
        rig.drain(worker := rig.serve())
        waits = latencies(rig, worker, singles, count / clock / 2, latency_seconds)
        p50, p99 = np.percentile(waits, [50, 99])
        rig.discard()
    gc.unfreeze()
    around_amf = "a plain loop around AMF"
    rows = [
        Row("serve, a decision for each message", around_amf, count / cpu, amf),
        Row("serve, alerting decisions only", "consuming only", count / alerting_cpu, idle),
        Row(f"serve, arrays of {ARRAY}", around_amf, count / arrays_cpu, amf),
        Row("serve, Avro", around_amf, count / avro_cpu, amf),
        Row("serve, every reading moved", around_amf, count / moved_cpu, amf),
    ]
    return Figures(rows, share, count / clock, p50, p99, restore)


def weigh_private_parts(broker: str, folder: Path, data: Path | None, count: int) -> None:
    """Print the rate for single messages, with and without each shortcut in kafka-python."""
    model, warm, readings = _workload(data, folder, count)
    singles = _messages(readings)
    for without in ("nothing", "fetching", "appending"):
        program = (sys.executable, "-m", "scripts.benchmark.serve_plainly", without)
        with Rig(broker, folder, model) as rig:
            cpu, _ = time_a_backlog(rig, warm, singles, program=program)
            rig.discard()
        print(f"Without {without}: {count / cpu:,.0f} readings a CPU second", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="a CSV file (default: a simulated pump)")
    parser.add_argument("--readings", type=int, default=300_000)
    parser.add_argument("--latency-seconds", type=float, default=LATENCY_SECONDS)
    parser.add_argument("--wears", action="store_true", help="the pump alerts nearly always")
    parser.add_argument("--sources", type=int, default=1, help="that send in turn")
    parser.add_argument("--private-parts", action="store_true", help="weigh only the shortcuts")
    args = parser.parse_args()
    if problem := missing_tools():
        sys.exit(problem)
    with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch, "kafka")) as broker:
        work = broker.address, Path(scratch), args.data, args.readings
        if args.private_parts:
            weigh_private_parts(*work)
            return
        figures = measure(*work, args.latency_seconds, args.wears, args.sources)
    for row in figures.rows:
        print(
            f"{row.interface}: {row.rate:,.0f}; {row.peer}: {row.peer_rate:,.0f}; {row.ratio:.2f}x"
        )
    print(f"A restore took {figures.restore:.2f} s.")
    print(f"Alerting decisions were {figures.alerting_share:.1%} of all.")
    print(
        f"Top rate {figures.top_rate:,.0f} a second. At half of it, "
        f"latency p50 {figures.p50 * 1000:.0f} ms, p99 {figures.p99 * 1000:.0f} ms."
    )


if __name__ == "__main__":
    main()
