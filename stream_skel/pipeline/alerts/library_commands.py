"""The commands on the library of faults. Every monitor of a service gets them itself."""

from collections.abc import Iterator
from contextlib import suppress

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import events
from stream_skel.pipeline.alerts import answering
from stream_skel.pipeline.alerts.finding import fault_name, find_alert
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.pipeline.library.lessons import Lessons


def teach(fleet: Fleet, lessons: Lessons) -> list[c.AnyCommand]:
    """Change this monitor's library. Gives what the service's other monitors must be sent."""
    if lessons == Lessons():
        return []
    fleet.library.learn(lessons)
    fleet.library_changed()
    return [c.Teach(lessons.to_bytes())]


def apply(fleet: Fleet, command: c.Command) -> c.Result:
    match command:
        case c.ListFaults():
            return c.Result(faults=fleet.library.faults())
        case c.ExportFaults():
            return c.Result(library=fleet.library.lessons().to_bytes())
        case c.Teach():
            teach(fleet, Lessons.from_bytes(command.lessons))
            return c.Result(concerned=False)
        case c.ImportFaults():
            return _import(fleet, Lessons.from_bytes(command.library))
        case c.RenameFault():
            return _rename(fleet, _known(fleet, command.name), command.new_name)
        case c.ForgetFault():
            return _forget(fleet, _known(fleet, command.name))
    raise TypeError(f"{command!r} is no command of a monitor")


def _told(name: Label | None, text: str) -> c.Result:
    return c.Result(events=[events.event("taught", None, name, text)])


def _known(fleet: Fleet, name: Label) -> Label:
    fault: Label = fleet.library.current(fleet.spell(name))
    if fault not in fleet.library.names():
        raise SkelError(
            f"The library has no fault {name!r}. `stream-skel alerts library list` names them."
        )
    return fault


def _teachers(fleet: Fleet, name: Label) -> Iterator[tuple[Chain, Entry]]:
    """The alerts here that taught a fault. Their sources may have a class of its name."""
    for example in fleet.library.examples_of(name):
        with suppress(ElsewhereError):
            source, entry = find_alert(fleet, example.alert)
            if entry.model == example.model:
                yield fleet.changing_chain(source), entry


def _import(fleet: Fleet, lessons: Lessons) -> c.Result:
    names = list(dict.fromkeys(example.name for example in lessons.examples))
    fleet.library.check_room(names)
    teach(fleet, lessons)
    return _told(None, f"faults imported: {', '.join(map(repr, names)) or 'none'}")


def _rename(fleet: Fleet, old: Label, new_name: Label) -> c.Result:
    new = fault_name(fleet, new_name)
    if new == old:  # it goes back to one of its own aliases
        new = fleet.spell(new_name)
    for source, _ in _teachers(fleet, old):
        if source.classifier.alerting_class(old) is not None:
            with suppress(SkelError):  # the name is another class's; alerts take it all the same
                source.model.rename(old, new)
    teach(fleet, Lessons(renamed=[(old, new)]))
    return _told(new, f"fault {old!r} renamed to {new!r}")


def _forget(fleet: Fleet, name: Label) -> c.Result:
    for source, entry in reversed(list(_teachers(fleet, name))):
        answering.unname(source, entry)
    fleet.library.forget(name)
    fleet.library_changed()
    return _told(name, f"fault {name!r} forgotten")
