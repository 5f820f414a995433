from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from stream_skel import simulation
from stream_skel.model.records import STATUSES
from stream_skel.monitoring import catalogue, survey
from stream_skel.pipeline import commands
from tests.monitoring.plant import AWKWARD, Rig, monitor, on_duty, readings, wandering_monitor


@pytest.fixture
def eventful():
    rig = Rig(monitor())
    rig.outcome = rig.feed(readings(9000, eventful=True))
    rig.model = rig.monitor.models()[None]
    return rig


def test_counts_equal_the_decisions(eventful):
    scrape, outcome = eventful.scrape(), eventful.outcome
    statuses = Counter(STATUSES[code] for code in outcome.status)
    assert scrape.by("readings_total", "status") == {**statuses, "warming": 0}
    labels = Counter(label for label in outcome.labels if label is not None)
    present = {info.name for info in eventful.model.classes}
    assert scrape.by("class_readings_total", "class") == {name: labels[name] for name in present}
    for bound, count in scrape.by("novelty_bucket", "le").items():
        assert count == sum(novelty <= float(bound) for novelty in outcome.novelty)
    assert +Counter(scrape.by("events_total", "event")) == Counter(e.kind for e in outcome.events)


def test_gauges_equal_the_model(eventful):
    scrape, model = eventful.scrape(), eventful.model
    drifts = {c["name"]: c["drift"] for c in eventful.monitor.classes() if c["status"] == "known"}
    assert drifts.keys() == {"idle", "duty", "boost"}
    for metric, field in [
        ("shift", "shift"),
        ("spread_ratio", "spread"),
        ("rotation_radians", "rotation"),
    ]:
        expected = {name: drift[field] for name, drift in drifts.items()}
        assert scrape.by(f"class_drift_{metric}", "class") == expected
    moves = scrape.by("feature_drift_shift", "class", "feature")
    assert max(moves, key=moves.get) == (simulation.DRIFTING, "vibration")
    assert scrape.by("proposal_readings", "class") == {p.name: p.size for p in model.proposals}
    assert scrape.total("pending_proposals") == len(model.proposals) > 0
    assert scrape.total("proposals_total") == model.counts.proposals_made
    assert scrape.total("class_share_ratio") == pytest.approx(1)
    assert scrape.total("cr_fill_ratio") == model.counts.cr_size / model.counts.cr_capacity


def test_drift_is_shown_apart_from_what_wanders_by_nature():
    scrape = Rig(wandering_monitor()).scrape()
    assert max(scrape.by("class_drift_shift", "class").values()) > 2
    moves = scrape.by("feature_drift_shift", "class", "feature")
    assert max(moves, key=moves.get)[1] == "vibration"
    assert scrape.by("wandering_level_shift", "feature").keys() == {"temperature"}


def test_work_done_before_the_watch_is_not_counted_and_a_drop_takes_none_away(eventful):
    before = eventful.model.counts
    rig = Rig(eventful.monitor, 3)
    rig.feed(readings(2000))
    steps = eventful.model.counts.first_order_steps - before.first_order_steps
    assert rig.scrape().by("update_steps_total", "kind")["first_order"] == steps > 0
    assert rig.scrape().by("update_steps_total", "kind").keys() == {
        "first_order",
        "exact",
        "factorisation",
    }
    rig.metrics.drop(3)
    assert rig.scrape().by("update_steps_total", "kind")["first_order"] == steps


def test_a_name_that_is_gone_leaves_no_series(eventful):
    name = eventful.model.proposals[0].name
    assert name in eventful.scrape().values_of("class")
    eventful.apply(commands.Accept(name, AWKWARD))
    eventful.apply(commands.Rename("idle", "resting"))
    scrape = eventful.scrape()
    assert not {name, "idle"} & scrape.values_of("class")
    kinds = scrape.by("class_skeletons", "class", "kind")
    assert {(AWKWARD, "fault"), ("resting", "healthy")} <= set(kinds)


def test_a_dropped_partition_leaves_no_series_even_with_no_time_to_spare(monkeypatch):
    rig = Rig(monitor(), 0)
    rig.metrics.watch(monitor(prefix="p1/"), 1)
    for partition in (0, 1):
        rig.metrics.set("consumer_lag_messages", 5, partition)
        rig.metrics.set("snapshot_timestamp_seconds", 990, partition)
    assert rig.scrape().values_of("source") == {"partition-0", "partition-1"}
    monkeypatch.setattr(survey, "MOST_SECONDS", 0)
    rig.metrics.drop(0)
    scrape = rig.scrape(after=0)
    assert scrape.values_of("source") == {"partition-1"}
    assert scrape.values_of("partition") == {"1"}


def test_refusals_accuracy_and_warming():
    rig = Rig(monitor("a"))
    frame = readings(100)
    frame.loc[0, list(simulation.FEATURES)] = np.nan
    frame.loc[2:4, "mode"] = np.where(frame["mode"][2:5] == "idle", "boost", "idle")
    outcome = rig.feed(frame, "a", "mode")
    rig.feed(frame[10:20], "newcomer")
    rig.metrics.add("refused_total", 4, "not_json")
    scrape = rig.scrape()
    assert +Counter(scrape.by("refused_total", "reason")) == {"empty": 1, "not_json": 4}
    right = sum(outcome.labels == frame["mode"])
    assert scrape.by("labelled_readings_total", "outcome") == {"right": right, "wrong": 99 - right}
    assert scrape.by("readings_total", "status")["warming"] == 10
    assert scrape.total("novelty_count") == 99
    assert scrape.by("sources", "state") == {"ready": 1, "warming": 1, "silent": 0}


def test_silent_sources_and_classes_keep_their_last_time():
    rig = Rig(monitor("a", "b"))
    rows = readings(400)
    rig.feed(rows, "a"), rig.feed(rows, "b")
    rig.scrape()
    rig.feed(on_duty(100), "b")
    scrape = rig.scrape()
    assert scrape.by("source_last_seen_timestamp_seconds", "source") == {"a": 1060, "b": 1120}
    seen = scrape.by("class_last_seen_timestamp_seconds", "class")
    assert seen == {"idle": 1000, "boost": 1000, "duty": 1060}


def test_a_retired_source_leaves_no_series_and_a_passing_one_is_never_silent():
    rig = Rig(monitor("a", "b"))
    rig.feed(on_duty(100, vibration=3), "a"), rig.feed(on_duty(5), "b"), rig.feed(on_duty(5), "c")
    assert rig.scrape().by("source_last_seen_timestamp_seconds", "source").keys() == {"a", "b"}
    rig.apply(commands.Retire(source="a"))
    assert "a" not in rig.scrape().values_of("source")


def test_bad_sensors_come_and_go():
    rig = Rig(monitor("a"))
    rig.feed(on_duty(300).assign(vibration=2.2, temperature=np.nan, flow="ERR"), "a")
    assert set(rig.scrape().by("feature_fault", "source", "feature", "fault")) == {
        ("a", "vibration", "frozen"),
        ("a", "temperature", "missing"),
        ("a", "flow", "garbled"),
    }
    rig.feed(on_duty(300), "a")
    scrape = rig.scrape()
    assert scrape.by("feature_fault") == {} and scrape.total("faulty_features") == 0


def test_names_that_read_alike_share_a_series():
    rig = Rig(monitor())
    for reason in (1, "1", "x" * 300, "x" * 301, "\ud800"):
        rig.metrics.add("refused_total", 1, reason)
    scrape = rig.scrape()
    series = [(s.name, *sorted(s.labels.items())) for s in scrape.samples]
    assert len(series) == len(set(series))
    assert +Counter(scrape.by("refused_total", "reason")) == {"1": 2, "x" * 200: 2, "?": 1}


def test_series_are_capped_to_the_worst(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_WORST", 3)
    names = [f"s{i}" for i in range(12)]
    rig = Rig(monitor(*names))
    for name in names:
        rig.feed(readings(5000 if name == "s7" else 300, eventful=True), name)
    scrape = rig.scrape()
    shifts = scrape.by("class_drift_shift", "source", "class")
    assert max(shifts, key=shifts.get) == ("s7", "boost")
    assert {name for _, name in shifts} == {"idle", "duty", "boost"}
    assert len(shifts) <= 5
    assert len(scrape.by("cr_fill_ratio", "source")) == 3
    assert len(scrape.by("feature_drift_shift", "source", "class", "feature")) == 3
    assert scrape.total("sources") == 12


def test_classes_past_the_cap_are_counted_together(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_CLASSES", 2)
    rig = Rig(monitor())
    rig.feed(readings(500))
    scrape = rig.scrape()
    assert len(scrape.by("class_skeletons", "class")) == 2
    assert len(counted := scrape.by("class_readings_total", "class")) == 3
    assert "(other)" in counted
    assert sum(counted.values()) == scrape.by("readings_total", "status")["known"]


def test_a_short_budget_reads_sources_in_turn_and_those_with_events_first(monkeypatch):
    monkeypatch.setattr(survey, "MOST_SECONDS", 1e-9)  # one source a scrape
    rig = Rig(monitor("a", "b", "c"))
    assert rig.scrape().by("cr_fill_ratio", "source").keys() == {"a"}
    rig.apply(commands.Rename("idle", "resting", source="c"))
    rig.feed(readings(10), "a")
    scrape = rig.scrape()
    assert scrape.by("cr_fill_ratio", "source").keys() == {"a", "c"}
    assert scrape.total("survey_age_seconds") == 120
    assert rig.scrape().by("cr_fill_ratio", "source").keys() == {"a", "b", "c"}
    assert rig.scrape().total("survey_age_seconds") == 0


def test_a_scrape_right_after_another_reads_one_model():
    rig = Rig(monitor("a", "b", "c"))
    before = rig.scrape().by("class_drift_shift", "source")
    for source in "abc":
        rig.feed(on_duty(30), source)
    after = rig.scrape(after=0).by("class_drift_shift", "source")
    assert sum(after[source] != before[source] for source in "abc") == 1


def test_a_scrape_in_mid_batch_shows_the_models_as_they_were(monkeypatch):
    monkeypatch.setattr(survey, "LOCK_WAIT_SECONDS", 0.01)
    rig = Rig(monitor("a", "b"))
    before = rig.scrape().by("class_drift_shift", "source", "class")
    with rig.monitor.lock:
        rig.feed(readings(1000), "a")
        with ThreadPoolExecutor() as scraper:
            seen = scraper.submit(rig.scrape).result()
    assert seen.by("class_drift_shift", "source", "class") == before
    assert rig.scrape().by("class_drift_shift", "source", "class") != before


def test_silence_bad_sensors_and_alerting_values_do_not_wait_for_a_sources_turn(monkeypatch):
    rig = Rig(monitor("a", "b", "c", "d"))
    rig.feed(on_duty(20, vibration=3), "c")
    rig.scrape()
    monkeypatch.setattr(survey, "MOST_SECONDS", 1e-9)  # one source a scrape
    for source in "ab":
        rig.feed(on_duty(300).assign(flow="ERR"), source)
    rig.feed(latest := on_duty(1, vibration=3.01), "c"), rig.feed(on_duty(1), "d")
    scrape = rig.scrape()
    assert scrape.by("feature_fault", "source").keys() == {"a", "b"}
    assert scrape.by("source_last_seen_timestamp_seconds", "source")["d"] == rig.now
    actual = scrape.by("sensor_actual", "source", "feature")["c", "vibration"]
    assert actual == pytest.approx(latest["vibration"].item())
