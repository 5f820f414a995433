"""What answers and labels teach the limits."""

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline.normal.tuning import TUNING
from tests.pipeline.normal.machine import Machine


def purge(machine, size=10, length=15):
    return pd.concat([machine.readings(length, inlet=size), machine.readings(600)])


@pytest.fixture
def machine():
    """Its short purge has paged once, and has been called normal."""
    machine = Machine().watch()
    (machine.page,) = machine.play(purge(machine))
    machine.monitor.mark_normal(machine.page["id"])
    return machine


def test_the_like_of_a_false_page_is_quiet(machine):
    assert machine.play(pd.concat([purge(machine) for _ in range(4)])) == []


@pytest.mark.parametrize(
    "other", [{"size": 20}, {"size": -10}, {"length": 300}], ids=["worse", "opposite", "longer"]
)
def test_what_is_unlike_it_still_pages(machine, other):
    assert len(machine.play(purge(machine, **other))) == 1


def test_an_answer_can_be_taken_back(machine):
    machine.monitor.undo(machine.page["id"])
    assert len(machine.play(purge(machine))) == 1


def test_it_outlives_a_rebaseline_and_a_new_bootstrap(machine):
    machine.monitor.rebaseline(machine.readings(2000, oil=3))
    assert machine.play(purge(machine).assign(oil=lambda table: table.oil + 3)) == []
    machine.monitor = Monitor.bootstrap(machine.readings(2000), inherit=machine.monitor)
    assert machine.play(purge(machine)) == []


def test_a_shift_that_was_called_normal_does_not_widen_the_next_baseline():
    machine = Machine().watch()
    (page,) = machine.play(machine.readings(200, oil=10))
    machine.monitor.mark_normal(page["id"])
    assert machine.play(machine.readings(2000, oil=10)) == []
    machine.monitor.rebaseline(machine.readings(2000, oil=10))
    assert len(machine.play(machine.readings(200, oil=20))) == 1


def test_closing_allows_where_a_sensor_stands_and_not_the_fault_before():
    machine = Machine().watch()
    (page,) = machine.play(machine.readings(600, oil=np.repeat([20, 4], 300)))
    machine.monitor.close(page["id"])
    assert machine.play(machine.readings(2000, oil=4)) == [] and not machine.alerting.any()
    assert len(machine.play(machine.readings(100, oil=20))) == 1


def test_an_error_code_that_is_called_normal_is_ignored_and_hides_nothing():
    machine = Machine().watch()
    glitch = pd.concat([machine.readings(10).assign(oil=65535.0), machine.readings(300)])
    (page,) = machine.play(glitch)
    machine.monitor.mark_normal(page["id"])
    assert machine.play(glitch) == []
    assert machine.blames(machine.readings(50, oil=9)) == [("oil", "level")]


def test_an_alert_after_a_closed_shift_resolves_when_it_is_back_there():
    machine = Machine().watch()
    machine.monitor.close(machine.play(machine.readings(400, oil=6))[0]["id"])
    assert len(machine.play(machine.readings(2000, oil=np.repeat([6, 20, 6, 6], 500)))) == 1
    assert not machine.alerting[-800:].any()


def test_an_old_false_page_can_be_answered_after_a_long_fault_has_filled_cr():
    machine = Machine().watch()
    (page,) = machine.play(purge(machine))
    machine.play(pd.concat([machine.readings(20 * TUNING.cr, oil=12), machine.readings(300)]))
    machine.monitor.mark_normal(page["id"])
    assert machine.play(purge(machine)) == []
    assert len(machine.play(machine.readings(100, oil=12))) == 1


def test_taking_back_one_answer_leaves_the_others_in_force(machine):
    rinse = lambda: pd.concat([machine.readings(15, oil=-10), machine.readings(600)])  # noqa: E731
    machine.monitor.mark_normal(machine.play(rinse())[0]["id"])
    machine.monitor.undo(machine.page["id"])
    assert machine.play(rinse()) == []
    assert len(machine.play(purge(machine))) == 1


def test_a_healthy_label_vouches_for_its_readings_and_another_does_not():
    machine = Machine()
    machine.watch(machine.readings(2000).assign(state="ok"), label="state", normal="ok")
    assert machine.play(machine.readings(300, oil=9).assign(state="ok"), label="state") == []
    assert machine.play(machine.readings(300, oil=9)) == []
    assert len(machine.play(machine.readings(300, motor=9).assign(state="jam"), label="state")) == 1


def test_an_absent_sensor_keeps_its_limits_through_a_rebaseline():
    machine = Machine().watch()
    machine.monitor.rebaseline(machine.readings(1000).drop(columns="oil"))
    assert machine.play(machine.readings(1000)) == []
    assert [name for name, _ in machine.blames(machine.readings(100, oil=2.5))] == ["oil"]
