"""What is wrong now, the worst first, incidents, settings and trends."""

import re

import numpy as np
import pytest
from msgspec.structs import replace

from stream_skel import Monitor
from stream_skel.cli import main
from stream_skel.console import gateway, words
from stream_skel.console.app import console_app
from stream_skel.console.rendering import address
from stream_skel.pipeline.alerts.records import Account, Blame, Figure
from stream_skel.pipeline.status import SourceStatus
from tests.alerts.test_on_call import SEED, _fleet_seeded, between, fleet, pump, seeded, time
from tests.console.test_pages import client_of, listed
from tests.console.visiting import AWKWARD, Client, Listing, history, texts_in
from tests.monitoring.plant import Rig

FIRST = address("alert", id="alert-1")


def test_an_alert_shows_its_latest_values_with_their_unit_and_marks_the_first():
    heat = np.clip(np.arange(9000) - 4010, 0, 300) / 10
    live = pump(9000, heat=heat, head=-1.0 * between(9000, 4000, 4100))[:5000]
    cells = live.assign(bearing=live.bearing.map("{:.2f} °C".format))
    monitor = Monitor.bootstrap(cells[:SEED])
    monitor.observe(cells[SEED:])
    client, [blame] = client_of(monitor), monitor.alert("alert-1").sensors
    now = f"bearing {live.bearing.iloc[-1]:.4g} °C, expected"
    assert now in client.get("/").text and now in (text := client.get(FIRST).text)
    first = f"First blamed at {words.when(blame.since)}, when it was {blame.first_actual:.4g} °C"
    assert first in text and re.search("Too high|Drifting up", text) and "Critical" in text
    assert "The first sensor to go was pressure." in text
    for page in ("source", address("class", name="class-1")):
        assert f"Readings under an alert are no part of any drift: {now}" in client.get(page).text


def shown(*blames, **fields):
    alert = replace(history(1)[0], sensors=list(blames), **fields)
    client = Client(console_app(Listing([], [alert])))
    return client.get("/").text, client.get("alert?id=0").text


@pytest.mark.parametrize(
    ("trouble", "figure", "told"),
    [
        ("noise", Figure("noise", 2.1, 0.2), "moves by 2.1 bar a reading, usually 0.2"),
        ("duration", Figure("length", 900, 40), "has stayed there for 900 readings"),
        ("rate", Figure("rate", 0.3, 0.01), "is strange in 30% of the readings, usually 1%"),
        ("level", Figure("offset", -0.4, 0), "is 0.4 bar too low on average"),
        ("noise", None, "5.637 bar (noisier or quieter than usual)"),
    ],
)
def test_a_blame_gives_the_figure_that_is_out_and_never_two_equal_values(trouble, figure, told):
    for text in shown(Blame("head", trouble, 1, 5.637, 5.637, unit="bar", figure=figure)):
        assert f"head {told}" in text and "expected 5.637" not in text


def test_an_alert_on_behaviour_says_what_was_done_and_whether_its_source_has_gone():
    account = Account(f"{AWKWARD} reached 250 hosts.", [{"port": "445"}, {"bytes": 70.0}])
    fleet_page, page = shown(account=account, inactive=True)
    assert account.words in fleet_page and "Inactive" in fleet_page
    assert account.words in page and "portbytes 445no value no value70" in page


def test_an_alert_whose_source_has_stopped_says_that_its_values_are_old():
    status = SourceStatus(name="pump-1", silent=True, readings=9, last_seen="2026-01-07T21:40:00Z")
    client = Client(console_app(Listing([status], history(1))))
    assert "Silent since 2026-01-07 21:40:00 UTC" in client.get("alert?id=0").text


def test_a_fault_that_changes_sides_says_so():
    monitor = seeded()
    monitor.observe(
        pump(9000, heat=10.0 * between(9000, 3100) - 20 * between(9000, 3130))[SEED:3160]
    )
    text = client_of(monitor).get(FIRST).text
    assert "Too low" in text and "Too high" not in text


def test_a_steady_worsening_shows_when_it_will_reach_its_limit():
    monitor = seeded()
    monitor.configure(limits={"bearing": (None, 80)})
    monitor.observe(pump(9000, heat=np.clip(np.arange(9000) - 4000, 0, None) / 100)[SEED:5500])
    alert = monitor.alerts[0]
    ahead, text = alert.sensors[0].forecast, client_of(monitor).get(f"alert?id={alert.id}").text
    assert f"will reach its limit of 80 at about {words.when(ahead.likeliest)}" in text
    assert f"from {words.when(ahead.earliest)} to {words.when(ahead.latest)}" in text


def test_the_worst_machine_leads_every_list():
    sizes = {"a": 2, "b": 30, "c": 5, "d": 9}
    alerts = [
        replace(history(1)[0], id=f"{name}/alert-1", incident=name, source=name, size=size)
        for name, size in sizes.items()
    ]
    alerts = [replace(a, severity="critical") if a.size > 8 else a for a in alerts]
    statuses = [SourceStatus(name=a.source, alerts={a.id: None}) for a in alerts]
    client = Client(console_app(Listing(statuses, alerts)))
    assert listed(client) == list("bdca")
    for page in ["/", "alerts", "alerts?show=open", "alerts?show=unanswered"]:
        assert [key[0] for key in client.get(page).all("tr", "data-key")[:4]] == list("bdca")


@pytest.fixture
def cut():
    """Pumps a, b and c lose pressure together, b the most, and d much later."""
    together, later = -2.0 * between(1500, 1100), -2.0 * between(1500, 1400)
    monitor = Monitor(_fleet_seeded())
    monitor.observe(fleet(a=together, b=2 * together, c=together, d=later)[4 * 1000 :])
    return monitor


def test_an_incident_is_shown_once_under_its_worst_machine(cut):
    client = client_of(cut)
    assert client.get("alerts").all("tr", "data-key") == ["b/alert-1", "d/alert-1"]
    text = client.get("/").text
    assert "2 Open incidents 2 Unanswered" in text and "b and 2 more" in text
    page = client.get("alert?id=b/alert-1")
    assert sorted(page.all("tr", "data-key")) == ["a/alert-1", "c/alert-1"]
    assert "An answer is for all 3 sources" in page.text
    assert "Only for" not in client.get("alert?id=d/alert-1").text


@pytest.mark.parametrize("do", ["normal", "fault", "close"])
@pytest.mark.parametrize(("fields", "answered"), [({}, "abc"), ({"alone": "on"}, "b")])
def test_an_incident_is_answered_once_or_one_alert_alone(cut, do, fields, answered):
    client_of(cut).press("alert?id=b/alert-1", do, name="power cut", **fields)
    assert {alert.source for alert in cut.alerts if alert.answer} == set(answered)


def test_a_large_incident_hides_no_older_one():
    alerts = [replace(a, incident="cut") if int(a.id) > 5 else a for a in history(500)]
    assert len(Client(console_app(Listing([], alerts))).get("alerts").all("tr", "data-key")) == 7


def test_limits_inputs_and_directions_are_set_shown_and_taken_back(client, model):
    def save(sensor, pages, low="", high=""):
        page = client.press("settings", "configure", sensor=sensor, pages=pages, low=low, high=high)
        known = Monitor.load(model).settings
        return page, (known.limits, known.direction, known.inputs)

    save("flow", "never")
    page, known = save("current", "up", "-1e-7", "95")
    assert known == ({"current": (-1e-7, 95)}, {"current": "up"}, ("flow",))
    assert {"-1e-07", "95"} < set(page.all("input", "value"))
    assert {each["value"] for _, each in page.elements if "selected" in each} > {"never", "up"}
    page, unchanged = save("current", "either", "9", "1")
    assert "Not done:" in page.text and "lower one first" in page.text and unchanged == known
    save("flow", "either")
    assert save("current", "either")[1] == ({}, {}, ())


@pytest.mark.parametrize("limit", ["9,5", "nan", "inf"])
def test_a_limit_that_is_no_number_is_refused(client, limit):
    form = {"do": "configure", "sensor": "flow", "pages": "up", "low": "", "high": limit}
    response = client.http.post("/settings", data=form | {"token": client.get("settings").token})
    assert response.status_code == 400 and "is no number" in response.text


def test_a_silence_is_in_utc_shows_until_it_ends_and_can_be_cancelled(monkeypatch):
    monkeypatch.setattr(gateway, "FRESH_SECONDS", 0)
    live = fleet(a=-2.0 * between(1500, 1100, 1200))
    monitor = Monitor.bootstrap(live[: 4 * 1000], by="pump", timezone="Asia/Tokyo")
    client = client_of(monitor)

    def silence(source, start, stop):
        period = {"start": f"{time(start):%Y-%m-%dT%H:%M}", "stop": f"{time(stop):%Y-%m-%dT%H:%M}"}
        return client.press("settings", "silence", source=source, why=AWKWARD, **period).text

    assert "Not done:" in silence("z", 1090, 1210) and "Not done:" in silence("a", 1210, 1090)
    assert "Done:" in silence("a", 1090, 1210)
    monitor.observe(live[4 * 1000 : 4 * 1200])
    told = f"a: {AWKWARD} From {words.when(time(1090))} to {words.when(time(1210))}"
    assert told in client.get("/").text and told in client.get("source?name=a").text
    assert "a Silenced" in client.get("/").text and "b Normal" in client.get("/").text
    assert not monitor.alerts
    assert told not in client.get("source?name=b").text
    monitor.observe(live[4 * 1200 :])
    silence("", 1600, 1700)
    assert "Every source:" in (text := client.get("/").text) and told not in text
    page = client.press("settings", "unsilence", id=monitor.settings.silences[-1].id)
    assert "Every source:" not in page.text and len(monitor.settings.silences) == 1


def test_a_source_shows_each_sensor_against_its_band_over_hours_and_weeks():
    monitor = seeded()
    monitor.observe(pump(30_000, heat=10.0 * between(30_000, 29_900))[SEED:])
    client = client_of(monitor)
    page = client.get("source")
    assert re.findall(r"Last (\d+ [dh])", page.text) == ["16 h", "10 d", "17 d"]
    drawn = [alt.split()[0] for alt in page.all("img", "alt") if "band" in alt]
    assert drawn == ["bearing", "air", "flow", "pressure"]
    longest = client.get([link for link in page.all("a", "href") if "run=" in link][-1][:-7])
    assert "09 Mar" in texts_in(longest.all("img", "src")[1])


def test_a_frozen_sensor_says_since_when():
    live, monitor = pump(9000)[SEED:4000].copy(), seeded()
    live.loc[3500:, "air"] = 15.0
    monitor.observe(live)
    client = client_of(Monitor(monitor.parts()))
    for page in ("/", "source"):
        assert f"air stuck on one value, since {words.when(time(3500))}" in client.get(page).text


def test_a_class_has_one_drift_on_every_page_in_the_metrics_and_in_the_shell(client, model, capsys):
    monitor = Monitor.load(model)
    shifts = Rig(monitor).scrape().by("class_drift_shift", "source", "class")
    source, name = max(shifts, key=shifts.get)
    figure = f"{shifts[source, name]:.2f}"
    assert main(["classes", "show", name, "--source", source, "--model", str(model)]) == 0
    assert f"{figure} sd" in capsys.readouterr().out
    assert re.search(
        rf"{name} on {source} has moved by {figure} σ [^,]*, as of 2", client.get("/").text
    )
    for page in [address("source", name=source), address("class", source=source, name=name)]:
        assert f"{figure} σ" in client.get(page).text
