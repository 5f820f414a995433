"""`Monitor` as a Python user meets it."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from stream_skel import Monitor, SkelError, SkeletonClassifier
from tests.pipeline.streams import (
    LEAK,
    SENSORS,
    clock,
    differences,
    fleet,
    joined,
    leak_pages,
    name_leak,
    names,
    noise,
    pages,
    single,
    told,
)

COLUMNS = ["label", "status", "novelty", "alerting"]


def test_every_kind_of_input_gives_the_same_decisions_in_its_own_kind():
    live = joined(noise(50, 1), noise(50, 2, LEAK)).set_axis([7] * 100)
    from_pandas = single().observe(live)
    from_polars = single().observe(pl.from_pandas(live))
    monitor = single()
    one_by_one = [monitor.observe_one(row).decision for row in live.to_dict("records")]

    assert list(from_pandas.decisions) == from_polars.decisions.columns == COLUMNS
    assert from_pandas.decisions.index.equals(live.index)
    assert list(from_pandas.decisions.itertuples(index=False, name=None)) == one_by_one
    assert from_polars.decisions.rows() == one_by_one
    assert from_polars.events == from_pandas.events
    assert told(from_pandas, "opened")[0]["at"]["row"] in range(50, 70)


def test_a_refused_row_keeps_its_place_and_changes_nothing():
    monitor = fleet()
    before = monitor.parts()
    live = noise(3, pump=["a", None, "x" * 300])
    live.loc[0, SENSORS] = np.nan

    outcome = monitor.observe(live)

    assert outcome.decisions.status.tolist() == ["refused"] * 3
    assert "flow" in outcome.refusals[0]
    assert not differences(monitor.parts(), before)


@pytest.mark.parametrize("make", [single, fleet])
def test_an_empty_frame_is_answered(make):
    outcome = make().observe(noise(0, pump="a"))
    assert (outcome.decisions.shape, outcome.events) == ((0, 4), [])


def test_labels_are_read_only_where_they_are_named():
    seed = noise(300, mode="ok")
    monitor, live = Monitor.bootstrap(seed, label="mode"), noise(50, 1, LEAK, mode="leak")

    assert not told(monitor.observe(live), "added", "labelled")
    assert told(monitor.observe(live, label="mode"), "added", "labelled")
    with pytest.raises(SkelError, match="mdoe"):
        monitor.observe(live, label="mdoe")


def test_labels_past_the_cap_on_classes_are_refused_one_by_one():
    count = SkeletonClassifier().max_classes + 20
    labels = [f"id-{i}" for i in range(count)] + ["id-0"]

    outcome = single().observe(noise(count + 1, y=labels), label="y")

    assert list(outcome.refusals) == list(range(count - 21, count))


def test_events_alerts_and_classes_say_when_and_events_carry_fields():
    monitor = single(timed=True)

    outcome = monitor.observe(noise(100, 1, LEAK, time=clock(100), site="north"), carry="site")

    (page,) = told(outcome, "opened")
    when = f"2026-03-01T00:00:{page['at']['row']:02}Z"
    assert (page["time"], page["carried"]) == (when, {"site": "north"})
    assert monitor.alerts[0].opened.time == when
    assert monitor.classes()[-1]["last_time"] == "2026-03-01T00:01:39Z"
    assert monitor.sources[0].last_seen == "2026-03-01T00:01:39Z"


def test_wild_times_change_no_decision():
    live = joined(noise(300, 1), noise(100, 2, LEAK), noise(300, 3)).assign(pump="a")
    wild = ["2026-03-01", "2026-03-01", "2025-01-01", "9999-01-01", None, "soon", "2031-05-05"]

    def decided(times):
        return fleet(timed=True).observe(live.assign(time=times)).decisions

    assert decided(np.resize(np.array(wild, object), 700)).equals(decided(clock(700)))


@pytest.mark.parametrize(("lasting", "step"), [(60, "s"), ("1m", "s"), ("10m", "10s")])
def test_trouble_pages_only_once_it_has_lasted(lasting, step):
    live = joined(noise(40, 1, LEAK), noise(300, 2), noise(100, 3, LEAK))

    outcome = single(timed=True, lasting=lasting).observe(live.assign(time=clock(440, step=step)))

    (page,) = told(outcome, "opened")
    assert 340 + 55 <= page["at"]["row"] <= 340 + 70


def test_a_gap_or_a_wrong_time_does_not_make_trouble_last():
    times = clock(30).to_series(index=range(30))
    times[10], times[20] = pd.Timestamp("2030-01-01", tz="UTC"), times[0] - pd.Timedelta(days=9)

    assert not pages(single(timed=True, lasting="5m").observe(noise(30, 1, LEAK, time=times)))


def test_eagerness_moves_the_size_at_which_a_ramp_pages():
    def paged_at(eagerness):
        ramp = noise(3_000, 1, np.linspace(0, 15, 3_000)[:, None] * [1, 0, 0])
        return told(single(eagerness=eagerness).observe(ramp), "opened")[0]["at"]["row"]

    assert paged_at(3.0) < paged_at(1.0) < paged_at(0.6)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"eagerness": 0}, "`eagerness` is 0"),
        ({"eagerness": "high"}, "`eagerness` is 'high'"),
        ({"lasting": "soon"}, "not a duration"),
        ({"lasting": True}, "not a duration"),
        ({"lasting": 0}, "`lasting` is 0"),
        ({"warmup": 3}, "`warmup` is 3"),
        ({"shared": True}, "with `by`"),
        ({"normal": ["a", "b"]}, "with `label`"),
        ({"by": "pmup"}, "pmup"),
        ({"leave_out": ["2026-03-01/2026-03-02"]}, "with `time`"),
        ({"leave_out": ["2026-03-01"]}, "not a period"),
    ],
)
def test_an_error_names_the_argument_and_no_flag(options, complaint):
    with pytest.raises(SkelError, match=re.escape(complaint)) as raised:
        Monitor.bootstrap(noise(100), **options)
    assert "--" not in str(raised.value)


def test_an_unknown_option_is_a_type_error():
    with pytest.raises(TypeError, match="eagernes"):
        Monitor.bootstrap(noise(100), eagernes=2)


def test_the_summary_says_how_every_feature_is_treated():
    seed = noise(600, mode=["RUN", "STOP"] * 300, energy=np.arange(600) + noise(600, 1).flow / 9)
    seed.loc[77, "flow"] = 65535

    lines = Monitor.bootstrap(seed.assign(time=clock(600))).summary.lines

    titled = dict(lines)
    treated = [text.partition(":") for title, text in lines if title in ("Treated as", "")]
    assert sorted(", ".join(t[0] for t in treated).split(", ")) == sorted(seed)
    assert "meter" in next(text for features, _, text in treated if features == "energy")
    assert (titled["Time"], "flow in row 77" in titled["Distrusted"]) == ("time", True)


@pytest.mark.parametrize("leave_out", [[], [("2026-03-01T00:05", "2026-03-01T00:09:59")]])
def test_a_period_that_is_left_out_of_a_seed_is_not_learnt(leave_out):
    seed = joined(noise(300), noise(300, 1, LEAK), noise(300, 2)).assign(time=clock(900))

    monitor = Monitor.bootstrap(seed, leave_out=leave_out)

    assert monitor.summary.readings == 900 - 300 * len(leave_out)
    assert len(leak_pages(monitor)) == len(leave_out)


def test_a_compound_key_tells_namesakes_apart():
    seed = joined(noise(200, site="north", pump="1"), noise(200, 1, 50, site="south", pump="1"))

    monitor = Monitor.bootstrap(seed, by=["site", "pump"])

    assert names(monitor) == ["north/1", "south/1"]
    assert pages(monitor.observe(noise(50, 2, site="south", pump="1"))) == [("south/1", None)]
    monitor.retire(("south", 1))
    assert names(monitor) == ["north/1"]


def test_a_new_bootstrap_inherits_faults_past_alerts_and_answers():
    old = fleet()
    named = name_leak(old, pump="a")
    cleaning = joined(noise(15, 1, (0, 12, 0)), noise(500, 2)).assign(pump="a")
    old.mark_normal(told(old.observe(cleaning), "opened")[0]["id"])
    seed = joined(noise(500, 3, pump="a", oil=1.0), noise(500, 4, 9, pump="c", oil=1.0))

    new = Monitor.bootstrap(seed, by="pump", inherit=old)

    assert new.alert(named).answer.name == "leak"
    assert not pages(new.observe(cleaning))
    assert leak_pages(new, 9, pump="c") == leak_pages(new, pump="a") == ["leak"]
    assert len({alert.id for alert in new.alerts}) == len(new.alerts) == 4


def test_a_pickled_monitor_goes_on_alike():
    monitor = fleet()
    name_leak(monitor, pump="a")
    copy, live = pickle.loads(pickle.dumps(monitor)), noise(200, 1, LEAK, pump=["a", "z"] * 100)

    assert copy.observe(live).events == monitor.observe(live).events
    assert not differences(copy.parts(), monitor.parts())


def test_threads_leave_what_one_thread_would(tmp_path):
    def work(monitor, pump):
        for seed in range(20):
            monitor.observe(noise(25, seed, 15 * (seed > 9), pump=pump))
            assert len(monitor.sources) == 4
            if seed % 10 == 0:
                monitor.save(tmp_path / "m")

    threaded, plain = fleet((0, 0, 0, 0)), fleet((0, 0, 0, 0))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [threaded] * 4, "abcd"))
    assert names(Monitor.load(tmp_path / "m")) == list("abcd")
    for pump in "abcd":
        work(plain, pump)

    # The library has the signature of whichever source met the trouble first.
    unequal = differences(threaded.parts(), plain.parts())
    assert all(place.startswith("library.unnamed") for place in unequal)


def test_saving_never_undoes_what_another_saved_meanwhile(tmp_path):
    path = tmp_path / "m"
    single().save(path)
    first, second = Monitor.load(path), Monitor.load(path)
    name_leak(first)
    first.save(path)

    with pytest.raises(SkelError, match="has changed since"):
        second.save(path)

    first.save(path)
    assert [fault.name for fault in Monitor.load(path).faults] == ["leak"]
    assert list(tmp_path.iterdir()) == [path]


def test_one_program_may_save_its_monitors_over_one_name(tmp_path):
    first, second = single(), fleet()
    for monitor in (first, second, first):
        monitor.save(tmp_path / "m")

    twin = Monitor.load(tmp_path / "m")
    for monitor in (first, twin):
        monitor.observe(noise(5))
        monitor.save(tmp_path / "m")

    assert Monitor.load(tmp_path / "m").sources[0].readings == 5
