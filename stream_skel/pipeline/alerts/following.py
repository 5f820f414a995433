"""A name that an operator gives to one source's class reaches the fleet's library too."""

from typing import TYPE_CHECKING

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import answering
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.operating import teach
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.library.faults import Lessons

if TYPE_CHECKING:
    from stream_skel.pipeline.source import Source


def follow(fleet: Fleet, source: "Source", command: c.Command, result: c.Result) -> None:
    """Call after a command on a class has succeeded. Adds to the result's `forward`."""
    if not isinstance(command, c.Accept | c.Rename | c.Merge | c.Forget):
        return
    ledger, library = source.alerts.ledger, fleet.library
    classifier = ledger.context.stages["classifier"]
    old = fleet.spell(command.name)
    new = classifier.alerting_class(old)
    # A name such as "new-3" means something else on every source.
    if new is not None and str(new).startswith(classifier.model.proposal_prefix):
        new = None
    renamed = []
    if new is not None and old != new and library.current(old) in library.names():
        renamed = [(library.current(old), new)] if isinstance(command, c.Rename) else []
    named: list[tuple[Entry, Label | None]] = []
    for entry in ledger.entries():
        if entry.verdict is not None:
            continue
        behind = next(iter(ledger.classes(entry)), None)
        taught = library.name_of(entry.model, entry.id)
        if new is not None and behind == new and not classifier.is_proposal(new):
            entry.recognised = new
        elif taught is not None and behind != taught and isinstance(command, c.Forget):
            entry.recognised = None
        else:
            continue
        named.append((entry, entry.recognised))
        ledger.keep(entry)
    lessons: Lessons = msgspec.structs.replace(answering.lessons(named[::-1]), renamed=renamed)
    result.forward += teach(fleet, lessons)
