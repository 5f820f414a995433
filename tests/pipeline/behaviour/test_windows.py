"""The kernel that counts, beside a slow twin that keeps every event."""

from itertools import pairwise

import numpy as np

from stream_skel.pipeline.behaviour import windows
from stream_skel.pipeline.behaviour.measures import FIRST_FIELD, RARE, REGULAR, Measures, Summed
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Windows
from stream_skel.readings import Batch, Coded

MEASURES = Measures(("to",), {"bytes": Summed(0, mean=2.0, most=8.0)}, TUNING.windows, 2)


def read(seconds, sources, values, sizes=1.0, counter=None):
    batch = Batch(np.ones((len(seconds), 1)) * np.c_[sizes], np.array(seconds) * 1_000_000)
    batch.sources, batch.subjects = Coded.of(sources), {"to": Coded.of(values)}
    return (counter or Windows(MEASURES)).read(batch, np.arange(len(seconds)))


def keeps_a_beat(times):
    """Whether the last of one source's times with one value does."""
    gaps = np.diff(times)
    long = np.flatnonzero(gaps >= TUNING.shortest_beat)[-TUNING.beats - 1 :]
    alike = [
        abs(gaps[a] - gaps[b]) < TUNING.jitter * max(gaps[a], gaps[b])
        and all(gaps[a + 1 : b] <= TUNING.jitter * gaps[a])
        for a, b in pairwise(long)
    ]
    return sum(alike) == TUNING.beats and times[-1] - times[-2] >= TUNING.shortest_beat


def test_every_reading_has_the_counts_of_its_sources_events_in_each_window():
    rng, count = np.random.default_rng(0), 600
    seconds = np.cumsum(rng.choice([1, 40, 41, 3000], count, p=[0.1, 0.5, 0.38, 0.02]))
    sources = rng.choice(["a", "b", "c"], count, p=[0.85, 0.1, 0.05])
    values, sizes = rng.zipf(3, count).astype(str), rng.exponential(3, count)
    rare, regular = np.zeros((2, count), bool)
    for i in range(count):
        same = np.flatnonzero(values[: i + 1] == values[i])
        rare[i] = len(set(sources[same])) < MEASURES.few_sources
        regular[i] = keeps_a_beat(seconds[same[sources[same] == sources[i]]])
    readings = read(seconds, sources.tolist(), values.tolist(), sizes)
    assert len(readings.rows) > count / 2 and rare.sum() > 5 and regular.sum() > 5
    for row, counts in zip(readings.rows, readings.counts, strict=True):
        expected = []
        for window in TUNING.windows:
            steps = seconds[: row + 1] // (window // TUNING.steps)
            own = np.flatnonzero(
                (sources[: row + 1] == sources[row]) & (steps > steps[-1] - TUNING.steps)
            )
            expected += [len(own), rare[own].sum(), regular[own].sum(), len(set(values[own]))]
            expected.append(sizes[own].clip(max=8).sum() / 2)
        np.testing.assert_allclose(counts, expected, rtol=1e-5)


def test_one_time_from_the_far_future_does_not_blind_its_source():
    seconds = [0, 10**9, *range(1, 101)]
    readings = read(seconds, ["a"] * len(seconds), ["x"] * len(seconds))
    assert readings.counts[-1, 0] > 75


def test_a_dense_stream_keeps_no_beat_and_a_beacon_of_short_bursts_does():
    def on_a_beat(seconds):
        readings = read(seconds, ["a"] * len(seconds), ["x"] * len(seconds))
        return readings.counts[:, REGULAR].max()

    assert on_a_beat(np.cumsum(np.random.default_rng(0).exponential(2.5, 2000)).astype(int)) <= 3
    assert on_a_beat([60 * (n // 3) + n % 3 for n in range(90)]) == 10


def test_a_flood_makes_no_common_value_rare_and_has_none_counted_twice(monkeypatch):
    monkeypatch.setattr(windows, "TUNING", TUNING._replace(most_values=20, most_pairs=20))
    counter, names = Windows(MEASURES), [f"n{n}" for n in range(100)]
    read([0, 1, *[2] * 100], ["b", "a", *names], ["x", "x", *names], counter=counter)
    counter.make_room()
    [counts] = read([70], ["a"], ["x"], counter=counter).counts
    assert (counts[RARE], counts[FIRST_FIELD]) == (0, 1)


def test_a_burst_within_one_step_gives_readings_as_it_grows():
    assert read([0] * 200, ["a"] * 200, ["x"] * 200).counts[-1, 0] > 150
