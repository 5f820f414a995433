"""Real programs' layouts, with made-up values, from `bootstrap` to a page and with no options."""

import json

import numpy as np
import pytest

from stream_skel.cli import main

ROWS = 300


def readings(start, fault):
    """(Unix time, ISO time, heat, load). The heat jumps half way if there is a `fault`."""
    rng = np.random.default_rng(start)
    for i, (heat, load) in enumerate(rng.normal([20, 7], 0.5, (ROWS, 2)).round(2).tolist()):
        second = 1_800_000_000 + 10 * (start + i)
        yield second, f"{np.datetime64(second, 's')}Z", heat + 9 * (fault and i > ROWS / 2), load


def home_assistant(rows):
    yield "entity_id,state,last_changed"
    yield from (f"sensor.heat,{heat},{iso}" for _, iso, heat, _ in rows)
    yield from (f"sensor.load,{load},{iso}" for _, iso, _, load in rows)
    yield from (f"binary_sensor.door,off,{iso}" for _, iso, _, _ in rows[::50])


def influx(rows):
    for place, field in enumerate(["heat", "load"], 2):
        yield "#datatype,string,long,dateTime:RFC3339,double,string,string"
        yield ",result,table,_time,_value,_field,_measurement"
        table = place + rows[0][0] % 7
        yield from (f",_result,{table},{row[1]},{row[place]},{field},kiln" for row in rows)
        yield ""


def telegraf_opc_ua(rows):
    for second, _, *values in rows:
        for name, value in zip(["heat", "load"], values, strict=True):
            tags = {"id": f"ns=1;s={name}"}
            yield json.dumps({"fields": {name: value}, "tags": tags, "timestamp": second})


def telegraf_batch(rows):
    metrics = [{"fields": {"heat": r[2], "load": r[3]}, "timestamp": r[0]} for r in rows]
    return (json.dumps({"metrics": metrics[i : i + 10]}) for i in range(0, ROWS, 10))


def debezium(rows):
    for second, _, heat, load in rows:
        after, source = {"id": second, "heat": heat, "load": load}, {"lsn": second**2 % 9973}
        payload = {"after": after, "source": source, "op": "c", "ts_ms": 1000 * second}
        yield json.dumps({"schema": {"type": "struct"}, "payload": payload})


def grafana(rows):
    yield '"Time","heat","load"'
    yield from (f"{iso},{heat:.2f} °C,{load} kW" for _, iso, heat, load in rows)


def labview(rows):
    yield from ["Channels\t2\t\t", "Y_Unit_Label\tC\tkW\t", "***End_of_Header***\t\t\t"]
    yield "X_Value\theat\tload\tComment"
    yield from (f"{i / 50:.2f}\t{heat}\t{load}" for i, (_, _, heat, load) in enumerate(rows))


def zeek(rows):
    yield from ["#separator \\x09", "#unset_field\t-", "#fields\tts\tid.orig_h\tproto\theat\tload"]
    yield "#types\ttime\taddr\tenum\tdouble\tdouble"
    for second, _, heat, load in rows:
        yield f"{second}.5\t192.0.2.{second % 7}\ttcp\t{heat}\t{load if second % 90 else '-'}"
    yield "#close\t2027-01-15-09-00-00"


def campbell(rows):
    yield '"TOA5","Site9","CR1000X","0001","CR1000X.Std.05","CPU:kiln.CR1X","111","Fast"'
    yield from ['"TIMESTAMP","RECORD","heat","load"', '"TS","RN","Deg C","kW"', '"","","Avg","Max"']
    yield from (f'"{iso}",{i},{heat},{load}' for i, (_, iso, heat, load) in enumerate(rows))


def flow_log(rows):
    yield "version start end heat load"
    for second, _, heat, load in rows:
        yield f"2 {second - second**2 % 47} {second + second**2 % 31} {heat} {load}"


@pytest.mark.parametrize(
    "layout",
    [
        home_assistant,
        influx,
        telegraf_opc_ua,
        telegraf_batch,
        debezium,
        grafana,
        labview,
        zeek,
        campbell,
        flow_log,
    ],
)
def test_an_export_pages_for_its_fault_and_for_nothing_else(tmp_path, capsys, layout):
    seed, live, model, events = (str(tmp_path / name) for name in "abcd")
    for name, rows in [("a", readings(0, fault=False)), ("b", readings(ROWS, fault=True))]:
        (tmp_path / name).write_text("\n".join(layout(list(rows))) + "\n", encoding="utf-8")
    assert not main(["bootstrap", seed, "-o", model])
    assert not main(["run", live, "--model", model, "--events", events, "--decisions", "none"])
    assert " 0 refused" in capsys.readouterr().err
    told = map(json.loads, (tmp_path / "d").read_text().splitlines())
    [page] = [event for event in told if event["event"] == "opened"]
    assert [name.rpartition(".")[2] for name in page["features"]] == ["heat"]
    assert layout is labview or page["time"] > "2027-01-15T09:15"
