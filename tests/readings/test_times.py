import datetime

import pandas as pd
import pytest

from stream_skel.errors import SkelError
from stream_skel.readings import infer_schema, read_frame
from stream_skel.readings.times import TimeFormat, iso, parse_duration, parse_time

NOON = "2026-03-14T12:00:00Z"


def times(cells, **options):
    frame = pd.DataFrame(cells if isinstance(cells, dict) else {"time": cells}).assign(x=1.5)
    return [*map(iso, read_frame(infer_schema(frame, **options), frame).times)]


@pytest.mark.parametrize(
    "cell",
    [
        NOON,
        "2026-03-14 12:00",
        "2026-03-14T13:00:00.000000000+0100",
        "20260314T120000Z",
        "2026/03/14 12:00:00",
        "2026-03-14 12:00:00 UTC",
        "14.03.2026 12:00:00,0",
        "14/03/26 12:00",
        "3/14/2026 12:00:00 PM",
        "14-Mar-2026 12:00:00",
        "Sat, 14 Mar 2026 07:00:00 -0500",
        "March 14, 2026 12:00",
        "14/Mar/2026:13:00:00 +0100",
        "[14/Mar/2026:13:00:00 +0100]",
        "[2026-03-14 12:00:00]",
        "14 Mar 2026 13:00 GMT+0100",
        "Sat Mar 14 2026 13:00:00 GMT+0100 (Central European Standard Time)",
        "Sat Mar 14 13:00:00 GMT+01:00 2026",
        "Sat Mar 14 13:00:00 CET 2026",
        "March 14, 2026 8:00 AM EDT",
        "3/14/2026 7:00:00 AM UTC-5",
        "14.03.2026 17.30.00+05:30",
        "2026-03-14 13:00:00 CET",
        "2026-03-14 13:00:00.000 +0100 CET",
        "2026-03-14 13:00:00 Europe/Berlin",
        "2026-03-14T13:00+01:00[Europe/Berlin]",
        "2026-03-14T12:00:00Z[UTC]",
        20260314120000,
        "202603141200",
        2026031412,
        1_773_489_600,
        "1773489600.0",
        1_773_489_600_000,
        1_773_489_600_000_000,
        1_773_489_600_000_000_000,
        46_095.5,
        datetime.datetime(2026, 3, 14, 12),
        pd.Timestamp("2026-03-14 21:00", tz="Asia/Tokyo"),
    ],
)
def test_each_way_to_write_a_time(cell):
    assert times([cell] * 3) == [NOON] * 3
    assert times([cell, cell, None]) == [NOON, NOON, None]


@pytest.mark.parametrize("form", ["{}", "{} 12:00", "{}T23:59:59Z", "{}T12:00:00.123456789"])
@pytest.mark.parametrize("odd", ["2026-03-15", "2026-02-30", "0001-01-01", "2026-W11-6", ""])
def test_a_column_of_times_reads_as_each_does_alone(form, odd):
    cells = [form.format(day) for day in ("1969-12-31", "2026-03-14", odd)]
    assert TimeFormat().read_all(cells).tolist() == [*map(TimeFormat().read, cells)]


def test_a_date_and_a_time_of_day_in_two_columns():
    assert times({"Date": ["14/03/2026"], "Time": ["12:00:00"]}) == [NOON]


@pytest.mark.parametrize("kind", [list, pd.to_datetime])
def test_a_zone_serves_the_times_that_name_none(kind):
    local = kind(["2026-03-14 13:00", "2026-07-14 14:00"])
    assert times(local, timezone="Europe/Berlin") == [NOON, NOON.replace("03", "07")]
    assert times([NOON], timezone="-05:00") == [NOON]
    assert times({"Date Time, GMT-04:00": ["2026-03-14 08:00"]}) == [NOON]
    with pytest.raises(SkelError, match="no time zone 'Berlin'"):
        times(local, timezone="Berlin")


def test_a_zones_abbreviation_with_several_meanings_is_asked_about():
    cells = ["14 Mar 2026 20:00 CST"]
    with pytest.raises(SkelError, match=r"20:00 CST'.*`timezone`"):
        times(cells, time="time")
    assert times(cells, timezone="Asia/Shanghai") == times(cells, timezone="+08:00") == [NOON]
    twice = ["2026-11-01 01:30 CDT", "2026-11-01 01:30 CST"]
    assert [time[11:16] for time in times(twice, timezone="America/Chicago")] == ["06:30", "07:30"]


def test_the_order_of_a_date_is_taken_from_evidence_and_never_guessed():
    assert times(["01/02/2026 23:59", "02/02/2026 00:00"])[0] == "2026-02-01T23:59:00Z"
    assert times(["01/02/2026 23:59", "01/03/2026 00:00"])[0] == "2026-01-02T23:59:00Z"
    one_day = pd.DataFrame({"time": ["01/02/2026 10:00", "01/02/2026 10:01"], "x": 1.5})
    assert "`date_order=dmy`" in infer_schema(one_day).left_out["time"]
    with pytest.raises(SkelError, match=r"'01/02/2026 10:00'.*`date_order=dmy`"):
        infer_schema(one_day, time="time")
    schema = infer_schema(one_day, date_order="dmy")
    assert iso(read_frame(schema, one_day).times[0]) == "2026-02-01T10:00:00Z"


def test_the_time_of_the_reading_is_preferred_and_another_can_be_named():
    cells = {
        "installed_at": ["2020-01-01"] * 2,
        "due": ["01/02/2027"] * 2,
        "seen": [NOON, "2026-03-15"],
        "t": [0, 1.5],
    }
    assert times(cells)[0] == NOON
    assert times(cells, time="T") == ["1970-01-01T00:00:00Z", "1970-01-01T00:00:01.500Z"]
    with pytest.raises(SkelError, match="cannot be the `time`: it holds 'soon'"):
        times(["soon"], time="time")


@pytest.mark.parametrize(
    "cell",
    [
        "now",
        "",
        "12:00",
        "Mar 14 12:00:00",
        "14 Mar 2026 12h CET",
        "0001-01-01T00:00:00Z",
        1e300,
        10**400,
        True,
        [1],
    ],
    ids=lambda cell: str(cell)[:20],
)
def test_what_is_no_time_is_never_filled_in_from_the_clock(cell):
    assert [*map(iso, TimeFormat().read_all([cell]))] == [None]
    with pytest.raises(SkelError, match="is not a time"):
        parse_time(cell)


def test_durations():
    assert parse_duration("1.5 min") == parse_duration(datetime.timedelta(seconds=90)) == 90_000_000
    for text in ("", "5", "5 months", "-5s"):
        with pytest.raises(SkelError, match="not a duration"):
            parse_duration(text)


def test_dates_alone_and_hours_after_noon():
    assert times([datetime.date(2026, 3, 14)]) == times([20260314]) == ["2026-03-14T00:00:00Z"]
    assert times(["3/14/26 1:05 PM", "3/14/26 12:05 AM"]) == [
        "2026-03-14T13:05:00Z",
        "2026-03-14T00:05:00Z",
    ]
    assert times(["01.02.2026 10:00"]) == ["2026-02-01T10:00:00Z"]
    assert times(["01/02/2026", "02/02/2026"]) == [None, None]


def test_a_time_of_day_joins_only_a_bare_date_even_if_it_is_named():
    assert times({"Date": ["14/03/2026"], "Time": ["12:00:00"]}, time="Time") == [NOON]
    assert times({"time": [NOON], "sunrise": ["06:30"]}) == [NOON]
