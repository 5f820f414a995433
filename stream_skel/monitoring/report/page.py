"""The report's HTML. It is built as a tree of elements, so users' names can only ever be text."""

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element, tostring

from matplotlib.figure import Figure

from stream_skel.monitoring.drift import class_drifts, wandering_levels
from stream_skel.monitoring.report import figures
from stream_skel.pipeline.status import SourceStatus

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: white;
       max-width: 920px; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin-bottom: 0 } h2 { border-bottom: 1px solid #ccd; margin-top: 2em }
h3 { margin: 1.4em 0 0 } p { margin: .3em 0 .7em; color: #505a68 } img { width: 100% }
table { border-collapse: collapse; width: 100%; font-size: .92em; margin-top: .5em }
th, td { text-align: left; padding: .25em .6em; border-bottom: 1px solid #e4e7ec }
th { white-space: nowrap } td { font-variant-numeric: tabular-nums }
"""


def _tag(name: str, *content: Element | str, **attributes: str) -> Element:
    """An element with either one text or any number of children."""
    element = Element(name, attributes)
    for item in content:
        if isinstance(item, str):
            element.text = item
        else:
            element.append(item)
    return element


def _table(headings: Sequence[str], rows: Iterable[Sequence[Element | str]]) -> Element:
    head = _tag("tr", *(_tag("th", heading) for heading in headings))
    return _tag("table", head, *(_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows))


def _picture(description: str, draw: Callable[..., Figure], *subject: object) -> Element:
    encoded = base64.b64encode(figures.svg(draw, *subject)).decode()
    return _tag("img", src=f"data:image/svg+xml;base64,{encoded}", alt=description)


def _moves(features: Mapping[Any, float]) -> str:
    return ", ".join(f"{name} {move:+,.1f} σ" for name, move in islice(features.items(), 3))


def _count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{plural * (number != 1)}"


class _Source:
    """One model's part of the page."""

    def __init__(self, status: SourceStatus, rates: Sequence[str]) -> None:
        assert status.model is not None
        self.name, self.model = status.name, status.model
        self.classes = sorted(self.model.classes, key=lambda c: (c.status != "proposed", -c.size))
        self.pending = [c for c in self.classes if c.status == "proposed"]
        self.drifts = class_drifts(status, self.classes, rates)
        self.wandering = wandering_levels(status, rates)
        self.shift = max((drift.shift for drift in self.drifts.values()), default=0.0)

    def largest_drift(self) -> str:
        furthest = [name for name, drift in self.drifts.items() if drift.shift == self.shift]
        return f"{self.shift:,.1f} σ ({furthest[0]})" if self.shift >= 0.05 else "none"

    def sections(self) -> Iterable[Element]:
        model = self.model
        yield _tag(
            "p",
            f"{_count(len(self.drifts), 'known class', 'es')} and "
            f"{_count(len(self.pending), 'proposal')}, {_count(model.readings, 'reading')} after "
            f"the bootstrap. Largest drift: {self.largest_drift()}.",
        )
        if not self.classes:
            return
        yield _tag("h3", "Skeletons")
        yield _tag("p", "Ellipses at 2 standard deviations (σ), seen from where they differ most.")
        subject = model.geometry(), self.classes, model.features
        yield _picture("The skeletons as ellipses, with CR", figures.skeletons, *subject)
        if self.drifts:
            yield from self._drift()
        if self.pending:
            yield from self._proposals()

    def _drift(self) -> Iterable[Element]:
        yield _tag("h3", "Drift")
        yield _tag("p", "How far each class, and each of its features, is from where it started.")
        yield _picture("Drift by class and feature", figures.drift, self.drifts)
        if self.wandering:
            yield _tag(
                "p", f"Levels that wander, and are judged by rate: {_moves(self.wandering)}."
            )
        yield _table(
            ["Class", "Alerts", "Readings", "Skeletons", "Shift", "Spread", "Rotation"],
            (
                [
                    *(str(c.name), "yes" if c.alert else "no", f"{c.size:,}", str(c.skeletons)),
                    *(f"{d.shift:,.1f} σ", f"× {d.spread:.2f}", f"{d.rotation:.2f} rad"),
                ]
                for c in self.classes
                if (d := self.drifts.get(c.name))
            ),
        )

    def _proposals(self) -> Iterable[Element]:
        yield _tag("h3", "Proposals")
        yield _tag("p", "Each alerts until you accept, merge or dismiss it: stream-skel classes.")
        yield _picture("What sets each proposal apart", figures.proposals, self.pending)
        yield _table(
            ["Proposal", "Readings", "Seen at readings", "Nearest class", "What sets it apart"],
            (
                [
                    *(str(c.name), f"{c.size:,}", f"{c.first_seen:,} to {c.last_seen:,}"),
                    *(str(c.nearest), _moves(c.apart)),
                ]
                for c in self.pending
            ),
        )


def _fleet(sources: list[_Source], drawn: int) -> Iterable[Element]:
    order = "Those with proposals come first, then by drift."
    rest = f" The first {drawn} are drawn below; --source draws others." * (len(sources) > drawn)
    yield _tag("p", f"{_count(len(sources), 'source')}. {order}{rest}")
    overview = _table(
        ["Source", "Readings", "Classes", "Proposals", "Largest drift"],
        (
            [
                _tag("a", str(s.name), href=f"#source-{place}") if place < drawn else str(s.name),
                *(f"{s.model.readings:,}", str(len(s.drifts)), str(len(s.pending))),
                s.largest_drift(),
            ]
            for place, s in enumerate(sources)
        ),
    )
    yield _tag("div", overview, style="max-height: 24em; overflow-y: auto")
    for place, source in enumerate(sources[:drawn]):
        yield _tag("h2", str(source.name), id=f"source-{place}")
        yield from source.sections()


def page(title: str, statuses: Iterable[SourceStatus], rates: Sequence[str], drawn: int) -> bytes:
    """A page that needs no other file. Each source must have a model; `rates` is the setting.

    Every source is listed, and the `drawn` that most need attention get pictures.
    """
    sources = [_Source(status, rates) for status in statuses]
    sources.sort(key=lambda s: (-len(s.pending), -s.shift))
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        Element("meta", name="viewport", content="width=device-width"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY}),
        _tag("title", title),
        _tag("style", _STYLE),
    )
    content = sources[0].sections() if sources[0].name is None else _fleet(sources, drawn)
    html = _tag("html", head, _tag("body", _tag("h1", title), *content), lang="en")
    return b"<!doctype html>\n" + tostring(html, "utf-8", method="html")
