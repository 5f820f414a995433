"""Every metric, once. Each also has the label `topic`, and docs/metrics.md is made from this."""

from dataclasses import dataclass
from typing import Literal

from prometheus_client import Histogram

PREFIX = "stream_skel_"
MAX_CLASSES = 200
"""Class names with series of their own."""
MAX_WORST = 50
"""Series kept of a metric that has the label `source`."""
MAX_LABEL_LENGTH = 200


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    labels: tuple[str, ...]
    help: str
    bounds: tuple[float, ...] = ()


CATALOGUE: list[Metric] = []


def _metric(name: str, labels: str, help: str, bounds: tuple[float, ...] = ()) -> Metric:
    kind: Literal["counter", "gauge"] = "counter" if name.endswith("_total") else "gauge"
    metric = Metric(
        PREFIX + name, "histogram" if bounds else kind, tuple(labels.split()), help, bounds
    )
    CATALOGUE.append(metric)
    return metric


# Readings and alerts
READINGS = _metric(
    "readings_total", "status", "Readings answered: known, proposed, unknown or warming."
)
CLASS_READINGS = _metric("class_readings_total", "status class", "Readings given to a class.")
NOVELTY = _metric(
    "novelty",
    "",
    "Novelty of the judged readings; 1 is the threshold.",
    (0.25, 0.5, 0.75, 1, 1.5, 2, 4, 10, 100),
)
REFUSED = _metric("refused_total", "reason", "Messages and readings refused.")
LABELLED = _metric(
    "labelled_readings_total",
    "outcome",
    "Labelled readings by whether the decision, made before learning, was right or wrong.",
)
EVENTS = _metric("events_total", "event", "Events of alerts, sources and classes.")
OPEN_ALERTS = _metric("open_alerts", "", "Open alerts, but for inactive ones.")
INACTIVE_ALERTS = _metric("inactive_alerts", "", "Open alerts whose sources of events have gone.")
ALERT_OPEN = _metric(
    "alert_open", "source slot class sender severity incident", "1 for an open alert."
)
ALERT_WORSE = _metric(
    "alert_worse",
    "source slot incident times",
    "1 for each of the first five times that a critical alert has escalated again.",
)
ALERT_SIZE = _metric("alert_size_ratio", "source slot", "How many times its limit it is out.")
ALERT_FAULT = _metric("alert_fault", "source slot fault", "1, with the id of its fault.")
ALERT_ACCOUNT = _metric("alert_account", "source slot words", "1, with what its source did.")
ALERT_NUMBER = _metric(
    "alert_number", "source slot", "The number that ends an open or recent alert's id."
)
ALERT_OPENED = _metric(
    "alert_opened_timestamp_seconds",
    "source slot",
    "When it opened, by its readings' time, or else when this worker first saw it.",
)
ALERT_BLAME = _metric(
    "alert_blame_ratio", "source slot feature trouble", "A sensor's share of the alert's blame."
)
ALERT_ACTUAL = _metric("alert_actual", "source slot feature unit", "The sensor's latest value.")
ALERT_EXPECTED = _metric("alert_expected", "source slot feature", "What was expected of it.")
ALERT_FIGURE = _metric(
    "alert_figure",
    "source slot feature figure",
    "Its noise, length, offset or rate, if out.",
)
ALERT_USUAL = _metric("alert_usual_figure", "source slot feature", "That figure's usual size.")
ALERT_LIMIT = _metric("alert_limit", "source slot feature", "The hard limit that it has passed.")
ALERT_FORECAST = _metric(
    "alert_forecast_timestamp_seconds",
    "source slot feature goal",
    "When it is likeliest to reach its limit, or to be critical.",
)

# Classes and drift
CLASS_SHARE = _metric(
    "class_share_ratio",
    "class kind",
    "A class's share of all readings learnt. Its kind is healthy, fault or proposed.",
)
CLASS_SKELETONS = _metric("class_skeletons", "class kind", "A class's skeletons, in all sources.")
CLASS_SEEN = _metric(
    "class_last_seen_timestamp_seconds",
    "class kind",
    "When a class last had a reading, or else when this worker took it on.",
)
SHIFT = _metric(
    "class_drift_shift",
    "source class",
    "The move of a known class's mean from its anchor, in the anchor's standard deviations.",
)
SPREAD = _metric(
    "class_drift_spread_ratio", "source class", "A known class's size over its anchor's."
)
ROTATION = _metric(
    "class_drift_rotation_radians", "source class", "The turn of a known class's axes."
)
FEATURE_SHIFT = _metric(
    "feature_drift_shift",
    "source class feature",
    "One feature's signed move, in the anchor's standard deviations.",
)
WANDERING = _metric(
    "wandering_level_shift",
    "source feature",
    "The signed move of a sensor that wanders by nature, in the seed's standard deviations.",
)

# CR, proposals and updates
CR_FILL = _metric("cr_fill_ratio", "source", "Readings in CR over its capacity.")
CR_ROUNDS = _metric("cr_rounds_total", "", "Rounds of re-clustering CR.")
CR_SECONDS = _metric("cr_round_seconds_total", "", "Time spent re-clustering CR.")
PROPOSALS = _metric("proposals_total", "", "Proposals made.")
PENDING = _metric("pending_proposals", "", "Proposals that wait for an operator.")
PROPOSAL_READINGS = _metric(
    "proposal_readings",
    "source class nearest feature",
    "A pending proposal's size, with its nearest class and the feature that most sets it apart.",
)
STEPS = _metric(
    "update_steps_total",
    "kind",
    "Updates of skeletons: first_order steps, exact decompositions, and factorisations of fits.",
)

# Sources and sensors
SOURCES = _metric("sources", "state", "Sources that are ready, warming or silent.")
SOURCE_SILENT = _metric("source_silent", "source", "1 for a source that has stopped sending.")
SOURCE_SEEN = _metric(
    "source_last_seen_timestamp_seconds",
    "source",
    "When a source last sent a reading, or else when this worker took it on.",
)
FAULTY_FEATURES = _metric(
    "faulty_features", "fault", "Sensors that are frozen, missing or garbled, in all sources."
)
FEATURE_FAULT = _metric(
    "feature_fault",
    "source feature fault",
    "1 for a sensor that is frozen, missing (silent) or garbled (sends text or an error code).",
)
SENSOR_ACTUAL = _metric(
    "sensor_actual", "source feature", "The latest value of one of the worst sensors."
)
SENSOR_EXPECTED = _metric("sensor_expected", "source feature", "What was expected of it.")
SURVEY_AGE = _metric(
    "survey_age_seconds", "", "How far the oldest figure about a model may be out of date."
)

# The service
READY = _metric("ready", "", "1 while /readyz answers 200.")
LAG = _metric("consumer_lag_messages", "partition", "Messages not yet read.")
LATENCY = _metric(
    "decision_latency_seconds",
    "",
    "From a message's timestamp to the commit of its decisions.",
    (*Histogram.DEFAULT_BUCKETS[:-1], 60, 600),
)
COMMITS = _metric("commits_total", "outcome", "Transactions: committed or aborted.")
MOVED = _metric("moved_messages_total", "", "Messages sent on to their source's partition.")
RESTORES = _metric("restores_total", "", "Partitions restored or started.")
RESTORE_SECONDS = _metric("restore_seconds_total", "", "Time spent restoring partitions.")
SNAPSHOT = _metric(
    "snapshot_timestamp_seconds", "partition", "When a partition's last snapshot was written."
)
