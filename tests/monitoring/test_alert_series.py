import pytest

from stream_skel.monitoring import Metrics, alert_series, catalogue, survey
from stream_skel.monitoring.alert_series import RECENT_SECONDS
from stream_skel.pipeline import commands
from tests.monitoring.plant import Rig, Scrape, monitor, on_duty


def test_an_alert_has_its_values_and_keeps_its_slot_when_named_or_moved():
    rig = Rig(monitor("a"))
    rig.feed(on_duty(20, vibration=3), "a")
    [alert] = rig.monitor.alerts
    scrape, worst = rig.scrape(), alert.sensors[0]
    for metric, value in [("alert_actual", worst.actual), ("alert_expected", worst.expected)]:
        assert scrape.by(metric, "feature")["vibration"] == pytest.approx(value, rel=1e-3)
    assert scrape.by("alert_opened_timestamp_seconds", "source") == {"a": 1000}
    latest = on_duty(20, vibration=3)["vibration"].iloc[-1]
    assert scrape.by("sensor_actual", "feature")["vibration"] == pytest.approx(latest)
    assert scrape.by("sensor_expected", "feature")["vibration"] == pytest.approx(2.2, abs=0.5)

    [slot] = scrape.by("alert_open", "slot")
    rig.apply(commands.MarkFault(alert.id, "knock"))
    for worker in (rig, Rig(rig.monitor)):
        assert worker.scrape().by("alert_open", "slot", "class") == {(slot, "knock"): 1}


def test_an_alert_that_no_scrape_saw_open_is_told_of_for_a_while():
    rig = Rig(monitor(), 2)
    rig.feed(on_duty(20, vibration=3)), rig.feed(on_duty(200))
    scrape = rig.scrape()
    assert scrape.by("alert_open") == {} and scrape.total("open_alerts") == 0
    assert scrape.by("alert_number", "source") == {"partition-2": 1}
    assert "vibration" in scrape.by("alert_actual", "feature")
    assert rig.scrape(after=RECENT_SECONDS).values_of("slot") == set()


def test_labels_stay_bounded_however_many_alerts_come(monkeypatch):
    monkeypatch.setattr(alert_series, "SLOTS", 2)
    rig, slots = Rig(monitor("a")), set()
    for _ in range(3):
        rig.feed(on_duty(20, vibration=3), "a")
        slots |= rig.scrape(after=RECENT_SECONDS).values_of("slot")
        rig.feed(on_duty(2000), "a")
    assert len(rig.monitor.alerts) == 3 and slots == {"0", "1"}


def test_past_the_cap_old_pages_go_on_and_a_new_alert_still_pages(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_WORST", 1)
    rig = Rig(monitor("a", "b", "c"))
    for source in "bca":
        rig.feed(on_duty(20, vibration=3), source)
        scrape = rig.scrape()
        assert scrape.by("alert_open", "source").keys() == {"b", source}
    assert scrape.total("open_alerts") == 3


def test_a_page_does_not_wait_for_the_surveys_budget(monkeypatch):
    rig = Rig(monitor("a"))
    rig.scrape()
    monkeypatch.setattr(survey, "MAX_CREDIT_SECONDS", 0)
    rig.feed(on_duty(20, vibration=3), "a")
    assert rig.scrape().by("alert_open", "source") == {"a": 1}


def test_every_series_of_a_shadow_says_so():
    metrics = Metrics("t", shadow="next")
    metrics.watch(monitor())
    assert {sample.labels.get("shadow") for sample in Scrape.of(metrics).samples} == {"next"}


def test_an_alert_keeps_a_borrowed_slot_when_its_own_comes_free(monkeypatch):
    monkeypatch.setattr(alert_series, "SLOTS", 1)
    rig = Rig(monitor("a"))
    rig.feed(on_duty(20, vibration=3), "a"), rig.feed(on_duty(2000), "a")
    rig.scrape()
    rig.now += RECENT_SECONDS / 2
    rig.feed(on_duty(20, vibration=3), "a")
    first = rig.scrape(after=0)
    assert first.values_of("slot") == {"0", "1"}
    later = rig.scrape(after=RECENT_SECONDS)
    assert later.by("alert_number", "slot").keys() == first.by("alert_open", "slot").keys()
    assert later.by("alert_open", "slot") == {"1": 1}
