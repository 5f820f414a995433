from argparse import Namespace
from urllib.error import HTTPError

import pytest

from scripts.local.stack import get
from stream_skel import Monitor
from stream_skel.cli.pages import _password
from stream_skel.console import login, server
from stream_skel.console.app import console_app
from stream_skel.console.rendering import address
from stream_skel.console.server import password_for, serving
from stream_skel.console.targets import ModelFile
from stream_skel.errors import SkelError
from tests.console.visiting import Client, open_alert

PASSWORD = "correct horse é"


@pytest.fixture
def page(model):
    return "/" + address("alert", id=open_alert(Monitor.load(model)).id)


@pytest.fixture
def locked(model):
    return Client(console_app(ModelFile(model), PASSWORD))


def log_in(client, password=PASSWORD, page="/", **how):
    return client.http.post(page, data={"name": "ben", "password": password}, **how)


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST:9", "127.0.0.1:8765", "[::1]", "[::1]:80"]
)
def test_it_answers_under_loopback_names(client, host):
    assert client.http.get("/", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["other.test", "other.test:8765", "localhost.other.test", ""])
def test_another_name_for_our_address_learns_nothing(client, host):
    response = client.http.get("/", headers={"Host": host})
    assert response.status_code == 403
    assert "pump" not in response.text and "token" not in response.text


@pytest.mark.parametrize(
    ("headers", "token"),
    [
        ({}, None),
        ({}, "é"),
        ({"Origin": "http://other.test"}, True),
        ({"Origin": "http://localhost:9"}, True),
        ({"Origin": "null"}, True),
        ({"Origin": "http://["}, True),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}, True),
    ],
)
def test_a_form_from_elsewhere_changes_nothing(client, model, page, headers, token):
    before = model.read_bytes()
    form = {"do": "normal", "token": client.get(page).token if token is True else token}
    assert client.http.post(page, data=form, headers=headers).status_code == 403
    assert client.http.get(page + "&do=normal").status_code == 200
    assert model.read_bytes() == before


def test_another_site_may_link_to_a_page_but_not_load_it(client, page):
    for use, status in [("document", 200), ("iframe", 403), ("script", 403), ("empty", 403)]:
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}
        response = client.http.get(page, headers=headers)
        assert response.status_code == status
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_without_logging_in_nothing_is_shown_or_changed(locked, model, page):
    before = model.read_bytes()
    for path in ["/", "/alerts", "/page?source=pump-1", "/runbook", "/no-such-page"]:
        response = locked.http.get(path)
        assert response.status_code == 401
        assert "pumps.skel" not in response.text and "token" not in response.text
    assert locked.http.post(page, data={"do": "normal"}).status_code == 401
    assert log_in(locked, "wrong").status_code == 401
    assert log_in(locked, headers={"Origin": "http://other.test"}).status_code == 403
    assert locked.get("/").status == 401
    assert model.read_bytes() == before


def test_a_login_leads_to_the_page_and_signs_answers(locked, page):
    response = log_in(locked, page=page)
    assert response.location == "." + page
    assert {"HttpOnly", "SameSite=Lax"} <= set(response.headers["Set-Cookie"].split("; "))
    assert "False alarm by ben" in locked.press(page, "normal").text


def test_a_password_is_no_stand_in_for_the_token(client, locked, model, page):
    before, form = model.read_bytes(), {"do": "normal", "password": PASSWORD}
    log_in(locked)
    assert locked.http.post(page, data={"do": "normal"}).status_code == 403
    assert locked.http.post(page, data=form).status_code == 303
    assert client.http.post(page, data=form).status_code == 403
    assert model.read_bytes() == before


def test_a_logout_ends_every_copy_of_its_cookie_and_no_other_login(locked):
    colleague = Client(locked.http.application)
    log_in(colleague)
    cookies = [log_in(locked).headers["Set-Cookie"].partition(";")[0] for _ in range(2)]
    token = locked.get("/").token
    for _ in range(2):  # as from a second tab
        assert locked.http.post("/logout", data={"token": token}).location == "./"
    for cookie in cookies:
        locked.http.set_cookie(*cookie.split("=", 1))
        assert locked.get("/").status == 401
    assert colleague.get("/").status == 200
    log_in(locked)
    assert locked.get("/").status == 200


@pytest.mark.parametrize("ended_by", ["a logout", "a restart"])
def test_an_answer_after_the_login_has_ended_is_said_not_to_be_saved(locked, model, page, ended_by):
    log_in(locked)
    before, token = model.read_bytes(), locked.get(page).token
    if ended_by == "a logout":
        locked.http.post("/logout", data={"token": token})
    else:
        locked.http.application = console_app(ModelFile(model), PASSWORD)
    response = locked.http.post(page, data={"do": "fault", "name": "knock", "token": token})
    assert response.status_code == 401 and "not saved" in response.text
    assert "knock" not in response.text  # the fault's name is not offered as the user's
    assert "What was it?" in locked.get(log_in(locked, page=page).location).text
    assert model.read_bytes() == before


def test_two_consoles_under_one_host_keep_their_own_logins(locked, model):
    consoles = [locked.http.application, console_app(ModelFile(model), PASSWORD)]
    for locked.http.application in consoles:
        assert locked.get("/").status == 401
        log_in(locked)
    for locked.http.application in consoles:
        assert locked.get("/").status == 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_file_may_come_from_any_editor(tmp_path, encoding):
    (file := tmp_path / "password").write_bytes(f"{PASSWORD}\r\n".encode(encoding))
    assert _password(Namespace(password_file=file)) == PASSWORD


def test_behind_https_the_cookie_is_secure_and_any_name_will_do(locked):
    headers = {"Host": "console.test", "Origin": "https://console.test"}
    assert "; Secure" in log_in(locked, headers=headers).headers["Set-Cookie"]


@pytest.mark.parametrize(
    "path", ["//other.test", "/https://other.test", "/\\other.test", "/a\r\nb"]
)
def test_a_login_never_leads_to_another_site(locked, path):
    location = log_in(locked, environ_overrides={"PATH_INFO": path}).location
    assert location.startswith("./") and location.isprintable()


def test_guessing_is_slowed(locked, monkeypatch):
    monkeypatch.setattr(login, "TRIES_A_MINUTE", 2)
    assert [log_in(locked, "wrong").status_code for _ in range(3)] == [401, 401, 429]
    assert log_in(locked).status_code == 429
    assert log_in(locked, environ_base={"REMOTE_ADDR": "127.0.0.2"}).status_code == 303


def test_only_loopback_goes_without_a_password():
    assert [password_for(each, None) for each in ("127.0.0.1", "127.0.0.2", "::1")] == [None] * 3
    made = {password_for(each, None) for each in ("0.0.0.0", "::", "192.0.2.1")}
    assert len(made) == 3 and min(map(len, made)) >= 16
    assert password_for("127.0.0.1", PASSWORD) == PASSWORD
    for weak in ("", "short"):
        with pytest.raises(SkelError, match="Give at least"):
            password_for("0.0.0.0", weak)


def test_a_password_that_the_console_makes_is_told_and_asked_for(model, monkeypatch):
    monkeypatch.setattr(server, "password_for", lambda _, given: password_for("0.0.0.0", given))
    with serving(ModelFile(model), 0) as access, pytest.raises(HTTPError, match="401"):
        get(access.url)
    assert access.made_password


def test_a_busy_or_impossible_port_gets_a_message(model):
    with serving(ModelFile(model), 0) as access:
        assert access.url.startswith("http://127.0.0.1:") and access.made_password is None
        for port in (int(access.url.split(":")[2][:-1]), 70_000):
            with pytest.raises(SkelError, match="--port"), serving(ModelFile(model), port):
                pass
