"""Input that users really send, through `bootstrap` and `run`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor, SkeletonClassifier
from tests.cli.running import blobs, json_lines, skel  # noqa: F401

# ruff: noqa: F811

BOOTSTRAP = "bootstrap seed.csv -o m.skel --label mode"
RUN = "run live.csv --model m.skel"
FEATURES = ["flow", "pressure", "heat"]


@pytest.fixture
def seeded(skel):
    skel(BOOTSTRAP, seed=blobs(600))
    return skel


def test_columns_in_another_order_and_new_columns_change_nothing(seeded):
    live = blobs(200, 1)
    expected = seeded(RUN, live=live).out

    assert seeded(RUN, live=live.iloc[:, ::-1].assign(extra=1e9, note="hello")).out == expected


def test_missing_features_are_judged_on_the_rest_and_poison_nothing(seeded):
    live = blobs(900, 1)
    live.loc[:299, "flow"] = np.nan
    readings = live[FEATURES].to_dict("records")
    for reading in readings[:100]:
        del reading["flow"]
    for reading in readings[100:200]:
        reading["flow"] = None
    Path("live.jsonl").write_text("\n".join(map(json.dumps, readings)))

    ran = seeded(RUN, live=live)

    assert seeded("run live.jsonl --model m.skel").out == ran.out
    right = ran.column("label") == live["mode"]
    assert min(right[:300].mean(), right[300:].mean()) > 0.95
    assert "lacks flow" in seeded(RUN, live=live.drop(columns="flow")).err


def test_a_reading_or_file_with_no_feature_is_refused_naming_those_expected(seeded):
    live = blobs(3, 1)
    live.loc[1, FEATURES] = np.nan

    ran = seeded(RUN, live=live)
    wrong = seeded(RUN, status=1, live=live.rename(columns=dict(zip(FEATURES, "abc", strict=True))))

    assert ran.column("row") == [0, 2]
    assert all(name in ran.err and name in wrong.err for name in FEATURES)


@pytest.mark.parametrize("value", ["inf", "1e300", "broken"])
def test_a_bad_value_counts_as_absent_and_a_row_with_nothing_else_is_refused(seeded, value):
    live = blobs(100, 1).astype(object)
    live.loc[50, "pressure"] = None
    expected = seeded(RUN, live=live.drop(index=60)).column("novelty")
    live.loc[50, "pressure"] = live.loc[60, FEATURES] = value

    ran = seeded(f"{RUN} --dead dead.jsonl", live=live)

    (dead,) = json_lines("dead.jsonl")
    assert (dead["row"], dead["line"]) == (60, 62)
    assert dead["message"] in ran.err
    assert ran.column("novelty")[:60] == expected[:60]
    assert ran.column("novelty") == pytest.approx(expected, abs=0.05)  # its count is one ahead


@pytest.mark.parametrize(
    "reshape",
    [
        lambda table: table.assign(fixed=3.0),
        lambda table: table.assign(copy=table.flow),
        lambda table: table[["flow", "mode"]],
        lambda table: table.assign(flow=1.5, pressure=2.5, heat=3.5, mode="idle"),
        lambda table: pd.concat(
            [
                table,
                pd.DataFrame(np.sin(np.arange(len(table) * 60) ** 2).reshape(-1, 60)).add_prefix(
                    "x"
                ),
            ],
            axis=1,
        )[:40],
    ],
    ids=["constant", "duplicate", "one feature", "identical rows", "wide"],
)
def test_degenerate_seeds_work(skel, reshape):
    seed = reshape(blobs(300))
    skel(BOOTSTRAP, seed=seed)

    assert np.mean(skel(RUN, live=seed).column("label") == seed["mode"]) > 0.9


def test_a_seed_with_too_few_usable_rows_is_refused(skel):
    seed = blobs(300)
    seed.loc[1:, FEATURES] = np.nan

    assert "too few usable readings (1)" in skel(BOOTSTRAP, status=1, seed=seed).err
    assert not Path("m.skel").exists()


def test_a_constant_feature_that_moves_is_novel(skel):
    skel(BOOTSTRAP, seed=blobs(300).assign(fixed=3.0))

    assert min(skel(RUN, live=blobs(5, 1).assign(fixed=4.0)).column("novelty")) > 1


def test_units_and_offsets_change_no_decision(skel):
    def decided(scale, offset):
        seed, live = blobs(400), pd.concat([blobs(200, 1), blobs(50, 2, shift=(30, 0, 0))])
        for table in (seed, live):
            table[FEATURES] = table[FEATURES] * scale + offset
        skel(BOOTSTRAP, seed=seed)
        return [(d["label"], d["status"], d["alerting"]) for d in skel(RUN, live=live).lines]

    assert decided([1e-9, 1e9, 1], [0, 0, 1e9]) == decided(1, 0)


@pytest.mark.parametrize("names", [("a", "007"), (1, 2), (True, False), (0.5, "x")])
def test_labels_keep_their_type_through_files(skel, names):
    skel(BOOTSTRAP, seed=blobs(300, names=names))

    labels = skel(f"{RUN} --label mode", live=blobs(100, 1, names)).column("label")

    assert set(map(repr, labels)) - {"None"} == set(map(repr, names))


@pytest.mark.parametrize("names", [("1", "2"), (np.int64(1), np.int64(2)), (True, False)])
def test_labels_in_a_file_find_the_classes_that_python_named(skel, names):
    seed = blobs(300, names=names)
    model = SkeletonClassifier()
    model.bootstrap(seed[FEATURES], seed["mode"])
    model.save("m.skel")

    skel(f"{RUN} --label mode -o m.skel", live=blobs(100, 1, names))

    after = SkeletonClassifier.load("m.skel").classes
    assert [repr(info.name) for info in after] == [repr(info.name) for info in model.classes]


def test_a_class_with_one_row_is_kept(skel):
    rare = blobs(1, names=["rare"], shift=-40)
    skel(BOOTSTRAP, seed=pd.concat([blobs(300), rare]))

    assert skel(RUN, live=rare).column("label") == ["rare"]


def test_a_stuck_sensor_is_one_proposal_and_one_alert(skel):
    skel(BOOTSTRAP, seed=blobs(600, names=["idle"]))
    stuck = pd.DataFrame([[40.0, -9.0, 3.0]] * 20_000, columns=FEATURES)

    skel(f"{RUN} --events events.jsonl", live=stuck)

    kinds = sorted(event["event"] for event in json_lines("events.jsonl"))
    assert kinds == ["frozen"] * 3 + ["opened", "proposed"]


def test_a_sensor_frozen_on_a_plausible_value_shows_in_the_status(seeded):
    seeded(f"{RUN} -o m.skel", live=blobs(300, 1, ["idle"]).assign(heat=0.1))

    assert Monitor.load("m.skel").sources[0].sensors == {"heat": "frozen"}


def test_a_class_returns_under_its_old_name(seeded):
    live = pd.concat([blobs(50_000, 1, ["idle"]), blobs(100, 2, ["duty"], shift=12)])

    assert seeded(RUN, live=live).column("label")[-100:].count("duty") > 90


def test_timestamps_ids_and_row_numbers_are_left_out_and_the_summary_says_so(skel):
    seed = blobs(300).assign(
        time=pd.date_range("2026-01-01", periods=300, freq="s"),
        device_id=np.random.default_rng(0).permutation(300) + 7_000,
        n=range(300),
    )

    summary = skel(BOOTSTRAP, seed=seed).err

    assert Monitor.load("m.skel").settings.sensors == tuple(FEATURES)
    left_out = [line.split()[2] for line in summary.splitlines() if "Left out" in line]
    assert left_out == ["device_id:", "n:"]
    assert re.search(r"Time +time", summary)
