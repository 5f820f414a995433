"""`bootstrap`, `run`, `classes` and `rebaseline` on files."""

import json
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import locking
from tests.cli.running import blobs, json_lines, skel  # noqa: F401

# ruff: noqa: F811

FEATURES = ["flow", "pressure", "heat"]
LEAK = (-20, 0, 0)


def pumps(n, seed=0, shift=0):
    return blobs(n, seed, ["ok"], shift).assign(pump=["p1", "p2"] * (n // 2))


@pytest.fixture
def fleet(skel):
    skel("bootstrap seed.csv -o m.skel --label mode --by pump --normal ok", seed=pumps(800))
    return skel


@pytest.mark.parametrize("labelled", [True, False])
def test_run_decides_as_a_monitor_in_python_does(skel, labelled):
    seed = blobs(600).round(6)
    live = (
        pd.concat([blobs(500, 1), blobs(900, 2, ["leak"], LEAK)])
        .round(6)
        .sample(frac=1, random_state=0)
    )
    column = "mode" if labelled else None
    monitor = Monitor.bootstrap(seed if labelled else seed[FEATURES], label=column)
    expected = monitor.observe(live, label=column).decisions
    label = "--label mode" if labelled else ""

    skel(f"bootstrap seed.csv -o m.skel {label or '--exclude mode'}", seed=seed)
    ran = skel(f"run live.csv --model m.skel {label}", live=live)

    assert ran.column("label") == [None if pd.isna(name) else name for name in expected.label]
    assert ran.column("status") == expected.status.tolist()
    assert ran.column("novelty") == expected.novelty.tolist()
    assert len(set(ran.column("label")) - {None}) >= 3


def test_a_saved_model_goes_on_where_it_stopped(fleet):
    live = pd.concat([pumps(300, 1), pumps(1_200, 2, LEAK)])
    fleet("run live.csv --model m.skel -o whole.skel", live=live)

    fleet("run live.csv --model m.skel -o m.skel", live=live[:700])
    fleet("run live.csv --model m.skel -o m.skel", live=live[700:])

    assert Path("m.skel").read_bytes() == Path("whole.skel").read_bytes()


def test_events_carried_fields_and_alerting_decisions(fleet):
    live = pd.concat([pumps(100, 1), pumps(24, 2, LEAK)]).assign(site="north", at=1_772_323_200)

    ran = fleet(
        "run live.csv --model m.skel --time at --carry site --decisions alerting --events e.jsonl",
        live=live,
    )

    events = json_lines("e.jsonl")
    assert [(e["event"], e["source"]) for e in events[:2]] == [("opened", "p1"), ("opened", "p2")]
    assert all(
        f"row {e['at']['row']}, 2026-03-01T00:00:00Z: {e['message']}" in ran.err for e in events
    )
    assert events[0]["carried"] == {"site": "north"}
    assert ran.lines[0]["row"] == events[0]["at"]["row"]
    assert {(line["site"], line["alerting"]) for line in ran.lines} == {("north", True)}


def test_the_model_remembers_the_missing_marker(skel):
    skel("bootstrap seed.csv -o m.skel --label mode --missing -9999", seed=blobs(300))

    ran = skel("run live.csv --model m.skel", live=blobs(50, 1).assign(heat=-9999))

    assert ran.column("status").count("known") > 45


def test_the_operator_names_a_fault_and_takes_it_back(fleet):
    fleet("run live.csv --model m.skel -o m.skel", live=pumps(1_200, 2, LEAK))
    on = "--model m.skel --source p1"

    def classes():
        return {c["name"]: c["alert"] for c in fleet(f"classes list {on} --json").lines[0]}

    assert re.search(
        r"p1 and 1 more +new-1 +proposed +yes .* flow -\d", fleet("classes list --model m.skel").out
    )
    assert re.search(
        r"nearest +ok\n(.*\n)+example.*\nflow +-\d\d", fleet(f"classes show new-1 {on}").out
    )
    assert "--source" in fleet("classes accept new-1 --model m.skel", status=1).err
    (event,) = fleet(f"classes accept new-1 --name leak {on} --json").lines[0]
    assert (event["event"], event["class"], event["into"]) == ("accepted", "new-1", "leak")
    fleet(f"classes rename leak drip {on}")
    assert classes() == {"ok": False, "drip": True}
    fleet(f"classes alert drip off {on}")
    assert classes() == {"ok": False, "drip": False}
    fleet("classes forget drip --model m.skel")
    assert classes() == {"ok": False, "new-1": True}
    fleet("classes merge new-1 --into ok --model m.skel --source p2 -o other.skel")
    fleet("classes dismiss new-1 --model m.skel --source p2")
    assert "new-1" not in fleet("classes list --model m.skel --source p2").out


@pytest.mark.parametrize(
    ("line", "quiet"),
    [
        ("rebaseline fresh.csv --model m.skel", {"p1", "p2"}),
        ("rebaseline fresh.csv --model m.skel --source p2", {"p2"}),
        ("rebaseline bare.csv --model m.skel --source p2", {"p2"}),
        ("rebaseline --model m.skel --source p1", {"p1"}),
    ],
)
def test_rebaseline_quietens_the_sources_that_it_names(fleet, line, quiet):
    fresh = pumps(800, 1, LEAK)
    fleet(line, fresh=fresh, bare=fresh.drop(columns="pump"))

    ran = fleet("run live.csv --model m.skel --decisions alerting", live=pumps(2_000, 2, LEAK))

    assert set(ran.column("source")) == {"p1", "p2"} - quiet


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("bootstrap seed.csv -o seed.csv", "would overwrite"),
        ("bootstrap seed.csv -o nowhere/m.skel", "nowhere"),
        ("bootstrap seed.csv -o m.skel --label mode --normal fine", "Choose among 'ok'"),
        ("bootstrap seed.csv -o m.skel --eagerness 0", "--eagerness"),
        ("bootstrap seed.csv -o m.skel --lasting soon", "not a duration"),
        ("bootstrap seed.csv -o m.skel --shared", "with --by"),
        ("bootstrap seed.csv -o m.skel --leave-out 2026-03-01/2026-03-02", "with --time"),
        ("bootstrap seed.csv -o m.skel --inherit seed.csv", "not a stream-skel model"),
        ("sources retire p9 --model m.skel", "no source 'p9'"),
        ("bootstrap seed.csv -o m.skel --warmup 3", "--warmup"),
        ("bootstrap seed.csv -o m.skel --false-alarm-rate 2", "alarm"),
        ("run seed.csv --model seed.csv", "not a stream-skel model"),
        ("run seed.csv --model m.skel --events m.skel", "would overwrite"),
        ("run live.csv --model m.skel", "no column 'pump'"),
        ("run clash.csv --model m.skel --carry status", "its own 'status'"),
        ("run bad.csv --model m.skel -o m.skel", "Every row"),
        ("classes list", "--model"),
        ("rebaseline seed.csv", "--model"),
    ],
)
def test_a_mistake_gets_one_message_and_harms_no_file(fleet, line, complaint):
    before = [Path(name).read_bytes() for name in ("m.skel", "seed.csv")]
    files = {
        "live": blobs(5),
        "clash": pumps(4).assign(status="x"),
        "bad": pumps(2).assign(pump=""),
    }

    ran = fleet(line, status=1, **files)

    assert complaint in ran.err.splitlines()[-1]
    assert [Path(name).read_bytes() for name in ("m.skel", "seed.csv")] == before


def test_standard_input_is_answered_line_by_line_and_shows_in_the_metrics(fleet):
    command = [Path(sys.executable).with_name("stream-skel"), "run", "-", "--model", "m.skel"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*command, "--metrics-port", "0"], text=True, **pipes) as process:
        for row, reading in enumerate(pumps(4).to_dict("records")):
            print(json.dumps(reading), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["row"] == row
        assert any("serve --input -" in line for line in process.stderr)
        address = next(line for line in process.stderr if "/metrics" in line).split()[-1]
        with urllib.request.urlopen(address) as page:
            assert re.search(
                r'stream_skel_readings_total\{[^}]*"known"[^}]*\} [1-4]', page.read().decode()
            )
        process.communicate()
    assert process.returncode == 0


def test_a_change_during_a_run_that_will_save_is_refused_and_a_look_is_not(fleet, monkeypatch):
    monkeypatch.setattr(locking, "PATIENCE_SECONDS", 0.1)
    fleet("run live.csv --model m.skel -o m.skel", live=pumps(200, 2, LEAK))
    accept = "classes accept new-1 --name leak --model m.skel --source p1"
    command = [sys.executable, "-m", "stream_skel", "run", "-", "--model", "m.skel", "-o", "m.skel"]
    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        print(json.dumps(pumps(2).to_dict("records")[0]), file=run.stdin, flush=True)
        run.stdout.readline()

        assert "in use" in fleet(accept, status=1).err
        assert "new-1" in fleet("classes list --model m.skel").out
        run.communicate()

    fleet(accept)
    assert [s["readings"] for s in fleet("sources list --model m.skel --json").lines[0]] == [
        100,  # the alerting one
        101,
    ]
    assert sorted(path.name for path in Path().iterdir()) == ["live.csv", "m.skel", "seed.csv"]


def test_sources_are_listed_and_retired(fleet):
    live = pd.concat([pumps(60, 2, LEAK), pumps(2).assign(pump="p3")])
    fleet("run live.csv --model m.skel -o m.skel", live=live)

    listed = fleet("sources list --model m.skel").out
    retired = fleet("sources retire p1 --model m.skel").err

    assert re.search(r"p1 +own normal +30 +p1/alert-1 \w+ +new-1", listed)
    assert re.search(r"p3 +warming up +2", listed)
    assert re.fullmatch(r"p1: alert .* resolved .*\np1: retired\n", retired)
    assert "p1" not in fleet("sources list --model m.skel").out


def test_by_twice_a_period_left_out_and_inherited_faults(fleet):
    fleet("run live.csv --model m.skel -o m.skel", live=pumps(200, 2, LEAK))
    fleet("alerts fault p1/alert-1 leak --model m.skel")
    times = pd.date_range("2026-03-01", periods=1_200, freq="min")
    seed = pd.concat([pumps(800), pumps(400, 1, LEAK)]).assign(site="north", time=times)
    options = "--by site --by pump --leave-out 2026-03-01T13:20/2026-03-02 --inherit m.skel"

    summary = fleet(f"bootstrap seed.csv -o m.skel --label mode {options}", seed=seed).err
    ran = fleet("run live.csv --model m.skel", live=seed[-100:])

    assert "from 800 readings" in summary
    assert re.search(r"2026-03-01T18:\d\d:00Z: north/p2: alert opened for class 'leak'", ran.err)
