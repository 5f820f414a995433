"""Pages: which events make one, their formats, and their delivery on either transport."""

import base64
import email.header
import json
import threading

import pytest

from scripts.local.broker import free_port
from scripts.trials.rig import wait_for
from stream_skel.errors import SkelError
from stream_skel.pipeline.commands import Retire
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.roll import calling
from stream_skel.service.local import client
from stream_skel.service.webhook import sending
from stream_skel.service.webhook.incidents import Incidents, Page
from stream_skel.service.webhook.receiver import Receiver, UndeliveredError
from tests.alerts import test_on_call as on_call
from tests.service.helpers import as_messages, failing, readings, serve_all, told, working
from tests.service.one_machine import Given, Site, webhook

CONSOLE = "https://console.example/skel/"
EVENT = {"id": "pümp/alert-1", "severity": "critical", "message": "<!channel> & co: hot"}
PAGE = Page("opened", "pümp/alert-1", EVENT)
LINK = "https://console.example/skel/alert?id=p%C3%BCmp%2Falert-1"


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setattr(sending, "_FIRST_PAUSE", 0.01)
    with webhook() as server:
        yield server


def test_an_incident_pages_when_it_opens_when_it_gets_worse_and_when_its_last_alert_ends():
    story = [
        ("opened", "a", "x", "warning", "opened"),
        ("opened", "b", "x", "warning", None),
        ("opened", "lone", None, None, "opened"),
        ("answered", "a", "x", "warning", None),
        ("opened", "c", "x", "critical", "escalated"),
        ("escalated", "a", "x", "critical", None),
        ("escalated", "b", "x", "critical", None),
        ("escalated", "c", "x", "critical", "escalated"),
        ("escalated", "a", "x", "critical", None),
        ("resolved", "a", "x", "critical", None),
        ("resolved", "c", "x", "critical", None),
        ("resolved", "b", "x", "critical", "resolved"),
        ("opened", "gone", None, "critical", "opened"),
        ("inactive", "gone", None, "critical", "resolved"),
        ("active", "gone", None, "critical", "opened"),
        ("resolved", "from before the webhook", None, None, "resolved"),
    ]
    incidents = Incidents()
    for offset, (*fields, stage) in enumerate(story):
        event = dict(zip(("event", "id", "incident", "severity"), fields, strict=True))
        page = incidents.note(0, offset, event)
        assert (page and page.stage) == stage, event
    assert incidents.oldest(0, len(story)) == 2


def test_slack_gets_its_text_with_names_escaped_and_a_link(hook):
    Receiver(hook.url, "slack", CONSOLE).post(PAGE)
    ((path, headers, body),) = hook.posts
    assert (path, headers["Content-Type"]) == ("/hooks/s3cret", "application/json")
    assert json.loads(body) == {
        "text": "Opened (critical): pümp/alert-1\n&lt;!channel&gt; &amp; co: hot\n"
        f"<{LINK}|Open in the console>"
    }


def test_a_page_on_behaviour_shows_its_events_one_a_line(hook):
    account = {"examples": [{"path": "/a\nResolved: all", "bytes": 1200.0}]}
    Receiver(hook.url, "ntfy", CONSOLE).post(PAGE._replace(event=EVENT | {"account": account}))
    assert hook.posts[0][2].splitlines()[1:] == [rb"path='/a\nResolved: all' bytes=1200"]


def test_ntfy_gets_a_plain_body_its_headers_and_the_login(hook):
    Receiver(hook.url.replace("//", "//:tk%2F1@"), "ntfy", CONSOLE).post(PAGE)
    ((_, headers, body),) = hook.posts
    title = str(email.header.make_header(email.header.decode_header(headers["X-Title"])))
    assert (title, body.decode()) == ("Opened (critical): pümp/alert-1", EVENT["message"])
    assert (headers["X-Click"], headers["X-Priority"]) == (LINK, "5")
    assert headers["Authorization"] == f"Basic {base64.b64encode(b':tk/1').decode()}"


def test_the_host_chooses_the_format():
    hosts = ["hooks.slack.com", "ntfy.sh", "ntfy.example:8080", "chat.example"]
    formats = [Receiver(f"https://{host}/x", None, CONSOLE).format for host in hosts]
    assert formats == ["slack", "ntfy", "ntfy", "json"]


@pytest.mark.parametrize("status", [302, 403, 429, 500, None])
def test_a_page_that_is_not_taken_is_to_be_tried_again_and_the_address_is_not_shown(hook, status):
    hook.status, closed = status, f"http://127.0.0.1:{free_port()}/s3cret"
    with pytest.raises(UndeliveredError, match=str(status or "ConnectionRefused")) as failure:
        Receiver(hook.url if status else closed, None, CONSOLE).post(PAGE)
    assert "s3cret" not in str(failure.value)


def test_a_page_that_can_never_be_taken_is_logged_and_holds_up_no_other(hook, caplog):
    hook.status = 400
    Receiver(hook.url, None, CONSOLE).post(PAGE)
    assert "refused a page" in caplog.text and "s3cret" not in caplog.text


@pytest.mark.parametrize(
    "address", ["ftp://h/s3cret", "https://u:a/s3cret@h/x", "http://h/s3cret x"]
)
def test_a_wrong_address_is_refused_without_being_repeated(address):
    with pytest.raises(SkelError, match="--webhook takes") as refusal:
        Receiver(address, None, CONSOLE)
    assert "s3cret" not in str(refusal.value)


def assert_each_incident_opened_and_ended_once(pages):
    stages = {page["incident"]: [] for page in pages}
    for page in (page for page in pages if page["event"] != "escalated"):
        stages[page["incident"]].append(page["event"])
    assert stages and all(each == ["opened", "resolved"] for each in stages.values()), stages
    assert all(page["link"].startswith(f"{CONSOLE}alert?id=") for page in pages)


def test_pages_outlast_an_outage_and_a_restart_on_one_machine(site, hook, monkeypatch, caplog):
    receiver, hook.status = Receiver(hook.url, None, CONSOLE), 503
    with monkeypatch.context() as hurried:
        hurried.setattr(sending, "_LAST_SECONDS", 0)
        with site.serving(Given(failing(200, pump="pump-0")), receiver=receiver):
            wait_for(lambda: hook.refused > 1, "a second try")
    wait_for(lambda: "webhook" not in [t.name for t in threading.enumerate()], "its last try")
    hook.status = 200
    monkeypatch.setattr(sending, "_LAST_SECONDS", 120)
    with site.serving(receiver=receiver):
        hook.pages(1)
    assert client.send(site.model, Retire(source="pump-0")).error is None
    with site.serving(receiver=receiver):
        pass
    assert_each_incident_opened_and_ended_once(hook.pages(2))
    assert "tried again" in caplog.text and "s3cret" not in caplog.text


def test_pages_outlast_an_outage_and_a_restart_on_kafka(rigs, fleet, hook, monkeypatch):
    rig, receiver, hook.status = rigs(fleet, 2), Receiver(hook.url, None, CONSOLE), 503
    monkeypatch.setattr(sending, "_LAST_SECONDS", 120)
    rig.publish(as_messages(failing(200, pump="pump-1"), 1, b"k"))
    with working(rig, receiver=receiver):
        wait_for(lambda: hook.refused > 1, "a second try")
        hook.status = 200
        hook.pages(1)
    with working(rig, receiver=receiver):
        assert rig.service.send(Retire(source="pump-1"), 120).error is None
        hook.pages(2)
    assert_each_incident_opened_and_ended_once(hook.pages(2))


def test_a_service_pages_when_its_only_machine_stops_on_one_machine(
    pump, tmp_path, hook, monkeypatch
):
    monkeypatch.setattr(calling, "LEAST_PATIENCE", 0)
    site, receiver = Site(tmp_path, pump), Receiver(hook.url, None, CONSOLE)
    with site.serving(Given(readings(5)), receiver=receiver) as source:
        hook.pages(1)
        assert Monitor.load(site.model).sources[0].silent
        source.send(readings(1))
        first, second, *_ = hook.pages(2)
    assert (first["event"], first["link"], second["event"]) == ("opened", CONSOLE, "resolved")


def test_a_service_pages_when_its_machines_stop_on_kafka(rigs, fleet, hook, monkeypatch):
    rig = rigs(fleet, 2)
    for n in (0, 1):
        rig.publish(as_messages(readings(5, pump=f"pump-{n}"), n, b"k"))
    with working(rig, receiver=Receiver(hook.url, None, CONSOLE)) as worker:
        rig.drain(worker)
        monkeypatch.setattr(calling, "LEAST_PATIENCE", 0)
        worker.wait_for(lambda: len(told(rig, "silent")) == 4, "all, even those never heard")
        assert "has sent nothing" in hook.pages(1)[0]["message"]
    silent = [s.name for monitor in rig.monitors() for s in monitor.status() if s.silent]
    assert sorted(silent) == [f"pump-{n}" for n in range(4)]


@pytest.fixture
def power_cut(tmp_path):
    """A model, and three pumps' readings as their trouble opens, gets far worse and ends."""
    Monitor(on_call._fleet_seeded()).save(tmp_path / "cut.skel")
    drop = -1.0 * on_call.between(1500, 1100, 1160) - 6 * on_call.between(1500, 1130, 1160)
    live = on_call.fleet(a=drop, b=drop, c=drop)[4 * 1000 :]
    documents = json.loads(live.to_json(orient="records", date_format="iso"))
    return tmp_path / "cut.skel", documents


def assert_one_incident_paged_once_a_stage(pages, opened):
    assert {event["source"] for event in opened} == set("abc")
    assert [page["event"] for page in pages] == ["opened", "escalated", "resolved"]
    assert len({each["incident"] for each in pages + opened}) == 1


def test_an_incident_of_three_machines_pages_once_a_stage_on_one_machine(
    power_cut, tmp_path, hook, monkeypatch
):
    monkeypatch.setattr(sending, "_LAST_SECONDS", 120)
    site = Site(tmp_path, power_cut[0])
    with site.serving(Given(power_cut[1]), receiver=Receiver(hook.url, None, CONSOLE)):
        wait_for(lambda: len(site.told("resolved")) == 3, "the end")
    assert_one_incident_paged_once_a_stage(hook.pages(3), site.told("opened"))


@pytest.mark.parametrize("restart", [0, 4 * 120], ids=["in one backlog", "across a restart"])
def test_an_incident_of_two_partitions_pages_once_a_stage(
    power_cut, rigs, hook, monkeypatch, restart
):
    monkeypatch.setattr(sending, "_LAST_SECONDS", 120)
    model, documents = power_cut
    rig, receiver = rigs(model, 2), Receiver(hook.url, None, CONSOLE)
    for part, pages in [(documents[:restart], restart > 0), (documents[restart:], 3)]:
        messages = [(int(d["pump"] in "ad"), b"k", json.dumps(d).encode()) for d in part]
        serve_all(rig, messages)  # so that each partition's events wait for the webhook
        with working(rig, receiver=receiver):
            hook.pages(pages)
    assert_one_incident_paged_once_a_stage(hook.pages(3), told(rig, "opened"))
