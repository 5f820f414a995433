"""A saved copy of the pages, as one file that needs no other and has no script or form."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

from markupsafe import Markup

from stream_skel.console.rendering import address, render
from stream_skel.console.views import VIEWS
from stream_skel.console.views.alert import alerts
from stream_skel.console.views.common import Ask, by_urgency, found
from stream_skel.console.views.fleet import by_priority, fleet
from stream_skel.pipeline import commands

SOURCES_SAVED = 8
PAGES_SAVED = 20
"""Of alerts, and again of classes."""
ROWS_LISTED = 5_000
"""Each picture takes about a tenth of a second and 20 kB, so a large fleet is saved in part."""

Page = tuple[str, dict[str, str]]


def _page(name: str, /, **arguments: object) -> Page:
    return name, {key: str(value) for key, value in arguments.items() if value is not None}


def _pages(ask: Ask, chosen: Sequence[str]) -> list[Page]:
    """The chosen sources, or else those that most need attention, with their classes and alerts."""
    needy = [status.name for status in by_priority(ask)]
    names: list[str | None] = list(dict.fromkeys(chosen or needy[:SOURCES_SAVED]))
    urgent = by_urgency(
        alert
        for name in (names if chosen else [None])
        for alert in found(ask(commands.ListAlerts(source=name))).alerts
    )
    classes = [entry for name in names for entry in ask(commands.List(source=name)).classes]
    # The page of a healthy class adds little to its source's.
    alerting = sorted((c for c in classes if c["alert"]), key=lambda c: c["status"] != "proposed")
    return [
        *(_page("alert", id=alert.id) for alert in urgent[:PAGES_SAVED]),
        *(_page("source", name=name) for name in names),
        *(_page("class", source=c["source"], name=c["name"]) for c in alerting[:PAGES_SAVED]),
    ]


def style() -> Markup:
    return Markup((files("stream_skel.console") / "static/console.css").read_text(encoding="utf-8"))


def saved_copy(ask: Ask, title: str, chosen: Sequence[str] = ()) -> str:
    """The pages as one HTML file. Raises MissingError for a chosen source that is not there."""
    ask = cache(ask)
    contents = {
        address("fleet"): ("fleet", fleet(ask, {}, ROWS_LISTED)),
        address("alerts"): ("alerts", alerts(ask, {}, ROWS_LISTED)),
    }
    for name, arguments in _pages(ask, chosen):
        contents[address(name, **arguments)] = name, VIEWS[name](ask, arguments)
    anchors = {place: f"page-{number}" for number, place in enumerate(contents)}

    def href(page: str, /, **arguments: object) -> str | None:
        anchor = anchors.get(address(page, **arguments))
        return anchor and f"#{anchor}"

    pages = [
        Markup(render(name, **content, frame="saved_page.html", href=href, anchor=anchors[place]))
        for place, (name, content) in contents.items()
    ]
    return render(
        "saved", target=title, pages=pages, href=href, style=style(), now=datetime.now(UTC)
    )
