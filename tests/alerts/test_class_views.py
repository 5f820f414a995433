"""Names are looked up over a model that never hears of them."""

import pandas as pd
import pytest

from stream_skel import Monitor, SkeletonClassifier
from stream_skel.pipeline import class_answers, joining
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.fleet import LIBRARY_PART, SHARED_PART
from stream_skel.readings import read_frame
from tests.alerts.plant import LEVELS, Plant, seed
from tests.alerts.test_names import LEAK, SHORT, WEAR, classes, trouble
from tests.pipeline.flows import TELNET, flows, pages, watching


def test_a_named_fault_never_gives_way_to_later_proposals():
    plant = Plant(by=True)
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    plant.monitor = Monitor(plant.monitor.parts())
    engine = plant.monitor.fleet.changing("a").model.engine
    engine.settings = type(engine.settings)(**vars(engine.settings) | {"max_proposals": 1})

    for moves in (SHORT, WEAR):
        trouble(plant, **moves)

    assert classes(plant) == {"leak": "fault", "new-3": "proposed"}


def test_a_files_classifier_has_the_names_and_the_monitor_can_still_take_them_back(tmp_path):
    plant = Plant()
    leak, short, wear = (trouble(plant, None, **moves) for moves in (LEAK, SHORT, WEAR))
    for alert in (leak, short):
        plant.monitor.mark_fault(alert.id, "leak")
    plant.monitor.mark_normal(wear.id)
    plant.monitor.do(c.Rename("class-1", "running"))
    plant.monitor.save(tmp_path / "m.skel")

    model, monitor = SkeletonClassifier.load(tmp_path / "m.skel"), Monitor.load(tmp_path / "m.skel")

    readings = [LEVELS.add(pd.Series(m), fill_value=0).to_dict() for m in (LEAK, SHORT, WEAR)]
    assert list(map(model.predict_one, readings)) == ["leak", "leak", "running"]
    assert [(info.name, info.alert) for info in model.classes] == [
        ("running", False),
        ("leak", True),
    ]
    monitor.undo(short.id)
    assert [entry["name"] for entry in monitor.classes()] == ["running", "leak", "new-2"]


@pytest.mark.parametrize("normal", [None, "ok"])
def test_a_label_with_a_name_that_an_answer_gave_adds_no_class(normal):
    plant = Plant(by=True)
    plant.monitor = Monitor.bootstrap(seed(True).assign(y="ok"), "pump", "y", normal)
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    plant.monitor.do(c.Rename("ok", "running", source="a"))

    for label, moves in [("running", {}), ("leak", LEAK)]:
        plant.observe(plant.readings(200, **moves).assign(y=label), label="y")
        assert {"added", "labelled"}.isdisjoint(event["event"] for event in plant.outcome.events)
        assert set(plant.outcome.decisions.label.dropna()) == {label}

    assert classes(plant) == {"running": "healthy", "leak": "fault"}


def test_a_proposal_that_labels_have_taken_over_leaves_its_name_free():
    plant = Plant(by=True)
    plant.monitor = Monitor.bootstrap(seed(True).assign(y="class-1"), "pump", "y", "class-1")
    plant.monitor.do(c.Rename(trouble(plant, **LEAK).label, "rub", source="a"))
    other = trouble(plant, **WEAR)
    plant.observe(plant.readings(100, **LEAK).assign(y="jam"), label="y")

    plant.monitor.mark_fault(other.id, "rub")

    assert classes(plant) == {"rub": "fault", "jam": "fault"}


def test_past_their_limit_the_oldest_false_alarms_proposal_stays_merged(monkeypatch):
    monkeypatch.setattr(class_answers, "_MOST_EXCUSED", 1)
    plant = Plant(by=True)
    alerts = [trouble(plant, **moves) for moves in (LEAK, WEAR)]

    for step in (plant.monitor.mark_normal, plant.monitor.undo):
        for alert in alerts:
            step(alert.id)

    assert classes(plant) == {"new-2": "proposed"}


def test_one_reading_of_a_named_proposal_is_critical_if_it_is_to_page_alone():
    monitor = watching(page_on=["break-in"])
    monitor.mark_fault(pages(monitor, flows(200, 2, TELNET), flows(500, 3))[0]["id"], "break-in")

    (page,) = pages(monitor, flows(1, 4, TELNET))

    assert (page["class"], page["severity"]) == ("break-in", "critical")


def test_a_batchs_new_troubles_are_one_message_which_saves_no_source():
    plant = Plant(by=True)
    here, there = (joining.share(plant.monitor, lambda _: True, f"p{n}/") for n in range(2))
    there.observe(plant.readings(300, **WEAR))
    there.fleet.take_urgent()
    table = pd.concat([plant.readings(300, "a", **LEAK), plant.readings(300, "b", **SHORT)])

    (message,) = here.process(read_frame(here.settings.schema, table)).taught
    there.apply(c.Teach(message))

    assert len(list(there.fleet.library.unnamed)) == 3
    assert there.fleet.take_urgent() <= {LIBRARY_PART, SHARED_PART}


def test_a_proposals_readings_start_no_surge_under_its_sensors_trouble():
    plant = Plant()
    trouble(plant, None, **SHORT)
    spells = plant.readings(400)
    spells.loc[(spells.index < 30) | (spells.index % 8 > 3), "current"] += SHORT["current"]

    (page,) = plant.observe(spells)

    assert plant.outcome.decisions.label.value_counts()["new-1"] > 150
    assert not plant.monitor.fleet[None].alerts.ledger.find(page["id"]).surges
