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
            f"sum({select(m.PENDING)})",
            limit=1,
            over="orange",
        ),
        answer("Open alerts", m.OPEN_ALERTS.help, f"sum({select(m.OPEN_ALERTS)})", limit=1),
        answer(
            "Largest drift",
            "The furthest that a known class has moved, in standard deviations.",
            f"max({select(m.SHIFT)})",
            limit=2,
            unit="suffix: σ",
            over="orange",
        ).decimals(1),
        answer(
            "Faulty sensors",
            m.FAULTY_FEATURES.help,
            f"sum({select(m.FAULTY_FEATURES)})",
            limit=1,
            over="orange",
        ),
        answer(
            "Workers ready",
            "Of all the workers that Prometheus looks for, on any topic.",
            f'(sum({m.READY.name}{{job="stream-skel"}}) or vector(0))'
            ' / count(up{job="stream-skel"})',
            limit=1,
            unit="percentunit",
            over="green",
        ),
        answer("Lag", "Messages not yet read.", f"sum({select(m.LAG)})", 10_000, "short"),
    ]


def _alerts() -> list[Any]:
    actual, expected = (
        highest(each, "source, feature") for each in (m.SENSOR_ACTUAL, m.SENSOR_EXPECTED)
    )
    blamed = f"topk(4, {highest(m.ALERT_BLAME, 'source, feature')})"
    # With nothing to blame, the panel shows the sensors that are furthest out for their size.
    gap = f"topk(4, abs({actual} - {expected}) / (abs({actual}) + abs({expected})) > 0)"
    worst = f"({blamed} or ({gap} unless on (topic) {blamed}))"
    return [
        timeline(
            "Alerts over time",
            "Each source's open alerts, by class and severity.",
            "{{source}}: {{class}}, {{severity}}",
            highest(m.ALERT_OPEN, "source, class, severity"),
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
            m.FEATURE_FAULT.help,
            "{{source}} {{feature}}: {{fault}}",
            highest(m.FEATURE_FAULT, "source, feature, fault"),
            "orange",
        ),
        listing(
            "What is to blame",
            "The sensors of open and recent alerts, with their shares of the blame.",
            highest(m.ALERT_BLAME, "source, feature, trouble"),
            "share",
        ).span(12),
        graph(
            "How far out",
            "How many times its limit each open alert's worst sensor is out. The eight worst.",
            {"{{source}}": f"topk(8, {highest(m.ALERT_SIZE, 'source')})"},
            width=24,
        ),
    ]


def _drift() -> list[Any]:
    features = highest(m.FEATURE_SHIFT, "source, class, feature")
    return [
        graph(
            "Drift by class",
            f"{m.SHIFT.help} Each line is the class's worst among the chosen sources.",
            {"{{class}}": highest(m.SHIFT, "class")},
            "suffix: σ",
            width=12,
            limit=2,
        ),
        graph(
            "Drift by feature",
            f"{m.FEATURE_SHIFT.help} The eight largest.",
            {"{{source}} {{class}}: {{feature}}": f"{features} and topk(8, abs({features}))"},
            "suffix: σ",
            width=12,
        ),
        graph(
            "Drift by source",
            "Each source's furthest class. The eight largest.",
            {"{{source}}": f"topk(8, {highest(m.SHIFT, 'source')})"},
            "suffix: σ",
            limit=2,
        ),
        graph("Spread", m.SPREAD.help, {"{{class}}": highest(m.SPREAD, "class")}, limit=2),
        graph("Rotation", m.ROTATION.help, {"{{class}}": highest(m.ROTATION, "class")}, "radian"),
    ]


def _novelties() -> list[Any]:
    by_class = rate(m.CLASS_READINGS, by="class")
    return [
        listing(
            "Pending proposals",
            m.PROPOSAL_READINGS.help,
            highest(m.PROPOSAL_READINGS, "source, class, nearest, feature"),
            "readings",
        ).span(24),
        graph(
            "Share of traffic",
            "Each class's part of the readings, over all sources.",
            {"{{class}}": f"{by_class} / on (topic) group_left {rate(m.READINGS)}"},
            "percentunit",
        ),
        graph("Novelty", m.NOVELTY.help, quantiles(m.NOVELTY), limit=1),
        graph(
            "CR's fill",
            "Doubtful and unknown readings; a healthy tail also fills it. The eight fullest.",
            {"{{source}}": f"topk(8, {highest(m.CR_FILL, 'source')})"},
            "percentunit",
        ),
    ]


def _service() -> list[Any]:
    right = rate(m.LABELLED, 'outcome="right"')
    return [
        graph("Readings a second", m.READINGS.help, {"{{status}}": rate(m.READINGS, by="status")}),
        graph("Lag by partition", m.LAG.help, {"{{partition}}": highest(m.LAG, "partition")}),
        graph("Latency", m.LATENCY.help, quantiles(m.LATENCY), "s"),
        graph(
            "Refusals a second",
            "The dead-letter topic has each message, with its reason.",
            {"{{reason}}": rate(m.REFUSED, by="reason")},
        ),
        graph(
            "Commits and restores a second",
            "Restores that go on mean that workers crash or the group is unstable.",
            {"{{outcome}}": rate(m.COMMITS, by="outcome"), "restored": rate(m.RESTORES)},
        ),
        graph(
            "Snapshot age",
            "A restore replays the readings since. An idle partition needs no new snapshot.",
            {"{{partition}}": f"time() - {highest(m.SNAPSHOT, 'partition')}"},
            "s",
        ),
        graph(
            "Longest silences",
            "The time since each source's last reading. The eight longest.",
            {"{{source}}": f"topk(8, time() - {highest(m.SOURCE_SEEN, 'source')})"},
            "s",
        ),
        graph(
            "Accuracy",
            "Where labels arrive: the share that were decided rightly before being learnt.",
            {"accuracy": f"{right} / {rate(m.LABELLED)}"},
            "percentunit",
        ),
        graph(
            "Time in CR's rounds",
            "The share of one core that re-clustering takes.",
            {"re-clustering": rate(m.CR_SECONDS)},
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
        .with_variable(_variable("topic", m.READY.name))
        .with_variable(_variable("source", f'{{__name__=~"{m.PREFIX}.+", {chosen("topic")}}}'))
        .with_variable(_variable("class", f"{m.CLASS_SHARE.name}{{{chosen('topic')}}}"))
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
    rows = ""
    for metric in m.CATALOGUE:
        labels = f"{{{','.join(metric.labels)}}}" if metric.labels else ""
        rows += f"| `{metric.name.removeprefix(m.PREFIX)}{labels}` | {metric.help} |\n"
    return re.sub(r"(\| Metric \|.*\n.*\n)(?:\|.*\n)*", lambda at: at[1] + rows, MANUAL.read_text())


if __name__ == "__main__":
    DASHBOARD.write_text(dashboard_json())
    MANUAL.write_text(manual())
