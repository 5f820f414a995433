"""Deciding on long form: a source's rows become readings, and each row gets the latest decision."""

from collections.abc import Callable

import msgspec
import numpy as np

from stream_skel.model.records import STATUSES, Label
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.results import DECISION, Results
from stream_skel.readings.gathering import Gatherer


class Gathering(msgspec.Struct):
    gatherer: Gatherer = msgspec.field(default_factory=Gatherer)
    label: Label | None = None
    status: int = STATUSES.index("known")
    novelty: float = 0.0
    """With `label` and `status`, the decision on the latest reading."""
    is_faulty: bool = False
    """Whether that label names a fault."""

    def process(
        self,
        source: Chain,
        results: Results,
        rows: np.ndarray,
        decide: Callable[[Results, np.ndarray], None],
    ) -> None:
        """`decide` is how the source processes whole readings."""
        label = self.label if (own := source.model.class_name(self.label)) is None else own
        before = (label, self.status, self.novelty, bool(source.alerts.open_ids()), False)
        readings, ends = self.gatherer.take(source.context.settings.schema, results.batch, rows)
        inner = Results(readings, explain=results.explanation is not None)
        decide(inner, np.arange(len(readings)))
        latest = ends[inner.decided].searchsorted(rows, "right") - 1
        later, latest = rows[latest >= 0], np.flatnonzero(inner.decided)[latest[latest >= 0]]
        results.decided[rows] = True
        for name, value in zip((*DECISION, "warming"), before, strict=True):
            column = getattr(results, name)
            column[rows], column[later] = value, getattr(inner, name)[latest]
        if results.explanation is not None and inner.explanation is not None:
            results.explanation[:, later] = inner.explanation[:, latest]
        is_faulty = np.full(len(rows), self.is_faulty)
        is_faulty[len(rows) - len(later) :] = inner.faults is not None and inner.faults[latest]
        results.note_faults(rows[is_faulty], source.classifier.fault_id)
        self.is_faulty = bool(is_faulty[-1])
        results.told += [(int(ends[reading]), event) for reading, event in inner.told]
        results.refusals |= {int(ends[reading]): why for reading, why in inner.refusals.items()}
        self.label, self.status = results.labels[last := rows[-1]], int(results.status[last])
        self.novelty = float(results.novelty[last])
