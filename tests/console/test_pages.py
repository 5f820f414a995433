import getpass
import re
from datetime import timedelta
from urllib.parse import urldefrag

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.cli import main
from stream_skel.cli.demo_fleet import Mishap, Station
from stream_skel.cli.demo_story import START
from stream_skel.console import words
from stream_skel.console.app import console_app
from stream_skel.console.rendering import address
from stream_skel.console.targets import InProcess
from stream_skel.monitoring.paging import alert_number
from stream_skel.pipeline import commands
from stream_skel.pipeline.status import ClassDrift, SourceStatus
from tests.console.visiting import (
    AWKWARD,
    Client,
    Crowd,
    Listing,
    history,
    lived,
    open_alert,
    texts_in,
)


def client_of(monitor):
    return Client(console_app(InProcess(monitor, "plant")))


def listed(client, **arguments):
    """The sources in the fleet's table."""
    page = client.get(address("fleet", **arguments))
    return [key for key in page.all("tr", "data-key") if "alert" not in key]


def crawl(client):
    """Every page that links lead to from the fleet's, and two of each long list."""
    pages, waiting = {}, ["./"]
    while waiting:
        if (place := urldefrag(waiting.pop()).url or "./") not in pages:
            pages[place] = page = client.get(place)
            assert page.status == 200, place
            waiting += [link for link in page.all("a", "href") if "page=3" not in link]
    return pages


def test_the_fleet_puts_what_needs_attention_first(client):
    text = client.get("/").text
    headings = ["Open alerts", "Unanswered pages", "Proposed classes", "Bad sensors"]
    places = [text.rindex(heading, 0, text.index("Sources")) for heading in headings]
    assert places == sorted(places)
    assert "pump-2 temperature stuck on one value" in text
    assert "pump-7 temperature sends text or an error code" in text


def fleet_last_seen(times, **state):
    """A console on a fleet with nothing wrong, whose pumps last sent at these times."""
    statuses = [
        SourceStatus(
            name=f"pump-{number}",
            readings=int(time is not None),
            last_seen=time and time.isoformat(),
            **state,
        )
        for number, time in enumerate(times, 1)
    ]
    return Client(console_app(Listing(statuses)))


@pytest.mark.parametrize("dead", [1, 5, 7])
def test_dead_machines_lead_the_page_and_are_never_normal(dead):
    station = Station(8, [], 300, START)
    monitor = Monitor.bootstrap(station.seed, by="pump")
    monitor.observe(station.take(1))
    later = station.take(200)
    events = monitor.observe(later[later.pump.isin(station.names[: 8 - dead])]).events
    client = client_of(monitor)
    page = client.get("/")
    assert "Nothing needs attention" not in page.text
    assert page.all("section", "data-key")[0] == "silent"
    assert f"{dead} of 8 sources stopped sending" in page.text
    assert page.text.count("Normal") <= 8 - dead
    names = station.names[8 - dead :]
    assert listed(client)[:dead] == listed(client, show="silent") == names
    assert [event["source"] for event in events if event["event"] == "silent"] == names
    assert all(f"{name} Silent since 2025-03-03 06:00:00" in page.text for name in names[:6])
    assert "pump-8 Silent since" in client.get("source?name=pump-8").text


def test_a_machine_that_never_sent_is_silent_since_the_bootstrap():
    assert "pump-1 Silent since the bootstrap" in fleet_last_seen([None], silent=True).get("/").text


def test_a_clock_that_runs_ahead_is_not_the_fleets():
    future = START.replace(year=2200)
    text = fleet_last_seen([START, START - timedelta(minutes=9), future]).get("/").text
    assert "Nothing needs attention. The latest reading is from 2025-03-03 06:00:00" in text


def test_a_source_with_no_normal_of_its_own_may_come_and_go():
    text = fleet_last_seen([START + timedelta(hours=1), START], light=True).get("/").text
    assert "pump-2 Not sending" in text and "stopped sending" not in text


def test_a_search_puts_an_exact_name_first():
    names = ["hall/pump-1", *(f"pump-{number}" for number in range(1, 201))]
    statuses = [
        SourceStatus(name=name, sensors={} if name.endswith("p-1") else {"flow": "frozen"})
        for name in names
    ]
    client = Client(console_app(Listing(statuses)))
    assert listed(client, search="PUMP-1")[:3] == ["pump-1", "hall/pump-1", "pump-10"]
    assert listed(client, search="pump-(") == []


def test_a_tile_counts_the_rows_that_it_leads_to():
    alerts = history(12)
    client = Client(console_app(Listing([], alerts)))
    for show, tile, count in [("open", "Open incidents", 2), ("unanswered", "Unanswered", 6)]:
        assert f" {count} {tile} " in client.get("/").text
        assert len(client.get(f"alerts?show={show}").all("tr", "data-key")) == count


def test_a_tile_that_leads_to_sources_counts_each_once():
    drifts = [ClassDrift(name, False, 3, 1, 0, {"flow": 3}, None) for name in ("idle", "duty")]
    status = SourceStatus(name="a", sensors=dict.fromkeys("xy", "frozen"), class_drift=drifts)
    client = Client(console_app(Listing([status, SourceStatus(name="b")])))
    assert " 1 With bad sensors 1 Drifting " in client.get("/").text
    assert listed(client, show="sensors") == listed(client, show="drifting") == ["a"]


def test_open_and_unanswered_alerts_come_first_however_old():
    client = Client(console_app(Listing([], history(120))))
    pages = [client.get(f"alerts?page={page}").all("tr", "data-key") for page in (1, 2, 3)]
    numbers = [int(id) for page in pages for id in page]
    assert numbers == [0, 1, *range(118, 1, -2), *range(119, 1, -2)]
    assert client.get("/").all("tr", "data-key")[:2] == ["0", "1"]


def test_an_open_alert_has_the_same_length_on_every_page():
    monitor = lived()
    alert, client = open_alert(monitor), client_of(monitor)
    length = re.search(r"for (\d+ (min|s)[^.]* so far)", client.get(f"alert?id={alert.id}").text)[1]
    of_class = address("class", source=alert.source, name=alert.label)
    for page in ["/", "alerts", address("source", name=alert.source), of_class]:
        assert length in client.get(page).text, page
    # The class has no other alert, so the picture's axis of time spans this one.
    [timeline] = [img for _, img in client.get(of_class).elements if "Alerts" in img.get("alt", "")]
    assert len([text for text in texts_in(timeline["src"]) if ":" in text]) > 1


def test_an_alert_shows_values_pictures_and_its_namesakes(client, model):
    alert = open_alert(Monitor.load(model), "pump-3")
    page = client.get(address("alert", id=alert.id))
    for sensor in alert.sensors:
        actual, expected = sensor.actual, sensor.expected
        values = f"{words.value(actual, expected)}, expected {words.value(expected, actual)}"
        assert f"{sensor.name} {values}" in page.text
    assert "pressure over time, against its expected band" in page.all("img", "alt")
    assert "seal leak pump-1" in page.text.partition("Alerts like it")[2]


@pytest.mark.parametrize("kind", ["normal", "fault", "close"])
def test_each_answer_reaches_the_file_and_can_be_undone(client, model, kind):
    id = open_alert(Monitor.load(model)).id
    assert "Done:" in client.press(address("alert", id=id), kind, name=" cavitation ").text
    answer = Monitor.load(model).alert(id).answer
    assert (answer.kind, answer.who) == (kind, getpass.getuser()) and answer.when
    assert answer.name == ("cavitation" if kind == "fault" else None)
    assert "Undo" not in client.press(address("alert", id=id), "undo").text
    assert Monitor.load(model).alert(id).answer is None


def test_an_offered_name_is_given_with_one_button(client, model):
    page = address("alert", id=(id := open_alert(Monitor.load(model), "pump-3").id))
    assert "seal leak" in client.get(page).all("button", "value")

    assert "Done:" in client.press(page, "", name="half typed", offered="seal leak").text
    assert Monitor.load(model).alert(id).answer.name == "seal leak"


def test_the_fleet_follows_a_name_that_an_open_alert_has_from_the_library():
    monitor = lived()
    assert "pump-3 seal leak" in client_of(monitor).get("/").text
    monitor.apply(commands.RenameFault("seal leak", "drip"))
    assert "pump-3 drip" in client_of(monitor).get("/").text


def test_a_refused_command_says_why(client, model):
    page = address("alert", id=open_alert(Monitor.load(model)).id)
    before = model.read_bytes()
    assert "Not done:" in client.press(page, "undo").text
    assert "Not done:" in client.press(page, "fault", name=" ").text
    assert model.read_bytes() == before


def test_a_change_made_elsewhere_meanwhile_survives(client, model):
    monitor = Monitor.load(model)
    ours, theirs = open_alert(monitor).id, open_alert(monitor, "pump-3").id
    client.get(address("alert", id=ours))
    assert main(["alerts", "close", theirs, "--model", str(model)]) == 0
    client.press(address("alert", id=ours), "normal")
    assert [Monitor.load(model).alert(id).answer.kind for id in (ours, theirs)] == [
        "normal",
        "close",
    ]


def test_a_reload_decodes_only_what_changed_and_goes_on_as_a_fresh_load_would(model):
    monitor = Monitor.load(model)
    before, id = monitor.models(), open_alert(monitor, "pump-3").id
    monitor.status()
    monitor.mark_normal(open_alert(monitor).id)  # never saved
    assert main(["alerts", "library", "rename", "seal leak", "drip", "--model", str(model)]) == 0
    assert main(["sources", "retire", "pump-7", "--model", str(model)]) == 0
    monitor.reload(model)
    fresh, after = Monitor.load(model), monitor.models()
    assert after["pump-4"] is before["pump-4"] and "pump-7" not in after
    assert monitor.alert(id).label == "drip"
    assert (monitor.alerts, monitor.status()) == (fresh.alerts, fresh.status())
    later = Station(8, [], 10, START).take(30)
    assert monitor.observe(later).events == fresh.observe(later).events
    assert monitor.parts() == fresh.parts()


def test_a_proposal_is_accepted_renamed_forgotten_merged_and_dismissed():
    monitor = lived()
    client = client_of(monitor)

    def classes():
        entries = monitor.apply(commands.List(source="pump-5")).classes
        return {entry["name"]: (entry["status"], entry["alert"]) for entry in entries}

    def press(name, do, other="", **fields):
        page = client.press(address("class", source="pump-5", name=name), do, name=other, **fields)
        assert page.status == 200 and "Done:" in page.text, page.text
        return classes()

    first = classes()
    proposal = next(name for name, (status, _) in first.items() if status == "proposed")
    healthy = next(name for name, (_, alerts) in first.items() if not alerts)
    assert press(proposal, "accept", "knock")["knock"] == ("known", True)
    assert press("knock", "unflag")["knock"] == ("known", False)
    assert "knock" not in press("knock", "rename", "rattle")
    assert press("rattle", "forget") == first
    assert proposal not in press(proposal, "merge", healthy)
    assert press(healthy, "forget") == first
    (id,) = [entry["fault"] for entry in monitor.classes("pump-5") if entry["name"] == proposal]
    assert id in client.http.get("/" + address("class", source="pump-5", name=proposal)).text
    assert proposal not in press(proposal, "dismiss", fault=id)


@pytest.mark.parametrize("by", ["pump", None])
def test_every_link_leads_to_a_page_and_users_text_stays_text(by):
    station = Station(1, [Mishap("pump-1", "cavitation", 20)], 600, START)
    seed, later = (
        frame.assign(pump=AWKWARD).rename(columns={"vibration": AWKWARD})
        for frame in (station.seed, station.take(120))
    )
    if by is None:  # with no times either
        seed, later = (frame.drop(columns=["pump", "time"]) for frame in (seed, later))
    monitor = Monitor.bootstrap(seed, by=by)
    monitor.observe(later)
    client, alert = client_of(monitor), monitor.alerts[0]
    assert (
        f"Named “{AWKWARD}”"
        in client.press(address("alert", id=alert.id), "fault", name=AWKWARD).text
    )
    pages = crawl(client)
    assert {place.partition("?")[0] for place in pages} >= {"./", "alert", "source", "class"}
    for page in pages.values():
        assert [each for tag, each in page.elements if tag == "script"] == [
            {"src": "static/console.js", "defer": None}
        ]
    paged = address("page", source=AWKWARD if by else "all", alert=alert_number(alert))
    assert f"Its id is {alert.id}." in client.get(paged).text


def test_a_source_with_no_normal_of_its_own_has_pages_too():
    station = Station(2, [Mishap("pump-2", "cavitation", 60)], 600, START)
    monitor = Monitor.bootstrap(station.seed, by="pump", shared=True)
    monitor.observe(station.take(140))
    pages = crawl(client_of(monitor))
    assert "is judged by the fleet's" in pages["source?name=pump-2"].text
    assert address("alert", id=open_alert(monitor, "pump-2").id) in pages


@pytest.mark.parametrize("sensors", [2, 150])
def test_text_features_and_wide_readings_have_pages(sensors):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(900, sensors))).add_prefix("s")
    frame["service"] = rng.choice(["http", "dns"], 900)
    frame.loc[800:, ["s0", "service"]] = [30.0, "<telnet>"]
    monitor = Monitor.bootstrap(frame[:700])
    monitor.observe(frame[700:])
    pages = crawl(client_of(monitor))
    assert address("alert", id=monitor.alerts[0].id) in pages
    assert any("The model's picture" in page.text for page in pages.values())


def test_a_link_from_a_page_finds_the_alert_or_else_its_source(client, model):
    alert = open_alert(Monitor.load(model))
    assert alert.id in client.get(f"page?source=pump-5&alert={alert_number(alert)}").text
    assert "Drift by feature" in client.get("page?source=pump-5&alert=999").text


@pytest.mark.parametrize(
    "place",
    [
        "alert",
        "alert?id=x",
        "source",
        "source?name=x",
        "class?source=pump-1&name=x",
        "page?source=x",
    ],
)
def test_what_is_not_there_is_said_not_to_be(client, place):
    page = client.get(place)
    assert page.status == 404 and "Not found" in page.text


def test_a_crowd_is_searched_filtered_and_paged():
    client = Client(console_app(Crowd(lived(), 250)))

    text = client.get("/").text
    assert "2,000 sources" in text and "Unanswered pages" in text
    assert len(listed(client)) == 50 and not set(listed(client)) & set(listed(client, page=2))
    assert listed(client, page=999) == listed(client, page=40)
    assert listed(client, page="x") == listed(client)
    assert listed(client, search="HALL-17/ pump-4") == ["north-works/hall-17/pump-4"]
    assert listed(client, search="hall-17/", show="sensors") == [
        f"north-works/hall-17/pump-{n}" for n in (2, 7)
    ]
    assert "No source matches" in client.get("./?search=zzz").text


@pytest.mark.parametrize(
    ("actual", "expected", "shown"),
    [
        (3.31234, 4.1, "3.312"),
        (1e9 + 0.51234, 1e9, "1,000,000,000.51"),
        (2.51234e-9, 1e-9, "2.512e-09"),
        (0.0, 0.0, "0"),
        (123456.7, None, "123,457"),
    ],
)
def test_a_value_has_the_digits_that_tell_it_from_what_was_expected(actual, expected, shown):
    assert words.value(actual, expected) == shown
