import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.errors import SkelError
from stream_skel.pipeline import commands as c
from tests.alerts.plant import Plant, time


def test_a_page_gives_the_actual_and_the_expected_value_and_the_time():
    plant = Plant()
    plant.play(100)

    (page,) = plant.play(100, pressure=-10)

    worst, alert = page["sensors"][0], plant.monitor.alert(page["id"])
    assert worst["name"] == next(iter(page["features"])) == "pressure"
    assert worst["actual"] == pytest.approx(50, abs=3.5)
    assert worst["expected"] == pytest.approx(60, abs=1)
    assert f"pressure is {worst['actual']:.4g}, expected" in page["message"]
    assert time(100_100) <= alert.opened.time == page["time"] < time(100_110)
    assert alert.trace.readings[0] < 100


def test_an_alert_does_not_resolve_because_its_sensor_fell_silent():
    plant = Plant()
    (page,) = plant.play(100, pressure=-10)

    plant.play(2000, pressure=np.nan)

    assert plant.monitor.alert(page["id"]).is_open


def test_naming_an_open_alert_keeps_it_one_incident_and_names_its_decisions():
    plant = Plant()
    (page,) = plant.play(20, pressure=-10)

    result = plant.monitor.apply(c.MarkFault(page["id"], "leak", when=time(5), who="ana"))

    assert [(event.kind, event.label) for event in result.events] == [("answered", "leak")]
    assert not plant.play(500, pressure=-10)
    assert set(plant.outcome.decisions["label"]) == {"leak"}
    alert = plant.monitor.alert(page["id"])
    assert alert.is_open
    assert (alert.answer.kind, alert.answer.when, alert.answer.who) == ("fault", time(5), "ana")


@pytest.mark.parametrize("still_open", [True, False])
def test_a_false_page_stays_away_but_hides_no_worse_or_other_fault(still_open):
    plant = Plant()
    (page,) = plant.play(150, flow=6)
    plant.play(1 if still_open else 500, flow=6 * still_open)

    plant.monitor.mark_normal(page["id"])

    assert not plant.monitor.alert(page["id"]).is_open
    assert not plant.play(500) + plant.play(150, flow=6) + plant.play(500)
    assert plant.incident(flow=15).sensors[0].name == "flow"
    assert plant.incident(pressure=-6).sensors[0].name == "pressure"


@pytest.mark.parametrize("worse", [{"flow": 40}, {"flow": 3, "pressure": -10}])
def test_a_false_page_marked_normal_hides_no_fault_that_came_while_it_was_open(worse):
    plant = Plant()
    (false,), (real,) = plant.play(400, flow=3), plant.play(300, **worse)

    plant.monitor.mark_normal(false["id"])

    assert not plant.play(300, **worse)
    assert plant.monitor.alert(real["id"]).is_open
    assert plant.outcome.decisions["status"].ne("known").all()
    plant.play(600)
    assert plant.play(100, **worse)


def test_close_takes_the_latest_readings_as_normal_and_keeps_the_name():
    plant = Plant()
    (page,) = plant.play(200, pressure=-15)
    plant.monitor.mark_fault(page["id"], "leak")
    plant.play(300, pressure=-4)

    plant.monitor.close(page["id"])

    alert = plant.monitor.alert(page["id"])
    assert (alert.label, [reply.kind for reply in alert.answers]) == ("leak", ["fault", "close"])
    assert not alert.is_open
    assert not plant.play(2000, pressure=-4)
    assert plant.play(100, pressure=-15)


def test_closing_an_old_alert_makes_no_later_fault_a_healthy_class():
    plant = Plant()
    old = plant.incident(flow=8)
    plant.play(100, pressure=-30)

    plant.monitor.close(old.id)

    plant.play(100, pressure=-30)
    assert set(plant.outcome.decisions["status"]) <= {"proposed", "unknown"}


def test_taking_back_normal_pages_again():
    plant = Plant()
    alert = plant.incident(flow=8)
    plant.monitor.mark_normal(alert.id)

    plant.monitor.undo(alert.id)

    assert plant.monitor.alert(alert.id).answer is None
    assert plant.play(150, flow=8)
    with pytest.raises(SkelError, match="has no answer"):
        plant.monitor.undo(alert.id)


def test_a_later_verdict_replaces_the_earlier_until_it_is_taken_back():
    plant = Plant()
    alert = plant.incident(flow=8)
    plant.monitor.mark_normal(alert.id)

    plant.monitor.mark_fault(alert.id, "burst")
    assert plant.incident(flow=8).label == "burst"

    plant.monitor.undo(alert.id)
    assert plant.monitor.apply(c.ListFaults()).faults == []
    assert plant.monitor.alert(alert.id).answer.kind == "normal"


def test_a_repeated_answer_changes_nothing():
    plant = Plant()
    alert = plant.incident(flow=8)

    told = [plant.monitor.apply(c.MarkNormal(alert.id)).events for _ in range(2)]

    assert [len(events) for events in told] == [1, 0]


def test_history_and_answers_survive_a_restart(tmp_path):
    plant = Plant(by=True)
    plant.monitor.mark_fault(plant.incident(flow=8).id, "burst")
    plant.play(200, "b", current=9)

    plant.monitor.save(tmp_path / "m.skel")

    loaded = Monitor.load(tmp_path / "m.skel")
    assert [alert.id for alert in loaded.alerts] == ["b/alert-1", "a/alert-1"]
    for alert in loaded.alerts:
        assert loaded.alert(alert.id) == plant.monitor.alert(alert.id)


@pytest.mark.parametrize("id", ["a/alert-9", "z/alert-1", "alert-1", ""])
def test_an_unknown_alert_is_refused(id):
    with pytest.raises(SkelError, match="There is no alert"):
        Plant(by=True).monitor.mark_normal(id)


def test_a_late_label_names_the_alert_of_its_period():
    plant = Plant(by=True)
    first, second = plant.incident(flow=8), plant.incident(pressure=-8)

    plant.monitor.label_period("leak", time(100_700), time(100_950), "a")

    assert plant.monitor.alert(first.id).answer is None
    assert plant.monitor.alert(second.id).label == "leak"


def test_a_late_label_teaches_a_fault_that_was_too_small_to_page():
    plant = Plant()
    assert not plant.play(300) + plant.play(60, pressure=-1.5) + plant.play(4)

    plant.monitor.apply(c.LabelPeriod("leak", time(100_300), time(100_359)))

    (missed,) = plant.monitor.alerts
    assert (missed.label, missed.sensors[0].name) == ("leak", "pressure")
    plant.play(500)
    assert plant.incident(pressure=-9).label == "leak"


def test_a_late_label_for_a_period_with_no_readings_is_refused():
    result = Plant().monitor.apply(c.LabelPeriod("leak", time(0), time(50)))

    assert "only 0 recorded readings" in result.error


def test_labels_that_come_with_the_readings_name_their_alert():
    plant = Plant()
    plant.monitor = Monitor.bootstrap(plant.readings(600).assign(y="ok"), label="y", normal="ok")
    table = pd.concat([plant.readings(60, flow=8), plant.readings(3, flow=8).assign(y="burst")])

    (page,) = plant.observe(table, label="y")

    assert plant.monitor.alert(page["id"]).label == "burst"


@pytest.mark.parametrize(
    ("name", "why"),
    [("class-1", "healthy class"), ("new-7", "own proposals"), ("", "empty"), (None, "empty")],
)
def test_a_name_that_would_mislead_is_refused(name, why):
    plant = Plant()
    (page,) = plant.play(50, flow=8)

    with pytest.raises(SkelError, match=why):
        plant.monitor.mark_fault(page["id"], name)

    assert plant.monitor.faults == []


def test_merging_a_proposal_into_a_healthy_class_answers_its_alert():
    plant = Plant()
    (page,) = plant.play(400, flow=8)
    proposal = plant.monitor.alert(page["id"]).label

    plant.monitor.apply(c.Merge(proposal, "class-1"))

    assert not plant.monitor.alert(page["id"]).is_open
    assert not plant.play(500, flow=8)
    plant.monitor.apply(c.Forget(proposal))
    assert plant.play(100, flow=8)
