"""Questions to a broker that a client has just lost, or whose answers are out of date."""

import pytest
from kafka import TopicPartition, errors

from scripts.trials.rig import wait_for
from stream_skel.kafka.cluster import retrying
from stream_skel.kafka.membership import Membership
from stream_skel.kafka.provisioning import prepare
from tests.service.helpers import as_messages, failing, working

QUESTIONS = {
    "partitions": lambda rig: len(rig.places(rig.topics.readings)),
    "high water": lambda rig: rig.reader.high_water(TopicPartition(rig.topics.readings, 0)),
    "topics": lambda rig: (
        prepare(rig.reader.admin, rig.topics, 1, ()) or len(rig.places(rig.topics.state))
    ),
}


def lose_the_broker(admin):
    """Leave the client as a restart does: disconnected, and a second from its next attempt."""
    manager = admin._manager

    async def lose():
        for broker in manager.cluster.brokers():
            manager.close(broker.node_id)
            for _ in range(10):
                manager.update_backoff(broker.node_id)

    manager.run(lose)


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_question_waits_for_the_client_to_reconnect(rigs, pump, name):
    rig = rigs(pump)
    rig.publish([(0, None, b"{}")])
    lose_the_broker(rig.reader.admin)
    assert QUESTIONS[name](rig) == 1


def test_a_broker_that_stays_lost_is_explained(rigs, pump):
    rig = rigs(pump)

    def ask():
        lose_the_broker(rig.reader.admin)
        return rig.reader.admin.list_topics()

    with pytest.raises(errors.NodeNotReadyError) as caught:
        retrying(ask, 0.1)
    assert "does not answer" in rig.cluster.explain(caught.value)


def test_a_topic_that_vanishes_while_it_is_checked_is_not_taken_for_a_denial(
    rigs, pump, monkeypatch
):
    rig = rigs(pump)
    admin, topic = rig.reader.admin, rig.topics.decisions
    describe = admin.describe_configs

    def delete_first(*arguments, **options):
        admin.delete_topics([topic])
        wait_for(lambda: not rig.places(topic), "the deletion")
        return describe(*arguments, **options)

    monkeypatch.setattr(admin, "describe_configs", delete_first)
    with pytest.raises(errors.UnknownTopicOrPartitionError, match=topic):
        prepare(admin, rig.topics, 1, ())


def test_a_refusal_is_not_asked_again():
    answers = iter([errors.NodeNotReadyError(), errors.TopicAuthorizationFailedError()])

    def ask():
        raise next(answers)

    with pytest.raises(errors.TopicAuthorizationFailedError):
        retrying(ask)


def test_an_open_alert_stays_in_the_metrics_while_kafka_is_lost(rigs, fleet, monkeypatch, caplog):
    def lost(*_):
        raise errors.KafkaTimeoutError

    rig = rigs(fleet)
    rig.publish(as_messages(failing(200, pump="pump-0")))
    with working(rig) as worker:
        rig.drain(worker)
        monkeypatch.setattr(Membership, "poll", lost)
        worker.wait_for(lambda: caplog.text.count("does not answer") > 1, "two failures")
        assert worker.metric("alert_open", source="pump-0") and not worker.metrics.ready
