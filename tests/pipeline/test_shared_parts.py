"""The shared model's kernels beside slow twins, and its rules for a fleet's ranges."""

from types import SimpleNamespace

import numpy as np
import pytest

from stream_skel import Monitor
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared import agreement, clock
from stream_skel.pipeline.shared.trouble import LastingTrouble
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.stage import Context
from stream_skel.readings import NO_TIME, Coded, Schema
from tests.pipeline.streams import alike, joined, noise, pages

HOUR = 3_600_000_000


def slow_clock(times, idle):
    """The clock after each reading, by looking back at the readings since it last moved."""
    now, since, nows = None, [], []
    absurd = idle + TUNING.absurd_seconds * 1e6
    for time in times:
        if time != NO_TIME:
            since.append(time)
            run = since[-TUNING.witnesses :]
            jumped = all(now is None or abs(each - now) > absurd for each in run)
            ahead = now is not None and all(idle // TUNING.ticks <= t - now <= absurd for t in run)
            if len(run) == TUNING.witnesses and (jumped or ahead):
                now, since = min(run), []
        nows.append(NO_TIME if now is None else now)
    return nows


def test_the_clock_agrees_with_its_slow_twin():
    rng = np.random.default_rng(0)
    times = rng.integers(0, HOUR // 10, 4_000).cumsum()
    times[2_000:2_100] += 30_000 * HOUR
    for wrong in (NO_TIME, 0, 900_000 * HOUR):
        times[rng.random(len(times)) < 0.01] = wrong
    fast = clock.Clock(8 * 3_600)

    ticks = [
        fast.read(part, Coded(np.arange(len(part)) % 2, ["a", "b"]))
        for part in np.array_split(times, 7)
    ]

    assert np.concatenate([t.nows for t in ticks]).tolist() == slow_clock(times.tolist(), 8 * HOUR)
    assert set(np.concatenate([t.moves for t in ticks])) == {
        clock.STILL,
        clock.ADVANCED,
        clock.JUMPED,
    }


def test_lasting_trouble_agrees_with_its_slow_twin():
    rng, lasting = np.random.default_rng(0), 7
    departure = rng.normal(0, 0.6, (2_000, 1)) + 1.5 * np.sin(np.arange(2_000) / 40)[:, None]
    values = np.where(rng.random(departure.shape) < 0.2, np.nan, 0.0)
    count, on, expected = 0, False, []
    for value, now in zip(values[:, 0], departure[:, 0], strict=True):
        if not np.isnan(value):
            count = min(count + 1, lasting) if abs(now) > 1 else max(count - 1, 0)
            on = count == lasting or (on and count > 0)
        expected.append(on)

    class Readings(SimpleNamespace):
        def __len__(self):
            return len(self.values)

    stretch = Readings(values=values, departure=departure, seconds=None)
    settings = Settings(schema=Schema(sensors=("flow",)), lasting=lasting)
    LastingTrouble(Context("a", settings)).process(stretch)

    assert (stretch.trouble[:, 0] > 0).tolist() == expected
    assert 0.2 < np.mean(expected) < 0.8


def test_glitches_do_not_widen_the_fleets_range_without_limit():
    values = np.random.default_rng(0).normal(size=1_000)
    values[:3] = 65_535
    assert agreement.pooled_range(values).high < 20


def test_the_range_of_a_rounded_sensor_has_room_for_its_next_step():
    assert agreement.pooled_range(np.resize([0.50, 0.51], 200)).low < 0.49


def test_a_sensor_that_wanders_in_each_source_is_not_judged():
    rng = np.random.default_rng(0)
    walks = [rng.normal(size=500).cumsum() for _ in range(8)]
    assert np.isnan(agreement.compared_range(walks).high)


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
