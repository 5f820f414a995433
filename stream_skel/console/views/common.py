"""What the views share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from stream_skel.errors import SkelError
from stream_skel.pipeline.alerts.records import Alert
from stream_skel.pipeline.commands import ListSources, Query, Result
from stream_skel.pipeline.status import SourceStatus

Ask = Callable[[Query], Result]
Arguments = Mapping[str, str]
"""The query string of a page's address."""
Content = dict[str, Any]
View = Callable[[Ask, Arguments], Content]

ROWS_A_PAGE = 50


class MissingError(SkelError):
    """There is no such source, alert or class."""


def found(result: Result) -> Result:
    if result.error is not None:
        raise MissingError(result.error)
    return result


def sources(ask: Ask, name: str | None = None) -> list[SourceStatus]:
    return found(ask(ListSources(source=name))).sources


def last_seen(statuses: list[SourceStatus]) -> dict[str | None, str | None]:
    """The time of each source's latest reading, which is where its open alerts have got to."""
    return {status.name: status.last_seen for status in statuses}


def by_urgency(alerts: Iterable[Alert]) -> list[Alert]:
    """Each once: open before resolved, then unanswered before answered, and else as they came."""
    once = {alert.id: alert for alert in alerts}
    return sorted(once.values(), key=lambda alert: (not alert.is_open, alert.answer is not None))


def page_asked(arguments: Arguments) -> int:
    text = arguments.get("page", "")
    return max(int(text), 1) if text.isdecimal() and len(text) < 7 else 1


class Rows:
    """One page of a long list."""

    def __init__(self, everything: Sequence[Any], page: int, size: int = ROWS_A_PAGE) -> None:
        self.total = len(everything)
        self.page = max(min(page, -(-self.total // size)), 1)
        self.before = (self.page - 1) * size
        self.shown = everything[self.before : self.before + size]
        self.after = self.total - self.before - len(self.shown)
