import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor, SkelError
from stream_skel.files import open_table
from stream_skel.readings import Refusal, infer_schema, long_form, read_seed, widen_schema
from stream_skel.readings.gathering import as_readings
from tests.files.reading import plainly
from tests.readings.carriers import from_file

START = pd.Timestamp("2026-03-01")


def plant(count, start=0, slip=0.0):
    """Three sensors that follow one load."""
    rng = np.random.default_rng(start)
    values = 50 + rng.normal(0, 10, (count, 1)) + rng.normal(size=(count, 3)) - [0, slip, 0]
    times = START + pd.to_timedelta(start + np.arange(count), "s")
    return pd.DataFrame(values.round(3), columns=["amps", "bar", "flow"]).assign(time=times)


def by_tag(wide, tag="tag", value="value"):
    return wide.melt("time", var_name=tag, value_name=value)


def gathered(rows, **options):
    """`rows` are (second, tag, value), and follow a regular seed."""
    seed = by_tag(plant(20).assign(door="shut"))
    later = [{"time": START + pd.Timedelta(s, "s"), "tag": t, "value": v} for s, t, v in rows]
    return plainly(read_seed(infer_schema(seed, **options), later))


@pytest.mark.parametrize(
    ("tag", "value"), [("TagName", "Value"), ("entity_id", "state"), ("was", "wert")]
)
@pytest.mark.parametrize("order", ["time", "tag"])
def test_long_form_gives_the_readings_of_wide_form(monkeypatch, tag, value, order):
    monkeypatch.setattr("stream_skel.readings.ordering._PART_CELLS", 50)
    wide = plant(100)
    rows = by_tag(wide, tag, value).assign(note="x")
    rows = rows.sort_values("time") if order == "time" else rows
    schema = infer_schema(rows)
    assert schema.sensors == ("amps", "bar", "flow")
    assert plainly(read_seed(schema, rows)) == plainly(read_seed(infer_schema(wide), wide))


def test_the_same_tag_in_two_places_is_two_sensors_or_two_sources():
    rows = pd.concat([by_tag(plant(50)).assign(room=room, quality=192) for room in "AB"])
    assert infer_schema(rows).sensors[:2] == ("A/amps", "A/bar")
    assert infer_schema(rows, by="room").sensors == ("amps", "bar", "flow")


def test_numbers_that_describe_a_value_do_not_hide_long_form():
    rows = by_tag(plant(50), "name")
    rows = rows.assign(alias=rows["name"].str.len(), quality=[192, 192, 64] * 50)
    assert infer_schema(rows).sensors == ("amps", "bar", "flow")


@pytest.mark.parametrize(
    ("tag", "value"),
    [("VarName", "VarValue"), ("topic", "payload"), ("Stelle", "Wert"), ("column2", "column3")],
)
def test_flags_that_never_change_do_not_hide_long_form(tag, value):
    rows = by_tag(plant(50), tag, value).assign(valid=1, retained=False)
    assert infer_schema(rows).sensors == ("amps", "bar", "flow")


def test_tags_may_be_numbers_and_the_value_is_the_fullest_of_its_kind():
    rows = by_tag(plant(50), "tagid", "floatvalue")
    rows["tagid"] = rows["tagid"].map({"amps": 11, "bar": 12, "flow": 13})
    rows.insert(0, "intvalue", [7] + [None] * 149)
    schema = infer_schema(rows)
    assert (schema.long_form.value, schema.sensors) == ("floatvalue", ("11", "12", "13"))


def test_sources_with_one_sensor_that_moves_keep_those_that_do_not():
    rows = by_tag(plant(50), "pump", "speed").assign(tripped=0)
    assert infer_schema(rows).sensors == ("speed", "tripped")


def test_a_tag_that_a_sample_would_miss_is_found():
    rows = by_tag(plant(10_000))
    rows.loc[15_003:15_005, "tag"] = "rare"
    assert "rare" in infer_schema(rows).sensors


def test_one_sensor_beside_its_mode_is_not_long_form_unless_the_user_says_so():
    rows = plant(100)[["time", "amps"]].assign(mode=["RUN", "STOP"] * 50)
    assert infer_schema(rows).features == ("amps", "mode")
    assert infer_schema(rows, tag="mode", value="amps").features == ("RUN", "STOP")


def test_a_voltage_beside_a_tag_is_not_a_value():
    rows = plant(100).rename(columns={"bar": "V"}).assign(tag=["P-1", "P-2"] * 50)
    assert infer_schema(rows).sensors == ("amps", "V", "flow")


def test_too_many_tags_are_refused_with_a_way_out(monkeypatch):
    monkeypatch.setattr(long_form, "MAX_TAGS", 2)
    with pytest.raises(SkelError, match=r"3 sensors, over the limit of 2.*`by`"):
        infer_schema(by_tag(plant(50)))


def test_a_lost_row_does_not_put_later_readings_out_of_step():
    rows = [(0, "bar", 1), (0, "flow", 2), (1, "Amps", 3), (1, "bar", "Bad"), (1, "flow", 5)]
    assert gathered(rows).values == [[None, 1, 2], [3, "garbled", 5]]


def test_no_value_and_no_brief_state_is_lost():
    rows = [(0, "amps", 1), (0, "door", "open"), (0, "door", "shut"), (0, "bar", 2), (0, "bar", 3)]
    got = gathered([*rows, (5, "amps", 4)])
    assert got.values == [[1, None, None], [None, 2, None], [None, 3, None]]
    assert got.words == {"door": ["open", "shut", "shut"]}


def test_a_broken_relation_pages_and_each_row_gets_its_decision_across_a_restart(tmp_path):
    whole = Monitor.bootstrap(by_tag(plant(1000)))
    whole.save(tmp_path / "model")
    rows = by_tag(pd.concat([plant(100, 1000), plant(100, 1100, slip=12)]))
    outcome = whole.observe(rows)
    [page] = [event for event in outcome.events if event["event"] == "opened"]
    assert next(iter(page["features"])) == "bar"
    alerting = outcome.decisions["alerting"].to_numpy().reshape(3, 200)
    assert not alerting[:, :100].any()
    assert alerting[:, 150:].all()

    in_order = rows.sort_values("time", kind="stable")
    with Monitor.editing(tmp_path / "model") as first:
        first.observe(in_order[:301])
    second = Monitor.load(tmp_path / "model")
    second.observe(in_order[301:])
    assert second.parts().keys() == whole.parts().keys()
    more = by_tag(plant(5, 1200))
    assert second.observe(more).decisions.equals(whole.observe(more).decisions)


def test_a_file_that_is_sorted_by_tag_is_read_in_order_of_time(tmp_path):
    by_tag(plant(100)).to_csv(tmp_path / "rows", index=False)
    with open_table(tmp_path / "rows") as table:
        [batch] = table.batches(infer_schema(table))
    assert batch.position["row"][:4].tolist() == [0, 100, 200, 1]
    assert (batch.lines == batch.position["row"] + 2).all()


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_such_a_file_is_also_published_in_order_of_time_and_a_wide_one_as_it_is(tmp_path, suffix):
    def published(frame):
        path = tmp_path / "rows"
        if suffix == "csv":
            text = frame.to_csv(index=False)
        else:
            text = frame.to_json(orient="records", lines=True, date_format="iso")
        path.write_text(text + "a broken line\n")
        with open_table(path, live=True) as table:
            parts = list(table.records())
        rows = [row for part in parts for row in part.items]
        assert sum(isinstance(row, Refusal) for row in rows) == 1
        return [row for row in rows if isinstance(row, dict)]

    wide = plant(100)
    values = wide.drop(columns="time").to_numpy().ravel().tolist()
    assert [row["value"] for row in published(by_tag(wide))] == values
    assert [row["bar"] for row in published(wide[::-1])] == wide["bar"].tolist()[::-1]


@pytest.mark.parametrize("beat", ["7min", "1h"])
@pytest.mark.parametrize("order", ["by tag", "by time", "newest first"])
def test_the_hour_that_autumn_repeats_is_read_as_two_hours(tmp_path, beat, order):
    true = pd.date_range("2026-10-24 22:00", periods=50, freq=beat, tz="UTC")
    wide = plant(50).assign(time=true)
    rows = by_tag(wide)
    rows = {"by tag": rows, "by time": rows.sort_values("time"), "newest first": rows[::-1]}[order]
    rows = rows.assign(time=rows["time"].dt.tz_convert("Europe/Berlin").dt.tz_localize(None))
    schema, expected = (
        infer_schema(rows, timezone="Europe/Berlin"),
        read_seed(infer_schema(wide), wide),
    )
    assert plainly(read_seed(schema, rows)) == plainly(expected)
    rows.to_csv(tmp_path / "rows", index=False)
    assert plainly(as_readings(schema, from_file(schema, tmp_path / "rows"))) == plainly(expected)


def test_times_with_offsets_stay_as_they_are_in_the_hour_that_autumn_repeats():
    wide = plant(50).assign(
        time=pd.date_range("2026-10-24 23:00", periods=50, freq="7min", tz="UTC")
    )
    rows = by_tag(pd.concat([wide[:12], wide[11:]]))  # one reading was sent twice
    zoned, plain = (infer_schema(rows, timezone=zone) for zone in ("Europe/Berlin", None))
    assert plainly(read_seed(zoned, rows)) == plainly(read_seed(plain, rows))


def test_sensors_that_never_share_a_time_are_still_told_apart():
    rows = pd.concat([by_tag(plant(50)).assign(room=room, status="ok") for room in "AB"])
    rows = rows.assign(
        time=START + pd.to_timedelta(np.arange(300), "s"), status=["ok", "old"] * 150
    )
    assert infer_schema(rows).sensors[:2] == ("A/amps", "A/bar")
    assert infer_schema(rows.rename(columns={"tag": "was"}), by="room").sensors[0] == "amps"


def test_other_numbers_beside_a_tag_and_its_value_are_left_out_unless_they_are_chosen():
    rows = by_tag(plant(50)).assign(delay=np.arange(150) % 7 / 3)
    assert infer_schema(rows).left_out == {"delay": "describes the row's value"}
    assert infer_schema(rows, columns="value,delay").sensors == ("value", "delay")
    assert infer_schema(rows, exclude="tag").sensors == ("value", "delay")


def test_long_form_needs_its_time_and_so_asks_about_a_doubtful_date():
    rows = by_tag(plant(50), "was", "wert")
    with pytest.raises(SkelError, match="date_order"):
        infer_schema(rows.assign(time=rows["time"].dt.strftime("%d/%m/%Y %H:%M:%S")))


def test_a_tag_is_a_sensor_whatever_its_name_and_a_new_one_widens_the_schema():
    schema = infer_schema(by_tag(plant(50)))
    wider = widen_schema(schema, by_tag(plant(50).assign(count=np.arange(50), door="shut")))
    assert wider.features == ("amps", "bar", "flow", "count")


def test_a_tags_usual_step_is_that_of_one_source():
    one = by_tag(plant(50))
    rows = pd.concat(
        [one.assign(room="A"), one.assign(room="B", time=one["time"] + pd.Timedelta("0.1s"))]
    )
    assert infer_schema(rows, by="room").long_form.span == 900_000


def test_a_payload_is_the_value_beside_a_tag_even_if_several_columns_hold_values():
    rows = by_tag(plant(50), value="payload").assign(reading=[7.5, 1.5] + [None] * 148)
    assert infer_schema(rows).sensors == ("amps", "bar", "flow")
