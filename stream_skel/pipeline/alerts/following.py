"""What a command on one source's class means for its alerts and for the fleet's library."""

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import answering
from stream_skel.pipeline.alerts.finding import is_numbered
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.library_commands import teach
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import Fleet


def follow(fleet: Fleet, source: Chain, command: c.Command, result: c.Result) -> None:
    """Call after a command on a class has succeeded. Adds to the result's events and `forward`."""
    if not isinstance(command, c.Accept | c.Rename | c.Merge | c.Forget | c.Flag):
        return
    ledger, library = source.alerts.ledger, fleet.library
    classifier = ledger.context.stages["classifier"]
    old = fleet.spell(command.name)
    now = classifier.model.class_name(old)
    healthy, proposed = classifier.alerting_class(old) is None, classifier.is_proposal(old)
    is_fault = not (now is None or healthy or proposed or is_numbered(now))
    takes_back = isinstance(command, c.Forget | c.Flag) and not healthy
    named: list[tuple[Entry, Label | None]] = []
    for entry in reversed(list(ledger.entries())):
        behind = next(iter(ledger.classes(entry)), None)
        names = [behind, ledger.library_name(entry) if healthy else None]
        if now is None or now not in map(classifier.model.class_name, names):
            # Forgetting a class frees its name, so its alerts are found by what they taught.
            taught = entry.verdict is None and library.knows(entry.model, entry.id)
            if taught and isinstance(command, c.Forget) and classifier.is_proposal(behind):
                entry.recognised = None
                named.append((entry, None))
                ledger.keep(entry)
        elif healthy and (entry.verdict is None or entry.resolved is None):
            # The other stages must learn it too, or the same sensors would page again.
            named += [] if entry.fault is None else [(entry, None)]
            result.events += answering.answer(source, entry, "normal", None, command)
        elif takes_back and entry.answers and entry.answers[-1].kind == "normal":
            result.events += answering.undo(source, entry)
            named += [] if entry.fault is None else [(entry, entry.fault)]
        elif entry.verdict is None and (is_fault or library.knows(entry.model, entry.id)):
            entry.recognised = now if is_fault else None
            named.append((entry, entry.recognised))
            ledger.keep(entry)
    lessons = answering.lessons(named)
    if isinstance(command, c.Rename) and is_fault and library.current(old) in library.names():
        lessons = msgspec.structs.replace(lessons, renamed=[(library.current(old), now)])
    result.forward += teach(fleet, lessons)
