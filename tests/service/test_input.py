"""Input that users really send, and bad messages, through a real topic."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from stream_skel.readings.messages import MAX_ARRAY
from stream_skel.service.messages import Fields
from stream_skel.simulation import FEATURES
from tests.service.helpers import (
    as_messages,
    bootstrap,
    command,
    learnt,
    readings,
    serve_all,
    told,
    working,
)


def answers(rig):
    return [(d["label"], d["status"], d["novelty"]) for d in rig.values(rig.topics.decisions)]


def by_partition(rig):
    found = {}
    for d in rig.values(rig.topics.decisions):
        found.setdefault(d["partition"], []).append((d["label"], d["status"], d["novelty"]))
    return found


def test_order_of_keys_strange_keys_and_the_spelling_of_missing_change_nothing(rigs, pump):
    plain = readings(300)
    absent = [{k: v for k, v in r.items() if k != FEATURES[n % 5]} for n, r in enumerate(plain)]
    streams = [
        plain,
        [dict(reversed(r.items())) for r in plain],
        [
            r | {"firmware": "2.1", "id": n, "time": "2030-01-01", "é": [{}]}
            for n, r in enumerate(plain)
        ],
        absent,
        [dict.fromkeys(FEATURES) | r for r in absent],
        [dict.fromkeys(FEATURES, float("nan")) | r | {"note": 'a "NaN"'} for r in absent],
    ]
    rig = rigs(pump, len(streams))
    messages = [m for n, stream in enumerate(streams) for m in as_messages(stream, n)]
    serve_all(rig, messages, fields=Fields(carry=("note",)))
    found = by_partition(rig)
    assert found[0] == found[1] == found[2] != found[3] == found[4] == found[5]
    assert len(found[0]) == len(found[3]) == 300
    assert np.mean([a[0] == b[0] for a, b in zip(found[0], found[3], strict=True)]) > 0.9
    assert rig.values(rig.topics.decisions)[-1]["note"] == 'a "NaN"'


GOOD = readings(1)[0]
BAD = [
    (b"not JSON", "not_json", "not JSON"),
    (b"", "not_json", "not JSON"),
    (b'{"flow": 4', "not_json", "not JSON"),
    (b'{"flow": 4, "note": "\xff\xfe"}', "not_json", "UTF-8"),
    (json.dumps(GOOD).encode("utf-16"), "not_json", "UTF-8"),
    (b'{"flow": 4, "note": "\\ud800"}', "not_json", "not JSON"),
    (b'"\\"' * 100_000, "not_json", "not JSON"),
    (None, "tombstone", "no value"),
    (b"NaN", "not_reading", "object"),
    (b"4", "not_reading", "object"),
    ({"other": 1}, "empty", "flow"),
    (dict.fromkeys(FEATURES, float("nan")), "empty", "flow"),
    (GOOD | {"mode": ["idle"]}, "label", "label"),
    (GOOD | {"mode": "x" * 5_000}, "label", "label"),
    (GOOD | {"note": "x" * 800_000}, "too_large", "carried"),
    (b"[" * 200_000, "too_large", "deep"),
    (b'{"flow": 4, "x": ' + b"[" * 600 + b"]" * 600 + b"}", "too_large", "deep"),
    ([GOOD] * (MAX_ARRAY + 1), "too_large", "5,000"),
    (b"\x00" * 1_000_000, "not_json", "valid id"),
]


def test_each_bad_message_gets_one_dead_letter_and_changes_nothing(rigs, pump):
    good = readings(len(BAD) + 1)
    mixed = [m for pair in zip(good, (bad for bad, *_ in BAD), strict=False) for m in pair]
    rig = rigs(pump, 2)
    messages = as_messages(good, 0) + as_messages([*mixed, good[-1]], 1, b"key")
    messages += as_messages([GOOD], 1, b"k" * 500_000)
    worker = serve_all(rig, messages, fields=Fields("mode", ("note",)))
    found = by_partition(rig)
    assert found[0] == found[1] and len(found[0]) == len(good)
    *letters, long_key = rig.values(rig.topics.dead)
    assert [letter["offset"] for letter in letters] == list(range(1, 2 * len(BAD), 2))
    for letter, (_, reason, said) in zip(letters, BAD, strict=True):
        assert letter["reason"] == reason and said in letter["error"], letter["error"]
    assert (letters[0]["message"], letters[0]["cut"], letters[-1]["cut"]) == (
        "not JSON",
        False,
        True,
    )
    for reason, count in Counter(letter["reason"] for letter in [*letters, long_key]).items():
        assert worker.metric("refused_total", reason=reason) == count


def test_a_garbled_sensor_is_reported_at_the_messages_time_and_the_rest_are_judged(rigs, pump):
    rig = rigs(pump)
    for reading in readings(50, pressure="ERR"):
        stamp = 1_700_000_000_000
        rig.producer.send(rig.topics.readings, json.dumps(reading).encode(), timestamp_ms=stamp)
    serve_all(rig)
    assert len(rig.read(rig.topics.decisions)) == 50 and not rig.read(rig.topics.dead)
    (event,) = told(rig, "garbled")
    assert event["time"] == "2023-11-14T22:13:20Z" and "pressure" in event["message"]


def test_a_source_may_be_named_by_a_header_and_is_moved_with_it(rigs, fleet):
    rig = rigs(fleet, 2)
    for at, reading in enumerate(readings(4)):
        headers = [("trace", b"x"), ("pump", b"pump-3")]
        rig.producer.send(rig.topics.readings, json.dumps(reading).encode(), b"k", headers, at % 2)
    serve_all(rig)
    assert learnt(rig) == {"pump-3": 4}


def test_a_flood_of_bad_messages_is_counted_and_barely_logged(rigs, pump, caplog):
    rig = rigs(pump)
    worker = serve_all(rig, as_messages([b"?"] * 25_000 + [[{}] * MAX_ARRAY, GOOD]))
    assert worker.metric("refused_total", reason="not_json") == 25_000
    assert worker.metric("refused_total", reason="empty") == MAX_ARRAY
    assert len(rig.read(rig.topics.decisions)) == 1
    assert 1 <= sum(record.message == "Sent dead letters" for record in caplog.records) < 20


def test_an_array_is_answered_by_one_array_and_its_bad_readings_by_dead_letters(rigs, pump):
    rig, good = rigs(pump, 2), readings(4)
    array = [good[0], {"flow": "?"}, good[1], 7, good[2]]
    serve_all(rig, as_messages(good, 0) + as_messages([array, [], good[3]], 1))
    *singles, answer, last = rig.values(rig.topics.decisions)
    assert [d["index"] for d in answer] == [0, 2, 4]
    assert [d["novelty"] for d in [*answer, last]] == [d["novelty"] for d in singles]
    letters = [(d["index"], d["reason"], d["message"]) for d in rig.values(rig.topics.dead)]
    assert letters == [(1, "empty", '{"flow":"?"}'), (3, "not_reading", "7")]


def test_an_answer_over_the_brokers_limit_comes_as_several_arrays(rigs, pump):
    rig, field = rigs(pump), "a_carried_field_" * 12
    serve_all(rig, as_messages([readings(MAX_ARRAY)]), fields=Fields(carry=(field,)))
    arrays = rig.values(rig.topics.decisions)
    assert len(arrays) > 1
    assert [d["index"] for array in arrays for d in array] == list(range(MAX_ARRAY))


def test_a_reading_is_neither_a_command_nor_a_label_unless_asked(rigs, pump):
    order = {"id": "1", "command": {"command": "rename", "name": "idle", "new_name": "owned"}}
    rig = rigs(pump)
    serve_all(rig, as_messages([order, *readings(50, label="owned", mode="owned", **order)]))
    names = [info.name for info in rig.monitors()[0].models()[None].classes]
    assert sorted(names) == ["boost", "duty", "idle"]


def test_labels_keep_their_types_through_a_restart(rigs, tmp_path):
    rng = np.random.default_rng(0)
    labels = ["a"] * 100 + [7] * 100
    rows = rng.normal(size=(200, 2)) + np.repeat([[0, 0], [20, 0]], 100, axis=0)
    rig = rigs(bootstrap(tmp_path / "model", rows, ["x", "y"], labels))
    fields = Fields("kind")
    serve_all(rig, as_messages([{"x": 0, "y": 40, "kind": True}]), fields=fields)
    serve_all(
        rig, as_messages([{"x": 0, "y": 0}, {"x": 20, "y": 0}, {"x": 0, "y": 40}]), fields=fields
    )
    assert [repr(label) for label, *_ in answers(rig)[1:]] == ["'a'", "7", "True"]


def _degenerate():
    rng = np.random.default_rng(1)
    one = rng.normal(size=(300, 1))
    return {
        "a constant feature": np.c_[one, np.full(300, 5.0)],
        "duplicate columns": np.c_[one, one],
        "one feature": one,
        "identical rows": np.ones((100, 3)),
        "more features than rows": rng.normal(size=(40, 60)),
    }


@pytest.mark.parametrize("shape", _degenerate())
def test_a_degenerate_seed_works_and_a_move_is_novel(rigs, tmp_path, shape):
    rows = _degenerate()[shape]
    columns = [f"v{j}" for j in range(rows.shape[1])]
    rig = rigs(bootstrap(tmp_path / "model", rows, columns))
    moved = rows[0] + np.eye(len(columns))[-1] * 200
    serve_all(rig, as_messages(dict(zip(columns, r, strict=True)) for r in [*rows[:20], moved]))
    *usual, last = answers(rig)
    assert sum(status == "known" for _, status, _ in usual) >= 18
    assert last[1] == "unknown"


def test_units_do_not_matter(rigs, tmp_path):
    rows = np.array([list(r.values()) for r in readings(900, leaks=True)])
    seed = np.array([list(r.values()) for r in readings(600, seed=51)])
    found = []
    for scale, shift in [(1, 0), ([1e-9, 1e9, 1, 1e3, 1], [0, 0, 1e9, 0, 0])]:
        rig = rigs(bootstrap(tmp_path / "model", seed * scale + shift, FEATURES))
        scaled = (dict(zip(FEATURES, r, strict=True)) for r in rows * scale + shift)
        serve_all(rig, as_messages(scaled))
        found.append([answer[:2] for answer in answers(rig)])
    assert found[0] == found[1]


def test_a_stuck_sensor_is_one_proposal_and_one_alert_and_keeps_its_name(rigs, pump):
    stuck = [dict(zip(FEATURES, [200, 0.1, 90, 9, 5], strict=True))]
    rig = rigs(pump)
    serve_all(rig, as_messages(readings(200) + stuck * 3_000))
    kinds = Counter(event["event"] for event in rig.values(rig.topics.events))
    assert (kinds["proposed"], kinds["opened"]) == (1, 1)
    serve_all(rig, as_messages([readings(MAX_ARRAY, seed=n) for n in range(6)] + stuck))
    decisions = rig.values(rig.topics.decisions)
    assert decisions[-1]["label"] == decisions[3_199]["label"] is not None


def test_frozen_and_silent_sensors_show_in_the_metrics(rigs, fleet):
    rig = rigs(fleet)
    frozen = readings(2_000, pump="pump-1", temperature=52.0)
    rig.publish(as_messages(readings(20, pump="pump-0") + frozen))
    with working(rig) as worker:
        worker.wait_for(lambda: worker.metric("readings_total") == 2_020, "the metrics")
        fault = {"source": "pump-1", "feature": "temperature", "fault": "frozen"}
        worker.wait_for(lambda: worker.metric("feature_fault", **fault), "the frozen sensor")
        assert worker.metric("source_last_seen_timestamp_seconds", source="pump-0") > 0
        assert worker.metric("feature_fault", source="pump-0") == 0


def test_a_files_times_and_ids_are_no_features_and_its_missing_marker_holds(rigs, tmp_path):
    rng = random.Random(0)
    lines = [
        f"2030-01-01 00:{n // 60:02}:{n % 60:02},{n},{rng.gauss(0, 1)},{rng.gauss(5, 1)}"
        for n in range(400)
    ]
    seed, model = tmp_path / "seed.csv", tmp_path / "model"
    seed.write_text("\n".join(["time,id,a.b,c", *lines]))
    assert command("bootstrap", seed, "-o", model, "--missing=-9999", "--missing=ERR") == 0
    rig = rigs(model, 3)
    late = {"time": "2099-01-01 00:00:00", "id": 10**9, "a.b": 0.5}
    cells = [None, -9999, "ERR"]
    serve_all(rig, [m for n, c in enumerate(cells) for m in as_messages([late | {"c": c}], n)])
    assert len(set(answers(rig))) == 1 and [a[1] for a in answers(rig)] == ["known"] * 3


def test_telegraf_messages(rigs, tmp_path):
    def telegraf(host, count, seed):
        return [
            {"fields": r, "name": "pump", "tags": {"host": host}, "timestamp": 1_900_000_000 + n}
            for n, r in enumerate(readings(count, seed))
        ]

    seed, model = tmp_path / "seed.jsonl", tmp_path / "model"
    seed.write_text(
        "".join(f"{json.dumps(m)}\n" for m in telegraf("a", 400, 1) + telegraf("b", 400, 2))
    )
    assert command("bootstrap", seed, "--by", "tags.host", "-o", model) == 0
    rig = rigs(model)
    serve_all(rig, as_messages(telegraf("b", 100, 3)), fields=Fields(carry=("timestamp",)))
    decisions = rig.values(rig.topics.decisions)
    assert {d["source"] for d in decisions} == {"b"}
    assert [d["timestamp"] - 1_900_000_000 for d in decisions] == list(range(100))
    assert sum(d["status"] == "known" for d in decisions) > 90


def test_alerting_decisions_only_or_none(rigs, pump):
    found = {}
    for choice in ("all", "alerting", "none"):
        rig = rigs(pump)
        serve_all(rig, as_messages(readings(1_000, leaks=True)), decisions=choice)
        found[choice] = (
            rig.values(rig.topics.decisions),
            [e["message"] for e in rig.values(rig.topics.events)],
        )
    assert found["alerting"][0] == [d for d in found["all"][0] if d["alerting"]] != []
    assert found["none"][0] == []
    assert found["all"][1] == found["alerting"][1] == found["none"][1] != []
