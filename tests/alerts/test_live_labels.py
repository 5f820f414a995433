"""A fault that live labels teach is the same thing as one that an operator names."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.model import insight
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import routing
from stream_skel.pipeline.alerts import live_labels
from stream_skel.pipeline.observation import as_dicts
from stream_skel.readings import read_frame
from tests.alerts.plant import Plant, readings, seed
from tests.alerts.test_names import LEAK, WEAR, classes, faults, trouble
from tests.pipeline.streams import differences

HEALTHY = "class-1"  # the name that the other tests' healthy class has


def labelled_plant(normal=HEALTHY):
    plant = Plant(by=True)
    plant.monitor = Monitor.bootstrap(seed(by=True).assign(y=HEALTHY), "pump", "y", normal)
    return plant


@pytest.fixture
def plant():
    return labelled_plant()


def label(plant, name, count=150, pump="a", **moves):
    """Gives the pages."""
    return plant.observe(plant.readings(count, pump, **moves).assign(y=name), label="y")


@pytest.mark.parametrize("name", ["leak", 0])
def test_a_label_names_the_fault_on_another_source(plant, name):
    (page,) = label(plant, name, **LEAK)
    ids = set(plant.outcome.fault_ids) - {None}

    there, other = trouble(plant, "b", **LEAK), trouble(plant, "b", **WEAR)

    (fault,) = plant.monitor.faults
    assert (there.label, fault.name, fault.examples) == (name, name, [page["id"]])
    assert ids == {page["fault"]} == {there.fault} == {fault.id} != {other.fault}
    assert [answer.text for answer in plant.monitor.answers] == [
        f"labels of a named the fault {name!r}"
    ]


@pytest.mark.parametrize("normal", [HEALTHY, None])
@pytest.mark.parametrize("pause", [0, 600])
def test_a_proposal_that_labels_name_keeps_its_id_on_every_source(normal, pause):
    plant = labelled_plant(normal)
    there = trouble(plant, "b", **LEAK)
    plant.play(400, **LEAK)
    plant.play(pause + 1)

    label(plant, "leak", 400, **LEAK)

    named = plant.outcome.decisions.label == "leak"
    assert set(np.array(plant.outcome.fault_ids)[named]) == {there.fault}
    assert "no longer" not in str(plant.outcome.events)
    assert [(fault.name, fault.id) for fault in plant.monitor.faults] == [("leak", there.fault)]
    assert {(alert.label, alert.fault) for alert in plant.monitor.alerts} == {("leak", there.fault)}
    assert classes(plant, "a") == classes(plant, "b") == {"leak": "fault"}


@pytest.mark.parametrize("paged_first", [0, 10])
def test_labels_keep_the_id_of_a_proposal_that_only_another_source_has(plant, paged_first):
    worn, there = trouble(plant, "b", **WEAR), trouble(plant, "b", **LEAK)
    if paged_first:
        plant.play(paged_first, **LEAK)

    label(plant, "leak", **LEAK)

    assert set(plant.outcome.fault_ids) - {None} == {there.fault}
    assert [(fault.name, fault.id) for fault in plant.monitor.faults] == [("leak", there.fault)]
    assert classes(plant, "b") == {worn.label: "proposed", "leak": "fault"}


def test_one_label_in_an_alert_is_enough_and_so_is_a_late_one(plant):
    plant.play(400, **LEAK)
    proposed = plant.monitor.alerts[0].fault
    label(plant, "leak", 1, pressure=-20, flow=5)
    assert plant.outcome.decisions.status.tolist() == ["unknown"]
    plant.play(600)
    worn = trouble(plant, **WEAR)
    plant.monitor.label_period("wear", worn.opened.time, worn.resolved.time, "a")

    assert [trouble(plant, "b", **moves).label for moves in (LEAK, WEAR)] == ["leak", "wear"]
    assert [fault.id for fault in plant.monitor.faults] == [proposed, worn.fault]


def test_a_new_healthy_label_names_no_fault():
    plant = labelled_plant(normal=None)

    label(plant, "idle", **LEAK)

    assert (faults(plant), plant.monitor.answers) == ([], [])


def test_a_fault_of_the_seed_keeps_its_id_when_labels_give_it_a_proposal(plant):
    leaking = readings(plant.rng, 2000, 200, "a", **LEAK).assign(y="leak")
    table = pd.concat([seed(by=True).assign(y="ok"), leaking])
    plant.monitor = Monitor.bootstrap(table, "pump", "y", "ok")
    (before,) = plant.monitor.faults
    plant.play(400, "b", **WEAR)

    label(plant, "leak", pump="b", **WEAR)

    assert [fault.id for fault in plant.monitor.faults] == [before.id]


def test_what_labels_taught_is_renamed_and_taken_back_like_any_answer(plant):
    label(plant, "leak", **LEAK)
    plant.play(600)
    (taught,) = plant.monitor.answers
    plant.monitor.do(c.RenameFault("leak", "seal"))
    assert trouble(plant, "b", **LEAK).label == "seal"

    plant.monitor.undo(plant.monitor.answers[-1].id)
    plant.monitor.undo(taught.id)
    label(plant, "leak", **LEAK)

    assert classes(plant, "b") == {"new-1": "proposed"}
    assert classes(plant, "a") == {"leak": "fault"}


def test_a_source_that_gets_an_old_name_as_a_label_shows_the_new_one(plant):
    label(plant, "leak", **LEAK)
    plant.monitor.do(c.RenameFault("leak", "seal"))

    label(plant, "leak", pump="b", **LEAK)

    assert classes(plant, "b") == {"seal": "fault"}
    assert "leak" not in set(plant.outcome.decisions.label)


def test_an_operators_word_stands_against_labels(plant):
    (page,) = plant.play(100, **LEAK)
    plant.monitor.mark_fault(page["id"], "burst")
    label(plant, "leak", **LEAK)
    assert trouble(plant, "b", **LEAK).label == "burst"

    plant.monitor.undo(page["id"])
    assert trouble(plant, "b", **LEAK).label == "leak"


@pytest.mark.parametrize("normal", [HEALTHY, None])
def test_labels_do_not_bring_back_a_fault_that_is_treated_as_healthy(normal):
    plant = labelled_plant(normal)
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    plant.monitor.do(c.Flag("leak", False, source="a"))
    plant.play(400, "b", **WEAR)

    label(plant, "leak", pump="b", **WEAR)

    assert faults(plant) == []


def test_a_source_tells_the_faults_of_its_live_labels_apart_by_their_skeletons(plant):
    for pump, name, move in [("a", "leak", -32), ("b", "leak", -40), ("a", "burst", -40)]:
        label(plant, name, 200, pump, pressure=move)
        plant.play(600, pump)

    assert [trouble(plant, pressure=move).label for move in (-32, -40)] == ["leak", "burst"]


def interleaved(plant):
    """Both pumps leak and then wear, b a little later. Only a's readings have labels."""
    parts = [(100, {}), (300, LEAK), (500, {}), (300, WEAR), (500, {})]
    a = pd.concat(plant.readings(n, "a", **moves) for n, moves in parts).assign(y=None)
    b = pd.concat(plant.readings(n, "b", **moves) for n, moves in [(130, {}), *parts[1:]])
    a.iloc[100:400, -1], a.iloc[1100:1200, -1] = "leak", "wear"
    table = pd.concat([each.reset_index(drop=True) for each in (b, a)]).sort_index(kind="stable")
    return read_frame(plant.monitor.settings.schema.with_label("y"), table.drop(columns="time"))


@pytest.mark.parametrize("size", [1, 7, 333])
def test_a_name_reaches_another_source_at_the_same_reading_in_any_batches(plant, size):
    batch, cut = interleaved(plant), Monitor(plant.monitor.parts())

    whole = plant.monitor.process(batch)
    pieces = [cut.process(batch.take(slice(at, at + size))) for at in range(0, len(batch), size)]

    assert as_dicts([event for piece in pieces for event in piece.events]) == as_dicts(whole.events)
    assert np.concatenate([piece.labels for piece in pieces]).tolist() == whole.labels.tolist()
    ids = [[None] * len(piece.labels) if piece.faults is None else piece.faults for piece in pieces]
    assert np.concatenate(ids).tolist() == whole.faults.tolist()
    assert not differences(cut.parts(), plant.monitor.parts())
    told = [(e.kind, e.label) for e in whole.events if e.source == "b"]
    assert {("opened", "leak"), ("named", "wear")} <= set(told)
    assert not [event for event in whole.events if "no longer" in event.message]


def test_parts_that_were_saved_at_different_times_catch_up_with_what_labels_taught(plant):
    monitor = plant.monitor
    table = pd.concat([plant.readings(400, "b", **LEAK), plant.readings(400, "a", **LEAK)])
    table["y"] = [None] * 600 + ["leak"] * 200
    batch = read_frame(monitor.settings.schema.with_label("y"), table)
    saved = {key: (0, part) for key, part in monitor.parts().items()}

    for stop in range(50, len(batch), 50):
        events = monitor.process(batch.take(slice(stop - 50, stop))).events
        saved |= {key: (stop, monitor.fleet.part(key)) for key in monitor.fleet.take_urgent(events)}
        restored = Monitor({key: part for key, (_, part) in saved.items()})
        through = {key: position for key, (position, _) in saved.items()}
        replayed = routing.replay(restored.fleet, batch.take(slice(stop)), np.arange(stop), through)
        assert not replayed.events
        assert not differences(restored.parts(), monitor.parts())


def test_the_labels_of_many_sources_are_one_answer(plant):
    pumps = [f"p{number}" for number in range(40)]
    table = pd.concat(plant.readings(30, pump, **LEAK) for pump in pumps).assign(y="leak")

    plant.observe(table, label="y")

    assert len(plant.monitor.answers) == 1
    assert len(plant.monitor.faults[0].examples) > 5


def test_labels_that_are_taken_back_do_not_silence_another_sources(plant):
    label(plant, "leak", 20, **WEAR)
    plant.monitor.undo(plant.monitor.answers[0].id)

    label(plant, "leak", **WEAR)
    (page,) = label(plant, "leak", pump="b", **LEAK)

    assert [fault.examples for fault in plant.monitor.faults] == [[page["id"]]]


def test_labels_do_not_make_an_operators_answers_final(plant, monkeypatch):
    monkeypatch.setattr("stream_skel.pipeline.library.answers.MAX_ANSWERS", 2)
    page = trouble(plant, **WEAR)
    plant.monitor.mark_normal(page.id)
    (given,) = plant.monitor.answers

    for number in range(3):
        label(plant, f"leak {number}", 20, pressure=-20 * (number + 1))

    plant.monitor.undo(given.id)
    assert plant.monitor.alert(page.id).answer is None


def test_many_labels_seldom_cut_a_batch_and_describe_no_class(plant, monkeypatch):
    names = np.repeat([f"fault {number}" for number in range(60)], 30)
    table = plant.readings(len(names), pressure=np.repeat(np.arange(60) * 8.0 + 20, 30))
    teach, describe = Mock(wraps=live_labels.teach), Mock(wraps=insight.describe)
    monkeypatch.setattr(live_labels, "teach", teach)
    monkeypatch.setattr(insight, "describe", describe)

    plant.observe(table.assign(y=names), label="y")

    assert teach.call_count < len(names) / 3
    assert describe.call_count < 5 * 60
    assert len(plant.monitor.faults) == 60


@pytest.mark.parametrize("answered", [False, True])
def test_forgetting_a_fault_takes_back_its_labels_too(plant, answered):
    plant.play(400, **LEAK)
    label(plant, "leak", **LEAK)
    plant.play(600)
    if answered:
        plant.monitor.mark_fault(trouble(plant, "b", **LEAK).id, "leak")

    plant.monitor.do(c.ForgetFault("leak"))

    assert trouble(plant, "b", **LEAK).label == "new-1"
    assert classes(plant, "a") == {"leak": "fault"}
    plant.monitor.undo(plant.monitor.answers[-1].id)
    assert trouble(plant, "b", **LEAK).label == "leak"


def test_a_rename_outlasts_the_undo_of_the_labels(plant):
    label(plant, "leak", **LEAK)
    plant.monitor.do(c.RenameFault("leak", "seal"))

    plant.monitor.undo(plant.monitor.answers[0].id)

    assert classes(plant, "a") == {"seal": "fault"}
    assert trouble(plant, "b", **LEAK).label == "new-1"
