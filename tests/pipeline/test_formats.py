"""Model files of every format open whole, and go on as the release that wrote them would have."""

import json

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor, SkeletonClassifier, storage
from stream_skel.errors import ModelFileError
from stream_skel.pipeline import commands
from tests.pipeline import kept_files
from tests.pipeline.streams import (
    differences,
    fleet,
    leak_pages,
    name_leak,
    noise,
    pages,
    single,
    told,
)

KEPT = sorted(path.with_suffix(".skel") for path in kept_files.FOLDER.glob("*.json"))
FACTS = ("source", "name", "status", "alert", "size", "aliases")


@pytest.fixture(params=["today", *KEPT], ids=lambda path: getattr(path, "name", path))
def kept(request, tmp_path, monkeypatch):
    path = request.param
    if path == "today":
        monkeypatch.chdir(tmp_path)
        path = kept_files.write(tmp_path, "fleet", by=True, wanders=True)
    return path, json.loads(path.with_suffix(".json").read_text())


def test_a_kept_file_opens_whole_and_goes_on(kept, tmp_path):
    path, facts = kept
    Monitor.load(path).save(tmp_path / "saved again")
    monitor = Monitor.load(tmp_path / "saved again")

    def essence(classes):
        return [[entry[fact] for fact in FACTS] for entry in classes if entry["source"] != "*"]

    assert essence(monitor.classes()) == essence(facts["classes"])
    assert {"leak", "wash"} < {entry["name"] for entry in facts["classes"]}
    assert [alert.id for alert in monitor.alerts if alert.is_open] == [facts["alert"]]

    readings = pd.DataFrame(facts["readings"])
    outcome = monitor.observe(readings)

    decisions = outcome.decisions
    assert decisions.alerting[:100].all()
    assert not decisions.alerting[250:400].any()
    assert told(outcome, "resolved")[0]["id"] == facts["alert"]
    (page,) = told(outcome, "opened")
    assert (page["class"], page["at"]["row"] // 100) == ("leak", 4)
    assert page["id"] != facts["alert"]
    # A later release may tune the model, so a few borderline readings may fall otherwise.
    # A proposal's readings may be unknown until it has caught up with a sensor that wanders.
    known = {entry["name"] for entry in facts["classes"] if entry["status"] == "known"}
    now, then = (
        [y if y in known else None for y in ys] for ys in (decisions.label, facts["labels"])
    )
    assert np.mean(np.equal(now, then)) > 0.95
    if "fleet" in path.name:  # b had 80 readings of its warm-up left, and c 150
        ready = [(event["source"], event["at"]["row"]) for event in told(outcome, "ready")]
        assert ready == [("b", 800 + 79), ("c", 960 + 149)]


def test_a_fault_named_under_format_1_is_known_to_the_whole_fleet():
    monitor = Monitor.load(kept_files.FOLDER / "format-1-fleet.skel")
    leaking = kept_files.Plant(wanders=True).readings(100, "new", kept_files.LEAK)

    assert pages(monitor.observe(leaking)) == [("new", "leak")]
    assert not pages(monitor.observe(leaking.assign(pump="other", flow=90.0, pressure=20.0)))


def test_a_format_1_fault_of_noise_is_still_named():
    monitor = Monitor.load(kept_files.FOLDER / "format-1-chatter.skel")
    readings = kept_files.unsteady(kept_files.Plant(wanders=False), "chatter")

    monitor.observe(readings.drop(columns="heat"))

    assert [alert.label for alert in monitor.alerts] == ["chatter"]


def test_a_format_1_fault_in_a_rate_is_kept_as_one_of_that_sensor():
    (fault,) = Monitor.load(kept_files.FOLDER / "format-1-runaway.skel").faults

    assert next(iter(fault.sensors.items())) == ("heat", "higher")


def test_what_format_2_was_told_is_normal_stays_so_and_its_past_alerts_can_be_answered():
    monitor = Monitor.load(kept_files.FOLDER / "format-2-answered.skel")
    plant = kept_files.Plant(wanders=True)
    kept_files.in_modes(plant, 1600 + 4 * 440)  # so that its heat goes on from where it was

    def paged(moves):
        spell = [kept_files.in_modes(plant, 40, moves), kept_files.in_modes(plant, 400)]
        return [page["class"] for page in told(monitor.observe(pd.concat(spell)), "opened")]

    paged(None)
    answers = {alert.id: alert.answer and alert.answer.kind for alert in monitor.alerts}
    assert [answers[f"alert-{n}"] for n in (1, 2, 3, 4)] == ["normal", "fault", None, "normal"]
    assert paged(None) == paged(kept_files.WASH) == paged({"pressure": 65535}) == []
    assert paged(kept_files.LEAK) == ["leak"]
    assert len(paged({"heat": 30})) == 1
    monitor.mark_normal("alert-3")
    monitor.undo("alert-1")
    assert paged({"heat": 30}) == []
    assert len(paged(kept_files.WASH)) == 1


@pytest.mark.parametrize("name", ["format-1-plain.skel", "format-2-answered.skel"])
@pytest.mark.parametrize("way", [commands.Forget, commands.ForgetFault])
def test_a_fault_of_an_earlier_format_is_renamed_and_forgotten(name, way):
    monitor = Monitor.load(kept_files.FOLDER / name)

    monitor.do(commands.Rename("leak", "seal"))
    assert "seal" in [entry["name"] for entry in monitor.classes()]
    monitor.do(way("seal"))

    assert monitor.faults == []
    names = [*(entry["name"] for entry in monitor.classes()), *(a.label for a in monitor.alerts)]
    assert not {"leak", "seal"} & set(names)


def test_format_2s_new_sources_keep_their_alerts_and_answers():
    monitor = Monitor.load(kept_files.FOLDER / "format-2-watched.skel")
    plant = kept_files.Plant(wanders=False)

    def paged(pump, moves):
        return len(pages(monitor.observe(plant.readings(60, pump, moves))))

    assert [paged(pump, kept_files.JAM) for pump in ("excused", "trusted", "open")] == [0, 0, 0]
    assert [alert.id for alert in monitor.alerts if alert.is_open] == ["open/alert-1"]
    assert [paged("excused", {"flow": 40}), paged("new", None)] == [1, 0]
    assert paged("new", kept_files.JAM) == 1
    monitor = Monitor.load(kept_files.FOLDER / "format-2-watched.skel")
    monitor.mark_normal("open/alert-1")
    assert paged("open", kept_files.JAM) == 0


def test_format_2s_late_sensors_go_on_from_the_values_that_they_had_gathered():
    monitor = Monitor(Monitor.load(kept_files.FOLDER / "format-2-late.skel").parts())
    plant = kept_files.Plant(wanders=False)

    def blamed(count, oil=0, heat=0):
        table = plant.readings(count).drop(columns="pump")
        table = table.assign(oil=table.heat[::-1].array + oil, heat=table.heat + heat)
        opened = told(monitor.observe(table), "opened")
        return [sensor["name"] for page in opened for sensor in page["sensors"]]

    assert blamed(50) == []
    assert blamed(30, oil=12, heat=12) == ["oil"]
    assert blamed(900) == []
    assert blamed(30, heat=12) == ["heat"]


def test_a_file_with_no_by_opens_as_a_classifier_too(tmp_path):
    monitor = single()
    name_leak(monitor)
    monitor.save(tmp_path / "m")

    assert SkeletonClassifier.load(tmp_path / "m").readings == 400
    assert not differences(Monitor.load(tmp_path / "m").parts(), monitor.parts())
    assert leak_pages(Monitor.load(tmp_path / "m")) == ["leak"]


def with_source_state(change):
    parts = fleet().parts()
    state = storage.decode(parts["source:a"], "")
    change(state)
    return Monitor(parts | {"source:a": storage.encode(state)})


@pytest.mark.parametrize("stage", ["health", "normal", "classifier", "rates", "alerts"])
def test_a_stage_with_a_sound_checksum_and_unsound_contents_is_refused(stage):
    def spoil(state):
        stored = state["stages"][stage]
        stored["state"] = dict.fromkeys(stored["state"], np.zeros((2, 2)))

    with pytest.raises(ModelFileError, match="malformed"):
        with_source_state(spoil).observe(noise(1, pump="a"))


def test_a_stage_of_a_later_release_is_refused_by_name():
    monitor = with_source_state(lambda state: state["stages"]["rates"].update(version=99))

    with pytest.raises(ModelFileError, match="rates stage is of a later release"):
        monitor.observe(noise(1, pump="a"))
