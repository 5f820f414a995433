"""No sequence of readings and commands raises, or leaves a state that cannot be saved."""

import numpy as np
import pytest

from stream_skel.pipeline import commands as c
from stream_skel.pipeline.encoding import encode
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.seeding import seed_pipeline
from tests.pipeline.streams import COLUMNS, feed, wandering

NAMES = ["ok", "new-1", "new-2", "leak", 1, True, "1.5", "", None, 2**70]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def any_rows(rng):
    rows = rng.normal(size=(pick(rng, [1, 40, 150]), 3))
    rows *= [pick(rng, [0, 1e-300, 1, 1, 1, 1e99]) for _ in COLUMNS]
    rows += [pick(rng, [0, 0, 0, 0, 20, 9e99, np.nan]) for _ in COLUMNS]
    return rows


def any_command(rng, source):
    name, other = (pick(rng, NAMES[:-2]) for _ in range(2))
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
            (c.Rebaseline, any_rows(rng).tolist()),
            (c.Adopt, name, 9, b"not skeletons"),
        ],
    )
    return kind(*fields, source=source)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(12))
def test_any_sequence(seed):
    rng = np.random.default_rng(seed)
    by, normal = pick(rng, ["pump", None]), pick(rng, ["ok", None])
    rates = pick(rng, [[], ["heat"]])
    pipeline = seed_pipeline(
        wandering(200),
        COLUMNS,
        ["ok"] * 200,
        ["a"] * 200,
        by=by,
        normal=normal,
        rates=rates,
        warmup=40,
    )
    for _ in range(40):
        rows, source = any_rows(rng), by and pick(rng, "abc")
        outcome = feed(pipeline, rows, source, pick(rng, [None, [pick(rng, NAMES)] * len(rows)]))
        result = pipeline.apply(any_command(rng, source))

        assert np.isfinite(outcome.novelty).all()
        assert not (result.error and result.events)
        assert encode([outcome.events, result])
        assert all(np.isfinite(list(s.levels.values())).all() for s in pipeline.status())
    reloaded = Pipeline(pipeline.parts())
    for name in reloaded.fleet.names():
        reloaded.fleet.changing(name)
    assert reloaded.parts() == pipeline.parts()
