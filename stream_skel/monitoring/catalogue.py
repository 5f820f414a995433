"""Every metric, once. Each also has the label `topic`, and docs/metrics.md is made from this."""

import re

from prometheus_client import Histogram

PREFIX = "stream_skel_"
MAX_CLASSES = 200
"""Class names with series of their own."""
MAX_WORST = 50
"""Series kept of a metric that has the label `source`."""

BUCKETS = {
    "novelty": (0.25, 0.5, 0.75, 1, 1.5, 2, 4, 10, 100),
    "decision_latency_seconds": (*Histogram.DEFAULT_BUCKETS[:-1], 60, 600),
}
"""The histograms. Of the other metrics, those that end in `_total` are counters."""

CATALOGUE = {
    # Readings and alerts
    "readings_total{status}": "Readings answered: known, proposed, unknown or warming.",
    "class_readings_total{status,class}": "Readings given to a class.",
    "novelty": "Novelty of the judged readings; 1 is the threshold.",
    "refused_total{reason}": "Messages and readings refused.",
    "labelled_readings_total{outcome}": (
        "Labelled readings by whether the decision, made before learning, was right or wrong."
    ),
    "events_total{event}": "Events of alerts, sources and classes.",
    "open_alerts": "Open alerts, but for inactive ones.",
    "inactive_alerts": "Open alerts whose sources of events have gone.",
    "alert_open{source,slot,class,sender,severity,incident}": "1 for an open alert.",
    "alert_worse{source,slot,incident,times}": (
        "1 for each of the first five times that a critical alert has escalated again."
    ),
    "alert_size_ratio{source,slot}": "How many times its limit it is out.",
    "alert_fault{source,slot,fault}": "1, with the id of its fault.",
    "alert_account{source,slot,words}": "1, with what its source did.",
    "alert_number{source,slot}": "The number that ends an open or recent alert's id.",
    "alert_opened_timestamp_seconds{source,slot}": (
        "When it opened, by its readings' time, or else when this worker first saw it."
    ),
    "alert_blame_ratio{source,slot,feature,trouble}": "A sensor's share of the alert's blame.",
    "alert_actual{source,slot,feature,unit}": "The sensor's latest value.",
    "alert_expected{source,slot,feature}": "What was expected of it.",
    "alert_figure{source,slot,feature,figure}": "Its noise, length, offset or rate, if out.",
    "alert_usual_figure{source,slot,feature}": "That figure's usual size.",
    "alert_limit{source,slot,feature}": "The hard limit that it has passed.",
    "alert_forecast_timestamp_seconds{source,slot,feature,goal}": (
        "When it is likeliest to reach its limit, or to be critical."
    ),
    # Classes and drift
    "class_share_ratio{class,kind}": (
        "A class's share of all readings learnt. Its kind is healthy, fault or proposed."
    ),
    "class_skeletons{class,kind}": "A class's skeletons, in all sources.",
    "class_last_seen_timestamp_seconds{class,kind}": (
        "When a class last had a reading, or else when this worker took it on."
    ),
    "class_drift_shift{source,class}": (
        "The move of a known class's mean from its anchor, in the anchor's standard deviations."
    ),
    "class_drift_spread_ratio{source,class}": "A known class's size over its anchor's.",
    "class_drift_rotation_radians{source,class}": "The turn of a known class's axes.",
    "feature_drift_shift{source,class,feature}": (
        "One feature's signed move, in the anchor's standard deviations."
    ),
    "wandering_level_shift{source,feature}": (
        "The signed move of a sensor that wanders by nature, in the seed's standard deviations."
    ),
    # CR, proposals and updates
    "cr_fill_ratio{source}": "Readings in CR over its capacity.",
    "cr_rounds_total": "Rounds of re-clustering CR.",
    "cr_round_seconds_total": "Time spent re-clustering CR.",
    "proposals_total": "Proposals made.",
    "pending_proposals": "Proposals that wait for an operator.",
    "proposal_readings{source,class,nearest,feature}": (
        "A pending proposal's size, with its nearest class and the feature that most sets it apart."
    ),
    "update_steps_total{kind}": (
        "Updates of skeletons: first_order steps, exact decompositions, and factorisations of fits."
    ),
    # Sources and sensors
    "sources{state}": "Sources that are ready, warming or silent.",
    "source_silent{source}": "1 for a source that has stopped sending.",
    "source_last_seen_timestamp_seconds{source}": (
        "When a source last sent a reading, or else when this worker took it on."
    ),
    "faulty_features{fault}": "Sensors that are frozen, missing or garbled, in all sources.",
    "feature_fault{source,feature,fault}": (
        "1 for a sensor that is frozen, missing (silent) or garbled (sends text or an error code)."
    ),
    "sensor_actual{source,feature}": "The latest value of one of the worst sensors.",
    "sensor_expected{source,feature}": "What was expected of it.",
    "survey_age_seconds": "How far the oldest figure about a model may be out of date.",
    # The service
    "ready": "1 while /readyz answers 200.",
    "consumer_lag_messages{partition}": "Messages not yet read.",
    "decision_latency_seconds": "From a message's timestamp to the commit of its decisions.",
    "commits_total{outcome}": "Transactions: committed or aborted.",
    "moved_messages_total": "Messages sent on to their source's partition.",
    "restores_total": "Partitions restored or started.",
    "restore_seconds_total": "Time spent restoring partitions.",
    "snapshot_timestamp_seconds{partition}": "When a partition's last snapshot was written.",
}
HELP = {entry.partition("{")[0]: text for entry, text in CATALOGUE.items()}
LABELS = {name: labels for name, *labels in map(re.compile(r"\w+").findall, CATALOGUE)}
