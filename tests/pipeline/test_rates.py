"""Strange readings that come far more often than usual, through `Monitor`."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stream_skel import Monitor
from stream_skel.pipeline import commands
from stream_skel.pipeline.rates.likeness import Likeness
from stream_skel.pipeline.rates.strange import Blamed, Strange, describe
from tests.pipeline.flows import SWEEP, TELNET, UPLOAD, events, flows, pages, watching
from tests.pipeline.streams import differences


def sensors(count, seed=0, keep=0.0):
    """Three sensors, in which `keep` of a reading's noise stays in the next."""
    noise = np.random.default_rng([seed, count]).normal(size=(count, 3)) * np.sqrt(1 - keep**2)
    return pd.DataFrame(lfilter([1], [1, -keep], noise, 0), columns=["flow", "pressure", "heat"])


def spiked(table, every=20, size=10):
    return table.assign(pressure=table.pressure + size * (table.index % every == 0))


def labelled(**options):
    seed = [flows(4000).assign(kind="ok"), flows(100, 1, TELNET).assign(kind="break-in")]
    return Monitor.bootstrap(pd.concat(seed), label="kind", normal="ok", **options)


def test_ordinary_traffic_never_pages():
    assert not pages(watching(), flows(100_000, 1))


@pytest.mark.parametrize("share", [1, 0.2, 0.05])
@pytest.mark.parametrize(("attack", "blamed"), [(TELNET, "service"), (UPLOAD, "sent")])
def test_an_attack_pages_once_under_its_proposal_and_resolves(attack, blamed, share):
    monitor, length = watching(), int(100 / share)
    outcome = monitor.observe(pd.concat([flows(length, 2, attack, share), flows(1000, 3)]))
    (page,), (end,) = events(outcome, "opened"), events(outcome, "resolved")
    assert next(iter(page["features"])) == blamed
    assert page["at"]["row"] < length / 3
    assert length - 3 / share < end["at"]["row"] < length + 60 + 15 / share
    assert monitor.alert(page["id"]).label == events(outcome, "proposed")[0]["class"]


def test_a_surge_is_shown_by_a_typical_reading_and_not_by_one_that_came_by_chance():
    attack = [Blamed("sent", 0.5, value, value, 900) for value in (8000, 9000, 9500)]
    readings = [Strange(0, None, 9, [each], None) for each in [Blamed("sent", 1, 2, 2, 9), *attack]]
    assert describe(readings).values == {"sent": (9000, 900)}


def test_a_rare_service_that_comes_far_too_often_pages_though_no_reading_is_strange():
    outcome = watching().observe(flows(2000, 2, SWEEP, 0.05))
    assert (outcome.decisions.status == "known").mean() > 0.97
    (page,) = events(outcome, "opened")
    assert "'ping'" in page["message"] or "'icmp'" in page["message"]


def test_a_scan_pages_though_ordinary_ports_have_a_long_tail():
    rng = np.random.default_rng(0)
    seed, later = (flows(n, 1).assign(port=rng.zipf(1.5, n) % 60_000) for n in (4000, 12_000))
    later.loc[10_000::4, "port"] = rng.integers(1000, 60_000, 500)
    (page,) = pages(Monitor.bootstrap(seed), later)
    assert list(page["features"]) == ["port"]
    assert page["at"]["row"] >= 10_000


def test_a_rare_mode_that_comes_in_runs_does_not():
    def shifts(count, cleaning):
        return sensors(count).assign(mode=np.where(np.arange(count) < cleaning, "CLEAN", "RUN"))

    assert not pages(Monitor.bootstrap(shifts(2000, 40)), shifts(1000, 200))


@pytest.mark.parametrize(
    ("second", "told"), [(UPLOAD, "sent"), (TELNET | {"service": "irc"}, "irc")]
)
def test_a_second_attack_gets_its_own_page(second, told):
    monitor = watching()
    assert len(pages(monitor, flows(2000, 2, TELNET, 0.1))) == 1
    both = pd.concat([flows(1000, 3, TELNET, 0.2), flows(1000, 4, second, 0.2)])
    (page,) = pages(monitor, both.sample(frac=1, random_state=0))
    assert told in page["message"]


def test_a_surge_whose_sensor_comes_to_be_in_trouble_too_does_not_page_again():
    monitor = watching()
    pages(monitor, flows(2000, 2, TELNET, 0.1))
    both = pd.concat([flows(1000, 3, TELNET, 0.2), flows(1000, 5, UPLOAD, 0.2)])
    (page,) = pages(monitor, both.sample(frac=1, random_state=1))
    assert page["sensors"][0]["trouble"] == "rate"


def test_a_named_attack_pages_by_its_rate_or_alone_if_asked():
    lone = [flows(500, 2), flows(1, 3, TELNET), flows(500, 4)]
    assert not pages(labelled(), *lone)
    (page,) = pages(labelled(page_on="break-in"), *lone)
    assert (page["class"], page["at"]["row"]) == ("break-in", 500)
    (page,) = pages(labelled(), flows(1000, 2, TELNET, 0.05))
    assert page["class"] == "break-in"


def test_a_class_that_healthy_readings_are_often_taken_for_does_not_page_for_them():
    seed = [sensors(2000).assign(kind="ok"), spiked(sensors(2000, 1), 1, 3).assign(kind="worn")]
    monitor = Monitor.bootstrap(pd.concat(seed), label="kind", normal="ok")
    outcome = monitor.observe(sensors(5000, 2))
    assert (outcome.decisions.label == "worn").mean() > 0.02
    assert not events(outcome, "opened")


def test_naming_an_open_surge_keeps_it_one_alert():
    monitor = watching()
    (page,) = pages(monitor, flows(1500, 2, TELNET, 0.05))
    monitor.mark_fault(page["id"], "break-in")
    outcome = monitor.observe(flows(2000, 3, TELNET, 0.05))
    assert outcome.decisions.alerting.all()
    assert not events(outcome, "opened")


@pytest.mark.parametrize(("attack", "count"), [(TELNET, 7), (TELNET, 200), (SWEEP, 200)])
def test_what_was_marked_normal_stays_quiet_until_that_is_undone(attack, count):
    monitor = watching()
    page = pages(monitor, flows(count, 2, attack), flows(500, 3))[0]
    monitor.mark_normal(page["id"])
    assert not pages(monitor, flows(count, 4, attack), flows(500, 5))
    assert pages(monitor, flows(100, 6, TELNET | {"service": "irc"}), flows(500, 7))
    monitor.undo(page["id"])
    assert pages(monitor, flows(count, 8, attack))


def test_a_proposal_merged_into_a_healthy_class_does_not_come_back_as_a_rare_word():
    monitor, large = watching(), SWEEP | {"sent": 9000}
    outcome = monitor.observe(pd.concat([flows(1000, 2, large, 0.2), flows(500, 3)]))
    monitor.do(commands.Merge(events(outcome, "proposed")[0]["class"], "class-1"))
    assert not pages(monitor, flows(1000, 4, large, 0.2))


def test_a_closed_surge_is_silent_while_it_lasts_and_pages_when_it_returns():
    monitor = labelled()
    (page,) = pages(monitor, flows(1000, 2, TELNET, 0.05))
    monitor.close(page["id"])
    assert not monitor.observe(flows(1000, 3, TELNET, 0.05)).decisions.alerting.any()
    assert pages(monitor, flows(1000, 4), flows(1000, 5, TELNET, 0.05))


@pytest.mark.parametrize("lasting", [60, "60s"])
def test_a_surge_must_last_as_long_as_asked(lasting):
    def timed(table, day):
        return table.assign(time=pd.date_range(f"2026-03-0{day}", periods=len(table), freq="s"))

    monitor = Monitor.bootstrap(timed(flows(4000), 1), lasting=lasting)
    stream = pd.concat([flows(30, 2, TELNET), flows(970, 3), flows(100, 4, TELNET)])
    (page,) = pages(monitor, timed(stream, 2))
    assert 1050 <= page["at"]["row"] <= 1062


def test_a_surge_does_not_end_because_its_sensor_falls_silent():
    monitor = Monitor.bootstrap(sensors(2000))
    assert pages(monitor, spiked(sensors(1000, 1)))
    assert monitor.observe(sensors(1000, 2).assign(pressure=np.nan)).decisions.alerting.all()
    assert not monitor.observe(sensors(1000, 3)).decisions.alerting.iloc[-1]


def test_where_neighbours_are_alike_spikes_page_and_runs_do_not():
    monitor = Monitor.bootstrap(sensors(3000, keep=0.9))
    assert not pages(monitor, sensors(50_000, 1, keep=0.9))
    assert pages(monitor, spiked(sensors(4000, 2, keep=0.9)))


def test_no_cut_of_the_stream_and_no_restart_changes_anything(tmp_path):
    parts = [flows(900, 2, TELNET, 0.1), flows(400, 3), flows(900, 4, SWEEP, 0.1), flows(400, 5)]
    stream, whole, cut = pd.concat(parts, ignore_index=True), watching(), watching()
    expected = [(e["at"]["row"], e["message"]) for e in whole.observe(stream).events]
    edges = [0, *sorted({*np.random.default_rng(0).integers(1, 2600, 60).tolist()}), len(stream)]
    told = []
    for turn, (start, stop) in enumerate(pairwise(edges)):
        told += [
            (start + e["at"]["row"], e["message"]) for e in cut.observe(stream[start:stop]).events
        ]
        if turn % 10 == 0:
            cut.save(tmp_path / "m.skel")
            cut = Monitor.load(tmp_path / "m.skel")
    assert told == expected
    assert sum("opened" in message for _, message in told) == 2
    # An alert's history has the positions of its rows in their frames.
    assert all(".history." in path for path in differences(cut.parts(), whole.parts()))


@pytest.mark.parametrize("attack", [TELNET, SWEEP])
def test_on_a_shared_model_the_page_says_who(attack):
    def addressed(table, seed):
        hosts = np.random.default_rng(seed).integers(250, size=len(table))
        return table.assign(host=[f"10.0.0.{host}" for host in hosts])

    monitor = Monitor.bootstrap(addressed(flows(4000), 0), by="host", shared=True)
    stream = [addressed(flows(2000, 1), 1), flows(120, 2, attack).assign(host="10.0.9.66")]
    (page,) = pages(monitor, pd.concat(stream).sample(frac=1, random_state=0))
    assert "10.0.9.66" in page["message"]


def test_an_excuse_covers_only_what_was_typical_of_its_surge_and_no_worse():
    def reading(novelty=4.0, **values):
        blamed = [Blamed(name, 1 / len(values), value) for name, value in values.items()]
        return Strange(0, None, novelty, blamed, None)

    likeness = Likeness()
    for each in [reading(sent=80.0), reading(service="irc"), *[reading(sent=90.0)] * 20]:
        likeness.add(each)
    assert likeness.covers(reading(sent=85.0))
    unlike = [reading(9.0, sent=85.0), reading(service="irc"), reading(sent=85.0, received=1.0)]
    assert not any(map(likeness.covers, unlike))
