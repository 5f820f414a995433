"""Random answers on a file, and on monitors that share a fleet as a service's partitions do."""

import itertools
import json

import numpy as np
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import joining
from stream_skel.pipeline.encoding import decision_records, encode
from stream_skel.readings import read_frame
from tests.alerts.plant import readings
from tests.alerts.random_answers import (
    LABELLED,
    PROPOSED,
    TROUBLES,
    Story,
    seeded,
    some_readings,
    with_and_without,
)


def feed(monitor, table, others=()):
    outcome = monitor.process(read_frame(monitor.settings.schema.with_label("y"), table))
    for answer, other in itertools.product(outcome.taught, others):
        other.apply(c.Teach(answer))
    pages = [event.id for event in outcome.events if event.kind == "opened"]
    return pages, json.loads(encode(decision_records(outcome)[1]))


class File:
    """It is saved and opened again after each answer."""

    def __init__(self, path):
        self.path, self.monitor = path, seeded()

    def send(self, command):
        result = self.monitor.apply(command)
        if not isinstance(command, c.Query):
            self.monitor.save(self.path)
            self.monitor = Monitor.load(self.path)
        return result

    def feed(self, table):
        return feed(self.monitor, table)


class Partitions:
    def __init__(self, _):
        whole = seeded()
        self.monitors = {
            pump: joining.share(whole, lambda name, pump=pump: name == pump, f"p{number}/")
            for number, pump in enumerate("abc")
        }

    def send(self, command):
        results = [monitor.apply(command) for monitor in self.monitors.values()]
        forward = [each for result in results for each in result.forward]
        for passed_on in [] if isinstance(command, c.Query) else forward:
            for monitor in self.monitors.values():
                monitor.apply(passed_on)
        return c.combine(results)

    def feed(self, table):
        return feed(self.monitors[table["pump"].iloc[0]], table, self.monitors.values())


@pytest.mark.parametrize("seed", range(1, 7))
@pytest.mark.parametrize("site", [File, Partitions])
def test_an_answer_that_is_taken_back_leaves_no_trace(site, seed, tmp_path):
    paths = iter([tmp_path / "first.skel", tmp_path / "twin.skel"])

    first, twin = with_and_without(
        lambda: Story(site(next(paths)), np.random.default_rng(1)), np.random.default_rng(seed)
    )

    assert first == twin


@pytest.mark.parametrize("seed", [14, 17])
def test_readings_learnt_under_an_undone_answer_change_no_page_and_no_fault(seed):
    """In these stories a trouble comes while it is called normal, and is learnt as that."""
    (pages, first), (twins_pages, twin) = with_and_without(
        lambda: Story(Partitions(None), np.random.default_rng(1)), np.random.default_rng(seed)
    )

    assert pages == twins_pages
    differing = [{one, other} for one, other in zip(first, twin, strict=True) if one != other]
    at_the_edge = {("class-1", "known", False, None), (None, "unknown", False, None)}
    assert differing in ([], [at_the_edge])


def test_labels_that_came_while_their_trouble_was_called_normal_name_it_after_the_undo():
    """Their class has learnt those readings in another order, so its edge may differ."""
    (pages, first), (twins_pages, twin) = with_and_without(
        lambda: Story(Partitions(None), np.random.default_rng(1)), np.random.default_rng(0)
    )

    assert pages == twins_pages
    differing = [{one[0], other[0]} for one, other in zip(first, twin, strict=True) if one != other]
    assert differing in ([], [{"jam", None}])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("site", [File, Partitions])
def test_all_views_agree_and_undoing_everything_gives_the_start(site, seed, tmp_path):
    rng = np.random.default_rng(seed)
    story = Story(site(tmp_path / "m.skel"), rng)
    story.begin()

    for _ in range(20):
        story.site.send(story.some_answer(rng))
        story.feed(**some_readings(rng))
        story.check_views()
    for answer in story.site.send(c.ListAnswers()).answers:
        if not answer.text.startswith("taken back"):
            story.site.send(c.Undo(answer.id))

    # A source keeps the classes that its own labels taught it.
    faults, *paged = story.probe()
    assert faults == {label for _, label in story.labelled} != set()
    kinds = itertools.product("ab", [*(None for _ in TROUBLES), *LABELLED])
    assert paged == [[label if (pump, label) in story.labelled else None] for pump, label in kinds]
    known = [e for e in story.site.send(c.List()).classes if e["status"] == "known"]
    assert {(e["source"], e["name"]) for e in known} == story.labelled | {
        (pump, "class-1") for pump in "ab"
    }


def test_partitions_agree_on_a_proposal_and_take_one_answer_to_it():
    story = Story(Partitions(None), np.random.default_rng(1))
    story.begin()
    pending = [e for e in story.site.send(c.List()).classes if e["status"] == "proposed"]
    assert [list(entry["sources"]) for entry in pending] == [["a", "b"]] * len(PROPOSED)

    story.site.send(c.Accept(pending[0]["fault"], "leak"))
    story.site.send(c.Dismiss(pending[1]["fault"]))

    story.check_views()
    assert len(story.site.send(c.ListAnswers()).answers) == 2
    faults = [each.apply(c.ListFaults()).faults for each in story.site.monitors.values()]
    assert faults[0] == faults[1] == faults[2]
    assert [(fault.id, len(fault.examples)) for fault in faults[0]] == [(pending[0]["fault"], 2)]
    left = [e["fault"] for e in story.site.send(c.List()).classes if e["status"] == "proposed"]
    assert left == [entry["fault"] for entry in pending[2:]]


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(
    "moves, count",
    [
        ([{"pressure": -12, "flow": 8}, {"pressure": -12, "flow": 2.5}], 1),
        ([{"pressure": -300}, {"pressure": -300, "flow": 12, "current": 12, "vibration": 12}], 2),
    ],
)
def test_partitions_that_meet_troubles_at_once_come_to_the_ids_of_one_process(
    moves, count, backwards
):
    """At first they give the alike pair two ids, and the unlike pair one."""
    site, rng, taught = Partitions(None), np.random.default_rng(0), []

    def ids():
        return {e["fault"] for pump in "ab" for e in site.send(c.List(source=pump)).classes} - {
            None
        }

    for pump, move in zip("ab", moves, strict=True):
        monitor, table = site.monitors[pump], readings(rng, 100_000, 300, pump, **move)
        taught += monitor.process(read_frame(monitor.settings.schema, table)).taught
    told = ids()
    assert len(told) == 3 - count

    for news in taught[::-1] if backwards else taught:
        site.send(c.Teach(news))

    assert len(ids()) == count
    assert all(site.send(c.Show(id)).classes for id in told)
    assert site.send(c.Accept(min(ids()), "leak")).error is None
    assert len(ids()) == count


@pytest.mark.parametrize("name", ["leak", "wear", "arc"])
def test_two_answers_to_one_incident_that_cross_leave_one_name(name):
    site, rng = Partitions(None), np.random.default_rng(0)
    ids = {p: site.feed(readings(rng, 100_000, 100, p, current=14))[0][0] for p in "ab"}

    answers = {"a": c.MarkFault(ids["a"], name), "b": c.MarkFault(ids["b"], "rub")}
    passed_on = [site.monitors[p].apply(answer).forward[0] for p, answer in answers.items()]
    for command in passed_on:
        site.send(command)

    (fault,) = site.send(c.ListFaults()).faults
    assert [alert.label for alert in site.send(c.ListAlerts()).alerts] == [fault.name] * 2
