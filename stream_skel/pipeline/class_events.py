"""The changes of classes that readings bring about, as events with their sentences."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from stream_skel.model.records import Change, ClassInfo, Feature
from stream_skel.pipeline.events import event
from stream_skel.pipeline.records import Event

_APART = 3  # features named for a proposal

_SENTENCES = {
    "proposed": "new class {name!r} proposed from {size} readings",
    "labelled": "labels made proposal {name!r} the class {into!r}",
    "expired": "proposal {name!r} gave way to another class",
    "added": "a label added the class {name!r}",
}


def _largest(apart: Mapping[Feature, float] | None) -> dict[str, float]:
    return {str(name): round(sd, 2) for name, sd in islice((apart or {}).items(), _APART)}


def _difference(feature: str, sd: float, examples: Sequence[Mapping[Any, Any]]) -> str:
    """A number's move, or a text feature's values.

    >>> _difference("flow", 4, [{"flow": 9.5}]), _difference("service", 4, [{"flow": 9.5}])
    ('flow +4 sd', 'service missing or other')
    """
    values = [example.get(feature) for example in examples]
    if set(values) == {None}:
        return f"{feature} missing or other"
    words = dict.fromkeys(value for value in values if isinstance(value, str))
    return f"{feature} {' or '.join(map(repr, words))}" if words else f"{feature} {sd:+.3g} sd"


def changed(source: str | None, change: Change) -> Event:
    text, apart = _SENTENCES[change.kind].format(**change._asdict()), _largest(change.apart)
    if apart:
        differences = (_difference(name, sd, change.examples) for name, sd in apart.items())
        text += f"; against {change.nearest!r}: {', '.join(differences)}"
    return event(
        change.kind, source, change.name, text, into=change.into,
        nearest=change.nearest, readings=change.size or None, features=apart or None,
    )  # fmt: skip


def summary(proposal: ClassInfo, fault: str | None) -> dict[str, Any]:
    """A proposal as an entry of its source's status."""
    return {
        "name": proposal.name,
        "fault": fault,
        "size": proposal.size,
        "nearest": proposal.nearest,
        "apart": _largest(proposal.apart),
    }
