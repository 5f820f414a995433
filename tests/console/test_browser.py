"""The console in Chromium, on a model file."""

import functools
import http.server
import threading

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from scripts.local.browser import resize
from stream_skel import Monitor
from stream_skel.cli import main
from stream_skel.console import gateway
from stream_skel.console.rendering import address
from stream_skel.console.server import serving
from stream_skel.console.targets import InProcess, ModelFile
from stream_skel.pipeline import commands
from tests.alerts.plant import Plant
from tests.console.visiting import (
    AWKWARD,
    Crowd,
    is_in_view,
    lived,
    log_in,
    open_alert,
    text_of,
    wait_for,
)


@pytest.fixture
def url(model):
    with serving(ModelFile(model), 0) as access:
        yield access.url


def keys(browser, *text):
    ActionChains(browser).send_keys(*text).perform()


def tab_to(browser, selector):
    for _ in range(60):
        keys(browser, Keys.TAB)
        if browser.execute_script("return document.activeElement.matches(arguments[0])", selector):
            return
    raise AssertionError(f"The keyboard never reaches {selector}.")


def test_from_the_fleet_to_a_named_fault_and_back_by_keyboard_alone(browser, url, model):
    id = open_alert(Monitor.load(model)).id
    browser.get(url)
    tab_to(browser, f'a[href="{address("alert", id=id)}"]')
    keys(browser, Keys.ENTER)
    wait_for(browser, "What was it?")
    tab_to(browser, "#fault-name")
    keys(browser, AWKWARD, Keys.ENTER)
    wait_for(browser, f"Named “{AWKWARD}”")
    assert Monitor.load(model).alert(id).label == AWKWARD
    tab_to(browser, "#undo button")
    keys(browser, Keys.ENTER)
    wait_for(browser, "Done: take back")
    assert Monitor.load(model).alert(id).answer is None
    assert browser.get_log("browser") == []  # no script failed, and the policy blocked nothing


def test_a_refresh_brings_news_and_leaves_focus_and_typing_alone(browser, url, model):
    id = open_alert(Monitor.load(model)).id
    browser.get(url + address("alert", id=id))
    browser.find_element(By.ID, "fault-name").send_keys("cavtion", *[Keys.LEFT] * 4)
    assert main(["alerts", "fault", id, "knock", "--model", str(model)]) == 0
    wait_for(browser, "Named “knock”", hurry=False)
    keys(browser, "ita")
    assert browser.switch_to.active_element.get_property("value") == "cavitation"


def test_a_name_for_a_proposal_that_a_colleague_has_just_merged_is_refused(browser):
    plant = Plant(by=True)
    plant.play(400, current=12)
    with serving(InProcess(plant.monitor, "plant"), 0) as access:
        browser.get(access.url + address("class", source="a", name="new-1"))
        browser.find_element(By.ID, "class-name").send_keys("sho")
        plant.monitor.do(commands.Merge("new-1", "class-1", source="a"))
        wait_for(browser, "Also known as new-1")
        keys(browser, "rt", Keys.ENTER)
        wait_for(browser, "Not done: accept “new-1” as “short”. 'new-1' has been merged into")
    assert [entry["name"] for entry in plant.monitor.classes("a")] == ["class-1"]


@pytest.mark.parametrize("focused", "abc")
@pytest.mark.parametrize("order", ["cba", "bca", "xcaby", "cab"])
def test_a_row_keeps_the_focus_wherever_it_moves(browser, url, focused, order):
    browser.get(url + "alerts")
    script = """
        const [focused, order] = arguments, page = document.getElementById("page");
        const rows = (keys) => [...keys].map((k) => ` <p data-key=${k}><a href=#>${k}</a></p>`);
        page.innerHTML = rows("abc").join("");
        page.querySelector(`[data-key=${focused}] a`).focus();
        const fresh = page.cloneNode();
        fresh.innerHTML = rows(order).join("");
        patch(page, fresh);
        return [page.textContent.replaceAll(" ", ""), document.activeElement.textContent];
    """
    assert browser.execute_script(script, focused, order) == [order, focused]


def test_search_narrows_two_thousand_sources_as_one_types(browser):
    with serving(Crowd(lived(), 250), 0) as access:
        browser.get(access.url)
        keys(browser, "/", "hall-17/ pump-4")
        wait_for(browser, "1 of 2,000", hurry=False)
        assert browser.switch_to.active_element.get_property("value") == "hall-17/ pump-4"
    wait_for(browser, "The console is not answering.")


def test_every_page_fits_a_phone_and_loads_only_its_own_files(browser):
    monitor = lived()
    monitor.mark_fault(id := open_alert(monitor).id, name := "unbroken" * 12)
    pages = [
        "",
        "alerts",
        "said",
        "settings",
        "runbook",
        address("alert", id=id),
        "source?name=pump-5",
    ]
    resize(browser, 340, 640)
    with serving(Crowd(monitor, 20), 0) as access:
        for page in [*pages, address("class", source="pump-5", name=name)]:
            browser.get(access.url + page)
            assert "Not found" not in text_of(browser)
            width, broken, loaded = browser.execute_script(
                """return [document.documentElement.scrollWidth,
                           [...document.images].filter((image) => !image.naturalWidth).length,
                           performance.getEntriesByType("resource").map((each) => each.name)]"""
            )
            assert (width, broken) == (340, 0), page
            assert loaded and all(each.startswith(access.url) for each in loaded)
    assert browser.get_log("browser") == []


def test_an_undo_button_is_not_squeezed_on_a_phone(browser, url):
    resize(browser, 340, 640)
    browser.get(url + "said")
    size = browser.find_element(By.CSS_SELECTOR, ".said button").size
    assert size["width"] > size["height"]


def test_a_page_of_another_site_can_neither_read_nor_answer(browser, url, model, tmp_path):
    page = url + address("alert", id=open_alert(Monitor.load(model)).id)
    before = model.read_bytes()
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text(
        f'<iframe src="{page}"></iframe>'
        f'<form method=post action="{page}"><button name=do value=normal>Go</button></form>'
    )
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
        browser.get(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    read = "return fetch(arguments[0]).then((response) => response.text(), () => 'refused')"
    assert browser.execute_script(read, page) == "refused"
    browser.switch_to.frame(0)
    assert "pump" not in text_of(browser)
    browser.switch_to.default_content()
    browser.find_element(By.TAG_NAME, "button").click()
    wait_for(browser, "Another site made this request.")
    assert model.read_bytes() == before


def test_a_login_leads_on_to_the_links_anchor_even_after_a_wrong_password(browser, model):
    with serving(ModelFile(model), 0, password="correct horse") as access:
        browser.get(access.url + "runbook#streamskellagging")
        log_in(browser, "wrong")
        wait_for(browser, "That is not the password.")
        log_in(browser, "correct horse")
        wait_for(browser, "StreamSkelLagging")
        assert is_in_view(browser, "#streamskellagging:target")


def test_a_notice_stays_in_view_however_far_the_page_is_scrolled(browser, model, monkeypatch):
    monkeypatch.setattr(gateway, "FRESH_SECONDS", 0)
    resize(browser, 340, 640)
    with serving(ModelFile(model), 0) as access:
        browser.get(access.url)
        browser.execute_script("scrollTo(0, document.body.scrollHeight)")
        model.unlink()
        wait_for(browser, "Cannot reach")
        assert is_in_view(browser, "[data-key=unreachable]") and not is_in_view(browser, "h1")
    wait_for(browser, "The console is not answering.")
    assert is_in_view(browser, "#offline") and is_in_view(browser, "[data-key=unreachable]")


def test_a_saved_copy_shows_one_page_at_a_time(browser, model, tmp_path):
    assert main(["report", str(model), "-o", str(tmp_path / "r.html"), "--source", "pump-3"]) == 0
    browser.get((tmp_path / "r.html").as_uri())
    assert "Bad sensors" in text_of(browser) and "What is to blame" not in text_of(browser)
    browser.find_element(By.LINK_TEXT, "seal leak").click()
    WebDriverWait(browser, 60).until(lambda _: "Bad sensors" not in text_of(browser))
    assert "What is to blame" in text_of(browser)
