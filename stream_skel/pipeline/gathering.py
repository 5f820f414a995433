"""Deciding on long form: a source's rows become readings, and each row gets the latest decision."""

from collections.abc import Callable

import msgspec
import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.results import Results
from stream_skel.readings.gathering import Gatherer


class Gathering(msgspec.Struct):
    gatherer: Gatherer = msgspec.field(default_factory=Gatherer)
    label: Label | None = None
    status: int = STATUSES.index("known")
    novelty: float = 0.0
    """With `label` and `status`, the decision on the latest reading."""

    def process(
        self,
        source: Chain,
        results: Results,
        rows: np.ndarray,
        decide: Callable[[Results, np.ndarray], None],
    ) -> None:
        """`decide` is how the source processes whole readings."""
        label = None if self.label is None else source.model.class_name(self.label) or self.label
        before = (label, self.status, self.novelty, bool(source.alerts.open_ids()))
        readings, ends = self.gatherer.take(source.context.settings.schema, results.batch, rows)
        inner = Results(readings, explain=results.explanation is not None)
        decide(inner, np.arange(len(readings)))
        last = results.spread(inner, ends, rows, before)
        self.label, self.status, self.novelty, _ = last
