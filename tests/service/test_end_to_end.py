"""The commands as a user gives them, each service in a process of its own."""

import gc
import json
import signal
import weakref
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from scripts.local.broker import free_port
from scripts.trials.rig import STREAM_SKEL, Process
from stream_skel import cli
from stream_skel.errors import SkelError
from stream_skel.kafka.cluster import Cluster
from tests.service.helpers import as_messages, command, readings, serve_all, working

ANSWER = ("label", "status", "novelty", "alerting")


def test_a_hidden_class_is_proposed_through_a_topic_as_it_is_in_a_file(rigs, tmp_path, capfd):
    rng = np.random.default_rng(0)
    centres = dict(
        zip(["cruise", "climb", "dive", "bypass"], rng.normal(0, 6, (4, 9)), strict=True)
    )
    labels = rng.choice(list(centres), 8_000, p=[0.6, 0.2, 0.14, 0.06])
    frame = pd.DataFrame([centres[label] for label in labels] + rng.normal(size=(8_000, 9)))
    frame = frame.add_prefix("v").assign(truth=labels)
    seed, live, model = tmp_path / "seed.csv", tmp_path / "live.csv", tmp_path / "model.skel"
    frame[:2_000].query("truth != 'bypass'").to_csv(seed, index=False)
    frame[2_000:].to_csv(live, index=False)
    assert command("bootstrap", seed, "--label", "truth", "-o", model) == 0

    rig = rigs(model)
    worker = rig.serve("--carry", "truth")
    assert command("feed", live, *rig.address) == 0
    rig.drain(worker)
    decisions = rig.values(rig.topics.decisions)
    proposed = [d for d in decisions if d["status"] == "proposed"]
    ((name, count),) = Counter(d["label"] for d in proposed).most_common(1)
    assert sum(d["truth"] == "bypass" for d in proposed if d["label"] == name) > 0.9 * count > 100
    events = rig.values(rig.topics.events)
    assert [e["class"] for e in events if e["event"] == "proposed"].count(name) == 1
    worker.wait_for(lambda: worker.metric("readings_total") == 6_000, "the metrics")
    assert worker.metric("class_readings_total", **{"class": name}) == count

    capfd.readouterr()
    assert command("run", live, "--model", model, "-q") == 0
    from_file = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [[d[k] for k in ANSWER] for d in decisions] == [
        [d[k] for k in ANSWER] for d in from_file
    ]
    assert [d["offset"] for d in decisions] == list(range(6_000))

    assert worker.end() == 0
    (monitor,) = rig.monitors()
    assert monitor.status()[0].readings == 6_000
    checkpoint = json.loads(rig.reader.committed(rig.places(rig.topics.readings)[0]).metadata)
    assert checkpoint["replay"] == 6_000, "SIGTERM leaves nothing to replay"
    group = rig.reader.admin.describe_groups([rig.topics.group])[rig.topics.group]
    assert group["members"] == []
    assert len(worker.lines()) == len(worker.log.read_text().splitlines()), "all is JSON"
    assert len(worker.lines()) - len(worker.lines("Still compiling")) < 30


def test_settings_come_from_the_environment_and_a_flag_wins(rigs, pump, tmp_path):
    rig = rigs(pump)
    variables = {
        "STREAM_SKEL_BROKERS": rig.cluster.brokers,
        "STREAM_SKEL_TOPIC": rig.topics.readings,
        "STREAM_SKEL_MODEL": str(pump),
        "STREAM_SKEL_CARRY": "site,line",
        "STREAM_SKEL_METRICS_PORT": "0",
        "STREAM_SKEL_DECISIONS": "none",
    }
    worker = Process([*STREAM_SKEL, "serve", "--decisions", "all"], tmp_path / "log", variables)
    rig.workers.append(worker)
    rig.publish(as_messages(readings(1, site="north", line=3), key=b"k"))
    rig.drain(worker.wait_until_ready())
    (record,) = rig.read(rig.topics.decisions)
    assert record.key == b"k"
    assert json.loads(record.value).items() >= {"site": "north", "line": 3}.items()


def test_an_unreachable_broker_is_named_and_retried_until_sigterm(pump, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    options = ["--brokers", address, "--topic", "t", "--model", str(pump), "--metrics-port", "0"]
    worker = Process([*STREAM_SKEL, "serve", *options], tmp_path / "log", {})
    try:
        line = worker.wait_for(lambda: worker.lines(f"Kafka at {address} does not"), "a warning")[0]
        assert "ECONNREFUSED" in line["message"] and line["retry_seconds"] > 0
        assert (worker.get("/healthz")[0], worker.get("/readyz")[0]) == (200, 503)
        assert worker.end() == 0
    finally:
        worker.end(signal.SIGKILL)


def test_feed_keeps_each_key_in_order_in_one_partition_and_counts_what_it_leaves_out(
    rigs, pump, tmp_path, capfd
):
    rig, file = rigs(pump, 3), tmp_path / "live.csv"
    rows = [f"p{n % 5},{n},{n / 2}" for n in range(103)]
    file.write_text("\n".join(["pump,n,flow", *rows, "p1,1,2,3,4"]) + "\n")
    assert command("feed", file, *rig.address, "--key", "pump", "--array", 8, "--rate", 2_000) == 1
    assert "left out: 1." in capfd.readouterr().err
    by_key = {}
    for record in rig.read(rig.topics.readings):
        array = json.loads(record.value)
        assert 1 <= len(array) <= 8
        by_key.setdefault((record.key, record.partition), []).extend(r["n"] for r in array)
    assert sorted(by_key.values()) == [list(range(n, 103, 5)) for n in range(5)]


def test_a_worker_frees_reference_cycles_without_waiting_for_python(rigs, pump):
    class Cycle(list):
        pass

    gc.disable()
    try:
        with working(rigs(pump)) as worker:
            cycle = Cycle()
            cycle.append(cycle)
            left = weakref.ref(cycle)
            del cycle
            worker.wait_for(lambda: left() is None, "a collection")
    finally:
        gc.enable()


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_readings_are_decided(rigs, pump, codec):
    rig = rigs(pump)
    with rig.cluster.producer(compression_type=codec, linger_ms=50) as producer:
        rig.publish(as_messages(readings(300)), producer)
    serve_all(rig)
    assert len(rig.read(rig.topics.decisions)) == 300


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["feed", "-", "--brokers", "http://kafka:9092", "--topic", "t"], "HOST:PORT"),
        (["feed", "-", "--brokers", "127.0.0.1:1", "--topic", "a b"], "cannot name a topic"),
        (["feed", "-", "--brokers", "127.0.0.1:1", "--topic", "t", "--array", 6000], "--array"),
        (["classes", "list", "--brokers", "127.0.0.1:1"], "Give --topic"),
    ],
)
def test_a_mistake_gets_one_line(words, said, capfd):
    assert command(*words) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert said in line


@pytest.mark.parametrize(
    "brokers", ["user:s3cret@kafka:9092", "s3cret@kafka", "kafka:74628", "k:²"]
)
def test_an_address_with_a_login_or_no_real_port_is_refused_and_not_repeated(brokers):
    with pytest.raises(SkelError, match="HOST:PORT") as refusal:
        Cluster(brokers)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("brokers", ["kafka", "a:1, b_2.example:65535", "[::1]:9092"])
def test_usual_addresses_are_taken(brokers):
    assert Cluster(brokers).brokers == brokers


def test_a_repeated_flag_replaces_its_variables_list(monkeypatch):
    monkeypatch.setenv("STREAM_SKEL_OVERRIDE", "other-model, lost-offsets")
    parser = cli._parser(["serve"])
    usual = ["serve", "--brokers=b", "--topic=t", "--model=m"]
    assert parser.parse_args(usual).override == ["other-model", "lost-offsets"]
    flags = ["--override=other-group", "--override=expired-input"]
    assert parser.parse_args(usual + flags).override == ["other-group", "expired-input"]


def test_feed_that_stops_at_a_row_has_published_all_before_it(rigs, pump, tmp_path, capfd):
    rig, file = rigs(pump), tmp_path / "live.jsonl"
    rows = [*readings(20, note=""), *readings(1, note="x" * 900_000)]
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert command("feed", file, *rig.address) == 1
    assert "After 20 readings" in capfd.readouterr().err
    assert len(rig.read(rig.topics.readings)) == 20
