"""A whole file against a model, as one page: each sensor in its band, and the pages that came."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_skel.console.pictures.sensors import MOST_POINTS, Curves, against_band
from stream_skel.console.rendering import render
from stream_skel.console.saved import SOURCES_SAVED, style
from stream_skel.errors import SkelError
from stream_skel.pipeline import knowledge
from stream_skel.pipeline.monitor import Monitor
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.sensitivity import Sensitivity
from stream_skel.readings import Batch

MOST_PICTURES = 48
"""Each takes about a tenth of a second and 30 kB."""
MOST_ROWS = 200
"""In a table of pages, or of sources."""


@dataclass
class Page:
    """An alert, or a source that has stopped."""

    event: Event
    start: int
    stop: float = math.inf
    """Like `start`, a row of the batch."""
    ended: str | None = None
    is_critical: bool = False
    blamed: set[str] = field(default_factory=set)


def sources_in(batch: Batch) -> dict[str | None, np.ndarray]:
    """Each source's rows that were not refused."""
    whole = [(None, np.arange(len(batch)))] if batch.sources is None else batch.sources.groups()
    is_usable = np.ones(len(batch), bool)
    is_usable[list(batch.refusals)] = False
    return {name: rows[is_usable[rows]] for name, rows in whole if is_usable[rows].any()}


class Backtest:
    """`monitor` decides the rows of `batch` that are not in `seed`, and learns from them."""

    def __init__(self, monitor: Monitor, batch: Batch, seed: np.ndarray) -> None:
        self._batch, self._seed, self._before = batch, seed, Monitor(monitor.parts())
        self._settings, self._sources = monitor.settings, sources_in(batch)
        tested = np.setdiff1d(np.arange(len(batch)), seed)
        outcome = monitor.process(batch.take(tested), explain=True)
        assert outcome.explanation is not None
        self.readings = int(outcome.decided.sum())
        self._explanation = np.full((3, *batch.numbers.shape), np.nan)
        self._explanation[:, tested] = outcome.explanation
        self.pages = _pages(outcome.events, batch)
        self._failures = {
            (event.source, event.sensor): event
            for event in outcome.events
            if event.kind in ("frozen", "silent", "garbled")
        }
        """The latest of each sensor, which explains a gap in its band."""

    def html(self, title: str, sources: Sequence[str] = (), sensors: Sequence[str] = ()) -> str:
        """The page. It draws the named sources and sensors, or else those that paged most."""
        for kind, names, known in [
            ("source", sources, self._sources),
            ("sensor", sensors, self._settings.sensors),
        ]:
            for name in (name for name in names if name not in known):
                raise SkelError(f"{title} has no {kind} {name!r}. Check the name, or leave it out.")
        pages = defaultdict[str | None, list[Page]](list)
        for page in self.pages:
            pages[page.event.source].append(page)
        critical = Counter(page.event.source for page in self.pages if page.is_critical)
        ranked = sorted(self._sources, key=lambda name: (-critical[name], -len(pages[name])))
        sensors = sensors or self._settings.sensors
        room = min(SOURCES_SAVED, max(MOST_PICTURES // max(len(sensors), 1), 1))
        drawn: Sequence[str | None] = list(dict.fromkeys(sources))[:MOST_PICTURES] or ranked[:room]
        worst = sorted(self.pages, key=lambda page: not page.is_critical)[:MOST_ROWS]
        return render(
            "backtest",
            target=title,
            style=style(),
            readings=self.readings,
            seed=len(self._seed),
            page_count=len(self.pages),
            critical=critical.total(),
            pages=sorted(worst, key=lambda page: page.start),
            source_count=len(ranked),
            sources=[
                (n, len(self._sources[n]), len(pages[n]), critical[n]) for n in ranked[:MOST_ROWS]
            ],
            sensor_count=len(self._settings.sensors),
            drawn={
                n: self._drawn(n, pages[n], sensors, MOST_PICTURES // len(drawn)) for n in drawn
            },
        )

    def _drawn(
        self, name: str | None, pages: list[Page], sensors: Sequence[str], most: int
    ) -> dict[str, Any]:
        settings, batch, rows = self._settings, self._batch, self._sources[name]
        actual, expected, band = self._explanation[:, rows]
        low, high = knowledge.bounds(expected, band, settings)
        # A meter is judged by its rate, beside which its count cannot be drawn.
        as_sent = ~(np.abs(actual - batch.numbers[rows]) > 0).any(axis=0)
        actual = np.where(np.isnan(actual) & as_sent, batch.numbers[rows], actual)
        seeded, trial = np.intersect1d(rows, self._seed), None
        if name in self._before.fleet:
            trial = Sensitivity(
                self._before.fleet[name], batch.take(seeded if len(seeded) else rows)
            )
        blames, pictures = Counter(sensor for page in pages for sensor in page.blamed), {}
        for sensor in sorted(dict.fromkeys(sensors), key=lambda each: -blames[each])[:most]:
            j = settings.sensors.index(sensor)
            picture = against_band(
                sensor,
                np.arange(len(rows)),
                batch.times[rows],
                Curves(actual[:, j], expected[:, j], low[:, j], high[:, j]),
                _spans([page for page in pages if sensor in page.blamed], rows),
                settings.limits.get(sensor, (None, None)),
            )
            pictures[sensor] = (
                picture,
                trial and trial.in_words(sensor),
                self._failures.get((name, sensor)),
            )
        return {"pictures": pictures, "within": trial and trial.readings}


def _pages(events: list[Event], batch: Batch) -> list[Page]:
    by_position = np.argsort(batch.position["row"])
    positions, pages = batch.position["row"][by_position], []
    ongoing: dict[tuple[str | None, str | None], Page] = {}
    for event in events:
        if event.at is None or event.incident is None:
            continue
        row, key = (
            int(by_position[positions.searchsorted(event.at["row"])]),
            (event.source, event.id),
        )
        if event.kind in ("opened", "silent"):
            pages.append(ongoing.setdefault(key, Page(event, row)))
        if page := ongoing.get(key):
            page.is_critical |= event.severity == "critical"
            page.blamed.update(event.features or ())
            if event.kind in ("resolved", "recovered"):
                page.stop, page.ended = row, event.time or f"row {event.at['row']:,}"
                del ongoing[key]
    return pages


def _spans(pages: list[Page], rows: np.ndarray) -> list[tuple[int, float]]:
    """Each page's first and last place in a source's `rows`. Pages that nearly touch are joined."""
    spans: list[tuple[int, float]] = []
    for page in pages:
        start, stop = rows.searchsorted([page.start, page.stop]).tolist()
        if spans and start - spans[-1][1] < len(rows) / MOST_POINTS:
            start, stop = spans[-1][0], max(stop, spans.pop()[1])
        spans.append((start, stop))
    return spans
