"""Who did what to whom, in words and with a few of the events."""

import math
from collections import Counter
from typing import NamedTuple

import msgspec
import numpy as np

from stream_skel.pipeline.alerts.records import Account, Blame, shown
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

Fields = dict[str, str | float | None]


def sender(batch: Batch, row: int) -> str:
    assert batch.sources is not None
    return str(batch.sources.values[batch.sources.codes[row]])


class Example(msgspec.Struct, array_like=True):
    source: str
    fields: Fields
    added: list[str]
    """The names of the measures that it added to."""
    time: int

    @classmethod
    def of(cls, measures: Measures, batch: Batch, row: int, added: np.ndarray) -> "Example":
        fields: Fields = {"time": times.iso(time := int(batch.times[row]))}
        for name, column in text_fields(batch).items():
            if (code := column.codes[row]) >= 0:
                fields[name] = column.values[code]
        for name, summed in measures.sums.items():
            if math.isfinite(value := batch.numbers.item(row, summed.place)):
                fields[name] = value
        names = [measures.all[j].name for j in np.flatnonzero(added)]
        return cls(sender(batch, row), fields, names, time)


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1 else f"{round(value, 2):g}"


class Deed(NamedTuple):
    measure: Measure
    actual: float
    usual: float

    @property
    def ratio(self) -> float:
        return self.actual / (self.usual + self.measure.unit)

    def in_words(self, details: str, has_past: bool) -> str:
        did, does = _DEEDS[self.measure.kind]
        did = did.format(count=_number(self.actual), field=self.measure.field)
        usually = f"{'it' if has_past else 'a source'} usually {does} {_number(self.usual)}"
        return f"{did} in {self.measure.period}{details}; {usually}."


def deeds(
    measures: Measures, actual: np.ndarray, usual: np.ndarray, blames: list[Blame]
) -> list[Deed]:
    """The most telling of all that is striking now, and the most blamed if that is another kind."""
    now = {m.name: Deed(m, *pair) for m, *pair in zip(measures.all, actual, usual, strict=False)}
    blamed = [Deed(now[b.name].measure, b.actual or 0.0, b.expected or 0.0) for b in blames]
    striking = [deed for deed in now.values() if deed.ratio >= TUNING.striking]
    kinds = list(_DEEDS)
    first = min([*blamed, *striking], key=lambda d: (kinds.index(d.measure.kind), -d.ratio))
    return [first, *(deed for deed in blamed[:1] if deed.measure.kind != first.measure.kind)]


def _in_common(fields: tuple[str, ...], examples: list[Fields]) -> Fields:
    """The values that most of them have. A source's ordinary events go on among the others."""
    counts = Counter((name, each[name]) for each in examples for name in fields if name in each)
    least = max(TUNING.mostly * len(examples), 2)
    return dict([pair for pair, count in counts.items() if count >= least][: TUNING.examples])


def account(
    source: str, measures: Measures, done: list[Deed], latest: list[Example], has_past: bool
) -> Account:
    """`latest` are the events at which some measure was out."""
    first, *others = done
    examples = [e.fields for e in latest if e.source == source and first.measure.name in e.added]
    common = _in_common(measures.fields, examples)
    details = ", ".join(f"{name} {shown(value)}" for name, value in common.items())
    sentences = [f"{source} {first.in_words(details and f', lately with {details}', has_past)}"]
    sentences += [f"It {deed.in_words('', has_past)}" for deed in others]
    alike = [each for each in examples if common.items() <= each.items()] or examples
    return Account(" ".join(sentences), alike[-TUNING.examples :])


def of_crowd(one: Account) -> Account:
    """For the alert that sources share when there is no room for one each."""
    words = "Too many sources are out of their limits for each to have an alert. One of the rest:"
    return Account(f"{words} {one.words}", one.examples)
