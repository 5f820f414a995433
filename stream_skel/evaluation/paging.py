"""How well one source's alerts would have served the person who is paged."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from stream_skel.evaluation.measures import Figures, share

_LATE = 3  # a page needs this many readings, so one that comes as soon after a fault catches it


class Watch(NamedTuple):
    """What a detector said of one source's n readings."""

    opened: list[int]
    """The rows at which it paged."""
    alerting: np.ndarray
    novelty: np.ndarray


def spells(labels: Iterable[Any], normal: Collection[Any]) -> list[slice]:
    """The faults: unbroken runs of one class that is not normal. None is no class."""
    faults, start = [], 0
    for label, run in groupby(labels):
        stop = start + len(list(run))
        if label is not None and label not in normal:
            faults.append(slice(start, stop))
        start = stop
    return faults


class Pages(NamedTuple):
    """The counts from which the paging figures are made. Those of several sources add up."""

    faults: int
    delays: list[int]
    """For each fault during which an alert opened, its readings before that one."""
    already_open: int
    """The other faults that began under an earlier alert."""
    covered: float
    """The sum, over the faults, of the share of each one's readings that were under an alert."""
    true_pages: int
    false_pages: int
    healthy: int
    healthy_alerting: int
    precisions: list[float]
    """The average precision of each source that had a fault."""

    @classmethod
    def total(cls, parts: Iterable["Pages"]) -> "Pages":
        fields = zip(*parts, strict=True)
        return cls(*(sum(values[1:], values[0]) for values in fields))

    def figures(self) -> Figures:
        caught, alerting = len(self.delays), share(self.healthy_alerting, self.healthy)
        f1 = share(2 * caught, self.faults + caught + self.false_pages)
        return {
            "score": f1 * (1 - (alerting or 0)) if self.faults and f1 is not None else None,
            "faults": self.faults,
            "caught": caught,
            "already_open": self.already_open,
            "false_pages": self.false_pages,
            "healthy_time_alerting": alerting,
            "covered": share(self.covered, self.faults),
            "average_precision": fmean(self.precisions) if self.precisions else None,
            "pages_a_fault": share(self.true_pages, caught),
            "median_delay": median(self.delays) if self.delays else None,
            "longest_delay": max(self.delays, default=None),
        }


def pages(
    labels: Sequence[Any] | np.ndarray, watch: Watch, normal: Collection[Any], settling: int
) -> Pages:
    """Score one source's readings, in time order. One with the label None is not scored.

    A reading is healthy if it is normal, and none of the `settling` before it was of a fault.
    """
    opens = np.bincount(np.array(watch.opened, np.intp), minlength=len(labels))
    scored = np.array([label is not None for label in labels], bool)
    faults, faulty, healthy = spells(labels, normal), np.zeros(len(labels), bool), scored.copy()
    delays, already_open = [], 0
    for fault in faults:
        faulty[fault], healthy[fault.start : fault.stop + settling] = True, False
        during = np.flatnonzero(opens[fault.start : fault.stop + _LATE])
        delays += during[:1].tolist()
        already_open += bool(watch.alerting[fault.start]) and not len(during)
    novelty = np.nan_to_num(watch.novelty[scored])
    return Pages(
        faults=len(faults),
        delays=delays,
        already_open=already_open,
        covered=sum(float(watch.alerting[fault].mean()) for fault in faults),
        true_pages=int(opens[scored & ~healthy].sum()),
        false_pages=int(opens[healthy].sum()),
        healthy=int(healthy.sum()),
        healthy_alerting=int(watch.alerting[healthy].sum()),
        precisions=[float(average_precision_score(faulty[scored], novelty))] if faults else [],
    )
