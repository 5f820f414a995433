"""The remote client, as the console uses it."""

import msgspec
import pytest
from kafka import TopicPartition

from scripts.local.broker import free_port
from stream_skel.console.targets import Service
from stream_skel.errors import SkelError
from stream_skel.kafka import chunking, queries, remote
from stream_skel.kafka.cluster import Cluster
from stream_skel.kafka.remote import Remote
from stream_skel.kafka.topics import Topics
from stream_skel.pipeline.commands import List, ListAlerts, ListSources, Rename, ShowAlert, Undo
from stream_skel.pipeline.fleet import Fleet
from stream_skel.service.commands import Envelope
from tests.service.helpers import as_messages, readings, wait_until_left, working


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(remote, "REPLY_SECONDS", 120)


def test_workers_answer_as_the_saved_state_does_and_write_nothing_that_lasts(
    rigs, fleet, monkeypatch
):
    monkeypatch.setattr(chunking, "MAX_MESSAGE_BYTES", 300)  # so that replies come in chunks
    rig = rigs(fleet, 2)
    for partition in (0, 1):
        stream = readings(600, leaks=True, pump=f"pump-{partition}")
        rig.publish(as_messages(stream + readings(5, pump=f"new-{partition}"), partition, b"k"))
    with working(rig) as worker:
        rig.drain(worker)
        # What the partitions tell each other of the leak is applied before a later command.
        assert rig.service.send(Undo("answer-0"), 120).error
        lasting = [*rig.places(rig.topics.state), *rig.places(rig.topics.commands)]
        before = [len(rig.read(place.topic)) for place in lasting]
        alert = rig.service.ask(ListAlerts()).alerts[0]
        asked = [ListSources(), ListAlerts(), ShowAlert(alert.id), List(source="pump-3")]
        live = [rig.service.ask(query) for query in asked]
        assert rig.service.live
        assert [len(rig.read(place.topic)) for place in lasting] == before
    counts = {source.name: source.readings for source in live[0].sources}
    assert len(counts) == len(live[0].sources)
    assert counts == {"*": 10, "new-0": 5, "new-1": 5} | {
        f"pump-{n}": 600 * (n < 2) for n in range(4)
    }
    wait_until_left(rig)
    saved = [rig.service.ask(query) for query in asked]
    assert not rig.service.live
    assert list(map(msgspec.json.encode, saved)) == list(map(msgspec.json.encode, live))


def test_the_console_says_which_partitions_do_not_answer(rigs, fleet, monkeypatch):
    respond = queries.Responder.respond

    def for_the_first_only(self, partitions, *rest):
        respond(self, [each for each in partitions if each.number == 0], *rest)

    rig = rigs(fleet, 2)
    target = Service(rig.service, "pumps")
    monkeypatch.setattr(queries.Responder, "respond", for_the_first_only)
    monkeypatch.setattr(remote, "REPLY_SECONDS", 1)
    with working(rig) as worker:
        worker.wait_for(lambda: target.ask(ListSources()) and rig.service.unanswered, "a reply")
        assert "Only some workers are answering (none for partition 1)" in target.caution()
    wait_until_left(rig)
    assert target.ask(ListSources()).sources and "No worker is answering" in target.caution()


def test_a_change_on_the_topic_of_queries_is_not_applied(rigs, pump):
    rig = rigs(pump)
    with working(rig):
        rig.producer.send(rig.topics.queries, Envelope("1", Rename("idle", "rest")).encode()).get()
        names = [entry["name"] for entry in rig.service.ask(List()).classes]
        assert rig.service.live and "idle" in names
    assert rig.reader.end(TopicPartition(rig.topics.replies, 0)) == 1


def test_a_query_that_fails_does_not_stop_the_worker(rigs, pump, monkeypatch):
    rig = rigs(pump)
    with working(rig):
        with monkeypatch.context() as broken:
            broken.setattr(Fleet, "statuses", lambda *_: 1 / 0)
            assert "ZeroDivisionError" in rig.service.ask(ListSources()).error
        assert rig.service.ask(ListSources()).sources and rig.service.live


def test_an_unreachable_service_is_said_to_be():
    cluster = Cluster(f"127.0.0.1:{free_port()}", {"bootstrap_timeout_ms": 300})
    with (
        Remote(cluster, Topics.of("t")) as service,
        pytest.raises(SkelError, match="does not"),
    ):
        service.ask(ListSources())
