"""The shared model's clock beside its slow twin, and what it learns from a fleet's seed."""

import numpy as np
import pytest

from stream_skel import Monitor
from stream_skel.pipeline.normal.new_sources import room_for_level
from stream_skel.pipeline.roll import clock
from stream_skel.pipeline.roll.timers import Timers, take_readings
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import NO_TIME
from tests.pipeline.streams import alike, fleet, joined, noise, pages

HOUR = 3_600_000_000


def slow_clock(times, idle):
    """The clock after each reading, by looking back at the readings since it last moved."""
    now, since, nows = None, [], []
    absurd = idle + clock.ABSURD
    for time in times:
        if time != NO_TIME:
            since.append(time)
            run = since[-clock.WITNESSES :]
            jumped = all(now is None or abs(each - now) > absurd for each in run)
            ahead = now is not None and all(idle // clock.TICKS <= t - now <= absurd for t in run)
            if len(run) == clock.WITNESSES and (jumped or ahead):
                now, since = min(run), []
        nows.append(NO_TIME if now is None else now)
    return nows


def test_the_clock_agrees_with_its_slow_twin():
    rng = np.random.default_rng(0)
    times = rng.integers(0, HOUR // 10, 4_000).cumsum()
    times[2_000:2_100] += 30_000 * HOUR
    for wrong in (NO_TIME, 0, 900_000 * HOUR):
        times[rng.random(len(times)) < 0.01] = wrong
    fast, timers, nows, moves = clock.Clock(8 * 3_600), Timers(), [], set()
    batch = times, np.arange(len(times)) % 2, np.array(timers.numbers("ab")), times.copy()
    clocks = (fast.step, fast.idle, True), fast.state, timers.clock, timers.table

    for row in range(len(times)):
        moves.add(take_readings(np.array([row]), *batch, *clocks)[1])
        nows.append(fast.now)

    assert nows == slow_clock(times.tolist(), 8 * HOUR)
    assert moves == {clock.STILL, clock.ADVANCED, clock.JUMPED}


def test_glitches_in_the_seed_hide_no_fault_of_a_new_source():
    seed = noise(900, pump=[*"abc"] * 300)
    seed.loc[[5, 400, 700], "flow"] = 65_535

    monitor = Monitor.bootstrap(seed, by="pump")

    assert pages(monitor.observe(noise(50, 1, (15, 0, 0), pump="new"))) == [("new", None)]


def test_a_new_sources_rounded_sensor_may_rest_at_either_of_the_fleets_values():
    seed = noise(900, pump=[*"abc"] * 300).assign(flow=np.resize([0.50, 0.51], 900))

    monitor = Monitor.bootstrap(seed, by="pump")

    assert not pages(monitor.observe(noise(200, 1, pump="new").assign(flow=0.50)))


def test_a_sensor_that_wanders_in_each_source_is_not_judged():
    rng = np.random.default_rng(0)
    walks = [rng.normal(size=500).cumsum() for _ in range(8)]
    assert room_for_level(walks) == (-np.inf, np.inf)


def test_a_new_source_pages_for_a_relation_that_the_whole_fleet_keeps():
    def in_step(n, seed, pump, sign=1):
        table = noise(n, seed, pump=pump)
        return table.assign(pressure=sign * table.flow + 0.05 * table.pressure)

    monitor = Monitor.bootstrap(in_step(900, 0, [*"abc"] * 300), by="pump")

    assert not pages(monitor.observe(in_step(200, 1, "healthy")))
    assert pages(monitor.observe(in_step(50, 2, "crossed", -1))) == [("crossed", None)]


@pytest.mark.parametrize(("short", "full"), [(5, ["busy", "some"]), (25, ["busy"])])
def test_among_short_lived_sources_it_takes_a_whole_warm_up_to_be_full(short, full):
    hosts = ["busy"] * 100 + ["some"] * 40 + [f"once-{i}" for i in range(short)]

    monitor = Monitor.bootstrap(noise(len(hosts), host=hosts), by="host", warmup=100)

    assert [s.name for s in monitor.sources if not s.light and s.name != "*"] == full


def test_rebaselining_a_few_sources_leaves_the_fleets_normal():
    monitor = alike()
    monitor.rebaseline(joined(noise(200, 1, 20, pump="a"), noise(200, 2, 20, pump="b")))
    assert not pages(monitor.observe(noise(200, 3, pump="new")))


def test_a_rare_class_of_a_long_seed_reaches_the_shared_model():
    seed = noise(2 * TUNING.pooled_rows, pump=["a", "b"] * TUNING.pooled_rows, mode="ok")
    seed.loc[2, ["flow", "mode"]] = -15.0, "leak"

    monitor = Monitor.bootstrap(seed, by="pump", label="mode", normal="ok")

    assert [entry["name"] for entry in monitor.classes("*")] == ["ok", "leak"]


def test_the_odd_strange_reading_gets_no_source_a_chain_of_its_own():
    monitor, live = alike(shared=True), noise(4000, 1, pump="new")
    live.loc[::200, "flow"] = 9
    monitor.observe(live)
    assert not monitor.fleet.shared.watched


def test_a_fault_of_the_seed_that_shows_only_where_sources_differ_names_no_other_trouble():
    seed = [noise(300, i, (40 * i, 0, 0), pump=name, mode="ok") for i, name in enumerate("abc")]
    seed.append(noise(900, 7, (-90, 0, 0), pump="a", mode="leak"))
    monitor = Monitor.bootstrap(joined(*seed), by="pump", label="mode", normal="ok")
    assert pages(monitor.observe(noise(300, 9, (9000, 0, 0), pump="new"))) == [("new", None)]


def test_a_sensor_is_judged_closely_once_a_rebaseline_shows_that_sources_agree_on_it():
    monitor = fleet(((0, 0, 0), (40, 0, 0), (80, 0, 0)))
    monitor.rebaseline(noise(900, 1, (50, 0, 0), pump=[*"abc"] * 300))
    outcome = monitor.observe(noise(300, 9, (50, 0, 0), pump="new"))
    assert not pages(outcome) and (outcome.decisions.label == "ok").mean() > 0.95
    outcome = monitor.observe(noise(300, 9, (35, 0, 0), pump="leaky"))
    assert len(pages(outcome)) == 1 and (outcome.decisions.label != "ok").all()


def test_sources_still_differ_in_a_sensor_that_a_rebaseline_lacks():
    monitor = fleet(((0, 0, 0), (40, 0, 0), (80, 0, 0)))
    monitor.rebaseline(noise(900, pump=[*"abc"] * 300, flow=np.nan))
    assert monitor.fleet.shared.agreement.differing == ["flow"]
