"""Outputs and state depend only on the sequence of readings and commands."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import commands, lifecycle, routing
from stream_skel.pipeline.encoding import decision_records, encode
from stream_skel.pipeline.shared import judging, light
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import read_frame
from tests.pipeline.streams import LEAK, SENSORS, alike, clock, differences, joined, noise

N = 4_000
COMMANDS = {
    2_000: commands.Accept("new-1", "leak", source="a"),
    2_400: commands.Rebaseline(source="a"),
    3_500: commands.Forget("leak", source="a"),
}


@pytest.fixture(autouse=True)
def cramped(monkeypatch):
    small = {"most_light": 30, "most_watched": 4, "sweep_every": 50}
    for module in (judging, lifecycle, light, routing):
        monkeypatch.setattr(module, "TUNING", TUNING._replace(**small))


def seeded(**options):
    seed = joined(*(noise(300, i, pump=name) for i, name in enumerate("azy")))
    seed = seed.assign(time=clock(900, -1), mode=np.resize(["on", "on", "off"], 900))
    return Monitor.bootstrap(seed, by="pump", normal="ok", warmup=100, max_sources=4, **options)


def hard_stream(monitor, seed):
    """Faults, new sources, a flood, idle sources, late labels, wrong times and bad values."""
    rng = np.random.default_rng(seed)
    rows = noise(N, seed).to_numpy(copy=True)
    rows[800:1_800] += LEAK
    rows[2_500:2_600] += LEAK
    rows[rng.random(rows.shape) < 0.03] = np.nan
    for value in (np.inf, 1e300, 9e99, -9e99):
        rows[rng.random(rows.shape) < 0.001] = value
    sources = rng.choice(np.array(["a", "a", "a", "a", "b", 7, "7", "c", None, ""], object), N)
    sources[sources == ""] = [f"once-{i}" for i in range(np.sum(sources == ""))]
    labels = rng.choice(np.array([None] * 200 + ["ok", "wear", 1, "1", True, "new-1"], object), N)
    labels[:2_000], labels[-1] = None, []
    times = clock(N, step="5min").to_series(index=range(N))
    times[rng.random(N) < 0.01] = pd.Timestamp("2200-01-01", tz="UTC")
    table = pd.DataFrame(rows, columns=SENSORS)
    table = table.assign(pump=sources, y=labels, time=times, mode=rng.choice(["on", "off"], N))
    return read_frame(monitor.settings.schema.with_label("y"), table)


def play(parts, stream, cuts, reload):
    monitor = Monitor(parts)
    decided, told, refused = [], [], []
    for start, stop in itertools.pairwise(sorted({0, N, *COMMANDS, *cuts})):
        if start in COMMANDS:
            told += monitor.apply(COMMANDS[start]).events
        outcome = monitor.process(stream.take(slice(start, stop)))
        decided += map(encode, decision_records(outcome)[1])
        told += outcome.events
        refused += [(start + row, refusal) for row, refusal in outcome.refusals.items()]
        if reload:
            parts = parts | {key: monitor.fleet.part(key) for key in monitor.fleet.take_changed()}
            monitor = Monitor({key: part for key, part in parts.items() if part})
    return decided, list(map(encode, told)), refused, monitor.parts()


@pytest.mark.parametrize(
    ("options", "cuts", "reload"),
    [
        ({}, range(N), False),
        ({"idle": "2d", "lasting": "30m"}, range(0, N, 97), True),
        ({"shared": True}, range(0, N, 61), True),
    ],
)
def test_batch_boundaries_and_snapshots_change_nothing(options, cuts, reload):
    monitor = seeded(**options)
    parts, stream = monitor.parts(), hard_stream(monitor, len(options))

    *whole, final = play(parts, stream, [], False)
    *pieces, final_of_pieces = play(parts, stream, cuts, reload)

    for expected, found in zip(whole, pieces, strict=True):
        assert not [pair for pair in zip(expected, found, strict=True) if pair[0] != pair[1]][:1]
    assert not differences(final, final_of_pieces)
    decided, told, refused = whole
    assert len(decided) + len(refused) == N
    kinds = ["opened", "resolved", "proposed", "added"]
    kinds += [] if options.get("shared") else ["warming", "ready", "idle"]
    assert not set(kinds) - {json.loads(event)["event"] for event in told}
    assert {"label", "source"} <= {refusal.reason for _, refusal in refused}
    assert not any(b'"novelty":null' in line for line in decided)


def test_parts_that_were_saved_at_different_times_catch_up_exactly():
    monitor, rng = seeded(idle="2d"), np.random.default_rng(0)
    stream, saved = hard_stream(monitor, 3), {k: (0, part) for k, part in monitor.parts().items()}

    for stop in range(100, N + 1, 100):
        monitor.process(stream.take(slice(stop - 100, stop)))
        due = {key for key in monitor.fleet.part_keys() if rng.random() < 0.15}
        saved |= {key: (stop, monitor.fleet.part(key)) for key in due | monitor.fleet.take_urgent()}
        if stop % 500 == 0:
            restored = Monitor({key: part for key, (_, part) in saved.items() if part})
            through = {key: position for key, (position, part) in saved.items() if part}
            routing.replay(restored.fleet, stream.take(slice(stop)), np.arange(stop), through)
            assert not differences(restored.parts(), monitor.parts())


@pytest.mark.parametrize("is_taught_here", [True, False])
def test_what_labels_teach_is_saved_with_the_sources_in_trouble_and_no_others(is_taught_here):
    """b has had the leak for a while when a's labels name it. c is well, and d is well again."""
    monitor, other = alike(), alike()
    saved = {key: (0, part) for key, part in monitor.parts().items()}
    labelled = noise(100, 7, LEAK, pump="a", y=[None] * 60 + ["leak"] * 40)
    steps = [
        joined(noise(80, 5, LEAK, pump="b"), noise(80, 5, LEAK, pump="d"), noise(400, 6, pump="d")),
        joined(*(noise(20, 8, LEAK if name == "b" else 0, pump=name) for name in "bcd")),
        labelled if is_taught_here else noise(5, 7, pump="a"),
    ]
    schema, stop = monitor.settings.schema.with_label("y"), 0
    for step in steps:
        events, stop = monitor.process(read_frame(schema, step)).events, stop + len(step)
        if step is steps[-1] and not is_taught_here:
            for answer in other.process(read_frame(schema, labelled)).taught:
                monitor.apply(commands.Teach(answer))
        urgent = monitor.fleet.take_urgent(events)
        saved |= {key: (stop, monitor.fleet.part(key)) for key in urgent}
    assert [fault.name for fault in monitor.faults] == ["leak"]
    assert "source:b" in urgent and not {"source:c", "source:d"} & urgent

    restored = Monitor({key: part for key, (_, part) in saved.items() if part})
    through = {key: position for key, (position, part) in saved.items() if part}
    stream = read_frame(schema, joined(*steps))
    assert not routing.replay(restored.fleet, stream, np.arange(stop), through).events
    assert not differences(restored.parts(), monitor.parts())
