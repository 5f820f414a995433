"""Readings that go through backlogs get the decisions, events and state of the stages' own way."""

import contextlib
import itertools
import json

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import commands
from stream_skel.pipeline.encoding import decision_records, encode
from stream_skel.pipeline.health import checking
from stream_skel.pipeline.live import deciding
from stream_skel.pipeline.normal import judging
from stream_skel.pipeline.source import Source
from stream_skel.policy import learner
from stream_skel.readings import read_frame
from tests.pipeline.streams import LEAK, clock, differences, fleet, joined, noise, single

SEED, N = 1_000, 1_500


def machine(name, seed):
    """It has a meter, a vane, an error code, and a sensor that follows the time of day."""
    rng, times = np.random.default_rng(seed), clock(SEED + N, step="30min")
    table = noise(SEED + N, seed, 10, time=times, pump=name)
    table["heat"] += 20 * np.sin(times.hour * np.pi / 12)
    table["litres"] = rng.uniform(1, 3, SEED + N).cumsum()
    table["angle"] = rng.normal(0, 5, SEED + N) % 360
    table.loc[rng.choice(SEED, 8), "pressure"] = -999
    return table


def troubled(table, seed):
    rng, table = np.random.default_rng(seed), table[SEED:].reset_index(drop=True)
    spells = iter(rng.permutation(range(50, N - 150, 170)))
    for column, length, change in (
        ("flow", 60, lambda old: old + LEAK[0]),
        ("flow", 1, lambda old: old + 9),
        ("pressure", 30, lambda _: -999),
        ("pressure", 120, lambda old: old.iloc[0]),
        ("flow", 120, lambda _: np.nan),
        ("heat", 2, lambda _: np.inf),
        ("angle", 20, lambda old: (old + 90) % 360),
        ("time", 3, lambda old: old - pd.Timedelta("1D")),
    ):
        rows = slice(start := next(spells), start + length - 1)
        table.loc[rows, column] = change(table.loc[rows, column])
    table.loc[rng.choice(N, 5), "time"] = pd.NaT
    table.loc[rng.choice(N, 5), ["flow", "pressure", "heat", "angle"]] = np.nan
    table.loc[rng.choice(N, 2), "litres"] = 0  # a reset, which with the above leaves no value
    table["y"] = rng.choice(np.array([None] * 40 + ["ok"] * 9 + ["wear"], object), N)
    table.loc[(table.flow < 0) & (table.index % 2 == 0), "y"] = "leak"
    return table


def play(parts, stream, cuts):
    monitor, decided, told = Monitor(parts), [], []
    orders = {
        len(stream) // 2: commands.Configure(direction={"flow": "down"}),
        len(stream) // 3: commands.ListSources(),
    }
    for start, stop in itertools.pairwise(sorted({0, len(stream), *orders, *cuts})):
        if start in orders:
            told.append(monitor.apply(orders[start]))
        outcome = monitor.process(stream.take(slice(start, stop)))
        decided += map(encode, decision_records(outcome)[1])
        told += outcome.events
        parts = parts | dict.fromkeys(monitor.fleet.take_changed())
    counts = {name: monitor.fleet.readings(name) for name in monitor.fleet.listed()}
    parts = {key: part or monitor.fleet.part(key) for key, part in parts.items()}
    return decided, list(map(encode, told)), counts, {k: part for k, part in parts.items() if part}


@contextlib.contextmanager
def counting_stretched_rows(monkeypatch):
    counts, process = [], Source.process
    with monkeypatch.context() as patch:
        patch.setattr(Source, "process", lambda *a: (counts.append(len(a[2])), process(*a)))
        yield counts


@pytest.mark.parametrize(
    ("pumps", "options", "size"),
    [
        ("a", {}, 1),
        ("abc", {"by": "pump", "lasting": "2h", "timezone": "Asia/Kolkata"}, 3),
        ("abc", {"by": "pump", "limits": {"flow": (7, None), "angle": (None, 359.99)}}, 50),
    ],
)
def test_backlogs_change_nothing(monkeypatch, pumps, options, size):
    tables = [machine(name, seed) for seed, name in enumerate(pumps)]
    seed = joined(*(table[:SEED] for table in tables))
    seed = seed if "by" in options else seed.drop(columns="pump")
    monitor = Monitor.bootstrap(seed, normal="ok", **options)
    live = pd.concat(map(troubled, tables, itertools.count())).sort_index(kind="stable")
    stream, parts = read_frame(monitor.settings.schema.with_label("y"), live), monitor.parts()

    with counting_stretched_rows(monkeypatch) as counts:
        *found, final = play(parts, stream, range(0, len(stream), size))
    monkeypatch.setattr(deciding, "_FEW", 0)
    *expected, expected_final = play(parts, stream, [])

    assert 0 < sum(counts) < len(stream) / 2
    for wanted, got in zip(expected[:2], found[:2], strict=True):
        assert not [pair for pair in zip(wanted, got, strict=True) if pair[0] != pair[1]][:1]
    assert found[2] == expected[2]
    assert not differences(final, expected_final)
    kinds = {json.loads(event).get("event") for event in found[1]}
    assert kinds >= {"opened", "resolved", "frozen", "silent", "garbled", "recovered"}


def test_calm_sources_need_no_stretch_and_no_kernel_of_their_own(monkeypatch):
    monitor, kernels = fleet(), (checking.check, judging.judge, learner.observe_rows)
    readings = joined(noise(100, 7, pump="a"), noise(100, 8, 50, pump="b"))
    monitor.observe(readings)
    before = [kernel.signatures for kernel in kernels]

    with counting_stretched_rows(monkeypatch) as counts:
        for row in range(100):
            monitor.observe(readings[row::100])

    assert not counts
    assert [kernel.signatures for kernel in kernels] == before
    assert [source.readings for source in monitor.sources] == [200, 200]


def test_a_class_that_rare_readings_make_is_proposed_from_a_backlog(monkeypatch):
    rows = noise(1_200, 3)
    rows[::70] += 12
    whole, live = single(), single()
    stream = read_frame(live.settings.schema, rows)

    expected = whole.process(stream).events
    with counting_stretched_rows(monkeypatch) as counts:
        found = [live.process(stream.take(slice(row, row + 1))).events for row in range(len(rows))]

    assert not counts and [event.kind for event in expected] == ["proposed"]
    assert list(itertools.chain(*found)) == expected
    assert not differences(live.parts(), whole.parts())
