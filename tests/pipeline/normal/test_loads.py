"""A fault that shows only at some loads is one alert, until the machine is well at those."""

import numpy as np
import pytest

from stream_skel.jit.compiling import lean
from stream_skel.pipeline.normal import loads
from stream_skel.pipeline.normal.layout import SENSOR
from tests.pipeline.normal import naive
from tests.pipeline.normal.machine import Machine

ROWS = np.arange(12_000)
DAILY = 0.5 - 0.5 * np.cos(2 * np.pi * ROWS / 1000)


def running(machine, load, oil=0.0, motor=0.0):
    added = {"inlet": 20 * load, "outlet": 60 * load, "motor": 40 * load + motor}
    return machine.readings(len(load), oil=30 * load + oil, **added)


def between(start, stop):
    return (start <= ROWS) & (stop > ROWS)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [-12, 25])
@pytest.mark.parametrize("shape", [DAILY**2, 3 * (DAILY - 0.65).clip(0)], ids=["gain", "knee"])
def test_a_fault_that_grows_with_the_load_is_one_alert_until_it_is_mended(shape, size, seed):
    machine = Machine(seed)
    table = running(machine, DAILY, oil=size * shape * between(4000, 9000))
    assert len(machine.watch(table[:4000]).play(table[4000:9000])) == 1
    assert machine.alerting[500:].all()
    assert machine.play(table[9000:]) == []
    assert not machine.alerting[600:].any()


def test_a_fault_that_sets_in_at_a_threshold_stays_under_its_alert_once_it_has_come_back():
    machine = Machine()
    table = running(machine, DAILY, oil=-12 * (DAILY > 0.7) * between(4000, 10_000))
    assert len(machine.watch(table[:4000]).play(table[4000:10_000])) <= 2
    assert machine.alerting[1500:].all()
    machine.play(table[10_000:])
    assert not machine.alerting[600:].any()


@pytest.mark.parametrize("stop", [4300, 4450, 4700, 4850])
def test_a_fault_that_owes_nothing_to_the_load_ends_at_any_load(stop):
    machine = Machine()
    table = running(machine, DAILY, oil=12 * between(stop - 100, stop))
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 1
    assert not machine.alerting[stop - 4000 + 50 :].any()


def test_brief_trips_at_each_peak_are_each_a_page():
    machine = Machine()
    table = running(machine, DAILY, oil=100 * (ROWS % 1000 // 6 == 83) * between(4000, 8000))
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 4


def test_a_new_fault_at_a_low_load_pages_while_an_alert_waits_for_a_high_one():
    machine = Machine()
    load = np.r_[
        machine.wander(4000, 0.25, 60), np.interp(range(1500), [0, 200, 500], [0, 0.4, -0.2])
    ]
    faults = -40 * load.clip(0) * between(4000, 5500)[:5500] + 15 * between(5200, 5300)[:5500]
    table = running(machine, load, oil=faults)
    (first,) = machine.watch(table[:4000]).play(table[4000:5200])
    assert len(machine.monitor.fleet[None].normal.blocks[0].bank.skeletons) == 1
    assert len(machine.play(table[5200:])) == 1
    assert machine.monitor.alert(first["id"]).is_open


def test_a_fault_that_shows_in_two_sensors_waits_for_its_load():
    machine, fault = Machine(), 12 * DAILY**2 * (ROWS >= 4000)
    table = running(machine, DAILY, oil=fault, motor=-fault)
    table = table.assign(**running(machine, DAILY).add_prefix("second "))
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 1
    assert machine.alerting[500:].all()


@pytest.mark.parametrize("size", [-15, 15, 60])
@pytest.mark.parametrize("load", [DAILY, 1.0 * (DAILY > 0.5)], ids=["smooth", "on and off"])
def test_each_new_fault_at_rest_has_an_alert_of_its_own_while_an_older_one_waits(load, size):
    machine, nights = Machine(), (ROWS % 2000 < 60) & (ROWS >= 6000)
    table = running(machine, load, oil=14 * load**2 * (ROWS >= 4000) + size * nights)
    first, *later = machine.watch(table[:4000]).play(table[4000:])
    assert [page["at"]["row"] // 10 for page in later] == [200, 400, 600]
    assert [end["id"] for end in machine.told("resolved")] == [page["id"] for page in later]
    machine.monitor.mark_normal(first["id"])
    assert not any(alert.is_open for alert in machine.monitor.alerts)


def test_a_fault_that_moves_the_load_itself_does_not_wait_for_that_load():
    machine = Machine()
    load, surge = machine.wander(12_000, 0.25, 60), np.interp(ROWS, [4200, 4300, 4400], [0, 1, 0])
    load[4000:] /= 10
    table = running(machine, load + 0.4 * surge, oil=30 * surge, motor=30 * surge)
    assert machine.watch(table[:4000]).play(table[4000:5000])
    assert not machine.alerting[600:].any()


def test_closing_an_alert_ends_its_wait_for_a_load():
    machine = Machine()
    table = running(machine, DAILY, oil=-12 * DAILY**2 * between(4000, 5000))
    (first,) = machine.watch(table[:4000]).play(table[4000:5000])
    machine.monitor.close(first["id"])
    table["oil"] += 15 * between(5050, 5100)
    assert len(machine.play(table[5000:5300])) == 1
    assert not machine.alerting[250:].any()


def test_a_fault_during_a_rare_burst_does_not_wait_for_the_next_burst():
    machine = Machine()
    load = np.exp(machine.wander(12_000, 0.5, 30)) / 3
    burst = np.interp(ROWS, [4200, 4300, 4400], [0.33, np.quantile(load, 0.97), 0.33])
    load[4000:] = burst[4000:] + machine.wander(8000, 0.03, 10)
    table = running(machine, load, oil=40 * (load - 0.4).clip(0) * between(4200, 4400))
    assert len(machine.watch(table[:4000]).play(table[4000:5000])) == 1
    assert not machine.alerting[600:].any()


@lean
def _note(sensors, expected, sizes):
    for i in range(len(sizes)):
        sensors[0].expected = expected[i]
        loads.note_out(sensors[0], sizes[i])


def test_the_link_agrees_with_its_twin():
    machine, found = Machine(), []
    for n in machine.rng.integers(10, 300, 200):
        expected, (sensor,) = machine.wander(n, 1, 30), (sensors := np.zeros(1, SENSOR))
        sizes = np.exp(machine.rng.normal(0, 0.5) * expected + machine.wander(n, 0.5, 3))
        sensor["low"], sensor["high"] = -1, 1
        _note(sensors, expected, sizes)
        found.append(naive.goes_with_load(expected, sizes, -1, 1))
        assert sensor["by_load"] == found[-1]
    assert 20 < sum(found) < 180
