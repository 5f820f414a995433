"""What answers would change, found by giving them to a copy of the fleet."""

from collections.abc import Callable, Iterator

from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.class_listing import addressed, entries
from stream_skel.pipeline.fleet import Fleet

_Facts = dict[tuple[str | None, Label], str]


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
    for facts, noun in [(_open_alerts, "alert"), (_classes, "class")] if copy.changed else ():
        changes = _changes(facts(fleet), facts(copy), noun)
        result.effects += [effect for effect in changes if effect.subject not in told]
    if result.effects:
        result.concerned, result.error = True, None
    return result


def _changes(before: _Facts, after: _Facts, noun: str) -> Iterator[c.Effect]:
    for source, name in before | after:
        was, now = before.get((source, name)), after.get((source, name))
        if was != now:
            place = "" if source is None or noun == "alert" else f"{source}: "
            what = "goes" if now is None else f"{'appears as' if was is None else 'becomes'} {now}"
            yield c.Effect(source, name, f"{place}{noun} {name!r} {what}")


def _open_alerts(fleet: Fleet) -> _Facts:
    return {
        (chain.name, entry.id): repr(chain.alerts.ledger.label(entry))
        for chain in fleet.owned()
        for entry in chain.alerts.ledger.entries(resolved=False)
    }


def _classes(fleet: Fleet) -> _Facts:
    def kind(entry: dict) -> str:
        return (
            "a proposal"
            if entry["status"] == "proposed"
            else "a fault"
            if entry["alert"]
            else "healthy"
        )

    every = (entry for chain in addressed(fleet, None) for entry in entries(chain))
    return {(entry["source"], entry["name"]): kind(entry) for entry in every}
