"""Values of the catalogue's metrics, and their form for prometheus-client."""

import operator
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.utils import floatToGoString

from stream_skel.monitoring.catalogue import MAX_LABEL_LENGTH, Metric

Series = dict[tuple[object, ...], float]
"""A metric's value for each tuple of its labels' values."""
Samples = dict[Metric, Series]


def no_samples() -> Samples:
    """Samples in which every series starts at zero."""
    return defaultdict(lambda: defaultdict(float))


def label_text(value: object) -> str:
    """A name as a label's value."""
    text = "" if value is None else str(value)[:MAX_LABEL_LENGTH]
    return text.encode(errors="replace").decode()  # a lone surrogate would fail the whole scrape


def families(samples: Samples, common: dict[str, str]) -> Iterator[Family]:
    """The samples as families, with the labels `common`. Names that read alike share a series."""
    for metric, series in samples.items():
        counter = metric.kind == "counter"
        combine = operator.add if counter else max
        merged: dict[tuple[str, ...], float] = {}
        for labels, value in series.items():
            texts = tuple(map(label_text, (*common.values(), *labels)))
            merged[texts] = combine(merged[texts], value) if texts in merged else value
        family = (CounterMetricFamily if counter else GaugeMetricFamily)(
            metric.name, metric.help, labels=(*common, *metric.labels)
        )
        for texts, value in merged.items():
            family.add_metric(texts, value)
        yield family


class Histogram:
    """A histogram that takes a batch at a time; prometheus-client's takes one value a call."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._bounds = (*metric.bounds, np.inf)
        self._counts = np.zeros(len(self._bounds), np.int64)
        self._sum = 0.0

    def observe(self, values: ArrayLike) -> None:
        # Clocks may disagree, and one wild reading must not swamp the sum for good.
        clipped = np.clip(np.asarray(values, float), 0, 10 * self._metric.bounds[-1])
        self._counts += [np.count_nonzero(clipped <= bound) for bound in self._bounds]
        self._sum += float(np.nansum(clipped))

    def family(self, common: dict[str, str]) -> Family:
        family = HistogramMetricFamily(self._metric.name, self._metric.help, labels=list(common))
        buckets = zip(map(floatToGoString, self._bounds), self._counts.tolist(), strict=True)
        family.add_metric(list(map(label_text, common.values())), list(buckets), self._sum)
        return family
