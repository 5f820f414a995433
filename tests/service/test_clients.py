"""What real clusters ask of the clients: their limits, their policies and their silences."""

import logging
import socket
import threading

import pytest
from kafka import errors

from scripts.trials.rig import wait_for
from stream_skel.kafka import failures, transactions
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.config import client_settings
from stream_skel.kafka.provisioning import ensure_topics
from stream_skel.kafka.topics import TopicSpec
from stream_skel.kafka.transactions import Committer
from tests.service.helpers import as_messages, readings, serve_all, working


def test_the_settings_that_event_hubs_recommends_can_be_set(rigs, pump, tmp_path):
    (tmp_path / "client").write_text(
        "request.timeout.ms=60000\nsession.timeout.ms=30000\nmetadata.max.age.ms=180000\n"
        "connections.max.idle.ms=180000\nmax.request.size=1000000\n"
    )
    rig = rigs(pump)
    rig.cluster = Cluster(rig.cluster.brokers, client_settings(tmp_path / "client"))
    serve_all(rig, as_messages(readings(3)))
    assert len(rig.read(rig.topics.decisions)) == 3


def test_a_cluster_may_refuse_a_topics_tuning_but_not_its_settings(rigs, pump):
    rig, refused = rigs(pump), {"not.on.this.cluster": "1"}
    admin, topics = rig.reader.admin, rig.topics
    ensure_topics(
        admin, {topics.state: TopicSpec(False, {"cleanup.policy": "compact"}, refused)}, 2
    )
    assert len(rig.places(topics.state)) == 2
    with pytest.raises(errors.KafkaError) as refusal:
        ensure_topics(admin, {topics.dead: TopicSpec(False, refused)}, 1)
    assert failures.is_lasting(refusal.value)
    assert f"refused a topic ([Error 40] InvalidConfigurationError: {topics.dead}" in (
        rig.cluster.explain(refusal.value)
    )


def test_an_address_that_stays_silent_is_passed_over_and_then_tried_last(broker):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        cluster = Cluster(f"127.0.0.1:{silent.getsockname()[1]},{broker.address}")
        for _ in range(8):
            cluster.admin().close()
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            for _ in range(3):  # on a busy machine, the broker too may miss a first greeting
                silent.accept()[0].close()


def test_an_old_failure_is_not_given_as_the_cause_of_a_later_one(monkeypatch):
    cluster, timeout = Cluster("kafka:9092"), errors.KafkaTimeoutError("a commit took too long")
    logging.getLogger("kafka.net.manager").error("Connection failed: %s", OSError("refused"))
    assert "(refused)" in cluster.explain(timeout)
    monkeypatch.setattr(failures, "_CAUSE_SECONDS", 0)
    assert "a commit took too long" in cluster.explain(timeout)


def test_a_worker_stays_ready_through_a_slow_commit(rigs, pump, monkeypatch):
    rig, usual, ticks, release = rigs(pump), Committer._commit, [], threading.Event()

    def slow(committer, *arguments):
        tick = committer._keep_alive
        committer._keep_alive = lambda: (tick(), ticks.append(worker.metrics.ready))
        release.wait()
        usual(committer, *arguments)

    monkeypatch.setattr(transactions, "_KEEP_ALIVE_SECONDS", 0.01)
    with working(rig) as worker:
        monkeypatch.setattr(Committer, "_commit", slow)
        rig.publish(as_messages(readings(1)))
        wait_for(lambda: len(ticks) > 3, "the commit")
        release.set()
        rig.drain(worker)
    assert all(ticks)
