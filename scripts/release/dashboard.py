"""Write the Grafana dashboard, and the table of metrics in docs/metrics.md.

python -m scripts.release.dashboard
"""

import re
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import (
    dashboard,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models

from scripts.release.panels import (
    DATASOURCE,
    answer,
    chosen,
    graph,
    highest,
    listing,
    quantiles,
    rate,
    select,
    timeline,
)
from stream_skel.monitoring import catalogue as m

ROOT = Path(__file__).parents[2]
DASHBOARD = ROOT / "deploy/grafana/dashboards/stream-skel.json"
MANUAL = ROOT / "docs/metrics.md"
EVERYTHING = "(?s).*"  # before Prometheus 3, a plain .* misses a name with a newline


def _answers() -> list[Any]:
    return [
        answer(
            "New classes",
            "Proposals that wait for an operator: see `stream-skel classes list`.",
            f"sum({select('pending_proposals')})",
            limit=1,
            over="orange",
        ),
        answer("Open alerts", m.HELP["open_alerts"], f"sum({select('open_alerts')})", limit=1),
        answer(
            "Largest drift",
            "The furthest that a known class has moved, in standard deviations.",
            f"max({select('class_drift_shift')})",
            limit=2,
            unit="suffix: σ",
            over="orange",
        ).decimals(1),
        answer(
            "Faulty sensors",
            m.HELP["faulty_features"],
            f"sum({select('faulty_features')})",
            limit=1,
            over="orange",
        ),
        answer(
            "Workers ready",
            "Of all the workers that Prometheus looks for, on any topic.",
            f'(sum({m.PREFIX}ready{{job="stream-skel"}}) or vector(0))'
            ' / count(up{job="stream-skel"})',
            limit=1,
            unit="percentunit",
            over="green",
        ),
        answer(
            "Lag",
            "Messages not yet read.",
            f"sum({select('consumer_lag_messages')})",
            10_000,
            "short",
        ),
    ]


def _alerts() -> list[Any]:
    actual, expected = (
        highest(each, "source, feature") for each in ("sensor_actual", "sensor_expected")
    )
    blamed = f"topk(4, {highest('alert_blame_ratio', 'source, feature')})"
    # With nothing to blame, the panel shows the sensors that are furthest out for their size.
    gap = f"topk(4, abs({actual} - {expected}) / (abs({actual}) + abs({expected})) > 0)"
    worst = f"({blamed} or ({gap} unless on (topic) {blamed}))"
    return [
        timeline(
            "Alerts over time",
            "Each source's open alerts, by class and severity.",
            "{{source}}: {{class}}, {{severity}}",
            highest("alert_open", "source, class, severity"),
            "red",
        ),
        graph(
            "Actual against expected",
            "The four sensors most to blame, or else the furthest out, in their own units.",
            {
                "{{source}} {{feature}}": f"{actual} and {worst}",
                "{{source}} {{feature}}, expected": f"{expected} and {worst}",
            },
            width=12,
        ).axis_soft_min(None),
        timeline(
            "Sensor health",
            m.HELP["feature_fault"],
            "{{source}} {{feature}}: {{fault}}",
            highest("feature_fault", "source, feature, fault"),
            "orange",
        ),
        listing(
            "What is to blame",
            "The sensors of open and recent alerts, with their shares of the blame.",
            highest("alert_blame_ratio", "source, feature, trouble"),
            "share",
        ).span(12),
        graph(
            "How far out",
            "How many times its limit each open alert's worst sensor is out. The eight worst.",
            {"{{source}}": f"topk(8, {highest('alert_size_ratio', 'source')})"},
            width=24,
        ),
    ]


def _drift() -> list[Any]:
    features = highest("feature_drift_shift", "source, class, feature")
    return [
        graph(
            "Drift by class",
            m.HELP["class_drift_shift"]
            + " Each line is the class's worst among the chosen sources.",
            {"{{class}}": highest("class_drift_shift", "class")},
            "suffix: σ",
            width=12,
            limit=2,
        ),
        graph(
            "Drift by feature",
            f"{m.HELP['feature_drift_shift']} The eight largest.",
            {"{{source}} {{class}}: {{feature}}": f"{features} and topk(8, abs({features}))"},
            "suffix: σ",
            width=12,
        ),
        graph(
            "Drift by source",
            "Each source's furthest class. The eight largest.",
            {"{{source}}": f"topk(8, {highest('class_drift_shift', 'source')})"},
            "suffix: σ",
            limit=2,
        ),
        graph(
            "Spread",
            m.HELP["class_drift_spread_ratio"],
            {"{{class}}": highest("class_drift_spread_ratio", "class")},
            limit=2,
        ),
        graph(
            "Rotation",
            m.HELP["class_drift_rotation_radians"],
            {"{{class}}": highest("class_drift_rotation_radians", "class")},
            "radian",
        ),
    ]


def _novelties() -> list[Any]:
    by_class = rate("class_readings_total", by="class")
    return [
        listing(
            "Pending proposals",
            m.HELP["proposal_readings"],
            highest("proposal_readings", "source, class, nearest, feature"),
            "readings",
        ).span(24),
        graph(
            "Share of traffic",
            "Each class's part of the readings, over all sources.",
            {"{{class}}": f"{by_class} / on (topic) group_left {rate('readings_total')}"},
            "percentunit",
        ),
        graph("Novelty", m.HELP["novelty"], quantiles("novelty"), limit=1),
        graph(
            "CR's fill",
            "Doubtful and unknown readings; a healthy tail also fills it. The eight fullest.",
            {"{{source}}": f"topk(8, {highest('cr_fill_ratio', 'source')})"},
            "percentunit",
        ),
    ]


def _service() -> list[Any]:
    seen = highest("source_last_seen_timestamp_seconds", "source")
    right = rate("labelled_readings_total", 'outcome="right"')
    return [
        graph(
            "Readings a second",
            m.HELP["readings_total"],
            {"{{status}}": rate("readings_total", by="status")},
        ),
        graph(
            "Lag by partition",
            m.HELP["consumer_lag_messages"],
            {"{{partition}}": highest("consumer_lag_messages", "partition")},
        ),
        graph(
            "Latency",
            m.HELP["decision_latency_seconds"],
            quantiles("decision_latency_seconds"),
            "s",
        ),
        graph(
            "Refusals a second",
            "The dead-letter topic has each message, with its reason.",
            {"{{reason}}": rate("refused_total", by="reason")},
        ),
        graph(
            "Commits and restores a second",
            "Restores that go on mean that workers crash or the group is unstable.",
            {
                "{{outcome}}": rate("commits_total", by="outcome"),
                "restored": rate("restores_total"),
            },
        ),
        graph(
            "Snapshot age",
            "A restore replays the readings since. An idle partition needs no new snapshot.",
            {"{{partition}}": f"time() - {highest('snapshot_timestamp_seconds', 'partition')}"},
            "s",
        ),
        graph(
            "Longest silences",
            "The time since each source's last reading. The eight longest.",
            {"{{source}}": f"topk(8, time() - {seen})"},
            "s",
        ),
        graph(
            "Accuracy",
            "Where labels arrive: the share that were decided rightly before being learnt.",
            {"accuracy": f"{right} / {rate('labelled_readings_total')}"},
            "percentunit",
        ),
        graph(
            "Time in CR's rounds",
            "The share of one core that re-clustering takes.",
            {"re-clustering": rate("cr_round_seconds_total")},
            "percentunit",
        ),
    ]


def _variable(name: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(name)
        .datasource(DATASOURCE)
        .query(f"label_values({series}, {name})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.ALPHABETICAL_ASC)
        .regex("/^[^`]*$/")  # the one character that would end a raw string; All still has them
        .multi(True)
        .include_all(True)
        .all_value(EVERYTHING)
        .current(models.VariableOption(selected=True, text="All", value="$__all"))
    )


def dashboard_json() -> str:
    shadow = dashboard.TextBoxVariable("shadow").description("A shadow service to show instead.")
    board = (
        dashboard.Dashboard("stream-skel")
        .uid("stream-skel")
        .description("Made by scripts/release/dashboard.py; change that, not this file.")
        .refresh("15s")
        .time("now-30m", "now")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(_variable("topic", m.PREFIX + "ready"))
        .with_variable(_variable("source", f'{{__name__=~"{m.PREFIX}.+", {chosen("topic")}}}'))
        .with_variable(_variable("class", f"{m.PREFIX + 'class_share_ratio'}{{{chosen('topic')}}}"))
        .with_variable(shadow)
    )
    ids = iter(range(1, 1000))
    for title, panels in {
        "Is anything new, is anything drifting, is the service healthy?": _answers(),
        "Alerts and sensors": _alerts(),
        "Drift": _drift(),
        "Proposals": _novelties(),
        "Service": _service(),
    }.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


def manual() -> str:
    """docs/metrics.md, with its table of metrics made afresh."""
    rows = "".join(f"| `{entry}` | {text} |\n" for entry, text in m.CATALOGUE.items())
    return re.sub(r"(\| Metric \|.*\n.*\n)(?:\|.*\n)*", lambda at: at[1] + rows, MANUAL.read_text())


if __name__ == "__main__":
    DASHBOARD.write_text(dashboard_json())
    MANUAL.write_text(manual())
