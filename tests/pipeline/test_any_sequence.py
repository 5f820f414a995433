"""No sequence of readings and commands raises, leaves a state that cannot be saved, or goes
otherwise when its readings come a few at a time."""

import contextlib

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor, SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.encoding import encode
from stream_skel.pipeline.observation import as_dicts
from stream_skel.readings import read_frame
from tests.pipeline.streams import SENSORS, clock, differences, joined, noise

NAMES = ["ok", "new-1", "new-2", "leak", 1, True, "1.5", "", None, 2**70]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def any_readings(rng):
    columns = pick(rng, [SENSORS, SENSORS, [*SENSORS, "oil"]])
    rows = rng.normal(size=(pick(rng, [1, 40, 150]), len(columns)))
    rows *= [pick(rng, [0, 1e-300, 1, 1, 1, 1, 1, 1e99]) for _ in columns]
    rows += [pick(rng, [0, 0, 0, 0, 0, 20, 9e99, np.nan]) for _ in columns]
    times = clock(len(rows), pick(rng, [0, 0, 1, 30, 4_000]))
    return pd.DataFrame(rows, columns=columns).assign(time=times, y=pick(rng, NAMES))


def any_command(rng, monitor, source):
    name, other = (pick(rng, NAMES[:-2]) for _ in range(2))
    alert = pick(rng, [alert.id for alert in monitor.alerts] or ["none"])
    kind, *fields = pick(
        rng,
        [
            (c.List,),
            (c.Show, name),
            (c.Accept, name, other),
            (c.Rename, name, other),
            (c.Merge, name, other),
            (c.Dismiss, name),
            (c.Forget, name),
            (c.Flag, name, bool(rng.integers(2))),
            (c.Rebaseline,),
            (c.Retire,),
            (c.ShowAlert, alert),
            (c.MarkNormal, alert),
            (c.MarkFault, alert, name),
            (c.Close, alert),
            (c.Undo, alert),
        ],
    )
    return kind(*fields, source=source)


def test_a_new_label_is_not_healthy_while_it_may_yet_name_a_proposal():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 3)), columns=SENSORS)
    table.iloc[600:700, 0] += 12
    table.iloc[1000:1020, 1] -= 15
    table.iloc[1020:1040, 0] += 12
    table.iloc[1040:, 1] -= 15
    table["y"] = ["ok"] * 600 + [None] * 400 + ["idle"] * 20 + ["leak"] * 20 + ["idle"] * 160
    whole = Monitor.bootstrap(table[:600], label="y")
    # As if these labels had come very often, so that no batch is cut for them to teach.
    whole.fleet.library.label_counts = dict.fromkeys(["idle", "leak"], 2**20)
    cut = Monitor(whole.parts())

    outcome = whole.observe(table[600:], "y")
    novelty = [cut.observe(table[at : at + 1], "y").decision.novelty for at in range(600, 1200)]

    assert "labelled" in [event["event"] for event in outcome.events]
    assert outcome.decisions.novelty.tolist() == novelty
    assert min(novelty[425:440]) > 1 > novelty[-1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", [*range(12), 27, 91])
def test_any_sequence(seed):
    rng = np.random.default_rng(seed)
    by, normal = pick(rng, ["pump", "pump", None]), pick(rng, ["ok", None])
    options = pick(rng, [{}, {"shared": True}, {"idle": "1h"}]) if by else {"exclude": "pump"}
    table = joined(noise(200, pump="a"), noise(200, 1, pump="b")).assign(time=clock(400), y="ok")
    table["heat"] = pick(rng, [table.heat, table.heat.cumsum()])
    monitor = Monitor.bootstrap(table, by, "y", normal, warmup=40, **options)
    live = Monitor(monitor.parts())
    for _ in range(40):
        source = by and pick(rng, "abcd*")
        label, readings = pick(rng, [None, None, "y"]), any_readings(rng).assign(pump=source)
        batch = read_frame(monitor.settings.schema.with_label(label), readings)
        outcome = monitor.observe(readings, label)
        cuts = range(0, len(batch), 25)
        pieces = [live.process(batch.take(slice(at, at + 25))) for at in cuts]
        result = monitor.apply(command := any_command(rng, monitor, source))
        assert encode(live.apply(command)) == encode(result)
        if rng.random() < 0.1:
            readings = any_readings(rng).assign(pump=source)
            for each in (monitor, live):
                with contextlib.suppress(SkelError):
                    each.rebaseline(readings)

        assert as_dicts([event for piece in pieces for event in piece.events]) == outcome.events
        for name in ("novelty", "alerting"):
            found = np.concatenate([getattr(piece, name) for piece in pieces])
            assert np.array_equal(found, outcome.decisions[name])
        assert np.isfinite(outcome.decisions.novelty).all()
        assert not (result.error and result.events)
        assert encode([outcome.events, result, monitor.sources])
    assert not differences(live.parts(), monitor.parts())
    reloaded = Monitor(monitor.parts())
    for name in reloaded.fleet.names():
        reloaded.fleet.changing(name)
    assert not differences(reloaded.parts(), monitor.parts())
