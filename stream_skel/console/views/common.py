"""What the views share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from stream_skel.errors import SkelError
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
    """Each source once. A service lists its shared model, or its only one, for each partition."""
    joined: dict[str | None, SourceStatus] = {}
    for status in found(ask(ListSources(source=name))).sources:
        if (other := joined.get(status.name)) is not None:
            status = replace(
                status,
                readings=status.readings + other.readings,
                last_seen=max(status.last_seen or "", other.last_seen or "") or None,
                sensors=status.sensors | other.sensors,
                proposals=status.proposals + other.proposals,
                alerts=status.alerts | other.alerts,
            )
        joined[status.name] = status
    return list(joined.values())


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
