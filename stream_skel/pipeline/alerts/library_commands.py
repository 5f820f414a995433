"""The commands on the library of faults. Every monitor of a service gets them itself."""

import contextlib

import msgspec

from stream_skel import storage
from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import events, saved
from stream_skel.pipeline.alerts import answering
from stream_skel.pipeline.alerts.finding import fault_name, is_fault, labelled_faults
from stream_skel.pipeline.class_answers import Request
from stream_skel.pipeline.fleet import LIBRARY_PART, ElsewhereError, Fleet
from stream_skel.pipeline.library.answers import Kind, Said
from stream_skel.pipeline.library.lessons import Lessons
from stream_skel.pipeline.library.unnamed import Sighting
from stream_skel.pipeline.records import Event


def apply(fleet: Fleet, command: c.Command) -> c.Result:
    library = fleet.library
    match command:
        case c.ListFaults():
            names = dict.fromkeys([*library.names(), *labelled_faults(fleet)])
            return c.Result(faults=list(map(library.describe, names)))
        case c.ExportFaults():
            return c.Result(library=library.lessons().to_bytes())
        case c.Teach():
            return c.Result(concerned=False, events=_take_on(fleet, command))
        case c.ImportFaults():
            return _import(fleet, command)
        case c.RenameFault():
            old, new = _known(fleet, command.name), fault_name(fleet, command.new_name)
            new = fleet.spell(command.new_name) if new == old else new  # back to one of its aliases
            told = events.event("taught", None, new, f"fault {old!r} renamed to {new!r}")
            return rename(fleet, command, old, new, told)
        case c.ForgetFault():
            return _forget(fleet, command)
    raise TypeError(f"{command!r} is no command of a monitor")


def _known(fleet: Fleet, name: Label) -> Label:
    fault: Label = fleet.library.current(fleet.spell(name))
    if not is_fault(fleet, fault):
        raise ElsewhereError(
            f"The library has no fault {name!r}. `stream-skel alerts library list` names them."
        )
    return fault


def _take_on(fleet: Fleet, command: c.Teach) -> list[Event]:
    with saved.unpacking("The answer"):
        news = msgspec.msgpack.decode(command.answer, type=Said | list[Sighting])
    if isinstance(news, list):
        _take_sightings(fleet, news)
        return []
    adopted = _adopt(fleet, news, command.skeletons) if command.skeletons else []
    return [*adopted, *answering.learn(fleet, news)]


def _take_sightings(fleet: Fleet, sightings: list[Sighting]) -> None:
    """Sources are saved with them only if they change what an earlier trouble is."""
    library, first = fleet.library, fleet.library.unnamed.first_sighting
    version, earlier = library.version, {s.origin: first(s.origin) for s in library.unnamed}
    library.add([], sightings)
    fleet.save_at_once(LIBRARY_PART)
    if library.version != version or any(first(each) != was for each, was in earlier.items()):
        fleet.library_changed()


def _adopt(fleet: Fleet, said: Said, skeletons: bytes) -> list[Event]:
    """Without `by`, each monitor of a service has a model, and learns the others' classes."""
    chain = fleet.changing(None)
    if said.id in fleet.library.answers:
        return []
    # A deploy may have come between, and brought a model of other sensors.
    with contextlib.suppress(SkelError), saved.unpacking("The class"):
        sent = storage.decode(skeletons, "The class")
        request = msgspec.convert(sent["request"], Request)
        request.key, request.brought = chain.model.adopt_proposal(sent["class"]), True
        answering.ask(fleet, chain, said, request)
        name = request.key if request.name is None else request.name
        return [events.event("adopted", None, name, f"class {name!r} learnt from a partition")]
    return []


def _import(fleet: Fleet, command: c.ImportFaults) -> c.Result:
    """Each fault is an answer of its own, so that it can be forgotten alone."""
    lessons, result = Lessons.from_bytes(command.library), c.Result()
    names = list(dict.fromkeys(example.name for example in lessons.examples))
    fleet.library.check_room(names)
    unsent = msgspec.structs.replace(command, library=b"")
    for name in names:
        said = answering.say(fleet, unsent, "import", f"fault {name!r} imported", name=name)
        said.examples = [example for example in lessons.examples if example.name == name]
        # A fault here that has one of its earlier names stays a fault of its own.
        earlier = [old for old, new in lessons.renamed if new == name]
        said.aliases = [(old, name) for old in earlier if not fleet.library.has(old)]
        result.forward += answering.give(fleet, said).forward
    text = f"faults imported: {', '.join(map(repr, names)) or 'none'}"
    result.events = [events.event("taught", None, None, text)]
    return result


def rename(fleet: Fleet, command: c.Command, old: Label, new: Label, told: Event) -> c.Result:
    """On every source. If `new` is another fault, the two become one."""
    library = fleet.library
    if new == old:
        return c.Result(events=[told])
    is_merge = library.current(new) != old and is_fault(fleet, new)
    text = f"fault {old!r} {'merged into' if is_merge else 'renamed to'} {new!r}"
    kind: Kind = "merge" if is_merge else "rename"
    about, sources = [str(old), str(new)], [told.source]
    said = answering.say(
        fleet, command, kind, text, name=old, into=new, about=about, sources=sources
    )
    faults = [old, new][: 1 + is_merge]
    said.labelled = [name for name in faults if not library.has(name) or library.by_labels(name)]
    return answering.give(fleet, said, [told])


def naming(fleet: Fleet, name: Label) -> list[Said]:
    """The answers that stand and that gave a fault its name or an example, or made it healthy."""
    library = fleet.library
    return [
        said
        for said in library.answers.standing()
        if said.kind in ("fault", "import", "healthy")
        and name in map(library.current, [said.name, *(example.name for example in said.examples)])
    ]


def _forget(fleet: Fleet, command: c.ForgetFault) -> c.Result:
    name = _known(fleet, command.name)
    taught = fleet.library.by_labels(name)
    if not (ids := [said.id for said in (*naming(fleet, name), *taught)]):
        raise SkelError(
            f"Labels taught the fault {name!r}, so there is no answer to take back. "
            "`stream-skel classes alert` can treat it as healthy."
        )
    for chain in list(fleet.owned()):
        is_class = chain.classifier.alerting_class(name) is not None
        if is_class and not chain.classifier.answers.that_joined(chain.model, name):
            with contextlib.suppress(SkelError):  # a file of format 1 or 2 brought this accept
                fleet.changing_chain(chain).model.forget(name)
    but = ", except where its labels came" if taught else ""
    told = events.event("taught", None, name, f"fault {name!r} forgotten{but}")
    return answering.undo(fleet, command, ids, [told])
