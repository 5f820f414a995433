"""Random answers on a service with several partitions."""

import contextlib

import numpy as np

from stream_skel.pipeline import commands as c
from stream_skel.service.messages import Fields
from tests.alerts.plant import readings
from tests.alerts.random_answers import LABELLED, Story, seeded, with_and_without
from tests.service.helpers import as_messages, told, working


class Service:
    def __init__(self, rig, worker):
        self.rig, self.worker, self.pages = rig, worker, set()

    def send(self, command):
        return self.rig.service.send(command, 120)

    def feed(self, table):
        pump, rows = table["pump"].iloc[0], table.astype({"time": str}).to_dict("records")
        self.rig.publish(as_messages([rows], "ab".index(pump), pump.encode()))
        self.rig.drain(self.worker)
        opened = {event["id"] for event in told(self.rig, "opened")}
        new, self.pages = opened - self.pages, opened
        decisions = self.rig.values(self.rig.topics.decisions)
        return sorted(new), [each for each in decisions if each[0]["source"] == pump][-1]


def test_an_answer_that_is_taken_back_leaves_no_trace_on_any_partition(rigs, tmp_path):
    seeded().save(tmp_path / "m.skel")
    with contextlib.ExitStack() as stack:

        def story():
            rig = rigs(tmp_path / "m.skel", 3)
            site = Service(rig, stack.enter_context(working(rig, fields=Fields("y"))))
            return Story(site, np.random.default_rng(1))

        first, twin = with_and_without(story, np.random.default_rng(3), steps=2)

    assert first == twin
    assert first[0][0], "no fault was named"


def test_a_label_on_one_partition_names_the_fault_on_another_after_a_restart(rigs, tmp_path):
    seeded().save(tmp_path / "m.skel")
    rig = rigs(tmp_path / "m.skel", 2)
    story = Story(site := Service(rig, None), np.random.default_rng(1))
    with working(rig, fields=Fields("y")) as site.worker:
        story.feed("a", LABELLED["jam"], label="jam")

    with working(rig, fields=Fields("y")) as site.worker:
        (fault,) = site.send(c.ListFaults()).faults
        _, decisions = story.feed("b", LABELLED["jam"])

    assert (decisions[200]["label"], decisions[200]["fault_id"]) == ("jam", fault.id)
    assert {event["id"] for event in told(rig, "opened")} == {"p0/a/alert-1", "p1/b/alert-1"}


def test_partitions_that_meet_a_borderline_trouble_at_once_settle_on_one_id(rigs, tmp_path):
    seeded().save(tmp_path / "m.skel")
    rig, rng = rigs(tmp_path / "m.skel", 2), np.random.default_rng(0)
    for partition, (pump, flow) in enumerate([("a", 8), ("b", 2.5)]):
        table = readings(rng, 100_000, 300, pump, pressure=-12, flow=flow).astype({"time": str})
        rig.publish(as_messages([table.to_dict("records")], partition, pump.encode()))

    with working(rig) as worker:
        rig.drain(worker)
        assert rig.service.send(c.Undo("answer-0"), 120).error  # it comes after what they tell
        classes = rig.service.ask(c.List()).classes

    assert [list(e["sources"]) for e in classes if e["status"] == "proposed"] == [["a", "b"]]
