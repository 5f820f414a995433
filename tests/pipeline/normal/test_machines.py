"""Machines that stop, cycle, follow the clock and feel the seasons."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stream_skel import Monitor
from stream_skel.errors import SkelError
from stream_skel.monitoring.paging import has_drifted
from stream_skel.pipeline.normal.tuning import OF_READING
from tests.pipeline.normal.machine import Machine


@pytest.fixture
def machine():
    return Machine()


def lagging(values, memory):
    return lfilter([1 / memory], [1, 1 / memory - 1], values, zi=[values[0] * (1 - 1 / memory)])[0]


def stopping(machine, running, hotter=0.0):
    """The oil warms with the load, some readings behind it, and only while the motor runs."""
    load = running * (60 + machine.wander(len(running), 6, 30))
    oil = lagging(0.8 * load + running * hotter, 9)
    return machine.readings(len(running), outlet=3 * load, motor=load, oil=oil)


def day_shifts(n):
    return 1.0 * (np.arange(n) % 300 < 180)


def test_a_few_degrees_show_on_a_machine_that_stops_and_stay_one_alert_through_its_nights(machine):
    machine.watch(stopping(machine, day_shifts(6000)))
    assert machine.play(stopping(machine, day_shifts(6000))) == []
    assert [s for s, _ in machine.blames(stopping(machine, day_shifts(6000), hotter=5))] == ["oil"]
    assert machine.alerting[200:].all()
    machine.play(stopping(machine, np.zeros(110)))
    assert machine.alerting.all()
    machine.play(stopping(machine, day_shifts(600)))
    assert not machine.alerting[-300:].any()


def test_a_stop_that_is_called_normal_hides_nothing_while_the_machine_runs(machine):
    table = stopping(machine, np.repeat([1.0, 0, 1, 0, 1], [4400, 400, 800, 400, 500]))
    for page in machine.watch(table[:4000]).play(table[4000:5200]):
        machine.monitor.mark_normal(page["id"])
    assert machine.play(table[5200:6400]) == []
    assert "outlet" in machine.play(table[6400:].assign(outlet=table.outlet - 25))[0]["features"]


def test_a_flag_that_never_moved_in_the_seed_can_be_called_normal(machine):
    def raised():
        return machine.readings(600, fan=1.0 * (np.arange(600) // 200 == 1))

    (page,) = machine.watch(machine.readings(2000, fan=0)).play(raised())
    machine.monitor.mark_normal(page["id"])
    assert machine.play(raised()) == []


def cycling(machine, cycles, on=20, off=35):
    lengths = np.tile([on, off], cycles) * machine.rng.uniform(0.85, 1.15, 2 * cycles)
    running = np.repeat(np.tile([1, 0], cycles), lengths.astype(int))
    return machine.readings(len(running), motor=200 * running)[["motor"]]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ({"cycles": 1, "on": 400}, "duration"),
        ({"cycles": 1, "off": 400}, "duration"),
        ({"cycles": 60, "on": 4, "off": 7}, "noise"),
    ],
    ids=["stuck on", "stuck off", "too fast"],
)
def test_a_cycle_pages_for_how_long_and_how_often(machine, fault, kind):
    assert machine.watch(cycling(machine, 80)).play(cycling(machine, 150)) == []
    assert machine.blames(cycling(machine, **fault)) == [("motor", kind)]
    assert machine.alerting[-50]


@pytest.mark.parametrize("fault", [{"on": 70}, {"off": 400}], ids=["on", "off"])
def test_slow_cycles_are_one_alert_until_one_is_in_time_again(machine, fault):
    machine.watch(cycling(machine, 12, on=20, off=300 if "on" in fault else 35))
    assert len(machine.play(cycling(machine, 6, **{"off": 300} | fault))) == 1
    assert machine.alerting[500:].all()
    machine.play(cycling(machine, 3, off=300 if "on" in fault else 35))
    assert not machine.alerting[-20:].any()


def test_a_machine_that_was_stuck_is_seen_to_be_back_in_stays_shorter_than_its_seeds(machine):
    assert machine.watch(cycling(machine, 80)).play(cycling(machine, 30, on=5, off=50)) == []
    assert machine.blames(cycling(machine, 1, on=600)) == [("motor", "duration")]
    assert machine.play(cycling(machine, 30, on=5, off=50)) == []
    assert not machine.alerting[-500:].any()


def test_a_stay_that_is_too_long_is_shown_beside_the_longest_usual_one(machine):
    (page,) = machine.watch(cycling(machine, 80)).play(cycling(machine, 1, on=400))
    assert 18 < page["sensors"][0]["figure"]["usual"] < 25


def office(machine, start, days, zone="UTC", closed=()):
    """Busy from 8 to 17 on working days, by the local clock."""
    time = pd.date_range(start, periods=days * 144, freq="10min", tz="UTC")
    local = time.tz_convert(zone)
    is_open = (local.day_of_week < 5) & ~local.strftime("%F").isin(closed)
    busy = is_open & (local.hour >= 8) & (local.hour < 17)
    return machine.readings(len(time), outlet=40 * busy, motor=20 * busy).assign(time=time)


def test_a_working_day_that_never_starts_pages_unless_it_is_a_holiday(machine):
    seed, closed = (
        office(machine, "2026-04-06", 21),
        office(machine, "2026-04-27", 7, closed=["2026-05-01"]),
    )
    (page,) = machine.watch(seed).play(closed)
    assert (page["time"][:13], page["sensors"][0]["trouble"]) == ("2026-05-01T09", "clock")
    assert page["sensors"][0]["expected"] - page["sensors"][0]["actual"] > 15
    assert "follows the time of day" in str(machine.monitor.summary)
    assert machine.watch(seed, holidays=["2026-05-01"]).play(closed) == []


def test_dead_working_days_are_one_alert_until_work_starts_again(machine):
    table = office(machine, "2026-04-06", 26, closed=["2026-04-28", "2026-04-29", "2026-04-30"])
    assert len(machine.watch(table[: 21 * 144]).play(table[21 * 144 :])) == 1
    assert machine.alerting[220:620].all() and not machine.alerting[660:].any()


def test_an_error_code_does_not_wait_for_the_day_that_an_answered_alert_awaited(machine):
    table, friday_noon = office(machine, "2026-04-06", 28)[["time", "outlet"]], 25 * 144 + 72
    table.loc[50:2900:170, "outlet"] = -777
    table.loc[friday_noon : friday_noon + 30, "outlet"] -= 40
    table.loc[friday_noon + 100 : friday_noon + 110, "outlet"] = -777
    (page,) = machine.watch(table[: 21 * 144]).play(table[21 * 144 : friday_noon + 25])
    machine.monitor.close(page["id"])
    assert machine.blames(table[friday_noon + 25 :]) == [("outlet", "sensor")]
    assert not machine.alerting[-100:].any()


def test_working_days_at_a_far_lower_load_are_one_alert(machine):
    table = office(machine, "2026-04-06", 33)
    is_lower = (table.index >= 21 * 144) & (table.outlet > 100)
    table.loc[is_lower, ["outlet", "motor"]] -= [16, 8]
    assert len(machine.watch(table[: 21 * 144]).play(table[21 * 144 :])) == 1


def test_what_is_usual_by_the_clock_follows_the_season(machine):
    seed = office(machine, "2026-04-06", 21)
    later = office(machine, "2026-04-27", 70, closed=["2026-07-03"])
    seed, later = (table[["time", "outlet"]].copy() for table in (seed, later))
    later["outlet"] += np.linspace(0, 20, len(later))
    assert [page["time"][:10] for page in machine.watch(seed).play(later)] == ["2026-07-03"]


def test_the_week_is_that_of_the_given_time_zone(machine):
    """In UTC, Sydney's Monday morning is a Sunday and its holiday spans two dates."""
    zone, options = "Australia/Sydney", {"holidays": "2026-04-14"}
    seed = office(machine, "2026-03-09", 21, zone)
    later = office(machine, "2026-03-30", 21, zone, closed=["2026-04-14"])
    assert machine.watch(seed, timezone=zone, **options).play(later) == []
    (page,) = machine.watch(seed, timezone=zone).play(later)
    assert page["time"][:13] == "2026-04-13T23"


def test_a_holiday_must_be_a_date(machine):
    with pytest.raises(SkelError, match="Easter"):
        machine.watch(holidays=["Easter"])


def test_a_relation_is_learnt_through_the_seasons_and_a_slow_fault_in_it_is_not(machine):
    day = np.arange(30_000) / 80
    weather = 10 - 10 * np.cos(day / 58) + machine.wander(len(day), 2, 200)
    table = machine.readings(len(day), inlet=weather, outlet=2 * weather + 0.01 * weather**2)
    table["outlet"] += np.interp(day, [250, 375], [0, 20])

    (page,) = machine.watch(table[:2400]).play(table[2400:])

    assert 250 < day[2400 + page["at"]["row"]] < 300
    assert page["sensors"][0]["trouble"] == "drift" and machine.alerting[-5000:].all()


def test_a_step_in_a_wandering_sensor_lasts_until_it_is_undone(machine):
    table = machine.readings(8000, oil=machine.wander(8000, 5, 400))
    table.loc[3000:6999, "oil"] += 35
    assert len(machine.watch(table[:2000]).play(table[2000:])) == 1
    assert machine.alerting[1010:5000].all() and not machine.alerting[5200:].any()


def test_a_few_short_incidents_in_a_seed_blind_nothing(machine):
    incidents = np.isin(np.arange(2000) // 4, [100, 250, 400])
    machine.watch(machine.readings(2000, oil=incidents * machine.rng.uniform(900, 1000, 2000)))
    assert machine.blames(machine.readings(50, oil=9)) == [("oil", "level")]


@pytest.mark.parametrize("season", [0, 30])
def test_each_class_has_its_own_drift_and_a_season_raises_no_warning(machine, season):
    duty = np.arange(24_000) // 100 % 3
    warmer = 4 * (duty == 2) * np.interp(np.arange(24_000), [4000, 18_000], [0, 1])
    inlet = season * (np.sin(np.arange(24_000) / 12_000) + machine.wander(24_000, 1 / 30, 100))
    table = machine.readings(24_000, outlet=30 * duty, oil=15 * duty + warmer, inlet=inlet)
    monitor = Monitor.bootstrap(table[:4000].assign(duty=duty[:4000]), label="duty")

    monitor.observe(table[4000:])

    (source,), model = monitor.sources, monitor.fleet[None].model
    shifts = {c["name"]: c["drift"]["shift"] for c in monitor.classes() if c["status"] == "known"}
    assert shifts == {name: model.drift(name).shift for name in range(3)}
    assert shifts == {drift.name: drift.shift for drift in source.class_drift}
    assert shifts[2] == pytest.approx(4, abs=0.6) or season
    assert (max(shifts[0], shifts[1]) > 0.5) == bool(season)
    assert [drift.name for drift in source.class_drift if has_drifted(drift)] == [2]
    assert (next(iter(source.drift)), list(source.wander)) == ("oil", ["inlet"] * bool(season))


def test_a_lone_reading_that_is_far_from_every_way_of_running_is_strange(machine):
    """No sensor can be judged by the others here, since all of them are out."""
    ways = machine.rng.normal(0, 6, (4, 4))
    way = np.r_[
        machine.rng.integers(0, 3, 2000), machine.rng.choice(4, 2000, p=[0.32] * 3 + [0.04])
    ]
    table = machine.readings(4000) + ways[way]
    assert len(machine.watch(table[:2000]).play(table[2000:])) >= 1
    strange = (machine.decisions.status != "known").to_numpy()
    assert strange[way[2000:] == 3].all() and strange[way[2000:] < 3].mean() < 0.015


def test_lone_strange_readings_never_become_normal(machine):
    machine.watch(machine.readings(500))
    machine.play(machine.readings(40_000, oil=9.0 * (np.arange(40_000) % 150 == 0)))
    (block,) = machine.monitor.fleet[None].context.stages["normal"].blocks
    assert block.bank.covariances[0, 3, 3] < 1.2


def test_a_thin_fault_pages_beside_a_sluggish_sensor(machine):
    table = machine.readings(6000, oil=machine.wander(6000, 4, 50))
    table.loc[4000:, "outlet"] -= 8 * (machine.rng.random(2000) < 0.05)
    assert [s for s, _ in machine.watch(table[:2000]).blames(table[2000:])] == ["outlet"]
    strange = machine.decisions.status != "known"
    assert (machine.decisions.novelty[strange] > 1).all() and strange[:2000].mean() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_sensor_that_wanders_while_idle_keeps_narrow_limits_under_load(seed):
    machine, rows = Machine(seed), np.arange(7000)
    load = 1.0 * (rows % 1000 < 700)
    oil = (1 - load) * machine.wander(7000, 4, 40) + 8 * (rows // 300 == 21)
    table = machine.readings(7000, inlet=20 * load, outlet=60 * load, motor=40 * load, oil=oil)
    (page,) = machine.watch(table[:4000]).play(table[4000:])
    assert (page["sensors"][0]["name"], page["at"]["row"] // 50) == ("oil", 46)


def test_each_way_of_running_has_limits_of_its_own(machine):
    load = 1.0 * (np.arange(4000) % 1000 < 700)
    knocks = (1 - load) * 3 * np.repeat(machine.rng.standard_t(2.5, 1000), 4)
    seed = machine.readings(4000, inlet=20 * load, outlet=60 * load, motor=40 * load, oil=knocks)
    bank = machine.watch(seed).monitor.fleet[None].normal.blocks[0].bank
    idle, loaded = bank.leeway[bank.means[:, 0].argsort()[[0, -1]], 3, OF_READING].min(1)
    assert loaded < 0.8 < idle


@pytest.mark.parametrize("seed", range(3))
def test_the_smooth_peak_of_a_healthy_cycle_is_no_long_stay(seed):
    machine = Machine(seed)
    load = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(40_000) / 1000)
    table = machine.readings(40_000, inlet=20 * load, outlet=60 * load, motor=40 * load)
    assert machine.watch(table[:4000]).play(table[4000:]) == []


def test_a_sawtooth_that_runs_three_and_a_half_times_slower_pages(machine):
    ramps = [np.linspace(0, 40, n) for n in [*machine.rng.integers(75, 86, 50), 280, 280]]
    table = machine.readings(sum(map(len, ramps)), inlet=np.concatenate(ramps))
    assert machine.watch(table[:-560]).blames(table[-560:])[0] == ("inlet", "duration")


@pytest.mark.parametrize("seed", range(3))
def test_a_small_wander_is_no_excuse_for_running_hot_by_much_of_the_range(seed):
    machine, rows = Machine(seed), np.arange(6000)
    load = 1.0 * (rows % 180 < 120)
    oil = 80 * load + machine.wander(6000, 3, 1000) + 52 * lagging(1.0 * (rows >= 4500), 100)
    table = machine.readings(6000, inlet=20 * load, outlet=60 * load, motor=40 * load, oil=oil)
    assert [name for name, _ in machine.watch(table[:4000]).blames(table[4000:])] == ["oil"]
    assert not machine.alerting[:500].any()
