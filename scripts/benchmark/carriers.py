"""What it costs to read readings into a batch, for each carrier and shape."""

import functools
import json
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pandas as pd

from scripts.benchmark.data import sized
from scripts.benchmark.speed import cpu_seconds
from scripts.papers.tables import print_table
from stream_skel.files import open_table
from stream_skel.readings import infer_schema, read_frame, read_messages, read_seed

_READINGS, _SENSORS, _SMALL, _ARRAY, _TAGS = 50_000, 8, 25, 100, 100

Job = tuple[str, Callable[[], object], int]
"""Its name, the work, and the rows that it reads."""


def _table(rows: int, sensors: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(50, 1, (rows, sensors)).round(3)
    times = np.datetime64("2026-01-01T00:00:00") + np.arange(rows)
    return pd.DataFrame(values).add_prefix("sensor_").assign(time=times.astype(str))


def _jobs(rows: int, folder: Path) -> Iterator[Job]:
    table = _table(rows, _SENSORS).assign(pump=lambda t: t.index % 8, mode="RUN")
    schema, dicts = infer_schema(table, by="pump"), table[: rows // 10].to_dict("records")
    small = [table[start : start + _SMALL] for start in range(0, len(dicts), _SMALL)]
    yield "A frame", lambda: read_frame(schema, table), rows
    yield f"Frames of {_SMALL} rows", lambda: [read_frame(schema, f) for f in small], len(dicts)
    yield "One dict at a time", lambda: [read_frame(schema, [row]) for row in dicts], len(dicts)

    def read_file(name: str) -> None:
        with open_table(folder / name, live=True) as file:
            list(file.batches(schema))

    table.to_csv(folder / "CSV", index=False)
    table.to_json(folder / "JSON Lines", orient="records", lines=True)
    for name in ("CSV", "JSON Lines"):
        yield name, functools.partial(read_file, name), rows

    for name, values in {
        "Messages": dicts,
        f"Arrays of {_ARRAY}": [dicts[i : i + _ARRAY] for i in range(0, len(dicts), _ARRAY)],
        "Change events": [{"op": "c", "before": None, "after": row} for row in dicts],
    }.items():
        sent = [
            SimpleNamespace(value=json.dumps(value).encode(), key=b"0", headers=())
            for value in values
        ]
        yield name, lambda sent=sent: list(read_messages(schema, sent)), len(dicts)

    for tags in (_SENSORS, _TAGS):
        long = _table(rows // tags, tags).melt("time", var_name="tag")
        work = functools.partial(read_seed, infer_schema(long), long)
        yield f"Long form by tag, {tags} tags", work, len(long)


def carriers(args: Namespace) -> None:
    with TemporaryDirectory() as folder:
        jobs = _jobs(sized(args, _READINGS), Path(folder))
        rows = ([name, f"{1e6 * cpu_seconds(work) / count:.2f}"] for name, work, count in jobs)
        print_table("Reading, with no model", ["Carrier", "CPU µs a row"], rows)
