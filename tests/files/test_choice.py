import json

import numpy as np
import pytest

from stream_skel.errors import SkelError
from tests.files.reading import read

N = 200
RNG = np.random.default_rng(0)
STEPS, NOISE = np.arange(N), RNG.normal(size=N).round(3)


def beside_a_feature(name, values):
    return [f"{name},x", *[f"{value},{i % 7}.5" for i, value in enumerate(values)]]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("when", [f"3/{1 + i % 28}/2024 10:00" for i in STEPS], "a timestamp"),
        ("stamp", 1_700_000_000_000 + 250 * STEPS, "a timestamp"),
        ("ts", RNG.permutation(1_700_000_000 + STEPS), "a timestamp"),
        ("Time (s)", STEPS // 4 / 10, "a timestamp"),
        ("t", STEPS / 50, "a timestamp"),
        ("Date", 45_352 + STEPS / 24, "a timestamp"),
        ("hour", STEPS // 20, "part of a timestamp"),
        ("sensorId", STEPS % 3, "an id"),
        ("", RNG.permutation(N), "a row number"),
        ("anything", 100 + STEPS, "a row number"),
        ("cycle", STEPS // 3, "a row number"),
        ("Class", STEPS % 2, "--label"),
        ("humidity", [f"{40 + i % 9}%" for i in STEPS], "remove the unit"),
        ("host", ["192.168.100.200"] * N, "text"),
        ("spare", [""] * N, "empty"),
    ],
)
def test_columns_that_measure_nothing_are_left_out_with_a_reason(write, name, values, reason):
    got = read(write(beside_a_feature(name, values)))
    assert got.features == ["x"]
    assert [reason in said for said in got.left_out.values()] == [True]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("response_time", 5 + NOISE),
        ("time", STEPS * 7 % 50),
        ("T", np.sort(NOISE)),
        ("offset", 1e9 + NOISE),
        ("sorted", np.sort(RNG.integers(0, 50, N))),
        ("Id", NOISE),
        ("humid", STEPS % 9),
        ("constant", [3] * N),
        ("target", NOISE),
        ("warming", ["warming up"] * 150 + list(NOISE[:50])),
        ("late", [""] * 20_000 + list(NOISE) * 5),
    ],
)
def test_measurements_are_kept_whatever_they_resemble(write, name, values):
    assert read(write(beside_a_feature(name, values))).features == [name, "x"]


def test_a_json_key_that_starts_late_is_a_feature(write):
    rows = [{"a": 0.5}] * 5000 + [{"a": 0.5, "b": 1.5}] * 1000
    assert read(write([json.dumps(row) for row in rows])).features == ["a", "b"]


def test_users_choose_and_exclude_columns(write):
    path = write(['id,"Temp, C",b,c,note', "1,1.5,2.5,3.5,x", "2,1.5,2.5,3.5,y"])
    assert read(path, columns=["ID,c", "Temp, C"]).features == ["id", "Temp, C", "c"]
    assert read(path, exclude=["b"]).left_out == {"id": "an id", "b": "excluded", "note": "text"}
    with pytest.raises(SkelError, match=r"'note' .* is text"):
        read(path, columns=["note"])
    with pytest.raises(SkelError, match=r"no column 'nota'\. Did you mean 'note'"):
        read(path, exclude=["nota"])


def test_a_loggers_marker_is_not_learnt_as_a_reading(write):
    path = write(beside_a_feature("a", [-9999.9, -9999.9, 1.5]))
    with pytest.raises(SkelError, match=r"--missing -9999\.9"):
        read(path)
    assert read(path, missing=("-9999.9",)).values[0] == [None, 0.5]
    assert read(path, missing=("",)).values[0] == [-9999.9, 0.5]
