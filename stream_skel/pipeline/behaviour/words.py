"""Who did what to whom, in words and with a few of the events."""

import math

import msgspec
import numpy as np

from stream_skel.pipeline.alerts.records import Account, Blame
from stream_skel.pipeline.behaviour.measures import Measure, Measures, text_fields
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.readings import Batch, times

_DEEDS = {  # what it did, and what it usually does; the most telling kind is first
    "distinct": ("reached {count} different {field}", "reaches"),
    "regular": ("sent {count} events on a steady beat", "sends"),
    "rare": ("sent {count} events to values that few sources use", "sends"),
    "events": ("sent {count} events", "sends"),
    "sum": ("had {field} of at least {count}", "has"),
}
_SPOKEN = 2  # measures in an account


class Example(msgspec.Struct, array_like=True):
    fields: dict[str, str | float | None]
    added: list[str]
    """The names of the measures that it added to."""

    @classmethod
    def of(cls, measures: Measures, batch: Batch, row: int, added: np.ndarray) -> "Example":
        fields: dict[str, str | float | None] = {"time": times.iso(int(batch.times[row]))}
        for name, column in text_fields(batch).items():
            if (code := column.codes[row]) >= 0:
                fields[name] = column.values[code]
        for name, summed in measures.sums.items():
            if math.isfinite(value := batch.numbers.item(row, summed.place)):
                fields[name] = value
        return cls(fields, [measures.all[j].name for j in np.flatnonzero(added)])


def _number(value: float | None) -> str:
    value = value or 0.0
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _deed(measure: Measure, blame: Blame, alike: str, has_past: bool) -> str:
    did, does = _DEEDS[measure.kind]
    did = did.format(count=_number(blame.actual), field=measure.field)
    who = "it" if has_past else "a source"
    return f"{did}{alike} in {measure.period}; {who} usually {does} {_number(blame.expected)}"


def account(
    source: str, measures: Measures, blames: list[Blame], latest: list[Example], has_past: bool
) -> Account:
    """Of the blamed measures, the most telling two. `latest` are events at which some were out."""
    kinds, by_name = list(_DEEDS), {measure.name: measure for measure in measures.all}
    spoken: dict[str, Blame] = {}
    for blame in sorted(blames, key=lambda blame: kinds.index(by_name[blame.name].kind)):
        spoken.setdefault(by_name[blame.name].kind, blame)
    first, *others = list(spoken.values())[:_SPOKEN]
    examples = [example.fields for example in latest if first.name in example.added]
    same = [
        f"{name} {examples[0][name]}"
        for name in measures.fields
        if len(examples) > 1 and all(name in e and e[name] == examples[0][name] for e in examples)
    ]
    alike = f" (lately with {', '.join(same)})" if same else ""
    deeds = [f"{source} {_deed(by_name[first.name], first, alike, has_past)}."]
    deeds += [f"It {_deed(by_name[blame.name], blame, '', has_past)}." for blame in others]
    return Account(" ".join(deeds), examples[-TUNING.examples :])
