"""The same trouble on several sources is listed as one proposal."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from stream_skel.pipeline.status import SourceStatus


def pending(statuses: Iterable[SourceStatus]) -> list[dict[str, Any]]:
    """The proposals that wait for an operator."""
    return as_one([{"source": s.name, **each} for s in statuses for each in s.proposals])


def as_one(classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Of the proposals with one `fault`, keep the first, with each one's name in its `sources`.

    A source that has several of them is listed as often.
    """
    kept: list[dict[str, Any]] = []
    by_fault: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for entry in classes:
        if entry.get("status", "proposed") == "proposed" and entry["source"] is not None:
            sources = entry.get("sources", {entry["source"]: entry["name"]})
            earlier = by_fault[entry["fault"]]
            if first := next((e for e in earlier if e["sources"].keys().isdisjoint(sources)), None):
                first["sources"] |= sources
                continue
            earlier.append(entry := entry | {"sources": dict(sources)})
        kept.append(entry)
    return kept
