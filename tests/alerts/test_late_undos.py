"""An answer is taken back long after it was given, or under another model."""

import pytest

from stream_skel import Monitor
from stream_skel.errors import SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import joining
from stream_skel.pipeline.alerts import ledger
from stream_skel.pipeline.library import answers
from stream_skel.service import deploying
from stream_skel.service.commands import Deploy
from tests.alerts.plant import Plant, seed
from tests.alerts.test_names import LEAK, SHORT, WEAR, classes, faults, trouble
from tests.pipeline.kept_files import FOLDER


@pytest.fixture
def plant():
    return Plant(by=True)


def undo_latest(monitor):
    return monitor.undo(monitor.answers[-1].id)


def deploy(plant, new):
    command = Deploy(new.parts(), "digest", new.settings.fingerprint, inherit=True, who="ana")
    deploying.hand_over(plant.monitor, new, command, "the service")
    plant.monitor = new


def test_a_false_alarm_is_taken_back_after_its_alert_is_forgotten(plant, monkeypatch):
    monkeypatch.setattr(ledger, "TUNING", ledger.TUNING._replace(history=1))
    alert = trouble(plant, **LEAK)
    plant.monitor.mark_normal(alert.id)
    later = trouble(plant, **WEAR)
    assert [each.id for each in plant.monitor.alerts] == [later.id]
    plant.monitor = Monitor(plant.monitor.parts())

    (event,) = undo_latest(plant.monitor)

    assert event["message"] == "a: alert a/alert-1 is no longer marked normal"
    assert trouble(plant, **LEAK)
    undo_latest(plant.monitor)
    assert plant.monitor.answers[-1].text == "brought back: alert a/alert-1 marked normal"
    assert not plant.play(400, **LEAK)


def test_a_name_and_a_dismissal_are_taken_back_after_many_changes_of_classes(plant):
    named, dismissed, other = (trouble(plant, **moves) for moves in (LEAK, WEAR, SHORT))
    plant.monitor.mark_fault(named.id, "leak")
    plant.monitor.do(c.Dismiss(dismissed.label, source="a"))
    for number in range(140):
        plant.monitor.mark_fault(other.id, f"short {number}")

    for answer in plant.monitor.answers[:2]:
        plant.monitor.undo(answer.id)

    assert classes(plant) == {"new-1": "proposed", "new-2": "proposed", "short 139": "fault"}


def test_old_answers_leave_the_list_and_what_they_did_stays(plant, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ANSWERS", 3)
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    plant.monitor.do(c.Flag("leak", False, source="a"))
    other = trouble(plant, "b", **SHORT)

    for number in range(8):
        plant.monitor.mark_fault(other.id, f"short {number}")

    plant.monitor = Monitor(plant.monitor.parts())
    assert len(plant.monitor.answers) == 2 + 3
    assert (faults(plant), classes(plant)) == (["short 7"], {"leak": "healthy"})


def test_an_undo_whose_answer_has_left_the_list_is_final(plant, monkeypatch):
    monkeypatch.setattr(answers, "MAX_ANSWERS", 1)
    plant.monitor.mark_normal(trouble(plant, **LEAK).id)
    undo_latest(plant.monitor)

    with pytest.raises(SkelError, match=r"cannot be taken back.*Give that answer again"):
        undo_latest(plant.monitor)


@pytest.mark.parametrize("between", ["rebaseline", "deploy"])
def test_a_false_alarm_is_taken_back_under_a_new_normal(plant, between):
    plant.monitor.mark_normal(trouble(plant, **LEAK).id)
    if between == "rebaseline":
        plant.monitor.rebaseline(plant.readings(1000))
    else:
        deploy(plant, Monitor.bootstrap(seed(True)[100:], by="pump"))
    assert not plant.play(200, **LEAK) + plant.play(200)

    undo_latest(plant.monitor)

    assert plant.play(200, **LEAK)


def test_a_fault_is_healthy_again_on_a_model_that_came_between(plant):
    plant.monitor.mark_fault(trouble(plant, **LEAK).id, "leak")
    for on in (False, True):
        plant.monitor.do(c.Flag("leak", on, source="a"))
    deploy(plant, Monitor.bootstrap(seed(True)[100:], by="pump"))

    undo_latest(plant.monitor)

    assert (faults(plant), classes(plant)) == ([], {"leak": "healthy"})


def test_a_change_of_a_class_that_a_deploy_has_dropped_is_not_said_to_be_undone(plant):
    plant.monitor.do(c.Rename("class-1", "running", source="a"))
    deploy(plant, Monitor.bootstrap(seed(True)[100:], by="pump"))

    with pytest.raises(SkelError, match=r"cannot be taken back.*another model"):
        undo_latest(plant.monitor)


def test_a_rollback_keeps_the_later_names_and_takes_back_the_later_false_alarms(plant):
    kept, named, wrong = (trouble(plant, **moves) for moves in (SHORT, LEAK, WEAR))
    plant.monitor.mark_normal(kept.id)
    backup = Monitor(plant.monitor.parts())
    plant.monitor.mark_fault(named.id, "leak")
    plant.monitor.mark_normal(wrong.id)

    deploy(plant, backup)

    now = [plant.monitor.alert(alert.id) for alert in (kept, named, wrong)]
    assert [alert.answer and alert.answer.kind for alert in now] == ["normal", "fault", None]
    assert [(step.kind, step.stands) for step in now[2].answers] == [
        ("normal", False),
        ("undo", True),
    ]
    assert plant.monitor.answers[-1].who == "ana"
    assert trouble(plant, **WEAR) and not plant.play(200, **SHORT)


def test_without_by_every_partition_follows_an_accept_its_undo_and_a_second_accept():
    plant = Plant()
    monitors = [joining.share(plant.monitor, lambda _: True, f"p{n}/") for n in range(2)]
    plant.monitor = monitors[0]
    accept = c.Accept(trouble(plant, **LEAK).label, "leak")

    def send(command):
        """Gives the other partition's classes."""
        for passed_on in c.combine([monitor.apply(command) for monitor in monitors]).forward:
            for monitor in monitors:
                monitor.apply(passed_on)
        return [entry["name"] for entry in monitors[1].classes()]

    assert send(accept) == ["class-1", "leak"]
    assert send(c.Undo(monitors[1].answers[-1].id)) == ["class-1"]
    assert send(accept) == ["class-1", "leak"]


def test_an_answer_of_format_2_is_taken_back_from_the_list():
    monitor = Monitor.load(FOLDER / "format-2-answered.skel")
    listed = {each.text: each.id for each in monitor.answers}
    assert {reply.id for alert in monitor.alerts for reply in alert.answers} == {*listed.values()}

    monitor.undo(listed["alert-2 named 'leak'"])

    assert monitor.faults == [] and monitor.alert("alert-2").answer is None


@pytest.mark.parametrize("name", ["format-1-fleet.skel", "format-2-fleet.skel"])
def test_an_accept_of_an_earlier_format_is_taken_back_only_by_forget(name):
    monitor = Monitor.load(FOLDER / name)
    with pytest.raises(SkelError, match="classes forget"):
        monitor.undo(monitor.answers[0].id)

    monitor.do(c.Forget("leak", source="a"))

    assert "leak" not in [fault.name for fault in monitor.faults]
