"""How well one source's alerts would have served the person who is paged."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from stream_skel.evaluation.measures import Figures, share


def spells(labels: Iterable[Any], normal: Collection[Any]) -> list[slice]:
    """The faults: unbroken runs of one class that is not normal."""
    faults, start = [], 0
    for label, run in groupby(labels):
        stop = start + len(list(run))
        if label not in normal:
            faults.append(slice(start, stop))
        start = stop
    return faults


class Pages(NamedTuple):
    faults: int
    delays: list[int]
    """For each fault during which an alert opened, its readings before that one."""
    already_open: int
    """The other faults that began under an earlier alert."""
    false_pages: int
    healthy: int
    healthy_alerting: int

    @classmethod
    def total(cls, parts: Iterable["Pages"]) -> "Pages":
        faults, delays, *counts = zip(*parts, strict=True)
        return cls(sum(faults), [delay for some in delays for delay in some], *map(sum, counts))

    def figures(self) -> Figures:
        return {
            "faults": self.faults,
            "caught": len(self.delays),
            "already_open": self.already_open,
            "median_delay": median(self.delays) if self.delays else None,
            "longest_delay": max(self.delays, default=None),
            "false_pages": self.false_pages,
            "healthy_time_alerting": share(self.healthy_alerting, self.healthy),
        }


def pages(
    labels: Sequence[Any] | np.ndarray,
    alerting: np.ndarray,
    normal: Collection[Any],
    settling: int,
) -> Pages:
    """Score whether an alert was open at each reading of one source, in time order.

    A reading is healthy if none of the last `settling`, itself included, was of a fault.
    """
    opens = np.diff(alerting.astype(np.int8), prepend=0) == 1
    faults = spells(labels, normal)
    healthy = np.ones(len(labels), bool)
    for fault in faults:
        healthy[fault.start : fault.stop + settling - 1] = False
    return Pages(
        faults=len(faults),
        delays=[int(opens[fault].argmax()) for fault in faults if opens[fault].any()],
        already_open=sum(bool(alerting[fault.start] & ~opens[fault].any()) for fault in faults),
        false_pages=int(opens[healthy].sum()),
        healthy=int(healthy.sum()),
        healthy_alerting=int(alerting[healthy].sum()),
    )
