"""What pages, what does not, and what a page says."""

import numpy as np
import pandas as pd
import pytest

from tests.pipeline.normal.machine import LEVELS, Machine


@pytest.fixture
def machine():
    return Machine()


def loaded(machine, n):
    """The outlet and the motor follow a load that wanders far beyond their noise."""
    load = machine.wander(n, 25, 150)
    return machine.readings(n, outlet=load, motor=load, inlet=load / 2)


def shifts(machine, n, start=0):
    """Unnamed modes take turns: off, low and high."""
    mode = (start + np.arange(n)) // 120 % 3
    return machine.readings(n, outlet=30 * mode, motor=20 * np.sqrt(mode), inlet=8 * (mode == 1))


def test_a_step_pages_with_its_actual_and_expected_value(machine):
    (page,) = machine.watch().play(machine.readings(50, outlet=-9))
    (sensor,) = page["sensors"]
    assert (sensor["name"], sensor["trouble"], page["at"]["row"] < 5) == ("outlet", "level", True)
    assert sensor["actual"] == pytest.approx(71, abs=3)
    assert sensor["expected"] == pytest.approx(80, abs=0.5)


def test_each_kind_of_trouble_is_named(machine):
    assert machine.watch().blames(machine.readings(2000, oil=np.linspace(0, 6, 2000))) == [
        ("oil", "drift")
    ]
    noisy = machine.readings(200, motor=machine.rng.normal(0, 5, 200))
    machine.watch().play(noisy)
    assert machine.monitor.alert("alert-1").sensors[0].name == "motor"
    assert machine.monitor.alert("alert-1").sensors[0].trouble == "noise"
    assert machine.watch().blames(machine.readings(30).assign(oil=-999.0)) == [("oil", "sensor")]


def test_a_relation_that_breaks_within_range_blames_the_culprit_alone(machine):
    table = loaded(machine, 9000).assign(oil=lambda t: t.oil + t.outlet - 80)
    table.loc[8500:, "motor"] += 12
    assert machine.watch(table[:6000]).play(table[6000:8500]) == []
    (page,) = machine.play(table[8500:])
    assert [(s["name"], s["trouble"]) for s in page["sensors"]] == [("motor", "relation")]
    assert machine.alerting[5:].all()


def test_of_two_sensors_in_step_the_one_that_leaves_its_range_is_blamed(machine):
    def paired(n):
        load = machine.rng.normal(0, 10, n)
        return machine.readings(n, outlet=3 * load, motor=load)

    table = paired(30).assign(motor=lambda t: t.motor + 90)
    (page,) = machine.watch(paired(2000)).play(table)
    assert list(page["features"]) == ["motor"]


def test_two_wild_readings_never_page_and_three_or_four_do(machine):
    blip = lambda n: pd.concat([machine.readings(n, oil=50), machine.readings(300)])  # noqa: E731
    machine.watch()
    assert [len(machine.play(blip(n))) for n in (1, 2, 4)] == [0, 0, 1]
    assert not machine.alerting[80:].any()


@pytest.mark.parametrize("size", [3, 10, 1e6])
def test_a_lasting_fault_is_one_alert_until_its_repair(machine, size):
    assert len(machine.watch().play(machine.readings(10_000, inlet=size))) == 1
    assert machine.alerting[100:].all()
    assert machine.play(machine.readings(600)) == [] and not machine.alerting[400:].any()


def test_a_creep_pages_once_however_slow_and_its_repair_does_not(machine):
    assert len(machine.watch().play(machine.readings(60_000, oil=np.linspace(0, 6, 60_000)))) == 1
    assert machine.play(machine.readings(500)) == [] and not machine.alerting[-1]


def test_a_wander_past_the_seeds_range_is_quiet_but_a_jump_in_it_pages(machine):
    table = machine.readings(12_000, oil=40 * np.sin(np.arange(12_000) / 3000))
    machine.watch(table[:1500])
    assert "wanders" in str(machine.monitor.summary) and "Short seed" in str(
        machine.monitor.summary
    )
    assert machine.play(table[1500:10_000]) == []
    assert (machine.decisions["status"] != "known").mean() < 0.03
    assert machine.blames(table[10_000:].assign(oil=table.oil + 15)) == [("oil", "level")]


def test_a_fault_between_two_modes_pages(machine):
    machine.watch(shifts(machine, 2160))
    assert machine.play(shifts(machine, 3600)) == []
    assert len(machine.play(machine.readings(60, outlet=15, motor=10, inlet=4))) == 1


def test_a_fault_that_shows_in_one_mode_is_one_alert(machine):
    table = shifts(machine, 3600)
    table.loc[table.index // 120 % 3 == 2, "oil"] += 9
    assert len(machine.watch(shifts(machine, 2160)).play(table)) == 1
    assert machine.alerting[300:].all()
    machine.play(shifts(machine, 720))
    assert not machine.alerting[-1]


def test_a_text_mode_is_a_context(machine):
    def told(n):
        return shifts(machine, n).assign(
            state=np.array(["off", "low", "high"])[np.arange(n) // 120 % 3]
        )

    assert machine.watch(told(2160)).play(told(1080)) == []
    assert machine.play(shifts(machine, 1080)) == []  # with no word, the sensors tell the mode
    (page,) = machine.play(machine.readings(30).assign(state="high"))
    assert page["sensors"][0]["name"] == "outlet"
    assert page["sensors"][0]["expected"] == pytest.approx(140, abs=2)


def test_a_shuffled_seed_allows_its_classes_to_come_in_spells(machine):
    def overlapping(classes):
        return machine.readings(len(classes), oil=classes).assign(kind=classes)

    seed = overlapping(machine.rng.integers(0, 16, 4000))
    assert machine.watch(seed, label="kind").play(overlapping(np.arange(3200) // 200)) == []


def test_a_sensor_that_goes_silent_gets_no_partner_blamed(machine):
    table = loaded(machine, 9000)
    machine.watch(table[:6000])
    assert machine.play(table[6000:8000].assign(motor=np.nan)) == []
    assert [event["sensor"] for event in machine.told("silent")] == ["motor"]
    assert machine.play(table[8000:]) == [] and len(machine.told("recovered")) == 1


def test_a_sensor_that_freezes_gets_no_partner_blamed(machine):
    table = loaded(machine, 8000)
    assert machine.watch(table[:6000]).play(table[6000:].assign(motor=table.motor[5999])) == []
    assert machine.monitor.sources[0].sensors == {"motor": "frozen"}


def test_a_flag_that_blips_for_the_first_time_is_quiet_and_one_that_stays_pages(machine):
    machine.watch(machine.readings(2000, alarm=0))
    assert machine.play(machine.readings(3000, alarm=1.0 * (np.arange(3000) % 600 == 7))) == []
    assert machine.blames(machine.readings(20, alarm=1)) == [("alarm", "level")]


def test_glitches_in_a_seed_are_named_and_blind_nothing(machine):
    seed = machine.readings(2000)
    seed.loc[[40, 900, 1500], "oil"], seed.loc[1200:1219, "inlet"] = -127, 4000
    summary = str(machine.watch(seed).monitor.summary)
    assert "oil in rows 40, 900, 1500" in summary and "-127 is an error code" in summary
    assert machine.blames(machine.readings(200, inlet=6)) == [("inlet", "level")]
    assert machine.blames(machine.readings(20, inlet=6).assign(oil=-127.0)) == [("oil", "sensor")]
    assert "error code -127" in machine.told("garbled")[0]["message"]


def test_a_meter_pages_for_its_rate_and_not_for_a_reset(machine):
    used = np.r_[machine.rng.uniform(1, 2, 5000), machine.rng.uniform(6, 7, 50)]
    table = machine.readings(5050, energy=used.cumsum() % 4000)
    assert machine.watch(table[:1000]).play(table[1000:5000]) == []
    assert machine.blames(table[5000:]) == [("energy", "level")]


def test_an_angle_passes_north_in_silence(machine):
    def vane(n, heading):
        return machine.readings(n, vane=machine.rng.normal(heading, 4, n) % 360)

    assert machine.watch(vane(2000, 358)).play(vane(3000, 358)) == []
    assert machine.blames(vane(50, 40)) == [("vane", "level")]


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_units_change_no_page(gain, offset):
    def pages(convert):
        machine = Machine()
        table = loaded(machine, 4000)
        table.loc[3500:, "oil"] += 8
        return [p["at"] for p in machine.watch(convert(table[:3000])).play(convert(table[3000:]))]

    assert pages(lambda table: table * gain + offset) == pages(lambda table: table) != []


def test_eagerness_moves_the_size_that_pages():
    def pages(size, eagerness):
        machine = Machine().watch(eagerness=eagerness)
        return len(machine.play(machine.readings(600, oil=size)))

    assert (pages(0.5, 1), pages(0.5, 5)) == (0, 1)
    assert (pages(1.5, 1), pages(1.5, 0.3)) == (1, 0)


@pytest.mark.parametrize("lasting", [40, "40s"])
def test_trouble_must_last_as_long_as_is_asked(machine, lasting):
    table = machine.readings(3000).assign(time=pd.date_range("2026-01-01", periods=3000, freq="s"))
    table.loc[2100:2129, "oil"] += 20
    table.loc[2600:2659, "oil"] += 20
    (page,) = machine.watch(table[:2000], lasting=lasting).play(table[2000:])
    assert 638 <= page["at"]["row"] <= 643


def test_a_sensor_absent_from_the_seed_learns_from_its_first_readings(machine):
    machine.watch(machine.readings(2000).assign(oil=np.nan), columns=list(LEVELS))
    assert machine.play(machine.readings(3000)) == []
    assert machine.blames(machine.readings(50, oil=9)) == [("oil", "level")]


def test_a_slow_sensor_with_few_values_in_the_seed_still_pages(machine):
    def thinned(n, **added):
        table = machine.readings(n, **added)
        return table.assign(oil=table.oil.where(table.index % 60 == 0))

    assert machine.watch(thinned(2000)).play(thinned(6000)) == []
    assert machine.blames(thinned(1200, oil=8)) == [("oil", "level")]


def test_a_sensor_that_wanders_in_most_of_a_fleet_may_wander_in_the_rest(machine):
    def unit(name, n, **added):
        return machine.readings(n, **added).assign(unit=name)

    seeds = [
        unit(name, 600, oil=at + np.linspace(0, 15, 600)) for name, at in [("a", 0), ("b", 90)]
    ]
    machine.watch(pd.concat([*seeds, unit("c", 600, oil=machine.wander(600, 1, 5))]), by="unit")
    assert machine.play(unit("c", 8000, oil=np.linspace(0, 50, 8000))) == []
    assert machine.blames(unit("c", 50, oil=200))[0][0] == "oil"


def test_a_step_that_is_slight_beside_a_fleets_wander_lasts_until_it_is_undone(machine):
    def unit(name, oil):
        return machine.readings(len(oil), oil=oil).assign(unit=name)

    seeds = [unit(name, at + np.linspace(0, 15, 600)) for name, at in [("a", 0), ("b", 900)]]
    machine.watch(pd.concat(seeds), by="unit")
    assert len(machine.play(unit("a", np.repeat([15, 40], [200, 2000])))) == 1
    assert machine.alerting[210:].all()
    assert machine.play(unit("a", np.full(200, 15))) == [] and not machine.alerting[-100:].any()


def test_a_smooth_sensor_that_grows_livelier_does_not_jump(machine):
    turns = np.arange(12_000) / 40
    swings = np.interp(turns, [50, 300], [10, 50]) * np.sin(turns)
    table = machine.readings(len(turns), oil=swings + machine.wander(len(turns), 40, 10**5))
    table["oil"] += 2 * turns.clip(0, 50)
    assert machine.watch(table[:2000]).play(table[2000:]) == []


def test_a_coarse_sensor_may_come_to_rest_a_step_away_but_not_three(machine):
    def counted(n, level):
        steps = np.round(level + machine.rng.normal(0, 0.25, n))
        return machine.readings(n, flow=steps + machine.rng.normal(0, 0.005, n))

    assert (
        machine.watch(counted(600, 32)).play(counted(20_000, np.linspace(32, 32.8, 20_000))) == []
    )
    assert machine.blames(counted(100, 29))[0][0] == "flow"


def test_a_vast_jump_of_a_wandering_sensor_lasts(machine):
    table = machine.readings(7000, oil=machine.wander(7000, 4, 400))
    table.loc[2500:, "oil"] -= 150
    assert len(machine.watch(table[:2000]).play(table[2000:])) == 1
    assert machine.alerting[510:].all()


def test_a_wander_across_a_gap_in_time_is_no_jump(machine):
    table = machine.readings(6000, oil=40 * np.sin(np.arange(6000) / 500))
    table["time"] = pd.date_range("2026-01-01", periods=6000, freq="min")
    assert machine.watch(table[:3200]).play(pd.concat([table[3200:3900], table[5400:]])) == []


def test_a_fault_pages_while_a_related_sensor_is_silent(machine):
    table = loaded(machine, 8000)
    table.loc[6000:, "inlet"] = np.nan
    table.loc[7500:, "motor"] += 20
    (page,) = machine.watch(table[:6000]).play(table[6000:])
    assert "motor" in page["features"] and page["at"]["row"] > 1500


def test_a_fault_in_the_seed_is_named_and_blinds_nothing(machine):
    seed = machine.readings(2000, oil=machine.wander(2000, 1, 3))
    seed.loc[700:729, "oil"] -= 15
    assert "Distrusted" in str(machine.watch(seed).monitor.summary)
    assert machine.blames(machine.readings(100, oil=-6)) == [("oil", "level")]


def test_a_rebaseline_keeps_a_meter_and_an_absent_sensors_modes(machine):
    table = shifts(machine, 7200).assign(energy=machine.rng.uniform(1, 2, 7200).cumsum())
    machine.watch(table[:2160]).monitor.rebaseline(table[2160:4320].drop(columns="inlet"))
    assert machine.play(table[4320:]) == []
    table = machine.readings(4000, energy=machine.rng.uniform(1, 2, 4000).cumsum())
    machine.watch(table[:1000]).monitor.rebaseline(table[1000:1090])
    assert all("energy" not in page["features"] for page in machine.play(table[1090:]))


def test_hours_that_only_count_up_never_page(machine):
    table = machine.readings(40_000).assign(hours=np.arange(40_000) // 60 + 0.5)
    assert machine.watch(table[:1000], columns=list(table)).play(table[1000:]) == []


def test_slow_drift_shows_in_the_status_before_it_pages(machine):
    assert machine.watch().play(machine.readings(4000, oil=np.linspace(0, 0.6, 4000))) == []
    drift = machine.monitor.sources[0].drift
    assert drift["oil"] == pytest.approx(0.55, abs=0.15) and abs(drift["inlet"]) < 0.2


def test_a_step_from_one_end_of_a_wander_to_its_middle_lasts(machine):
    table = machine.readings(5000, oil=20 * np.cos(np.minimum(np.arange(5000), 3770) / 200))
    table.loc[4000:4799, "oil"] -= 20
    assert len(machine.watch(table[:3000]).play(table[3000:])) == 1
    assert machine.alerting[1010:1800].all() and not machine.alerting[-100:].any()


def test_a_long_tail_goes_on_past_the_seeds_but_a_machine_that_is_often_off_has_none(machine):
    def queue(n):
        return machine.readings(n, oil=1000 * np.exp(machine.wander(n, 0.7, 20)))

    def mostly_off(n):
        return machine.readings(n, oil=200 * (np.arange(n) % 100 < 20))

    seed = queue(2000)
    machine.watch(seed)
    assert machine.play(queue(40).assign(oil=2.5 * seed.oil.max() + machine.readings(40).oil)) == []
    assert len(machine.play(queue(40).assign(oil=lambda table: 60 * table.oil))) == 1
    assert len(machine.watch(mostly_off(2000)).play(machine.readings(20, oil=600))) == 1


def test_a_rare_burst_may_come_back_longer_but_not_stay(machine):
    def refusing(is_high):
        shares = is_high * machine.rng.uniform(0.95, 1, len(is_high))
        return machine.readings(len(is_high), refused=shares.round(2))

    machine.watch(refusing(np.arange(4000) % 1000 // 6 == 100))
    assert machine.play(refusing(np.arange(900) < 100)) == []
    assert len(machine.play(refusing(np.ones(900)))) == 1


def test_trouble_ends_in_a_skeleton_that_is_only_another_part_of_the_same_way(machine):
    def traffic(busy, oil=0):
        load = np.where(busy, machine.rng.normal(30, 2, len(busy)), machine.wander(len(busy), 9, 1))
        return machine.readings(len(busy), outlet=load, oil=oil)

    machine.watch(traffic(np.arange(3000) // 100 % 2))
    assert len(machine.play(traffic(np.ones(100), oil=9))) == 1
    machine.play(traffic(np.zeros(200)).assign(outlet=lambda table: table.outlet.clip(upper=85)))
    assert not machine.alerting[-50:].any()


def test_wild_values_that_the_clustering_puts_together_blind_nothing(machine):
    way, wild = machine.rng.integers(0, 2, 4000), np.arange(4000) % 160 == 0
    seed = machine.readings(4000, inlet=30 * way, oil=wild * machine.rng.uniform(30, 40, 4000))
    assert machine.watch(seed).blames(machine.readings(100, oil=25)) == [("oil", "level")]


def test_a_wandering_sensor_that_creeps_away_and_snaps_back_is_not_left_in_trouble(machine):
    table = machine.readings(5000, oil=20 * np.cos(np.minimum(np.arange(5000), 3456) / 200))
    table.loc[3600:3999, "oil"] += np.linspace(0, 35, 400)
    machine.watch(table[:3000]).play(table[3000:])
    assert not machine.alerting[1100:].any()


def test_a_level_short_of_the_rare_bursts_may_not_stay_either(machine):
    rows = np.arange(7000)
    bursts = (rows % 900 // 2 == 100) * (rows < 4000) * machine.rng.uniform(27, 33, 7000)
    oil = machine.wander(7000, 1, 30) + bursts + np.clip((rows - 4000) / 100, 0, 10)
    table = machine.readings(7000, oil=4 * oil, motor=machine.wander(7000, 5, 30))
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 1


@pytest.mark.parametrize("seed", range(3))
def test_two_related_sensors_that_are_repaired_together_are_seen_to_be_back(seed):
    machine, rows = Machine(seed), np.arange(4000)
    is_on, is_faulty = rows // 20 % 2, (rows >= 3100) & (rows < 3400)
    table = machine.readings(
        4000, outlet=40 * is_on + 70 * is_faulty, motor=20 * is_on - 40 * is_faulty
    )
    assert len(machine.watch(table[:3000]).play(table[3000:])) == 1
    assert not machine.alerting[445:].any()


def test_two_sensors_that_overshoot_together_get_no_third_blamed(machine):
    def batches(count, overshoot=0):
        heat = np.r_[np.zeros(60), np.linspace(0, 300, 45), np.full(120, 300 + overshoot)]
        heat = np.tile(np.r_[heat, np.linspace(300, 0, 45)], count)
        steam = np.tile(np.repeat([0, 80, 25, 0], [60, 45, 120, 45]), count)
        return machine.readings(len(heat), oil=heat, outlet=heat / 2, inlet=steam)

    assert machine.watch(batches(30)).blames(batches(1, overshoot=25))[0][0] in ("oil", "outlet")


def test_a_level_that_rises_between_frequent_bursts_pages(machine):
    rows = np.arange(6000)
    bursts = np.convolve(
        machine.rng.uniform(28, 52, 6000) * (machine.rng.random(6000) < 0.01), np.ones(20)
    )[:6000]
    table = machine.readings(
        6000, oil=bursts + 20 * (rows >= 5000), motor=machine.wander(6000, 3, 9)
    )
    (page,) = machine.watch(table[:4000]).play(table[4000:])
    assert page["at"]["row"] > 1000


def test_trouble_waits_for_a_small_way_of_running_that_comes_again_and_again(machine):
    duty = np.array([0, 1, 0, 1, 0, 1, 0, 1, 2])[np.arange(7000) // 50 % 9]
    fault = 12 * (duty == 2) * (np.arange(7000) >= 4000)
    table = machine.readings(7000, inlet=30 * duty, outlet=20 * duty**2, motor=9 * duty, oil=fault)
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 1
    assert machine.alerting[100:].all()


@pytest.mark.parametrize(("memory", "rise", "pages"), [(20, 6, True), (1, 2.4, False)])
def test_a_long_tail_gives_a_lasting_level_room_only_in_separate_events(
    machine, memory, rise, pages
):
    level = 1000 * np.exp(machine.wander(5000, 0.7, memory))
    table = machine.readings(5000, oil=level * np.where(np.arange(5000) < 4000, 1, rise))
    assert bool(machine.watch(table[:4000]).play(table[4000:])) == pages


def test_a_long_tail_gives_less_room_to_a_level_that_lasts(machine):
    queue = 1000 * np.exp(machine.wander(8000, 0.7, 5))
    table = machine.readings(8000, oil=queue + np.clip(np.arange(8000) - 4000, 0, 3000) * 4)
    assert len(machine.watch(table[:4000]).play(table[4000:])) == 1


def test_trouble_at_full_load_does_not_end_at_the_load_just_below(machine):
    duty = np.arange(6000) // 200 % 3
    load = 20 * duty + machine.wander(6000, 4, 15)
    fault = 15 * (duty == 2) * (np.arange(6000) >= 4200)
    table = machine.readings(6000, inlet=2 * load, motor=(load + 40) ** 3 / 1e4, oil=fault)
    assert len(machine.watch(table[:4200]).play(table[4200:])) == 1
    assert machine.alerting[450:].all()


def test_a_step_from_just_outside_a_wandering_sensors_range_is_no_return(machine):
    rows = np.arange(5000)
    oil = 20 * np.cos(np.minimum(rows, 3770) / 200) + np.clip(rows - 3000, 0, 770) / 200
    table = machine.readings(5000, oil=oil - 30 * ((rows >= 4000) & (rows < 4500)))
    assert len(machine.watch(table[:3000]).play(table[3000:])) == 1
    assert machine.alerting[1010:1500].all() and not machine.alerting[1600:].any()


@pytest.mark.parametrize("start", range(300, 396, 12))
def test_a_step_against_a_related_sensors_own_slope_pages(start):
    machine, n = Machine(1), 4500
    load = np.sin(np.arange(n) * 2 * np.pi / 96) * (1 + machine.wander(n, 0.2, 300))
    gains = {"inlet": 5, "outlet": 8, "motor": 6, "oil": 4}
    table = machine.readings(n) / 50
    for name, gain in gains.items():
        table[name] += gain * load + machine.wander(n, 0.3, 400)
    at = 4000 + start
    table.loc[at:, "motor"] -= 2 * np.sign(load[at + 1] - load[at])
    assert [name for name, _ in machine.watch(table[:4000]).blames(table[4000:])] == ["motor"]
