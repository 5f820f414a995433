"""What operators taught an earlier model, for a new bootstrap."""

from stream_skel.pipeline import knowledge
from stream_skel.pipeline.alerts import answering
from stream_skel.pipeline.commands import Undo
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.source import Source


def inherit(fleet: Fleet, old: Fleet, normal: bool = True) -> None:
    """Take on the named faults; and each source's past alerts and answers, if it is still here.

    Without `normal`, what answers have made normal is left behind.
    """
    fleet.library.check_room(old.library.names())
    fleet.library.inherit(old.library, fleet.settings.normal)
    fleet.library_changed()
    fleet.use(knowledge.inherited(fleet.settings, old.settings))
    for before in old.owned():
        if before.name in fleet or (fleet.shared is not None and before is old.shared):
            chain = fleet.changing(before.name)
            alike = isinstance(chain, Source) == isinstance(before, Source)
            stages = chain.stages if normal else [chain.classifier, chain.alerts]
            for stage in stages if alike else [chain.alerts]:
                stage.inherit(before.context.stages[stage.name])
    answering.follow(fleet, [chain for chain in fleet.owned() if answering.has_answers(chain)])
    continue_ids(fleet, old)


def roll_back(fleet: Fleet, old: Fleet, undo: Undo) -> None:
    """Inherit for a backup of the same model, which keeps only the names that were given since.

    The other answers that it lacks are taken back, so that the list and the alerts say so.
    """
    later = (said for said in old.library.answers.standing() if said.number > 0)
    unkept = (said.id for said in later if said.kind in ("normal", "close", "healthy", "class"))
    ids = [id for id in unkept if id not in fleet.library.answers]
    inherit(fleet, old, normal=False)
    if ids:
        answering.undo(fleet, undo, ids, [])


def continue_ids(fleet: Fleet, old: Fleet) -> None:
    """Number each source's alerts on from the earlier model's, so that no id is used twice."""
    for before in old.owned():
        made = before.alerts.ledger.count
        if before.name in fleet or (fleet.shared is not None and before is old.shared):
            ledger = fleet.changing(before.name).alerts.ledger
            ledger.count = max(ledger.count, made)
        elif fleet.shared is not None:
            fleet.shared.alerts_made = max(fleet.shared.alerts_made, made)
    if fleet.shared is not None and old.shared is not None:
        made = old.shared.alerts_made
        fleet.shared.alerts_made = max(fleet.shared.alerts_made, made)
        for name in [name for name in fleet.names() if made and name not in old]:
            ledger = fleet.changing(name).alerts.ledger  # it may have been retired, and be back
            ledger.count = max(ledger.count, made)
