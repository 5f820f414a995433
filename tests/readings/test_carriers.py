"""The same readings give the same values and decisions, whatever carried them."""

import random

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from stream_skel import Monitor, SkelError
from stream_skel.files import open_table
from stream_skel.readings import Batch, Schema, infer_schema, read_frame, widen_schema
from stream_skel.readings.numbers import MAX_VALUE
from stream_skel.readings.single import read_single
from stream_skel.skeleton import coordinates
from tests.files.reading import plainly
from tests.readings.carriers import every_way, save_csv, save_json_lines

ODD = {
    "flow": [None, "", "NA", "21.5", " 7 ", "I/O Timeout", -999, "-999.0", 1e300, True, 40],
    "mode": [None, "-", "NA", " RUN ", "CLEAN", 3, 3.0],
    "time": [None, "soon", 1_772_323_200, "2026-03-01 01:00:00+01:00"],
    "pump": [None, "NA", 7, "7.0"],
    "kind": ["NA", "fine", 1, "1.0"],
}


def station(count, chance, start=0, fault=0.0):
    return [
        {
            "time": f"2026-03-01T{i // 3600:02}:{i // 60 % 60:02}:{i % 60:02}Z",
            "pump": "ab"[i % 2],
            "flow": round(chance.gauss(40, 1), 3),
            "head loss": round(chance.gauss(4 + fault, 0.1), 3),
            "mode": ["RUN", "IDLE"][i // 50 % 2],
            "kind": None,
        }
        for i in range(start, start + count)
    ]


def as_long_form(rows):
    return [
        {"time": row["time"], "pump": row["pump"], "tag": tag, "value": row[tag], "kind": None}
        for row in rows
        for tag in ("mode", "flow", "head loss")
    ]


def decide(model, batches):
    monitor, decisions, events = Monitor(model.parts()), [], []
    for outcome in map(monitor.process, batches):
        columns = (outcome.decided, outcome.labels, outcome.status, outcome.novelty)
        decisions += zip(*columns, outcome.alerting, strict=True)
        events += [(event.kind, event.source, event.time) for event in outcome.events]
    return decisions, events


@pytest.fixture(scope="module", params=["wide", "long"])
def model(request):
    seed = station(600, random.Random(0))
    seed = as_long_form(seed) if request.param == "long" else seed
    return Monitor.bootstrap(seed, by="pump", exclude="kind", missing=-999)


@pytest.mark.parametrize("seed", range(3))
def test_the_same_readings_give_the_same_decisions(model, tmp_path, seed):
    chance, schema = random.Random(seed), model.settings.schema.with_label("kind")
    rows = station(60, chance, 600) + station(60, chance, 660, fault=2)
    for row in chance.sample(rows, 20 * seed):
        # A table in long form is sorted by time, and a stream cannot be.
        name = chance.choice([name for name in ODD if name != "time" or not schema.long_form])
        row[name] = chance.choice(ODD[name])
    rows = as_long_form(rows) if schema.long_form else rows
    if seed:
        rows = [{k.title().replace(" ", "_"): v for k, v in reversed(r.items())} for r in rows]

    ways = every_way(schema, rows, tmp_path, size=chance.choice([7, 25]))
    values = {way: plainly(Batch.concatenate(batches)) for way, batches in ways.items()}
    assert [way for way in ways if values[way] != values["frame"]] == []
    results = {way: decide(model, batches) for way, batches in ways.items()}
    assert [way for way in ways if results[way] != results["frame"]] == []
    assert {("opened", "a"), ("opened", "b")} <= {event[:2] for event in results["frame"][1]}


@pytest.mark.parametrize("shape", [list, as_long_form])
def test_the_same_seed_gives_the_same_schema(tmp_path, shape):
    rows = shape(station(300, random.Random(0)))
    schemas = [infer_schema(data, by="pump") for data in (rows, pd.DataFrame(rows))]
    for path in (save_csv(tmp_path / "a", rows), save_json_lines(tmp_path / "b", rows)):
        with open_table(path) as table:
            schemas.append(infer_schema(table, by="pump"))
    assert schemas[1:] == schemas[:-1]
    assert (schemas[0].categories, schemas[0].time) == (("mode",), "time")
    assert msgspec.convert(msgspec.to_builtins(schemas[0]), Schema) == schemas[0]


TYPED = {
    "at": pd.to_datetime(["2026-03-01 01:00:00+01:00", None, "2026-03-01 01:00:01+01:00"]),
    "count": pd.array([1, None, 3], "Int64"),
    "level": np.array([0.5, np.nan, np.inf], np.float32),
    "on": [True, False, True],
    "mode": pd.Categorical(["RUN", None, "RUN"]),
    "port": pd.array([443, None, 80], "Int64"),
    "inner": [{"t": 1.5}, None, {"t": 2.5}],
}


@pytest.mark.parametrize("copies", [1, 400])
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_each_kind_of_frame_and_type_of_column(kind, copies):
    frame = kind(pd.concat([pd.DataFrame(TYPED)] * copies, ignore_index=True))
    schema = infer_schema(frame)
    assert schema.sensors == ("count", "level", "on", "inner.t")
    got = plainly(read_frame(schema, frame))
    assert got.values[:3] == [[1, 0.5, 1, 1.5], [None, None, 0, None], [3, "garbled", 1, 2.5]]
    assert got.words["mode"][:3] == ["RUN", None, "RUN"]
    assert got.words["port"][:3] == ["443", None, "80"]
    assert got.times[:3] == [1_772_323_200_000_000, -(2**63), 1_772_323_201_000_000]


def test_an_index_means_nothing_and_the_frame_is_left_as_it_was():
    frame = pd.DataFrame([[1.5, np.inf], [2.5, 3.5]], index=pd.Index([7, 7], name="0"))
    batch = read_frame(infer_schema(frame), frame)
    assert plainly(batch).values == [[1.5, "garbled"], [2.5, 3.5]]
    assert (batch.position["row"].tolist(), frame.iloc[0, 1]) == ([0, 1], np.inf)


def test_a_row_with_no_feature_or_no_source_is_refused_and_says_what_was_expected():
    schema = Schema(sensors=("flow",), by=("site", "pump"))
    rows = [{"flow": 1, "site": "a/b", "pump": "c"}, {"flow": 1, "site": "a", "pump": "b/c"}]
    batch = read_frame(schema, [*rows, {"flw": 1, "site": "a", "pump": "b"}, {"flow": 1}])
    assert batch.sources.tolist() == [r"a\/b/c", r"a/b\/c", "a/b", None]
    assert [why.reason for why in batch.refusals.values()] == ["empty", "source"]
    assert "'flow'" in batch.refusals[2].message
    assert "'site', 'pump'" in batch.refusals[3].message


def test_readings_with_no_names_are_explained():
    with pytest.raises(SkelError, match=r"ndarray.*pandas or polars"):
        infer_schema(np.ones((50, 2)))
    with pytest.raises(SkelError, match="Give a dict"):
        read_frame(Schema(sensors=("a",)), [[1.5]])


def test_only_new_sensors_widen_a_schema():
    rows = station(100, random.Random(0))
    schema = infer_schema(rows, by="pump", exclude="flow,kind")
    wider = [{"Oil": "70.5 °C", "row": i, "batch": "x", **row} for i, row in enumerate(rows)]
    widened = widen_schema(schema, wider)
    assert (widened.sensors, widened.units) == (("head loss", "Oil"), {"Oil": "°C"})


def test_a_format_1_schema_reads_its_fields_as_they_were_named():
    schema = Schema(sensors=("payload.x",), by=("pump",), missing=("off",), own_labels=("1",))
    reading = {"schema": {}, "payload": {"x": 2.5}, "pump": 7, "y": 1}
    got = plainly(read_frame(schema.with_label("y"), [reading]))
    assert (got.values, got.sources, got.labels) == ([[2.5]], ["7"], ["1"])


def test_no_number_reaches_the_classifier_that_it_would_refuse():
    assert MAX_VALUE <= coordinates.MAX_VALUE


def test_the_short_cut_reads_one_dict_as_the_general_reader_does():
    schema = Schema(sensors=("flow", "bar"), categories=("mode",), time="time", by=("pump",))
    sound = {"time": pd.Timestamp("2026-03-01"), "pump": "a", "flow": 1.5, "bar": 4}
    sound |= {"mode": "RUN", "kind": "fine", "note": "n"}
    odd = [*(cell for cells in ODD.values() for cell in cells), np.nan, np.float32(2), 10**400]
    odd += [pd.NA, pd.NaT, pd.Timestamp("2026-03-01T01:00+01:00"), [1], {}, "x" * 300, "true"]
    rows = [sound | {name: cell} for name in [*sound, "__deleted"] for cell in odd]
    rows += [{key: sound[key] for key in sound if key != absent} for absent in sound]

    def read(data):
        batch = read_frame(schema.with_label("kind"), data, ["note"])
        return repr((plainly(batch), batch.refusals, batch.carried, batch.position))

    assert read_single(schema.with_label("kind"), sound, ["note"]) is not None
    assert [read([row]) for row in rows] == [read((row,)) for row in rows]  # a tuple takes no cut


def test_a_name_may_be_numpys_but_not_endless_and_a_list_of_words_is_one_word():
    schema = Schema(sensors=("x",), categories=("flags",), by=("pump",))
    rows = [{"x": 1, "pump": np.int64(7), "flags": ["SYN", "ACK"]}, {"x": 1, "pump": "p" * 201}]
    batch = read_frame(schema, [*rows, {"x": 1, "pump": 7.0, "flags": "(empty)"}])
    assert (batch.sources.tolist(), list(batch.refusals)) == (["7", None, "7"], [1])
    assert batch.categories["flags"].tolist() == ["SYN,ACK", None, None]
