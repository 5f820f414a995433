"""Values of the catalogue's metrics, and their form for prometheus-client."""

import operator
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.utils import floatToGoString

from stream_skel.monitoring.catalogue import BUCKETS, HELP, LABELS, PREFIX
from stream_skel.readings.spelling import MAX_NAME

_SUM = ("sum",)

Series = dict[tuple[object, ...], float]
"""A metric's value for each tuple of its labels' values; a histogram's for each bucket's bound."""
Samples = dict[str, Series]


def no_samples() -> Samples:
    """Samples in which every series starts at zero."""
    return defaultdict(lambda: defaultdict(float))


def observe(samples: Samples, name: str, values: np.ndarray) -> None:
    """Add a batch to a histogram. prometheus-client's own takes one value a call."""
    # Clocks may disagree, and one wild reading must not swamp the sum for good.
    clipped = np.clip(values, 0, 10 * BUCKETS[name][-1])
    for bound in (*BUCKETS[name], np.inf):
        samples[name][bound,] += int(np.count_nonzero(clipped <= bound))
    samples[name][_SUM] += float(np.nansum(clipped))


def label_text(value: object) -> str:
    """A name as a label's value."""
    text = "" if value is None else str(value)[:MAX_NAME]
    return text.encode(errors="replace").decode()  # a lone surrogate would fail the whole scrape


def _histogram(name: str, series: Series, common: dict[str, str]) -> Family:
    family = HistogramMetricFamily(PREFIX + name, HELP[name], labels=list(common))
    buckets = [(floatToGoString(*key), count) for key, count in series.items() if key != _SUM]
    family.add_metric(list(map(label_text, common.values())), buckets, series[_SUM])
    return family


def _counter_or_gauge(name: str, series: Series, common: dict[str, str]) -> Family:
    """One metric's family. Series whose labels read alike are merged."""
    kind, combine = (
        (CounterMetricFamily, operator.add) if name.endswith("_total") else (GaugeMetricFamily, max)
    )
    merged: dict[tuple[str, ...], float] = {}
    for labels, value in series.items():
        texts = tuple(map(label_text, (*common.values(), *labels)))
        merged[texts] = combine(merged[texts], value) if texts in merged else value
    family = kind(PREFIX + name, HELP[name], labels=(*common, *LABELS[name]))
    for texts, value in merged.items():
        family.add_metric(texts, value)
    return family


def families(samples: Samples, common: dict[str, str]) -> Iterator[Family]:
    """The samples as families, with the labels `common`."""
    for name, series in samples.items():
        yield (_histogram if name in BUCKETS else _counter_or_gauge)(name, series, common)
