import base64
import json
import random
import re

import pytest

from stream_skel.readings import (
    Schema,
    documents_of,
    infer_schema,
    messages,
    read_frame,
    read_messages,
)
from stream_skel.readings.times import iso
from tests.files.reading import plainly
from tests.readings.carriers import from_file, from_messages, message, save_json_lines

SCHEMA = Schema(sensors=("flow", "bar"), by=("pump",))
ROWS = [{"pump": "a", "flow": i + 0.5, "bar": 4.25} for i in range(6)]
VALUES = [[row["flow"], row["bar"]] for row in ROWS]


def change(row):
    return {"before": ROWS[0], "after": row, "source": {"lsn": 77}, "op": "u"}


def unscaled(number):
    return base64.b64encode(round(100 * number).to_bytes(2, signed=True)).decode()


def with_decimals(row):
    """As Debezium writes a NUMERIC(6, 2) and a NUMERIC by default."""
    bar = {"field": "bar", "name": "org.apache.kafka.connect.data.Decimal"}
    fields = [bar | {"type": "bytes", "parameters": {"scale": "2"}}]
    after = row | {
        "bar": unscaled(row["bar"]),
        "flow": {"scale": 2, "value": unscaled(row["flow"])},
    }
    return {"schema": {"fields": [{"field": "after", "fields": fields}]}, "payload": change(after)}


SHAPES = {
    "decimals": lambda rows: [*map(with_decimals, rows)],
    "flattened changes": lambda rows: [
        row | {"flow": {"scale": 2, "value": unscaled(row["flow"])}, "__deleted": "false"}
        for row in rows
    ],
    "array": lambda rows: [rows],
    "connect": lambda rows: [{"schema": {"version": 1}, "payload": row} for row in rows],
    "change events": lambda rows: [*map(change, rows)],
    "both": lambda rows: [{"schema": {}, "payload": change(row)} for row in rows],
    "JSON as text": lambda rows: [change(json.dumps(row)) for row in rows],
    "batch": lambda rows: [{"metrics": rows[:3]}, {"metrics": rows[3:]}],
    "source around a batch": lambda rows: [
        {"pump": "a", "body": {"samples": [{"flow": r["flow"], "bar": r["bar"]} for r in rows]}}
    ],
    "source beside a nested batch": lambda rows: [
        {"body": {"pump": "a", "samples": [{"flow": r["flow"], "bar": r["bar"]} for r in rows]}}
    ],
    "a list beside the numbers": lambda rows: [row | {"spectrum": [1, 2, 3]} for row in rows],
    "a list of no readings": lambda rows: [row | {"alarms": [{"code": 3}]} for row in rows],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_readings_are_found_in_each_shape_for_files_and_topics_alike(tmp_path, shape):
    documents = SHAPES[shape](ROWS)
    sent = [*map(message, documents)]
    own = infer_schema(documents_of(sent), by="pump")
    assert own.features == SCHEMA.features
    for schema in (own, SCHEMA):
        [in_file] = from_file(schema, save_json_lines(tmp_path / "rows", documents))
        for got in map(plainly, (in_file, from_messages(schema, sent))):
            assert (got.values, got.sources) == (VALUES, ["a"] * 6)


def test_a_deleted_row_is_neither_learnt_nor_judged(tmp_path):
    rows = [row | {"__deleted": str(i == 2).lower()} for i, row in enumerate(ROWS)]
    assert documents_of(map(message, rows)) == rows[:2] + rows[3:]
    [in_file] = from_file(SCHEMA, save_json_lines(tmp_path / "rows", rows))
    for batch in (in_file, read_frame(SCHEMA, rows), from_messages(SCHEMA, [message(rows)])):
        assert list(batch.refusals) == [2]
        assert "deleted" in batch.refusals[2].message


def test_several_lines_in_a_message_are_an_array():
    lines = "\r\n".join(map(json.dumps, ROWS)).encode() + b"\n"
    [part] = read_messages(SCHEMA, [message(ROWS[0]), message(lines)])
    assert plainly(part.batch).values == VALUES[:1] + VALUES
    assert (part.arrays, part.owners.tolist()) == ({1: 6}, [0] + [1] * 6)
    assert part.batch.position["index"].tolist() == [0, *range(6)]


@pytest.mark.parametrize(
    ("parts", "source"),
    [
        ({"key": b"k"}, "k"),
        ({"key": b'"k"'}, "k"),
        ({"key": b'{"Pump": 7}'}, "7"),
        ({"key": b'{"schema": {}, "payload": {"pump": "k"}}'}, "k"),
        ({"key": b"k", "headers": [("trace", b"t"), ("pump", b"h")]}, "h"),
        ({"key": b'{"id": 7}'}, None),
        ({"key": (7).to_bytes(8)}, None),
        ({"key": b"\xff"}, None),
        ({}, None),
    ],
)
def test_a_source_that_the_reading_lacks_comes_from_a_header_or_the_key(parts, source):
    batch = from_messages(SCHEMA, [message({"flow": 1.5}, **parts), message(ROWS[0], **parts)])
    assert batch.sources.tolist() == [source, "a"]
    assert [why.reason for why in batch.refusals.values()] == ["source"] * (source is None)


def test_a_seed_from_a_topic_may_have_its_source_in_the_key():
    seed = documents_of([message({"flow": 1.5}, key=b"k"), message(None), message(b"?")], ["pump"])
    assert seed == [{"pump": "k", "flow": 1.5}]


def test_the_messages_timestamp_stands_in_for_a_missing_time():
    sent = [message({"x": 1, "at": 5}, timestamp=9000), message({"x": 1}, timestamp=9000)]
    batch = from_messages(Schema(sensors=("x",), time="at"), [*sent, message({"x": 1})])
    assert [*map(iso, batch.times)] == ["1970-01-01T00:00:05Z", "1970-01-01T00:00:09Z", None]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (message(None), "tombstone"),
        (message(change(None)), "tombstone"),
        (message(ROWS[0] | {"__deleted": "true"}), "tombstone"),
        (message({"schema": {}, "payload": ROWS[0] | {"__deleted": True}}), "tombstone"),
        (message(b""), "not_json"),
        (message(b'{"flow": 1, "note": "\xff"}'), "not_json"),
        (message(7), "not_reading"),
        (message(b"[" * 600 + b"]" * 600), "too_large"),
        (message(ROWS[:1] * 5001), "too_large"),
        (message(ROWS[0], key=b"k" * 4097), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_by_itself(bad, reason):
    [part] = read_messages(SCHEMA, [message(ROWS[0]), bad, message(ROWS[1])])
    assert {row: why.reason for row, why in part.batch.refusals.items()} == {1: reason}
    assert plainly(part.batch).values == [VALUES[0], [None, None], VALUES[1]]


def test_batches_are_bounded_and_lose_no_message(monkeypatch):
    monkeypatch.setattr(messages, "_BATCH_BYTES", 1000)
    sent = [message(ROWS if i % 9 else None) for i in range(50)]
    parts = list(read_messages(SCHEMA, sent))
    assert max(len(part.batch) for part in parts) <= 31
    assert [each for part in parts for each in part.messages] == sent


TOKENS = [
    *b'NaN -Infinity null true " \\ \\ud800 [ ] { } , : [[]] {} "" 1e999 -0 1e100 "2.5"'.split(),
    *(b"9" * 400, b"\xff", "é".encode(), b'"flow"', b'"Flow"', b"%d" % 2**64, b"\n"),
]


def test_the_short_cut_reads_each_message_as_the_general_reader_does(monkeypatch):
    def read(sent):
        [part] = read_messages(SCHEMA.with_label("y"), sent, carry=["note"])
        return repr((plainly(part.batch), part.batch.refusals, part.batch.carried, part.arrays))

    dice, polls = random.Random(0), []
    sound = {**ROWS[0], "y": "fine", "note": "n", "spare": 1}
    for _ in range(1500):
        text = json.dumps(dice.choice([sound, [sound, sound]])).encode()
        parts = [match.span() for match in re.finditer(rb'"[^"]*"|[\d.]+', text)]
        at = dice.randrange(len(text))
        start, end = dice.choice([dice.choice(parts), (at, at + dice.randrange(4))])
        odd = message(text[:start] + dice.choice(TOKENS) + text[end:])
        polls.append(dice.choice([[odd, message(sound)], [message(sound), odd]]))
    quick, values = [*map(read, polls)], [[each.value for each in poll] for poll in polls]
    assert sum(bool(messages.read_flat(v, SCHEMA.sensors, ("pump",))) for v in values) > 150
    monkeypatch.setattr(messages, "read_flat", lambda *_: None)
    assert [*map(read, polls)] == quick


def test_only_a_change_event_is_unwrapped_and_it_lends_its_row_a_time():
    sent = [change({"x": 1}) | {"ts_ms": 5}, change({"x": 2, "ts_ms": 7}) | {"ts_ms": 5}]
    batch = from_messages(Schema(sensors=("x",), time="ts_ms"), [*map(message, sent)])
    assert batch.times.tolist() == [5_000_000, 7_000_000]
    assert plainly(read_frame(SCHEMA, [ROWS[0] | {"after": None}])).values == VALUES[:1]


def test_a_model_of_batches_takes_a_plain_reading_and_a_rare_array_is_no_batch():
    batched = infer_schema([{"metrics": ROWS}], by="pump")
    assert plainly(read_frame(batched, ROWS)).values == VALUES
    assert infer_schema([*ROWS, ROWS[0] | {"past": ROWS * 9}]).batch is None
