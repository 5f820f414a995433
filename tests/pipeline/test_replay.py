"""Outputs and state depend only on the sequence of readings and commands."""

import itertools

import numpy as np
import pytest

from stream_skel.pipeline import commands
from stream_skel.pipeline.encoding import decision_records, encode
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.records import Batch
from stream_skel.pipeline.seeding import seed_pipeline
from tests.pipeline.streams import COLUMNS, LEAK, wandering

N = 4_000
COMMANDS = {
    2_000: commands.Accept("new-1", "leak", source="a"),
    2_400: commands.Rebaseline(source="a"),
    3_500: commands.Forget("leak", source="a"),
}


def hard_stream(seed):
    """Faults, new sources, one source too many, late labels, gaps and bad values."""
    rng = np.random.default_rng(seed)
    rows = wandering(N, seed)
    rows[400:1_800] += LEAK
    rows[2_500:2_600] += LEAK
    rows[rng.random(rows.shape) < 0.03] = np.nan
    for value in (np.inf, 1e300, 9e99, -9e99):
        rows[rng.random(rows.shape) < 0.001] = value
    sources = np.array(["a", "a", "a", "a", "b", 7, "7", "c", None, {}], object)
    labels = np.array([None] * 200 + ["ok", "wear", 1, "1", True, [], "new-1"], object)
    picked = labels[rng.integers(len(labels), size=N)]
    picked[:2_000] = None
    return rows, sources[rng.integers(len(sources), size=N)].tolist(), picked.tolist()


def replay(parts, stream, cuts, reload):
    pipeline, (rows, sources, labels) = Pipeline(parts), stream
    decided, told, refused = [], [], []
    edges = sorted({0, N, *COMMANDS, *cuts})
    for start, stop in itertools.pairwise(edges):
        if start in COMMANDS:
            told += pipeline.apply(COMMANDS[start]).events
        span = slice(start, stop)
        batch = Batch(rows[span], sources[span], labels[span], {"row": np.arange(start, stop)})
        outcome = pipeline.process(batch)
        decided += map(encode, decision_records(outcome)[1])
        told += outcome.events
        refused += [(start + row, refusal) for row, refusal in outcome.refusals.items()]
        if reload:
            parts = parts | {key: pipeline.part(key) for key in pipeline.take_changed()}
            pipeline = Pipeline(parts)
    return decided, told, refused, pipeline.parts()


@pytest.mark.parametrize(
    ("seed", "cuts", "reload"), [(1, range(N), False), (2, range(0, N, 97), True)]
)
def test_batch_boundaries_and_snapshots_change_nothing(seed, cuts, reload):
    options = {"by": "pump", "normal": "ok", "warmup": 100, "max_sources": 3}
    options |= {"rates": ["heat"], "smoothed": ["flow"]}
    parts = seed_pipeline(wandering(500), COLUMNS, None, ["a"] * 500, **options).parts()
    stream = hard_stream(seed)

    whole = replay(parts, stream, [], False)

    for expected, found in zip(whole, replay(parts, stream, cuts, reload), strict=True):
        assert found == expected
    decided, told, refused, _ = whole
    assert len(decided) + len(refused) == N
    assert {"opened", "resolved", "warming", "ready", "proposed", "added"} <= {e.kind for e in told}
    assert {"value", "label", "source", "source_limit"} <= {r.reason for _, r in refused}
    assert not any(b'"novelty":null' in line for line in decided)
