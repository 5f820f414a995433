"""JSON Lines and Parquet, and what must be the same in every format."""

import datetime
import json
import random
from decimal import Decimal

import msgspec
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from stream_skel.errors import SkelError
from stream_skel.files import open_table, text
from stream_skel.readings import Schema
from tests.files.reading import read

FORMATS = ["csv", "jsonl", "parquet"]


def save(folder, form, rows):
    path = folder / "readings"
    if form == "jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        writer = pyarrow.csv.write_csv if form == "csv" else pyarrow.parquet.write_table
        writer(pa.Table.from_pylist(rows), path)
    return path


def records(path, text=(), **options):
    with open_table(path, live=True, **options) as table:
        readings = [row for part in table.records(text) for row in part.items]
    return msgspec.json.decode(msgspec.json.encode(readings))


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    ("labels", "spelled"),
    [
        ([1, 2, None], [1, 2, None]),
        ([1.0, 2.5, None], [1, 2.5, None]),
        ([True, False, None], [True, False, None]),
        (["007", "None", "NA"], ["007", "None", None]),
    ],
)
def test_every_format_gives_the_same_batches(tmp_path, form, labels, spelled):
    rows = [
        {"x": [0.5, None, -9.0][i % 3], "on": i % 2 == 0, "y": labels[i % 3], "site": "NA"}
        for i in range(300)
    ]
    got = read(save(tmp_path, form, rows), label="y", source="site", missing=("-9",))
    assert got.values == [[[0.5, None, None][i % 3], 1 - i % 2] for i in range(300)]
    assert (got.labels, got.sources) == (spelled * 100, ["NA"] * 300)


@pytest.mark.parametrize("form", FORMATS)
def test_records_and_carried_columns_keep_their_values(tmp_path, form):
    rows = [{"id": "007", "n": 2**60 + i, "x": 1.5, "gap": None, "note": "None"} for i in range(60)]
    rows[0]["note"] = rows[1]["note"] = rows[2]["note"] = "fine"
    path = save(tmp_path, form, rows)
    assert records(path) == rows
    with open_table(path) as table:
        [batch] = table.batches(Schema(sensors=("x",)), carry=["ID", "n", "x"])
    assert batch.carried == {key: [row[key.lower()] for row in rows] for key in ["ID", "n", "x"]}


def test_records_keep_what_the_service_must_report(write):
    path = write(["a;b;key", "1,5;inf;1.10", "ERR;-999;1.1", "2,5;3,5;1.2"])
    assert records(path, text=["key"], missing=("-999",))[:2] == [
        {"a": 1.5, "b": "inf", "key": "1.10"},
        {"a": "ERR", "b": None, "key": "1.1"},
    ]


def test_a_label_keeps_its_spelling_when_its_type_changes_between_batches(write, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    labels = [1, 1, 1, True, 1.0, "1", "x"]
    path = write([json.dumps({"a": 0.5, "y": label}) for label in labels])
    assert repr(read(path, ["a"], label="y").labels) == "[1, 1, 1, True, 1, 1, 'x']"


def test_a_json_label_may_start_late_but_its_absence_is_pointed_out(write):
    got = read(write(['{"a": 1}'] * 1500 + ['{"a": 1, "y": "x"}']), ["a"], label="y")
    assert got.labels[-2:] == [None, "x"]
    assert ["no 'y' in its first lines" in note for note in got.notes] == [True]


def test_times_that_the_seed_did_not_teach_are_pointed_out(write):
    notes = []
    with open_table(write(["at,x", "01/02/2026,1.5"]), on_note=notes.append) as table:
        [batch] = table.batches(Schema(sensors=("x",), time="at"))
    assert (batch.numbers.tolist(), ["no time in 'at'" in n for n in notes]) == ([[1.5]], [True])


def test_labels_that_differ_by_a_slip_are_pointed_out(write):
    got = read(write(["a,y", "1.5,idle", "2.5,Idle", "3.5,idle"]), label="y")
    assert got.labels == ["idle", "Idle", "idle"]
    assert ["'idle' and 'Idle'" in note for note in got.notes] == [True]


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
def test_dotted_names_reach_into_nested_objects(tmp_path, form):
    rows = [{"fields": {"a.b": 1.5, "c": {"d": 2.5}}, "tags": {"host": "h"}, "e": 7.5}] * 3
    path = save(tmp_path, form, [*rows, {"fields": None, "tags": {"host": "g"}, "e": 1.0}])
    got = read(path, source="tags.host", columns=["fields"])
    assert got.features == ["fields.a.b", "fields.c.d"]
    assert (got.values, got.sources) == ([[1.5, 2.5]] * 3 + [[None, None]], [*"hhhg"])


def test_each_bad_json_line_is_refused_in_its_place(write):
    bad = ['{"a": 1', "7", '{"a": 1, "y": {}}', "[" * 5000]
    bad += ['{"y": "\\ud800"}', '{"a":' * 600 + "1" + "}" * 600]
    fine = ['{"a": "hot"}', '{"a": [1]}', '{"a": "2.5"},', "", "// note", '[{"a": 3}, {"a": 4}]']
    got = read(write(['{"a": 1}', *bad, *fine, '{"a": 1' + "0" * 400 + "}"]), ["a"], label="y")
    assert list(got.refusals) == list(range(2, 8))
    assert [a for [a] in got.values] == [1, *[None] * 6, "garbled", "garbled", 2.5, 3, 4, "garbled"]


def test_parquet_dates_are_the_time_and_are_carried_as_text(tmp_path):
    rows = [{"at": datetime.datetime(2024, 3, 1, 12), "x": 1.5, "wave": [1.0, 2.0]}]
    path = save(tmp_path, "parquet", rows)
    assert (read(path).times, read(path).left_out) == ([1_709_294_400_000_000], {"wave": "a list"})
    assert records(path) == [{"at": "2024-03-01T12:00:00", "x": 1.5, "wave": [1.0, 2.0]}]
    exact = pa.table(
        {"at": pa.array([1], pa.timestamp("ns")), "x": [float("inf")], "y": [Decimal("1.500")]}
    )
    pyarrow.parquet.write_table(exact, path)
    assert records(path) == [{"at": "1970-01-01T00:00:00.000000001", "x": "inf", "y": 1.5}]


@pytest.mark.parametrize("form", FORMATS)
def test_a_damaged_file_is_read_or_explained_and_never_crashes(tmp_path, write, form):
    rows = [{"a": i / 7, "b": -i * i, "y": "ab"[i % 2]} for i in range(60)]
    sound, chance, outcomes = save(tmp_path, form, rows).read_bytes(), random.Random(0), set()
    for _ in range(120):
        data = bytearray(sound[: chance.choice([len(sound)] * 3 + [chance.randrange(1, 40)])])
        for _ in range(chance.randrange(4)):
            place = chance.randrange(min(len(data), chance.choice([30, 10**6])))
            data[place] = chance.choice([*b'\n",;\0 {[', chance.randrange(256)])
        try:
            read(write(bytes(data)), label="y")
            records(write(bytes(data)))
            outcomes.add("read")
        except SkelError:
            outcomes.add("explained")
    assert outcomes == {"read", "explained"}


def test_a_files_batches_are_filled_to_the_size_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("stream_skel.files.text.BLOCK_BYTES", 1000)
    rows = [f"{'1,2' if i == 1500 else i},p{i % 7}" for i in range(2500)]
    path = tmp_path / "fleet.csv"
    path.write_text("\n".join(["a,pump", *rows]))
    with open_table(path) as table:
        batches = list(table.batches(Schema(sensors=("a",), by=("pump",)), size=1000))
    assert [len(batch) // 1000 for batch in batches] == [1, 1, 0]
    sources = [source for batch in batches for source in batch.sources.tolist()]
    assert sources == [None if i == 1500 else f"p{i % 7}" for i in range(2500)]
    assert [batch.lines[row] for batch in batches for row in batch.refusals] == [1502]


def test_a_texts_records_have_numbers_truths_and_gaps(write):
    path = write(["a,b,c,d,id", "-9,TRUE,NA,,0.5", "1,false,2.5,x,1.5"])
    assert records(path, missing=("-9.0",))[0] == {
        "a": None,
        "b": True,
        "c": None,
        "d": None,
        "id": 0.5,
    }


def test_json_in_another_encoding_is_explained_and_a_comment_may_stand_above_json(write):
    with pytest.raises(SkelError, match="`encoding`"):
        read(write('{"é": 1.5}'.encode("cp1252")))
    assert read(write([*["// logger 7", ""] * 3, '{"a": 1.5}'])).values == [[1.5]]


def test_messages_keep_the_spelling_of_what_the_model_takes_as_words(write):
    schema = Schema(sensors=("id",), categories=("gear",), time="at")
    with open_table(write(["at;id;gear", "5,5;1.500;1,10", "6,5;2.500;1,2"])) as table:
        [first, _] = next(table.messages(schema)).items
    assert first == {"at": 5.5, "id": 1500, "gear": "1,10"}
