"""The same trouble on several sources is one proposal."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from stream_skel.pipeline.status import SourceStatus

_ALIKE = 0.9
"""The cosine between what sets two proposals apart. At this, the main sensors and signs agree."""


def _cosine(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    lengths = math.hypot(*one.values()) * math.hypot(*other.values())
    return sum(size * other.get(name, 0) for name, size in one.items()) / (lengths or math.inf)


def pending(statuses: Iterable[SourceStatus]) -> list[dict[str, Any]]:
    """The proposals that wait for an operator."""
    return as_one([{"source": s.name, **each} for s in statuses for each in s.proposals])


def as_one(classes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leave out each proposal that is like an earlier one of another source.

    That one's `sources` has every source of the trouble, with the proposal's name there.
    """
    kept: list[dict[str, Any]] = []
    proposals: list[dict[str, Any]] = []
    for entry in classes:
        if entry.get("status", "proposed") == "proposed" and entry["source"] is not None:
            entry = {"sources": {entry["source"]: entry["name"]}} | entry
            others = (
                each for each in proposals if each["sources"].keys().isdisjoint(entry["sources"])
            )
            first = next((o for o in others if _cosine(o["apart"], entry["apart"]) >= _ALIKE), None)
            if first is not None:
                first["sources"] = first["sources"] | entry["sources"]
                continue
            proposals.append(entry)
        kept.append(entry)
    return kept
