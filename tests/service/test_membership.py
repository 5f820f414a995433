"""Ways in which kafka-python would leave a worker outside its group for good."""

import contextlib

from scripts.trials.rig import wait_for
from stream_skel.kafka.membership import Membership
from tests.service.helpers import as_messages, readings, serve_all


def test_a_rebalance_for_an_added_partition_may_be_answered_between_two_polls(rigs, pump):
    rig = rigs(pump)
    rig.cluster._settings["metadata_max_age_ms"] = 100
    with contextlib.closing(Membership(rig.cluster, rig.topics)) as group:
        assert group.await_assignment(lambda: None) == {0}
        first = group.member.generation_id
        rig.add_partitions(2)
        wait_for(lambda: not group.poll(0) and group.member is None, "the rebalance")
        wait_for(lambda: group._consumer.group_metadata().generation_id > first, "its answer")
        assert group.await_assignment(lambda: None) == {0, 1}


def test_a_worker_whose_client_stays_outside_the_group_joins_with_a_new_one(
    rigs, pump, monkeypatch, caplog
):
    rig, clients = rigs(pump), []

    def first_never_joins(*arguments):
        clients.append(Membership(*arguments))
        if len(clients) == 1:
            clients[0]._consumer.poll = lambda _: {}
        else:
            monkeypatch.undo()
        return clients[-1]

    monkeypatch.setattr("stream_skel.kafka.worker.Membership", first_never_joins)
    monkeypatch.setattr("stream_skel.kafka.membership._SETTLING_SECONDS", 0.2)
    serve_all(rig, as_messages(readings(5)))
    assert "has not settled" in caplog.text
    assert len(rig.read(rig.topics.decisions)) == 5
