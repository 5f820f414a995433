from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from stream_skel.monitoring import Metrics, alert_series, catalogue, survey
from stream_skel.monitoring.alert_series import RECENT_SECONDS
from stream_skel.pipeline import commands
from stream_skel.pipeline.alerts.records import Account, Blame, Figure, Forecast, Moment
from tests.console.visiting import history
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


def test_an_alert_that_is_over_leaves_no_series():
    rig = Rig(monitor("a"))
    for number in "123":
        rig.feed(on_duty(20, vibration=3), "a")
        scrape = rig.scrape(after=RECENT_SECONDS)
        assert scrape.values_of("slot") == {number} and len(scrape.values_of("incident")) == 1
        rig.feed(on_duty(2000), "a")


def test_past_the_cap_old_pages_go_on_and_a_new_alert_still_pages(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_WORST", 1)
    rig = Rig(monitor("a", "b", "c"))
    for source in "bca":
        rig.feed(on_duty(20, vibration=3), source)
        scrape = rig.scrape()
        assert scrape.by("alert_open", "source").keys() == {"b", source}
    assert scrape.total("open_alerts") == 3


def test_past_the_cap_a_critical_alert_comes_before_an_older_warning(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_WORST", 1)
    rig = Rig(monitor("a", "b"))
    for source, move in [("a", 2), ("b", 300)]:
        rig.feed(on_duty(20, vibration=move), source)
        scrape = rig.scrape(after=RECENT_SECONDS)
    assert scrape.total("open_alerts") == 2
    assert scrape.by("alert_open", "source", "severity") == {("b", "critical"): 1}


def scrape_of(**fields):
    alert, series = replace(history(1)[0], id="alert-1", **fields), alert_series.AlertSeries()
    return series.series([SimpleNamespace(alerts=[alert], partition=None)], {}, 0)


def test_what_a_page_says_of_a_sensor_and_of_a_behaviour_has_series():
    soon = Moment(9, "1970-01-01T00:01:00Z")
    ahead, figure = Forecast(99, True, soon, soon, soon), Figure("noise", 2.1, 0.2)
    blame = Blame("t", "noise", 1, 96, 60, unit="°C", figure=figure, limit=95, forecast=ahead)
    found = scrape_of(sensors=[blame], account=Account("It ran.", []), size=3)
    key = "pump-1", 1, "t"
    assert found["alert_actual"] == {(*key, "°C"): 96} and found["alert_limit"] == {key: 95}
    assert found["alert_figure"] == {(*key, "noise"): 2.1}
    assert found["alert_usual_figure"] == {key: 0.2}
    assert found["alert_forecast_timestamp_seconds"] == {(*key, "limit"): 60}
    assert found["alert_account"] == {("pump-1", 1, "It ran."): 1}
    assert found["alert_size_ratio"] == {("pump-1", 1): 3}


def test_an_inactive_alert_pages_nobody():
    assert scrape_of(inactive=True) == {"open_alerts": {(): 0}, "inactive_alerts": {(): 1}}


def test_a_source_is_silent_from_its_event_until_it_returns():
    rig = Rig(monitor("a", "b"))
    rig.monitor.call_roll(0), rig.feed(on_duty(5), "a"), rig.scrape()
    rig.metrics.events(rig.monitor.call_roll(3600))
    assert (scrape := rig.scrape()).by("source_silent", "source") == {"b": 1}
    assert scrape.by("sources", "state") == {"ready": 1, "warming": 0, "silent": 1}
    rig.feed(on_duty(5), "b")
    assert rig.scrape().by("source_silent") == {}


def test_a_page_does_not_wait_for_the_surveys_budget(monkeypatch):
    rig = Rig(monitor("a"))
    rig.scrape()
    monkeypatch.setattr(survey, "MOST_SECONDS", 0)
    rig.feed(on_duty(20, vibration=3), "a")
    assert rig.scrape().by("alert_open", "source") == {"a": 1}


def test_every_series_of_a_shadow_says_so():
    metrics = Metrics("t", shadow="next")
    metrics.watch(monitor())
    assert {sample.labels.get("shadow") for sample in Scrape.of(metrics).samples} == {"next"}


def test_incidents_faults_and_escalations_have_bounded_series():
    alerts = [
        replace(history(1)[0], id=f"a-{n}", incident=n, fault=n, further_escalations=n)
        for n in range(500)
    ]
    series = alert_series.AlertSeries()
    series.note([SimpleNamespace(kind="opened", id=alert.id) for alert in alerts], 0)
    samples = series.series([SimpleNamespace(alerts=alerts, partition=None)], series.recent(0), 0)
    shown = len(samples["alert_open"])
    assert shown == len(samples["alert_fault"]) <= 2 * catalogue.MAX_WORST
    assert len(samples["alert_worse"]) <= shown * alert_series.MOST_ESCALATIONS
