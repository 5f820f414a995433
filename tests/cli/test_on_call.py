"""What the engineer knows, and what is worst, through the commands."""

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from tests.cli.running import skel  # noqa: F401
from tests.pipeline.behaviour import office

# ruff: noqa: F811

PUMPS = ["a", "b", "c", "d"]


def pumps(first, last, **changes):
    """A reading a minute from each pump. `changes` are added to the named pumps' heat."""
    rng, count = np.random.default_rng(first), (last - first) * len(PUMPS)
    minutes = pd.to_timedelta(np.arange(first, last).repeat(len(PUMPS)), unit="min")
    frame = pd.DataFrame({"time": pd.Timestamp("2026-01-05") + minutes})
    frame["pump"] = PUMPS * (last - first)
    frame[["heat", "errors", "ambient"]] = rng.normal([60, 20, 10], 1, (count, 3))
    return frame.assign(heat=frame.heat + frame.pump.map(changes).fillna(0))


BOOTSTRAP = "bootstrap seed.csv -o m.skel --by pump"
RUN = "run live.csv --model m.skel -o m.skel"


def test_what_is_known_is_given_changed_and_shown_in_each_decision(skel):
    known = "--inputs ambient --limits heat=-5:62.5 --direction errors=up"
    skel(f"{BOOTSTRAP} {known}", seed=pumps(0, 300))
    assert skel("sensors list --model m.skel --json").lines[0] == [
        {"sensor": "heat", "input": False, "direction": "both", "low": -5, "high": 62.5},
        {"sensor": "errors", "input": False, "direction": "up", "low": None, "high": None},
        {"sensor": "ambient", "input": True, "direction": "both", "low": None, "high": None},
    ]
    live = pumps(300, 305)
    outcome = Monitor.load("m.skel").observe(live, explain=True)
    explained = skel(f"{RUN} --explain", live=live).column("sensors")
    for side in ("actual", "expected", "low", "high"):
        shown = pd.DataFrame(
            [{n: s[side] for n, s in row.items()} for row in explained], dtype=float
        )
        assert np.allclose(
            shown, getattr(outcome, side).replace([np.inf, -np.inf], np.nan), equal_nan=True
        )
    assert explained[0]["heat"]["high"] == 62.5 and "sensors" not in skel(RUN).lines[0]
    skel("sensors set --model m.skel --limits heat=: --direction errors=both --not-inputs ambient")
    settings = Monitor.load("m.skel").settings
    assert not (settings.limits or settings.direction or settings.inputs)
    assert "no sensor" in skel("sensors set --model m.skel --limits haet=:1", status=1).err
    assert "--limits" in skel(f"{BOOTSTRAP} --limits haet=:1", status=1).err


@pytest.mark.parametrize("wrong", ["--limits heat=95", "--limits heat=a:b", "--direction heat"])
def test_a_wrong_form_is_refused_with_an_example(skel, capsys, wrong):
    with pytest.raises(SystemExit):
        skel(f"{BOOTSTRAP} {wrong}")
    assert "write it as" in capsys.readouterr().err


def test_a_silence_is_given_listed_and_taken_back(skel):
    skel(BOOTSTRAP, seed=pumps(0, 300))
    period = "--from 2026-01-05T05:00 --to 2026-01-05T09:00 --model m.skel"
    skel(f"silences add {period} --source a --why overhaul --who ann")
    [silence] = skel("silences list --model m.skel --json").lines[0]
    assert (silence["stop"], silence["who"]) == ("2026-01-05T09:00:00Z", "ann")
    assert "overhaul" in skel("silences list --model m.skel").out
    assert "no silences" in skel("silences list --model m.skel --source b").err
    assert "Alerts opened: 0" in skel(RUN, live=pumps(300, 330, a=30)).err
    skel(f"silences cancel {silence['id']} --model m.skel")
    assert "Alerts opened: 1" in skel(RUN, live=pumps(330, 360, a=30)).err


def test_the_worst_lead_each_list_and_an_incident_is_answered_together_or_alone(skel):
    skel(BOOTSTRAP, seed=pumps(0, 300))
    live = pumps(300, 360, a=7, b=90, c=12)
    skel(RUN, live=live[(live.pump != "d") | (live.index < 20)])
    alerts = skel("alerts list --model m.skel --json").lines[0]
    assert [alert["source"] for alert in alerts] == ["b", "c", "a"]
    incident = alerts[0]["incident"]
    first = skel(f"alerts list --model m.skel --incident {incident}").out.splitlines()[1]
    assert all(word in first for word in ("b/alert-1", "critical", incident, "heat is 1"))
    shown = skel("alerts show b/alert-1 --model m.skel").out
    assert all(word in shown for word in ("critical", incident, "went first", "since 2026"))
    rows = [line.split()[:2] for line in skel("sources list --model m.skel").out.splitlines()[1:]]
    assert [name for name, _ in rows] == ["d", "b", "c", "a"] and rows[0][1] == "silent"

    def answered(words):
        events = skel(f"alerts {words} --model m.skel --json").lines[0]
        return sorted(event["source"] for event in events if event["event"] == "answered")

    assert answered("fault a/alert-1 wear --alone") == ["a"]
    assert answered("close b/alert-1") == ["a", "b", "c"]


def test_the_list_of_alerts_says_what_an_intruder_did(skel):
    monitor = office.watching()
    [page] = office.told(monitor, office.ordinary(34, 36), office.sweep(35, "10.0.1.7"))
    monitor.save("m.skel")
    assert monitor.alert(page["id"]).account.words in skel("alerts list --model m.skel").out


def test_each_list_says_that_the_alert_of_a_source_that_has_gone_is_inactive(skel):
    monitor = office.watching()
    monitor.observe(office.merged(office.ordinary(34, 38), office.sweep(35, "10.0.9.9")))
    monitor.save("m.skel")
    for things in ("alerts", "sources"):
        listed = skel(f"{things} list --model m.skel").out
        assert "inactive" in listed and "critical" not in listed
