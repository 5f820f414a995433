"""What answers would change, found by giving them to a copy of the fleet."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import Fleet, part_key


class _Class(NamedTuple):
    """A class as users see it."""

    kind: str
    name: Label

    def __str__(self) -> str:
        return f"the {self.kind} {self.name!r}"


def preview(
    fleet: Fleet, query: c.Preview, apply: Callable[[Fleet, c.Command], c.Result]
) -> c.Result:
    copy = Fleet(fleet.parts(), fleet.prefix)
    results = [apply(copy, change) for change in query.changes]
    result = c.Result(results[0].concerned, results[0].error, forward=results[0].forward)
    answered = [e for each in results for e in each.events if e.kind in ("answered", "undone")]
    result.effects = [
        c.Effect(e.source, e.id, e.message, True) for e in answered if e.id is not None
    ]
    told = {effect.subject for effect in result.effects}
    for before, after in _touched(fleet, copy):
        result.effects += [each for each in _alerts(before, after) if each.subject not in told]
        if before.context.owns_classifier:
            result.effects += _classes(before, after)
    if result.effects:
        result.concerned, result.error = True, None
    return result


def _touched(fleet: Fleet, copy: Fleet) -> Iterator[tuple[Chain, Chain]]:
    """Each chain that may differ, before and after. No other source of the copy is decoded."""
    faults_changed = copy.library.version != fleet.library.version
    for name in fleet.names():
        if part_key(name) in copy.changed or (faults_changed and fleet.status(name).has_trouble):
            yield fleet[name], copy[name]
    if fleet.shared is not None and copy.shared is not None:
        after = {(type(chain), chain.name): chain for chain in copy.shared.chains()}
        yield from ((chain, after[type(chain), chain.name]) for chain in fleet.shared.chains())


def _effect(chain: Chain, subject: Label, text: str) -> c.Effect:
    return c.Effect(chain.name, subject, text if chain.name is None else f"{chain.name}: {text}")


def _alerts(before: Chain, after: Chain) -> Iterator[c.Effect]:
    """The open alerts that get another name."""
    old, new = before.alerts.ledger, after.alerts.ledger
    for entry in new.entries(resolved=False):
        if (label := new.label(entry)) != old.label(old.find(entry.id) or entry):
            change = "loses its name" if label is None else f"is then called {label!r}"
            yield _effect(after, entry.id, f"alert {entry.id} {change}")


def _classes(before: Chain, after: Chain) -> Iterator[c.Effect]:
    """A class is followed by any name or alias that it has both before and after."""
    old, new = _by_name(before), _by_name(after)
    had, has = dict.fromkeys(old.values()), dict.fromkeys(new.values())
    heirs = {was: new[name] for name, was in old.items() if name in new and was not in has}
    for was in [was for was in had if was not in has]:
        now = heirs.get(was)
        change = "goes" if now is None else f"{'joins' if now in had else 'becomes'} {now}"
        yield _effect(before, was.name, f"{was} {change}")
    for now in [now for now in has if now not in had and now not in heirs.values()]:
        yield _effect(after, now.name, f"{now} appears")


def _by_name(chain: Chain) -> dict[Label, _Class]:
    found = dict[Label, _Class]()
    for own, info in chain.classes().items():
        kind = "fault" if info.alert else "healthy class"
        shown = _Class("proposal" if info.status == "proposed" else kind, info.name)
        found |= dict.fromkeys((*info.aliases, own), shown)
    return found
