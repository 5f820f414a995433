"""The kinds of query and panel that the Grafana dashboard is made of."""

from typing import Any

from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    table,
    timeseries,
)
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from stream_skel.monitoring import catalogue as m

DATASOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")


def chosen(label: str) -> str:
    """Grafana leaves " in a value unescaped, so the value goes in a raw string."""
    return f"{label}=~`${{{label}:regex}}`"


def select(metric: str, *matchers: str, suffix: str = "") -> str:
    """The metric's series, narrowed by those of the dashboard's variables that apply to it."""
    labels = [
        "topic",
        "shadow",
        *(each for each in ("source", "class") if each in m.LABELS[metric]),
    ]
    return f"{m.PREFIX}{metric}{suffix}{{{', '.join([*map(chosen, labels), *matchers])}}}"


def _by(labels: str) -> str:
    """Two topics may have sources, classes and partitions of the same names."""
    return f"by ({', '.join(filter(None, ['topic', labels]))})"


def rate(metric: str, *matchers: str, by: str = "", suffix: str = "") -> str:
    return f"sum {_by(by)} (rate({select(metric, *matchers, suffix=suffix)}[$__rate_interval]))"


def highest(metric: str, by: str) -> str:
    return f"max {_by(by)} ({select(metric)})"


def quantiles(metric: str) -> dict[str, str]:
    buckets = rate(metric, by="le", suffix="_bucket")
    return {f"p{q}": f"histogram_quantile({q / 100}, {buckets})" for q in (50, 99)}


def _limit(value: float, under: str, over: str) -> dashboard.ThresholdsConfig:
    steps = [models.Threshold(color=under), models.Threshold(value, over)]
    return dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)


def _query(expr: str, ref: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(DATASOURCE).ref_id(ref).expr(expr)


def _framed(panel: Any, title: str, description: str, width: int, height: int = 8) -> Any:
    return (
        panel.title(title)
        .description(description)
        .datasource(DATASOURCE)
        .span(width)
        .height(height)
    )


def answer(
    title: str, description: str, expr: str, limit: float, unit: str = "none", over: str = "red"
) -> stat.Panel:
    """One number, whose colour turns at `limit`."""
    return (
        _framed(stat.Panel(), title, description, width=4, height=4)
        .with_target(_query(expr).instant())
        .unit(unit)
        .color_mode(kinds.BigValueColorMode.BACKGROUND)
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .thresholds(_limit(limit, "red" if over == "green" else "green", over))
    )


def graph(
    title: str,
    description: str,
    queries: dict[str, str],
    unit: str = "none",
    width: int = 8,
    limit: float | None = None,
) -> timeseries.Panel:
    """Lines over time, from queries by their legends, with `limit` dashed across them."""
    legend = common.VizLegendOptions().show_legend(True).display_mode(kinds.LegendDisplayMode.LIST)
    panel = _framed(timeseries.Panel(), title, description, width).unit(unit).axis_soft_min(0)
    panel.legend(legend.placement(kinds.LegendPlacement.BOTTOM))
    for ref, (name, expr) in zip("ABCD", queries.items(), strict=False):
        panel.with_target(_query(expr, ref).range().legend_format(f"{{{{topic}}}} {name}"))
    if limit is not None:
        dashed = common.GraphThresholdsStyleConfig().mode(kinds.GraphThresholdsStyleMode.DASHED)
        panel.thresholds(_limit(limit, "transparent", "red")).thresholds_style(dashed)
    return panel


def timeline(title: str, description: str, name: str, expr: str, colour: str) -> Any:
    """A lane for each series, filled while the series exists."""
    return (
        _framed(statetimeline.Panel(), title, description, width=12)
        .with_target(_query(expr).range().legend_format(f"{{{{topic}}}} {name}"))
        .color_scheme(
            dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color(colour)
        )
        .show_value(kinds.VisibilityMode.NEVER)
        .legend(common.VizLegendOptions().show_legend(False))
        .no_value("None")
    )


def listing(title: str, description: str, expr: str, value: str | None = None) -> table.Panel:
    """A row for each series. Its number is shown only where `value` gives it a heading."""
    columns = {
        "excludeByName": {"Time": True, "Value": value is None},
        "renameByName": {"Value": value or ""},
    }
    return (
        _framed(table.Panel(), title, description, width=8)
        .with_target(_query(expr).instant().format(PromQueryFormat.TABLE))
        .with_transformation(models.DataTransformerConfig("organize", options=columns))
        .no_value("None")
    )
