"""Labels that meet an operator's names, and answers that come to stand again."""

from pathlib import Path

import pandas as pd

from stream_skel import Monitor
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import joining
from stream_skel.pipeline.fleet import LIBRARY_PART, SHARED_PART
from stream_skel.readings import read_frame
from tests.alerts.plant import Plant
from tests.alerts.test_names import LEAK, SHORT, WEAR
from tests.pipeline.normal.machine import Machine


def in_state(machine, n, *states):
    return machine.readings(n).assign(state=machine.rng.choice(states, n))


def test_one_healthy_label_does_not_silence_a_named_fault_of_a_text_feature():
    machine = Machine()
    machine.watch(in_state(machine, 1500, "run", "idle"), normal="ok")
    (page,) = machine.play(in_state(machine, 150, "error"))
    machine.monitor.mark_fault(page["id"], "trip")
    machine.play(in_state(machine, 300, "run", "idle"))
    machine.play(in_state(machine, 300, "error"))
    machine.play(in_state(machine, 1, "error").assign(y="ok"), label="y")
    machine.play(in_state(machine, 300, "run", "idle"))

    assert machine.play(in_state(machine, 1000, "error"))
    assert (machine.decisions["label"] == "trip").mean() > 0.9


def test_labels_under_a_healthy_classes_new_name_stay_healthy_when_it_is_taken_back():
    machine = Machine().watch(normal="ok")
    machine.monitor.do(c.Rename("ok", "idle"))
    rename = machine.monitor.answers[0].id
    machine.play(machine.readings(30).assign(y="idle"), label="y")
    machine.monitor.undo(rename)

    assert machine.play(machine.readings(2000)) == []


def test_an_answer_that_stands_again_ends_the_alert_that_opened_meanwhile():
    machine = Machine().watch()
    (page,) = machine.play(machine.readings(150, oil=12))
    machine.monitor.mark_normal(page["id"])
    machine.monitor.undo(page["id"])
    undo = machine.monitor.answers[-1].id
    assert len(machine.play(machine.readings(100, oil=12))) == 1
    machine.monitor.undo(undo)

    machine.play(machine.readings(500, oil=12))
    assert not machine.alerting[300:].any()


def test_a_fault_of_format_1_that_was_forgotten_comes_back_with_its_class():
    monitor = Monitor.load(Path(__file__).parents[1] / "pipeline/formats/format-1-plain.skel")
    monitor.do(c.Forget("leak"))
    assert "leak" not in [each["name"] for each in monitor.classes()]
    monitor.undo(monitor.answers[-1].id)

    assert ("leak", "known") in [(each["name"], each["status"]) for each in monitor.classes()]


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
