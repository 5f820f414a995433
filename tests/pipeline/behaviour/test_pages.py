"""Intruders whose single flows are ordinary."""

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import lifecycle, routing
from stream_skel.pipeline.alerts.records import Blame
from stream_skel.pipeline.behaviour import model, windows, words
from stream_skel.pipeline.behaviour.conduct import as_readings
from stream_skel.pipeline.behaviour.measures import Measures
from stream_skel.pipeline.behaviour.tuning import TUNING
from tests.pipeline.behaviour import office
from tests.pipeline.behaviour.office import at_random, flows, ordinary, sweep, told, watching

HOST, STRANGER, SITE = "10.0.1.7", "10.0.9.9", office.SITES[0]
ATTACKS = {
    "sweep": sweep(35, HOST),
    "flood": flows(at_random(35, 1, 2000), HOST, SITE),
    "beacon": flows(35 + np.arange(60) / 30, HOST, SITE),
    "rare site": flows(at_random(35, 60, 25), HOST, "203.0.113.9"),
    "upload": flows(at_random(35, 30, 60), HOST, SITE).assign(bytes=5000.0),
    "stranger": sweep(35, STRANGER),
}


def test_ordinary_traffic_pages_nobody():
    assert not told(watching(), ordinary(24, 72))


@pytest.mark.parametrize("attack", ATTACKS.values(), ids=ATTACKS)
def test_an_attack_of_ordinary_flows_pages_once_and_names_its_source(attack):
    [page] = told(watching(), ordinary(32, 40), attack)
    assert page["source"] == attack.host[0]
    assert page["account"]["words"] in page["message"]


def test_an_alert_says_who_did_what_to_whom_and_ends_when_its_source_is_ordinary_again():
    monitor = watching()
    outcome = monitor.observe(live := office.merged(ordinary(32, 42), ATTACKS["sweep"]))
    [alert] = monitor.alerts
    assert alert.account.words.startswith(f"{HOST} reached 2")
    assert "different to in 10 minutes, lately with port 445" in alert.account.words
    assert "; it usually reaches " in alert.account.words
    assert {example["to"] for example in alert.account.examples} <= {*ATTACKS["sweep"].to}
    assert len(alert.account.examples) == 3 and not alert.is_open
    assert set(live.host[outcome.decisions.alerting]) == {HOST}


@pytest.mark.parametrize("host", [HOST, STRANGER])
def test_what_is_ordinary_by_day_pages_at_night(host):
    for hour, pages in [(35, 0), (50, 1)]:
        work = flows(at_random(hour, 120, 110), host, "10.0.0.2", "dns")
        assert len(told(watching(), ordinary(hour - 2, hour + 2), work)) == pages


def test_a_new_source_gets_a_past_of_its_own_in_a_day():
    def pages(*before):
        burst = flows(at_random(59, 90, 130), STRANGER, "10.0.0.2", "dns")
        return told(watching(), ordinary(24, 61), burst, *before)

    [page] = pages(flows(at_random(24, 34 * 60, 150), STRANGER, "10.0.0.2", "dns"))
    assert "it usually sends" in page["message"] and not pages()


def test_an_attack_that_goes_on_never_becomes_its_sources_past():
    monitor = watching()
    assert (
        len(told(monitor, ordinary(24, 84), flows(24 + np.arange(720) / 12, STRANGER, SITE))) == 1
    )
    assert monitor.alerts[0].is_open


def test_the_alert_of_a_source_that_has_gone_is_inactive_until_it_returns():
    monitor = watching()
    [gone] = told(monitor, ordinary(32, 38), ATTACKS["stranger"], kind="inactive")
    assert "sent nothing for an hour" in gone["message"]
    assert monitor.alert(gone["id"]).inactive and monitor.alert(gone["id"]).is_open
    [back] = told(monitor, ordinary(38, 39), sweep(38.5, STRANGER), kind="active")
    assert back["id"] == gone["id"] and not monitor.alert(gone["id"]).inactive


def test_an_answer_of_normal_holds_for_its_source_alone_until_it_is_undone():
    def backups(monitor, day):
        copies = [flows(at_random(day + 2, 20, 200), host, SITE) for host in (HOST, STRANGER)]
        return {
            page["source"]: page["id"] for page in told(monitor, ordinary(day, day + 24), *copies)
        }

    monitor = watching()
    ids = backups(monitor, 24)
    monitor.mark_normal(ids[HOST], alone=True)
    monitor.retire(STRANGER)
    assert backups(monitor, 48).keys() == {STRANGER}
    monitor.undo(ids[HOST])
    assert HOST in backups(monitor, 72)


def test_a_beacon_that_is_called_normal_stays_so_and_hides_no_sweep():
    def polls(start, hours):
        return flows(start + np.arange(60 * hours) / 60, HOST, "203.0.113.7")

    monitor = watching()
    [page] = told(monitor, ordinary(24, 48), polls(34, 14))
    monitor.mark_normal(page["id"], alone=True)
    assert not told(monitor, ordinary(48, 60), polls(48, 12))
    assert told(monitor, polls(60, 1), sweep(60, HOST))


def test_a_second_page_describes_no_event_of_the_first():
    again = flows(at_random(58, 10, 250), HOST, [f"10.0.3.{n}" for n in range(250)], "dns")
    _, page = told(watching(), ordinary(24, 60), sweep(34, HOST), again)
    assert "lately with port 53, service dns" in page["message"]


def test_no_page_comes_at_the_first_ordinary_event_hours_after_a_burst():
    for count in range(10, 40):
        burst = flows(at_random(26, 1, count), STRANGER, SITE)
        assert not any(
            page["time"] > "2026-03-03T03"
            for page in told(watching(), burst, flows(np.array([31.0]), STRANGER, SITE))
        )


def test_no_count_is_expected_below_zero_at_an_hour_that_a_source_was_never_seen():
    counts = [4, 4, 4, 600, 600, 600]
    work = [
        flows(at_random(hour, 60, count), STRANGER, SITE)
        for hour, count in zip([5, 6, 7, 9, 12, 15], counts, strict=True)
    ]
    monitor = office.bootstrap(*work, trust=[STRANGER])
    behaviour, normal = (
        monitor.fleet.shared.behaviour,
        monitor.fleet.shared.conducts[STRANGER].normal,
    )
    normal.process(idle := as_readings(np.zeros((1, len(behaviour.measures.all) + 1))))
    assert idle.expected[0, :-1].min() > -1e-9


def test_a_new_sources_alert_can_still_be_called_normal_once_it_has_a_past():
    def sent(day):
        times = np.r_[at_random(day + 2, 20, 200), at_random(day + 8, 600, 300)]
        return flows(times, STRANGER, SITE)

    monitor = watching()
    [page] = told(monitor, ordinary(24, 72), sent(24))
    assert not monitor.fleet.shared.conducts[STRANGER].normal.pooled
    monitor.mark_normal(page["id"], alone=True)
    assert not told(monitor, ordinary(72, 96), sent(72))


def test_a_named_attack_pages_under_its_name_from_another_source():
    monitor = watching()
    [page] = told(monitor, ordinary(34, 36), ATTACKS["sweep"])
    monitor.mark_fault(page["id"], "sweep")
    monitor.observe(office.merged(ordinary(58, 60), sweep(59, "10.0.1.3")))
    assert {alert.source: alert.label for alert in monitor.alerts}["10.0.1.3"] == "sweep"


def test_logins_are_judged_in_the_same_way():
    rng, count = np.random.default_rng(0), 6000
    users = rng.integers(100, size=count)
    log = pd.DataFrame(
        {
            "time": office.START + pd.to_timedelta(np.sort(rng.uniform(0, 30, count)), "h"),
            "user": [f"user{n}" for n in users],
            "server": [f"srv{n}" for n in (users + rng.integers(3, size=count)) % 100],
            "result": rng.choice(["ok", "failed"], count, p=[0.93, 0.07]),
        }
    )
    monitor = Monitor.bootstrap(log[:4800], by="user", shared=True)
    hopping = log[5000:5060].assign(user="user5", server=[f"srv{n}" for n in range(60)])
    [page] = told(monitor, log[4800:], hopping)
    assert "user5 reached" in page["message"] and "different server" in page["message"]


def test_batches_and_restarts_change_nothing():
    live = office.merged(ordinary(32, 39), ATTACKS["beacon"], ATTACKS["stranger"])
    whole, monitor, parts = watching().observe(live), watching(), []
    for start in range(0, len(live), 331):
        parts.append(monitor.observe(live[start : start + 331]))
        monitor = Monitor(monitor.parts())

    def said(events):
        return [(event["time"], event["message"], event.get("account")) for event in events]

    assert said(event for part in parts for event in part.events) == said(whole.events)
    assert (
        pd.concat(p.decisions for p in parts).alerting.tolist() == whole.decisions.alerting.tolist()
    )


def test_a_flood_of_names_takes_bounded_room_and_hides_no_attack(monkeypatch):
    small = TUNING._replace(most_sources=200, most_values=200, most_pairs=1000)
    monkeypatch.setattr(windows, "TUNING", small)
    for module in (routing, lifecycle.light):
        monkeypatch.setattr(
            module, "TUNING", module.TUNING._replace(most_light=200, sweep_every=100)
        )
    names = [f"172.16.{n // 250}.{n % 250}" for n in range(3000)]
    monitor, flood = watching(), flows(at_random(35, 30, len(names)), names, names)
    [page] = told(monitor, ordinary(34, 36), flood, ATTACKS["sweep"])
    assert page["source"] == HOST and "it usually" in page["message"]
    kept = monitor.fleet.shared.behaviour.windows.to_state()
    assert all(len(kept[table]["keys"]) < 1500 for table in ("sources", "values", "pairs"))


def test_an_attack_of_strange_flows_pages_once_and_hides_no_attack_of_ordinary_ones():
    scan = sweep(33, STRANGER, state="REJ")
    [page] = told(watching(), ordinary(32, 36), scan)
    assert "REJ" in page["message"]
    _, later = told(watching(), ordinary(32, 36), scan, sweep(33.1, STRANGER))
    assert "its behaviour" in later["message"]


@pytest.fixture
def little_room(monkeypatch):
    """For four sources besides the office's twenty."""
    monkeypatch.setattr(model, "TUNING", TUNING._replace(most_pasts=20, most_chains=24))
    monkeypatch.setattr(lifecycle, "BEHAVIOUR", TUNING._replace(crowded=3))


@pytest.mark.usefixtures("little_room")
def test_sources_for_which_there_is_no_room_share_a_page_that_says_so():
    monitor, sweeps = watching(), [sweep(35.1 + n / 20, f"10.0.9.{n}") for n in range(6)]
    *own, crowd = told(monitor, ordinary(34, 36), *sweeps)
    assert len(own) == 4 and crowd["source"] == "*"
    assert "Too many sources" in crowd["message"] and "10.0.9.4 reached" in crowd["message"]
    monitor = Monitor(monitor.parts())
    assert crowd["id"] in {status.name: status.alerts for status in monitor.status()}["*"]
    assert monitor.alert(crowd["id"]).is_open
    assert crowd["id"] in [end["id"] for end in told(monitor, ordinary(36, 39), kind="resolved")]


@pytest.mark.usefixtures("little_room")
def test_the_alerts_of_sources_that_have_gone_give_way_before_an_answer_does():
    def backup(day):
        return flows(at_random(day + 2, 20, 200), HOST, SITE)

    monitor = watching()
    [page] = told(monitor, ordinary(24, 32), backup(24))
    monitor.mark_normal(page["id"], alone=True)
    sweeps = [sweep(33 + 3 * n, f"10.0.9.{n}") for n in range(4)]
    pages = told(monitor, ordinary(32, 52), *sweeps, backup(48))
    assert [page["source"] for page in pages] == [each.host[0] for each in sweeps]


def test_a_rare_service_pages_for_its_one_source_or_else_for_the_fleet():
    def pages(hosts):
        attack = flows(at_random(35, 10, 120), hosts, "10.0.0.2", "ssh")
        return [page["source"] for page in told(Monitor(parts), ordinary(34, 37), attack)]

    hosts = [f"10.0.1.{n % 20}" for n in range(120)]
    parts = office.bootstrap(flows(at_random(8, 600, 120), hosts, "10.0.0.2", "ssh")).parts()
    assert pages(HOST) == [HOST]
    assert pages(hosts) == ["*"]


def test_a_source_that_is_new_at_a_weekend_is_not_paged_for_on_monday():
    saturday, monday = 5 * 24, 7 * 24
    quiet = flows(at_random(saturday, 48 * 60, 120), STRANGER, "10.0.0.2", "dns")
    work = flows(at_random(monday + 8, 600, 500), STRANGER, "10.0.0.2", "dns")
    assert not told(watching(), ordinary(saturday, monday + 18), quiet, work)


def test_work_that_starts_an_hour_early_pages_nobody():
    def shift(start, stop):
        return flows(at_random(start, 60 * (stop - start), 200 * (stop - start)), HOST, SITE)

    monitor = office.bootstrap(shift(8, 18), trust=[HOST])
    assert not told(monitor, ordinary(28, 36), shift(31, 36))


def test_a_page_leads_with_the_most_telling_count_though_another_is_blamed():
    measures = Measures(("to",), {}, (600,), 2)
    blame = Blame("events with rare values in 10 minutes", "level", 1, 50, 0)
    done = words.deeds(measures, np.array([60, 50, 0, 55]), np.array([40, 0, 0, 5]), [blame])
    assert [deed.measure.kind for deed in done] == ["distinct", "rare"]


def test_a_few_huge_events_in_the_seed_hide_no_upload():
    hosts = [f"10.0.1.{n}" for n in range(20)]
    monitor = office.bootstrap(flows(at_random(8, 600, 20), hosts, SITE).assign(bytes=1e7))
    [page] = told(monitor, ordinary(34, 37), ATTACKS["upload"])
    assert "had bytes of at least" in page["message"]


def test_an_attack_that_grows_slowly_for_days_is_not_learnt():
    hours = 24 + 120 * np.sqrt(np.linspace(0, 1, 9000))  # from nothing to 150 an hour
    pages = told(watching(), ordinary(24, 144), flows(hours, HOST, SITE))
    assert [page["source"] for page in pages[:1]] == [HOST]
    assert pd.Timestamp(pages[0]["time"]) < office.START + pd.Timedelta(hours=120)
