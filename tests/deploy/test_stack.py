"""Two workers on real Kafka, Prometheus and Alertmanager, with deploy/'s rules as they are.

On one topic pump-2 wears and pump-3 leaks; the other topic is quiet.
"""

import json
import re
import subprocess
import time
from itertools import islice

import pytest
from kafka import KafkaProducer

from scripts.local.stack import Stack, get
from scripts.release import dashboard
from stream_skel import simulation
from stream_skel.monitoring import catalogue as m
from tests.monitoring.plant import AWKWARD

EVENTFUL, QUIET = "stack-eventful", "stack-quiet"
STAGES, STAGE_READINGS = 4, 7500
QUIET_READINGS = 120_000  # more, so that the healthy tails fill CR
BOARD = json.loads(dashboard.DASHBOARD.read_text())
PANELS = {panel["title"]: panel for panel in BOARD["panels"] if panel["type"] != "row"}


def renamed(readings):
    """The drifting class gets a name with quotes, a newline and accents."""
    for reading in readings:
        yield reading | {"mode": AWKWARD} if reading.get("mode") == simulation.DRIFTING else reading


def mishaps():
    """At the very end pump-1 has one sensor frozen and one gone, and pump-3 is in mid-leak."""
    duty = (reading for reading, mode in simulation.pump(7) if mode == "duty")
    leak = (r for r, mode in simulation.pump(8, leaks=True) if mode == simulation.INTRUDER)
    return [
        *(r | {"pump": "pump-1", "vibration": 2.2, "temperature": None} for r in islice(duty, 150)),
        *(r | {"pump": "pump-3"} for r in islice(leak, 50)),
    ]


def filled(expr, **chosen):
    """A query as Grafana sends it, where each variable is All or has a list of values."""

    def value(variable):
        values = ({"topic": [EVENTFUL], "shadow": [""]} | chosen).get(variable[1])
        if values is None:
            return dashboard.EVERYTHING
        return "|".join(re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", each) for each in values)

    return re.sub(r"\$\{(\w+):regex\}", value, expr).replace("$__rate_interval", "5m")


def by(label, series):
    return {each["metric"][label]: float(each["value"][1]) for each in series}


class Replay:
    def __init__(self, stack, producer):
        self.stack, self._producer = stack, producer
        self._sent = dict.fromkeys([EVENTFUL, QUIET], 0)
        self.drift = []

    def send(self, topic, readings):
        for start in range(0, len(readings), 100):
            self._producer.send(topic, json.dumps(readings[start : start + 100]).encode())
        self._sent[topic] += len(readings)

    def query(self, expr):
        """Its series while both workers are ready. A late scrape hides a worker's till the next."""
        ready = "sum(stream_skel_ready) == 2"
        # The mark tells an empty answer from a late one, so that the first fails at once.
        mark = f'label_replace({ready}, "mark", "ready", "", "")'
        marked = f"(({expr}) and on () {ready}) or {mark}"
        found = self.stack.wait("both workers", lambda: self.stack.query(marked))
        return [series for series in found if "mark" not in series["metric"]]

    def settle(self):
        """Wait until Prometheus has everything that was sent, and the models as they then are."""
        self._producer.flush()
        counted = "sum by (topic) (stream_skel_readings_total)"
        self.stack.wait("decisions", lambda: by("topic", self.stack.query(counted)) == self._sent)
        since = time.time()
        surveyed = (
            f"timestamp(stream_skel_survey_age_seconds) - stream_skel_survey_age_seconds > {since}"
        )
        self.stack.wait("a fresh survey", lambda: len(self.stack.query(surveyed)) == 2)

    def run(self):
        streams = {EVENTFUL: simulation.live(), QUIET: simulation.live(quiet=True)}
        for _ in range(STAGES):
            for topic, stream in streams.items():
                self.send(topic, list(renamed(islice(stream, STAGE_READINGS))))
            self.settle()
            panel = filled(PANELS["Drift by class"]["targets"][0]["expr"])
            self.drift.append(by("class", self.query(panel)))
        self.send(QUIET, list(renamed(islice(streams[QUIET], QUIET_READINGS))))
        self._producer.send(EVENTFUL, b"not JSON")
        self.send(EVENTFUL, mishaps())
        self.settle()


@pytest.fixture(scope="module")
def replay(prometheus_tools, broker, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("stack"), broker.address) as stack:
        stack.bootstrap(list(renamed(simulation.seed_batch())))
        stack.serve(EVENTFUL)
        stack.serve(QUIET)
        stack.monitor("1s")
        producer = KafkaProducer(bootstrap_servers=broker.address)
        stack.callback(producer.close)
        replay = Replay(stack, producer)
        replay.run()
        yield replay


@pytest.mark.parametrize("title", PANELS)
def test_every_query_of_the_dashboard_returns_data(replay, title):
    for target in PANELS[title]["targets"]:
        series = replay.query(filled(target["expr"]))
        assert {each["value"][1] for each in series} - {"NaN"}, target["expr"]


def test_the_variables_have_values_and_narrow_the_panels(replay):
    found = {}
    for variable in BOARD["templating"]["list"][1:-1]:
        series, label = variable["query"].removeprefix("label_values(")[:-1].rsplit(", ", 1)
        found[label] = {each["metric"].get(label) for each in replay.query(filled(series))}
    assert found["topic"] == {EVENTFUL, QUIET}
    assert found["source"] - {None} == {"pump-1", "pump-2", "pump-3"}
    assert found["class"] > {"idle", "duty", AWKWARD}
    largest = PANELS["Largest drift"]["targets"][0]["expr"]
    for narrowed in ({"source": ["pump-1"]}, {"class": ["idle", "duty"]}, {"topic": [QUIET]}):
        [series] = replay.query(filled(largest, **narrowed))
        assert float(series["value"][1]) < 1, narrowed
    drifts = PANELS["Drift by class"]["targets"][0]["expr"]
    assert by("class", replay.query(filled(drifts, **{"class": [AWKWARD]}))).keys() == {AWKWARD}


def test_drift_rises_for_the_drifting_class_alone(replay):
    rising = [stage[AWKWARD] for stage in replay.drift]
    assert rising == sorted(rising)
    assert rising[0] < 1.5 and rising[-1] > 3
    assert max(stage[name] for stage in replay.drift for name in ("idle", "duty")) < 0.75


def test_alerts_reach_alertmanager_from_the_eventful_topic_only(replay):
    def arrived():
        labels = [alert["labels"] for alert in replay.stack.alerts()]
        found = {(x["alertname"], x.get("topic"), x.get("source")): x.get("class") for x in labels}
        return expected <= found.keys() and found

    drifting = "StreamSkelClassDrifting", EVENTFUL, "pump-2"
    expected = {
        drifting,
        ("StreamSkelNewClass", EVENTFUL, "pump-3"),
        ("StreamSkelAlertOpen", EVENTFUL, "pump-3"),
    }
    for cause in [  # or else the wait would be long, and in vain
        'class_drift_shift{source="pump-2"} > 2',
        'proposal_readings{source="pump-3"}',
        'alert_open{source="pump-3"}',
    ]:
        assert replay.query(f"stream_skel_{cause}"), cause
    found = replay.stack.wait("the alerts", arrived)
    assert found[drifting] == AWKWARD
    ever = replay.query("count by (alertname, topic, source) (count_over_time(ALERTS[1h]))")
    raised = {tuple(map(each["metric"].get, ["alertname", "topic", "source"])) for each in ever}
    assert not [alert for alert in raised if alert[1] == QUIET]  # not even pending
    assert {alert for alert in raised if "Class" in alert[0]} < expected


def test_promtool_accepts_the_metrics_and_the_whole_catalogue_is_there(replay):
    text = get(f"http://{replay.stack.workers[EVENTFUL]}/metrics")
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert done.returncode == 0, done.stderr
    # These pumps never wander, stop or change partition, and have no limits and no behaviour.
    absent = {
        "wandering_level_shift",
        "source_silent",
        "moved_messages_total",
        "alert_limit",
        "alert_account",
    }
    absent.add("alert_worse")  # nor does a critical alert of theirs get much worse
    for metric in (
        set(m.HELP)
        - absent
        - {"alert_figure", "alert_usual_figure", "alert_forecast_timestamp_seconds"}
    ):
        assert replay.query(m.PREFIX + metric + "_count" * (metric in m.BUCKETS)), metric


def test_the_first_row_answers(replay):
    def answer(title, topic):
        [series] = replay.query(filled(PANELS[title]["targets"][0]["expr"], topic=[topic]))
        return float(series["value"][1])

    alerting = replay.query("stream_skel_alert_open")
    assert "pump-3" in by("source", alerting)
    for title, eventful, quiet in [
        ("New classes", 1, 0),
        ("Open alerts", len(alerting), 0),
        ("Faulty sensors", 2, 0),
        ("Workers ready", 1, 1),
    ]:
        assert (answer(title, EVENTFUL), answer(title, QUIET)) == (eventful, quiet), title
