"""The same trouble on several sources is listed as one proposal."""

from collections.abc import Iterable
from typing import Any

from stream_skel.pipeline.status import SourceStatus


def pending(statuses: Iterable[SourceStatus]) -> list[dict[str, Any]]:
    """The proposals that wait for an operator."""
    return as_one([{"source": s.name, **each} for s in statuses for each in s.proposals])


def as_one(classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of the proposals with one `fault`, keep the first, with each one's name in its `sources`."""
    kept: dict[object, dict[str, Any]] = {}
    for place, entry in enumerate(classes):
        if entry.get("status", "proposed") == "proposed" and entry["source"] is not None:
            first = kept.setdefault(entry["fault"], entry | {"sources": {}})
            first["sources"] |= entry.get("sources", {entry["source"]: entry["name"]})
        else:
            kept[place] = entry
    return list(kept.values())
