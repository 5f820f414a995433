"""Trouble ends only when its sensor is seen to be back, in the way of running that showed it."""

import numpy as np
import pytest
from scipy.signal import lfilter

from tests.pipeline.normal.machine import Machine


@pytest.fixture
def machine():
    return Machine()


def at_load(machine, load, oil=0.0):
    return machine.readings(len(load), inlet=20 * load, outlet=60 * load, motor=40 * load, oil=oil)


@pytest.mark.parametrize(
    ("every", "lasts"), [(300, 150), (2000, 200), (500, 15)], ids=["common", "rare", "brief"]
)
def test_a_fault_of_one_way_of_running_is_one_alert_until_that_way_is_well(machine, every, lasts):
    rows = np.arange(16_000)
    is_idle = rows % every >= every - lasts
    table = at_load(machine, 1.0 - is_idle, oil=20 * (is_idle & (rows >= 4000) & (rows < 12_000)))
    assert machine.watch(table[:4000]).blames(table[4000:12_100]) == [("oil", "level")]
    assert machine.alerting[every:].all()
    assert machine.play(table[12_100:]) == []
    assert not machine.alerting[2000:].any()


def test_a_sensor_that_is_noisy_only_under_load_stays_under_its_alert_while_idle(machine):
    rows = np.arange(8000)
    load = 1.0 * (rows % 1000 < 500)
    rough = machine.rng.normal(0, 4, 8000) * load * (rows >= 4000) * (rows < 6500)
    table = at_load(machine, load, oil=rough)
    assert machine.watch(table[:4000]).blames(table[4000:7000]) == [("oil", "noise")]
    assert machine.alerting[200:].all()
    machine.play(table[7000:])
    assert not machine.alerting[200:].any()


def test_a_fault_of_a_stop_that_was_called_normal_waits_for_the_next_stop(machine):
    rows = np.arange(8400)
    is_stopped = np.isin(rows // 400, [11, 14, 19])
    load = np.where(is_stopped, -1, rows // 50 % 2 / 2)
    table = at_load(machine, load, oil=12 * ((rows >= 5700) & (rows < 6000)))
    (page,) = machine.watch(table[:4000]).play(table[4000:5200])
    machine.monitor.mark_normal(page["id"])
    assert machine.blames(table[5200:7600]) == [("oil", "level")]
    assert machine.alerting[600:].all()
    assert machine.play(table[7600:]) == []
    assert not machine.alerting[200:].any()


def test_a_wandering_sensor_that_was_broken_from_the_start_does_not_page_when_mended(machine):
    table = machine.readings(3000)
    table["oil"] = 60 + machine.wander(3000, 1, 300) + machine.rng.normal(0, 0.02, 3000)
    table.loc[2000:2400, "oil"] = -9999
    assert machine.watch(table[:2000]).blames(table[2000:]) == [("oil", "sensor")]
    assert not machine.alerting[450:].any()


@pytest.mark.parametrize("memory", [2, 10, 30])
def test_a_hot_bearing_that_cools_slowly_at_each_stop_is_one_alert(machine, memory):
    rows = np.arange(9000)
    load = 1.0 * (rows % 1000 < 500)
    heat = lfilter([1 / memory], [1, 1 / memory - 1], 15 * load * (rows >= 5000))
    table = at_load(machine, load, oil=heat)
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 1
    assert machine.alerting[1100:].all()


@pytest.mark.parametrize("size", [15, -15])
def test_a_new_fault_pages_while_an_alert_of_its_sensor_waits_for_another_way(machine, size):
    rows = np.arange(9000)
    is_idle = (rows % 2000 >= 1800) & (rows < 6000)
    faults = 10 * (is_idle & (rows >= 5850)) + size * (rows // 500 == 16)
    table = at_load(machine, 1.0 - is_idle, oil=faults)
    (first,) = machine.watch(table[:4000]).play(table[4000:8000])
    machine.monitor.mark_fault(first["id"], "idle leak")

    assert machine.blames(table[8000:]) == [("oil", "level")]
    assert size > 0 or "idle leak" not in set(machine.decisions["label"][10:520])
    assert machine.monitor.alert(first["id"]).is_open


def test_trouble_does_not_wait_for_a_way_that_only_a_wrong_word_chose(machine):
    rows = np.arange(6000)
    is_running = (rows % 1000 < 850) | (rows >= 4000)
    mode = np.where(is_running & (rows // 200 != 25), "RUN", "STOP")
    table = at_load(machine, 1.0 * is_running).assign(mode=mode)
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 1
    assert not machine.alerting[1300:].any()
