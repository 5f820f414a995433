"""`backtest`, and the steps that it and the bootstrap's summary say will page."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stream_skel import Monitor
from stream_skel.console import backtest
from tests.cli.running import skel  # noqa: F401

# ruff: noqa: F811

SEED = 3_000


def machine(n, seed=0):
    """It stops now and then. Its tank wanders, and its meter counts."""
    rng = np.random.default_rng(seed)

    def noise(memory):
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=n))

    load, is_on = noise(0.95), np.arange(n) // 170 % 3 > 0
    return pd.DataFrame(
        {
            "time": pd.date_range("2026-01-01", periods=n, freq="min"),
            "flow": is_on * (40 + 3 * load) + 0.3 * noise(0.5),
            "amps": is_on * (12 + load) + 0.1 * noise(0.3),
            "tank": 50 + 0.1 * rng.normal(size=n).cumsum(),
            "kwh": (10 + noise(0.5)).cumsum(),
        }
    )


@pytest.mark.parametrize("options", [{}, {"eagerness": 2, "lasting": "2h"}], ids=["usual", "slow"])
def test_the_steps_of_the_summary_page_in_later_readings_and_a_quarter_of_them_does_not(options):
    frame = machine(6_000)
    monitor = Monitor.bootstrap(frame[:SEED], **options)
    summary = str(monitor.summary)
    within = int(re.search(r"within (\d+) readings", summary)[1])
    steps = re.findall(r"(\w+): (\+\S+) or (-\S+)", summary)
    assert [name for name, *_ in steps] == ["flow", "amps", "tank", "kwh"]
    paged = {1: [], 0.25: []}
    for start in range(SEED, 5_500, 500):
        monitor.observe(frame[start : start + 300])
        parts, later = monitor.parts(), frame[start + 300 : start + 300 + within]
        for name, step, share in [
            (n, float(s), q) for n, *both in steps for s in both for q in paged
        ]:
            change = share * step * (np.arange(1, within + 1) if name == "kwh" else 1)
            events = Monitor(parts).observe(later.assign(**{name: later[name] + change})).events
            paged[share].append(any(event["event"] == "opened" for event in events))
        monitor.observe(frame[start + 300 : start + 500])
    assert np.mean(paged[1]) >= 0.9 and np.mean(paged[0.25]) <= 0.1


def test_a_file_is_drawn_with_the_pages_that_run_gives(skel):
    frame = machine(6_000).rename(columns={"amps": "<b>amps"})
    frame.loc[4_000:4_200, "<b>amps"] += 8
    ran = skel("backtest all.csv -o b.html --seed-rows 3000 --direction flow=down", all=frame)
    page = Path("b.html").read_text()
    summary = skel("bootstrap seed.csv -o m.skel --direction flow=down", seed=frame[:SEED]).err
    told = skel("run live.csv --model m.skel", live=frame[SEED:]).err
    assert "much worse" not in told  # it stops meanwhile, and has a narrower band then
    times = re.findall(r"(\S+Z): alert opened", told)
    count = f"Pages: {len(times)}."
    assert f"Readings: 3,000. {count}" in ran.err
    assert len(times) == 1  # though the machine stops meanwhile
    assert all(time in page for time in times)
    assert page.count("<img") == 4 and "<b>amps" not in page and "<script" not in page
    assert f"Step that pages: {re.search(r'flow: (-.*)', summary)[1]}<" in page
    before = Path("m.skel").read_bytes()
    assert count in skel("backtest live.csv --model m.skel -o b.html --sensor tank").err
    assert Path("b.html").read_text().count("<img") == 1 and Path("m.skel").read_bytes() == before


def test_a_fleet_is_drawn_in_part_with_the_worst_first(skel, monkeypatch):
    monkeypatch.setattr(backtest, "MOST_PICTURES", 2)
    monkeypatch.setattr(backtest, "MOST_ROWS", 3)
    pumps = [machine(1_600, n)[["time", "tank"]].assign(pump=f"p{n}") for n in range(6)]
    pumps[4].loc[np.arange(1_600) // 300 > 3, "tank"] += 500
    fleet = pd.concat([*pumps[:5], pumps[5][:1_300]]).sort_values("time", kind="stable")
    skel("backtest fleet.csv -o b.html --by pump --seed-rows 1000", fleet=fleet)
    page = Path("b.html").read_text()
    assert re.findall(r"<h2><bdi>(\w+)", page) == ["p4", "p5"] and "2 of 6 sources" in page
    assert page.count('<th scope="row">') == 3 and "p5: has sent nothing" in page


def test_a_storm_of_pages_is_shaded_in_few_spans():
    pages = [backtest.Page(None, start, start + 5) for start in range(0, 50_000, 10)]
    late = backtest.Page(None, 90_000)
    assert backtest._spans([*pages, late], np.arange(100_000)) == [(0, 49_995), (90_000, 100_000)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--seed-rows 999", "lower --seed-rows"),
        ("--sensor flwo", "no sensor 'flwo'"),
        ("--model m.skel --eagerness 2", "--eagerness is for a new model"),
        ("-o all.csv", "would overwrite"),
    ],
)
def test_a_mistake_gets_one_message(skel, options, said):
    assert said in skel(f"backtest all.csv -o b.html {options}", status=1, all=machine(400)).err
    assert not Path("b.html").exists()
