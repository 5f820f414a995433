import threading
from collections import Counter

import numpy as np
import pytest

from stream_skel import simulation
from stream_skel.model.records import STATUSES
from stream_skel.monitoring import Metrics, catalogue, survey
from stream_skel.pipeline import commands
from stream_skel.pipeline.records import Batch
from tests.monitoring.plant import AWKWARD, Scrape, batch, pipeline, readings, timed_pipeline


class Rig:
    """A watched pipeline, on a clock that moves a minute with each scrape."""

    def __init__(self, pipeline, partition=None):
        self.now, self.pipeline = 1000.0, pipeline
        self.metrics = Metrics("t", lambda: self.now)
        self.metrics.watch(pipeline, partition)

    def feed(self, *args, **kwargs):
        outcome = self.pipeline.process(batch(*args, **kwargs))
        self.metrics.count(outcome)
        return outcome

    def apply(self, command):
        result = self.pipeline.apply(command)
        assert result.error is None
        self.metrics.events(result.events)

    def scrape(self, after=60):
        self.now += after
        return Scrape.of(self.metrics)


@pytest.fixture
def eventful():
    rig = Rig(pipeline())
    rig.outcome = rig.feed(readings(9000, eventful=True)[0])
    rig.model = rig.pipeline.models()[None]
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
    drifts = {name: model.drift(name) for name in ("idle", "duty", "boost")}
    for metric, field in [
        ("shift", "shift"),
        ("spread_ratio", "spread"),
        ("rotation_radians", "rotation"),
    ]:
        expected = {name: getattr(drift, field) for name, drift in drifts.items()}
        assert scrape.by(f"class_drift_{metric}", "class") == expected
    moves = scrape.by("feature_drift_shift", "class", "feature")
    assert max(moves, key=moves.get) == (simulation.DRIFTING, "vibration")
    assert scrape.by("proposal_readings", "class") == {p.name: p.size for p in model.proposals}
    assert scrape.total("pending_proposals") == len(model.proposals) > 0
    assert scrape.total("proposals_total") == model.counts.proposals_made
    assert scrape.total("class_share_ratio") == pytest.approx(1)
    assert scrape.total("cr_fill_ratio") == model.counts.cr_size / model.counts.cr_capacity


def test_drift_that_time_features_keep_from_the_model_is_shown():
    scrape = Rig(timed_pipeline()).scrape()
    assert max(scrape.by("class_drift_shift", "class").values()) > 2
    moves = scrape.by("feature_drift_shift", "class", "feature")
    assert max(moves, key=moves.get)[1] == "vibration"
    assert scrape.by("wandering_level_shift", "feature").keys() == {"temperature"}


def test_work_done_before_the_watch_is_not_counted_and_a_drop_takes_none_away(eventful):
    before = eventful.model.counts
    rig = Rig(eventful.pipeline, 3)
    rig.feed(readings(2000)[0])
    steps = eventful.model.counts.first_order_steps - before.first_order_steps
    assert rig.scrape().by("update_steps_total", "kind")["first_order"] == steps > 0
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
    rig = Rig(pipeline().fork(0), 0)
    rig.metrics.watch(pipeline().fork(1), 1)
    for partition in (0, 1):
        rig.metrics.lag(partition, 5)
        rig.metrics.snapshot(partition, 990)
    assert rig.scrape().values_of("source") == {"partition-0", "partition-1"}
    monkeypatch.setattr(survey, "MAX_CREDIT_SECONDS", 0)
    rig.metrics.drop(0)
    scrape = rig.scrape(after=0)
    assert scrape.values_of("source") == {"partition-1"}
    assert scrape.values_of("partition") == {"1"}


def test_refusals_accuracy_and_warming():
    rig = Rig(pipeline("a"))
    rows, labels = readings(100)
    rows[0, 0], rows[1] = np.inf, np.nan
    labels[2:5] = ["idle" if label != "idle" else "boost" for label in labels[2:5]]
    outcome = rig.feed(rows, "a", labels)
    rig.feed(rows[10:20], "newcomer")
    rig.metrics.refused("not_json", 4)
    scrape = rig.scrape()
    assert +Counter(scrape.by("refused_total", "reason")) == {"value": 1, "empty": 1, "not_json": 4}
    right = sum(outcome.labels[2:] == labels[2:])
    assert scrape.by("labelled_readings_total", "outcome") == {"right": right, "wrong": 98 - right}
    assert scrape.by("readings_total", "status")["warming"] == 10
    assert scrape.total("novelty_count") == 98
    assert scrape.by("sources", "state") == {"ready": 1, "warming": 1}


def test_silent_sources_and_classes_keep_their_last_time():
    rig = Rig(pipeline("a", "b"))
    rows, labels = readings(400)
    rig.feed(rows, "a"), rig.feed(rows, "b")
    rig.scrape()
    rig.feed(rows[np.array(labels) == "duty"], "b")
    scrape = rig.scrape()
    assert scrape.by("source_last_seen_timestamp_seconds", "source") == {"a": 1060, "b": 1120}
    seen = scrape.by("class_last_seen_timestamp_seconds", "class")
    assert seen == {"idle": 1000, "boost": 1000, "duty": 1060}


def test_faulty_sensors_and_alerts_come_and_go():
    rig = Rig(pipeline("a", "b"))
    rows, labels = readings(1000)
    duty = rows[np.array(labels) == "duty"]
    faulty = duty.copy()
    faulty[:, 3], faulty[:, 4] = 2.2, np.nan
    rig.feed(faulty, "a"), rig.feed(duty[:12] * 5, "b")
    scrape = rig.scrape()
    assert set(scrape.by("feature_fault", "source", "feature", "fault")) == {
        ("a", "vibration", "frozen"),
        ("a", "temperature", "missing"),
    }
    assert scrape.by("alert_open", "source") == {"b": 1}
    rig.feed(duty, "a"), rig.feed(duty, "b")
    scrape = rig.scrape()
    assert scrape.by("feature_fault") == scrape.by("alert_open") == {}
    assert scrape.total("faulty_features") == scrape.total("open_alerts") == 0
    assert scrape.by("alert_opened_timestamp_seconds", "source") == {"b": 1000}


def test_without_sources_an_alert_goes_by_its_partition():
    rig = Rig(pipeline().fork(2), 2)
    strange = Batch(readings(12)[0] * 5, position={"partition": np.full(12, 2)})
    rig.metrics.count(rig.pipeline.process(strange))
    scrape = rig.scrape()
    assert scrape.by("alert_open", "source", "class") == {("partition-2", "unknown"): 1}
    assert scrape.by("alert_opened_timestamp_seconds", "source") == {"partition-2": 1000}


def test_names_that_read_alike_share_a_series():
    rig = Rig(pipeline())
    for reason in (1, "1", "x" * 300, "x" * 301, "\ud800"):
        rig.metrics.refused(reason)
    scrape = rig.scrape()
    series = [(s.name, *sorted(s.labels.items())) for s in scrape.samples]
    assert len(series) == len(set(series))
    assert +Counter(scrape.by("refused_total", "reason")) == {"1": 2, "x" * 200: 2, "?": 1}


def test_series_are_capped_to_the_worst(monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_WORST", 3)
    names = [f"s{i}" for i in range(12)]
    rig = Rig(pipeline(*names))
    for name in names:
        rig.feed(readings(5000 if name == "s7" else 300, eventful=True)[0], name)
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
    rig = Rig(pipeline())
    rig.feed(readings(500)[0])
    scrape = rig.scrape()
    assert len(scrape.by("class_skeletons", "class")) == 2
    assert len(counted := scrape.by("class_readings_total", "class")) == 3
    assert "(other)" in counted
    assert sum(counted.values()) == scrape.by("readings_total", "status")["known"]


def test_a_short_budget_reads_sources_in_turn_and_those_with_events_first(monkeypatch):
    monkeypatch.setattr(survey, "MAX_CREDIT_SECONDS", 1e-9)  # one source a scrape
    rig = Rig(pipeline("a", "b", "c"))
    assert rig.scrape().by("class_drift_shift", "source").keys() == {"a"}
    rig.apply(commands.Rename("idle", "resting", source="c"))
    rig.feed(readings(10)[0], "a")
    scrape = rig.scrape()
    assert scrape.by("class_drift_shift", "source").keys() == {"a", "c"}
    assert scrape.total("survey_age_seconds") == 120
    assert rig.scrape().by("class_drift_shift", "source").keys() == {"a", "b", "c"}
    assert rig.scrape().total("survey_age_seconds") == 0


def test_scrapes_in_a_burst_do_not_read_the_models_again(monkeypatch):
    monkeypatch.setattr(survey, "MAX_CREDIT_SECONDS", 1e-9)
    rig = Rig(pipeline())
    first = rig.scrape().by("class_share_ratio", "class")
    rig.feed(readings(500)[0])
    scrape = rig.scrape(after=0)
    assert scrape.by("class_share_ratio", "class") == first
    assert scrape.total("readings_total") == 500
    assert rig.scrape().by("class_share_ratio", "class") != first


def test_a_scrape_in_mid_batch_shows_the_models_as_they_were(monkeypatch):
    monkeypatch.setattr(survey, "LOCK_WAIT_SECONDS", 0.01)
    rig = Rig(pipeline("a", "b"))
    before = rig.scrape().by("class_drift_shift", "source", "class")
    model, seen = rig.pipeline.models()["b"], []

    def scrape_then_observe(*args, observe=model.observe_rows):
        scraper = threading.Thread(target=lambda: seen.append(rig.scrape()))
        scraper.start()
        scraper.join()
        return observe(*args)

    monkeypatch.setattr(model, "observe_rows", scrape_then_observe)
    rows = readings(2000)[0]
    rig.pipeline.process(Batch(rows, ["a"] * 1000 + ["b"] * 1000))  # a has learnt, b has not
    assert seen[0].by("class_drift_shift", "source", "class") == before
    assert rig.scrape().by("class_drift_shift", "source", "class") != before
