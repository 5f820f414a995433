"""Which fields of a seed become features."""

import base64

import numpy as np
import pandas as pd
import pytest

from stream_skel.errors import SkelError
from stream_skel.files import open_table
from stream_skel.readings import infer_schema, read_frame
from tests.files.reading import plainly
from tests.readings.carriers import save_csv

N = 200
RNG = np.random.default_rng(0)
STEPS, NOISE = np.arange(N), RNG.normal(size=N).round(3)
PORTS = RNG.integers(1024, 65536, N)


def with_sensors(name, values):
    return pd.DataFrame({name: values}).assign(x=lambda f: f.index % 7 + 0.5, y=0.25)


@pytest.fixture(params=["frame", "csv"])
def role(request, tmp_path):
    def role(name, values):
        frame = with_sensors(name, values)
        if request.param == "frame":
            schema = infer_schema(frame)
        else:
            with open_table(save_csv(tmp_path / "seed", frame.to_dict("records"))) as table:
                schema = infer_schema(table)
        roles = dict.fromkeys(schema.sensors, "sensor") | {schema.time: "the time"}
        return (roles | dict.fromkeys(schema.categories, "category") | schema.left_out)[name]

    return role


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("Time (s)", STEPS // 4 / 10, "a timestamp"),
        ("t", STEPS / 50, "a timestamp"),
        ("elapsed", np.sort(NOISE), "a timestamp"),
        ("blob", [base64.b64encode(b"%06d" % port).decode() for port in PORTS], "Debezium"),
        ("hour", STEPS // 20, "part of a timestamp"),
        ("sensorId", STEPS % 3, "an id"),
        ("deviceid", STEPS % 3, "an id"),
        ("__op", ["r"] * N, "change event"),
        ("uid", [f"C{port}x" for port in PORTS], "an id"),
        ("Unnamed: 0", RNG.permutation(N), "a row number"),
        ("anything", 100 + STEPS, "a row number"),
        ("cycle", STEPS // 3, "a row number"),
        ("Class", STEPS % 2, "`label`"),
        ("label", ["good", "bad"] * (N // 2), "`label`"),
        ("detailedlabel", ["-", "Scan"] * (N // 2), "`label`"),
        ("price", [base64.b64encode(bytes([9, i % 9])).decode() for i in STEPS], "Debezium"),
        ("peer", ["192.168.100.200"] * N, "an address"),
        ("peer", [f"fe80::{i % 3}" for i in STEPS], "an address"),
        ("peer", [f"00:11:22:33:44:5{i % 3}" for i in STEPS], "an address"),
        ("peer", [f"10-11-22-33-44-5{i % 3}" for i in STEPS], "an address"),
        ("host", ["gateway"] * N, "`by`"),
        ("kiln", [f"kiln-{i % 2}" for i in STEPS], "`by`"),
        ("batch", [f"B{i // 50}" for i in STEPS], "a note"),
        ("query", [f"www{port}.example" for port in PORTS], "many values"),
        ("plugged in", ["Logged"] + [""] * (N - 1), "rare values"),
        ("Comment", [""] * N, "empty"),
    ],
)
def test_fields_that_measure_nothing_are_left_out_with_a_reason(role, name, values, reason):
    assert reason in role(name, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("when", [f"3/{1 + i % 28}/2024 10:00" for i in STEPS]),
        ("anything", 1_700_000_000_000 + 250 * STEPS),
        ("ts", RNG.permutation(1_700_000_000 + STEPS)),
        ("start", 1_700_000_000 + 3 * STEPS + PORTS % 60),
        ("last_switched", 1_700_000_000 + PORTS),
        ("Date", 45_352 + STEPS / 24),
        ("time", RNG.permutation(45_352 + STEPS / 24)),
        ("anything", 20_260_301_000_000 + STEPS // 4),
        ("__source_ts_ms", 1_700_000_000_000 + 250 * STEPS),
    ],
)
def test_the_time_is_found(role, name, values):
    assert role(name, values) == "the time"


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
        ("humidity", [f"{40 + i % 9}%" for i in STEPS]),
        ("warming", ["warming up"] * 150 + list(NOISE[:50])),
        ("stray", ["oops", *NOISE[1:]]),
        ("broken", ["I/O Timeout"] * N),
        ("late", [""] * 20_000 + list(NOISE) * 5),
        ("spare", [""] * N),
        ("pulse_count", 100 + STEPS),
        ("energy_wh", 1_700_000_000 + 250 * STEPS),
        ("anything", 1_700_000_000 + PORTS.cumsum()),
        ("start", PORTS),
        ("memory_used", 1_700_000_000 + 1000 * STEPS + PORTS),
        ("rpm_port", PORTS),
        ("energy", 20_260_301_000_000 + STEPS // 4),
        ("run time hours", STEPS / 60),
        ("min", STEPS % 7),
        ("hour", STEPS / 7),
        ("cycle", STEPS * 7 % 50),
        ("target", PORTS),
        ("port", NOISE),
        ("state", ["OFF", *PORTS[1:]]),
        ("index", NOISE),
        ("level", ["E1", *NOISE[1:]]),
        ("response_time", 45_000 + NOISE),
        ("level", ["1", "2", "3", "OFF"] * (N // 4)),
        ("state", ["OFF", *NOISE[1:]]),
        ("status", ["ERR", "1", "2", "3"] * (N // 4)),
        ("result", ["failed", *NOISE[1:]]),
        ("count", ["bad", *STEPS[1:] % 9]),
        ("SYN Flag Count", STEPS % 3),
    ],
)
def test_measurements_are_kept_whatever_they_resemble(role, name, values):
    assert role(name, values) == "sensor"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("valve", ["OPEN", "SHUT"] * (N // 2)),
        ("mode", ["RUN"] * N),
        ("mode", [""] * N),
        ("flow.reason", ["timeout"] * N),
        ("fan_mode", ["1", "2", "3", "OFF"] * (N // 4)),
        ("auth_result", ["failed"] * N),
        ("service", [f"s{port}" for port in PORTS]),
        ("id.orig_p", PORTS),
        ("Dst Port", PORTS),
        ("Protocol", [6, 17] * (N // 2)),
        ("tcp.tcp_flags", ["02", "12", "10", "18"] * (N // 4)),
        ("bits", ["02", "12", "10", "1b"] * (N // 4)),
        ("bits", ["0x02", "0x12"] * (N // 2)),
    ],
)
def test_categories(role, name, values):
    assert role(name, values) == "category"


@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("attack_cat", ["-", "scan", "-", "flood"], False),
        ("verdict code", [0, 7, 0, 9], False),
        ("summary", ["good flow", "bad scan", "good flow", "bad flood"], False),
        ("valve", ["OPEN", "SHUT", "OPEN", "SHUT"], True),
        ("fault_lamp", ["on", "on", "off", "off"], True),
    ],
)
def test_a_column_that_only_spells_out_the_label_is_no_feature(name, values, is_feature):
    frame = with_sensors(name, values * 50).assign(verdict=["good", "bad"] * 100)
    schema = infer_schema(frame, label="verdict")
    assert schema.left_out == ({} if is_feature else {name: "spells out the label verdict"})
    assert name in infer_schema(frame, label="verdict", columns=name).features


def test_users_have_the_last_word():
    frame = pd.DataFrame({"id": STEPS, "Temp, C": NOISE, "b": STEPS % 3, "note": "x"})
    assert infer_schema(frame, columns=["ID,b", "Temp, C"]).sensors == ("id", "Temp, C", "b")
    assert infer_schema(frame, columns="note").categories == ("note",)
    assert infer_schema(frame, categories="b").categories == ("b",)
    assert infer_schema(frame, exclude="b").left_out["b"] == "excluded"
    with pytest.raises(SkelError, match=r"no column 'nota'\. Did you mean 'note'"):
        infer_schema(frame, exclude=["nota"])


def test_a_loggers_error_code_is_garbled_unless_the_user_says_what_it_is():
    frame = with_sensors("a", [-9999.9, -9999.9, 1.5])

    def first(**options):
        return plainly(read_frame(infer_schema(frame, **options), frame)).values[0][0]

    assert [first(), first(missing=-9999.9), first(missing="")] == ["garbled", None, -9999.9]


def test_a_field_that_was_empty_in_the_seed_is_not_garbled_by_text():
    schema = infer_schema(with_sensors("spare", ["-"] * 3))
    later = with_sensors("spare", ["Cx12", "2.5"])
    assert [row[0] for row in plainly(read_frame(schema, later)).values] == [None, 2.5]


def test_a_unit_may_change_its_prefix_and_nothing_else():
    schema = infer_schema(with_sensors("power", ["900 W", "950 W", "1.5 kW"]))
    later = with_sensors("power", ["2.5 kW", "7", "80 °C"])
    assert [row[0] for row in plainly(read_frame(schema, later)).values] == [2500, 7, "garbled"]


def test_a_dates_parts_are_left_out_beside_each_other():
    frame = with_sensors("month", [3] * N).assign(hour=STEPS % 24)
    assert infer_schema(frame).sensors == ("x", "y")


@pytest.mark.parametrize("values", [[-999, -999, -900.5], [-999, 1.5, 2.5], [-500, -500, 1.5]])
def test_a_low_value_is_no_error_code_unless_it_is_nines_that_repeat_far_below_the_rest(values):
    assert infer_schema(with_sensors("a", values)).error_codes == {}


def test_only_a_fleet_of_timed_rows_has_subjects():
    frame = with_sensors("peer", [f"10.0.0.{i}" for i in STEPS]).assign(host="a", note="x")
    timed = frame.assign(time=1_700_000_000 + STEPS, query=[f"www{port}" for port in PORTS])
    assert infer_schema(timed, by="host").subjects == ("peer", "query")
    assert infer_schema(timed).subjects == infer_schema(frame, by="host").subjects == ()


def test_a_sensor_whose_every_value_differs_does_not_spell_out_the_label():
    frame = with_sensors("fault_current", NOISE).assign(verdict=["good", "bad"] * 100)
    assert infer_schema(frame, label="verdict").left_out == {}


def test_text_with_numbers_in_unlike_units_is_no_sensor():
    assert infer_schema(with_sensors("size", ["5 kg", "2 m"] * 50)).categories == ("size",)
