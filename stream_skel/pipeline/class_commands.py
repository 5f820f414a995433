"""The commands that change a class. Each is an answer, and takes its place in the fleet's list."""

import msgspec
from msgspec.structs import replace

from stream_skel import storage
from stream_skel.errors import SkelError, some_of
from stream_skel.model.inputs import plain
from stream_skel.model.records import Label
from stream_skel.pipeline import class_answers, events
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.alerts import answering, library_commands
from stream_skel.pipeline.alerts.finding import fault_name, is_fault, is_healthy
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.class_answers import Request, Verb, first_name, is_numbered
from stream_skel.pipeline.class_listing import holders
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.library.answers import Kind, is_fault_id
from stream_skel.pipeline.records import Event, EventKind

Change = c.Accept | c.Rename | c.Merge | c.Dismiss | c.Forget | c.Flag


def change(fleet: Fleet, command: Change) -> c.Result:
    name = fleet.spell(command.name)
    is_everywhere = is_fault_id(name) and not isinstance(command, c.Forget | c.Flag)
    if command.source is None and fleet.shared is not None and fleet.prefix and not is_everywhere:
        # No monitor of a service can tell whether another has a class of the same name.
        raise SkelError("On a running service, each source has its own classes. Give `source`.")
    found = holders(fleet, command.source, name)
    if len(found) > 1 and not is_everywhere:
        names = some_of(chain.name for chain, _ in found)
        raise SkelError(
            f"The class {name!r} is in {len(found)} sources ({names}). Choose with `source`."
        )
    it = _Class(fleet, found, command)
    match command:
        case c.Accept(new_name=new_name):
            return it.accept(it.name if new_name is None else fleet.spell(new_name))
        case c.Rename(new_name=new_name):
            return it.rename(fleet.spell(new_name))
        case c.Merge(into=into):
            return it.merge(it.spell_class(into))
        case c.Dismiss():
            it.check_is_proposal("Use `forget` to take back an accept.")
            return it.give(
                "class", "dismiss", it.event("dismissed", f"proposal {name!r} dismissed")
            )
        case c.Forget():
            return it.forget()
    return it.flag(command.alert)


class _Class:
    """The class that a command means: on one source, or by its fault's id on each that has it."""

    def __init__(self, fleet: Fleet, holders: list[tuple[Chain, Label]], command: Change) -> None:
        (chain, typed), *self.others = holders
        self.fleet, self.chain, self.command, self.typed = fleet, chain, command, typed
        self.model, self.answers = chain.model, chain.classifier.answers
        own = self.model.class_name(typed)
        self.name: Label = fleet.library.current(typed) if own is None else plain(own)
        self.is_proposal = chain.classifier.is_proposal(typed)
        self.is_healthy = own is not None and chain.classifier.alerting_class(typed) is None
        self.is_fault = not (self.is_healthy or self.is_proposal or is_numbered(self.name))
        is_named_anew = isinstance(command, c.Accept | c.Rename | c.Merge)
        if is_named_anew and self.answers.was_merged_away(self.model, typed):
            raise SkelError(
                f"{typed!r} has been merged into {self.name!r}. Change that, or take back the "
                "merge with `forget`."
            )

    def event(self, kind: EventKind, text: str, into: Label | None = None) -> Event:
        return events.event(kind, self.chain.name, self.typed, text, into=into)

    def spell_class(self, name: Label) -> Label:
        """The name of another class of this source or a fault, which may be given by its id."""
        library, name = self.fleet.library, self.fleet.spell(name)
        if not is_fault_id(name):
            return name
        named = [each for each in library.names() if library.id_of(each) == name]
        return named[0] if named else holders(self.fleet, self.chain.name, name)[0][1]

    def check_is_proposal(self, remedy: str) -> None:
        if not self.is_proposal:
            raise SkelError(f"{self.name!r} is a known class, not a proposal. {remedy}")

    def accept(self, name: Label) -> c.Result:
        self.check_is_proposal("Use `rename` to change its name.")
        told = self.event("accepted", f"proposal {self.typed!r} accepted as {name!r}", name)
        if is_numbered(name):
            return self.give("class", "accept", told, name)
        fault_name(self.fleet, name, self.chain)
        return self.give("fault", "accept", told, name)

    def rename(self, name: Label) -> c.Result:
        fleet = self.fleet
        told = self.event("renamed", f"class {self.typed!r} renamed to {name!r}", name)
        is_taken = fleet.library.current(name) != self.name and is_fault(fleet, name)
        if is_taken or self.model.class_name(name) not in (None, self.name):
            raise SkelError(
                f"The name {name!r} is taken by another {'fault' if is_taken else 'class'}. "
                "Choose another, or use `merge` to join the two."
            )
        if self.is_fault:
            fault_name(fleet, name)
            return library_commands.rename(fleet, self.command, self.name, name, told)
        if self.is_healthy or self.is_proposal or is_numbered(name):
            return self.give("class", "rename", told, name)
        return self.give("fault", "name", told, fault_name(fleet, name))

    def merge(self, into: Label) -> c.Result:
        fleet, library = self.fleet, self.fleet.library
        told = self.event("merged", f"class {self.typed!r} merged into {into!r}", into)
        heir = self.model.class_name(into)
        fault = library.current(into if heir is None else plain(heir))
        if heir is not None and is_healthy(self.chain, heir):
            if self.model.class_name(self.typed) is None:  # here the fault has only proposals
                named = self.chain.named_proposals()
                own = [(self.chain, each) for each in named if named[each] == self.name]
                return _Class(fleet, own, self.command).give("healthy", "merge", told, into)
            return self.give("class" if self.is_healthy else "healthy", "merge", told, into)
        if self.is_healthy or fault == self.name or not is_fault(fleet, fault):
            return self.give("class", "merge", told, into)
        if self.is_fault:
            return library_commands.rename(fleet, self.command, self.name, fault, told)
        return self.give("fault", "name", told, into if library.has(into) else fault)

    def flag(self, on: bool) -> c.Result:
        """Flagging a class back takes back the answer that flagged it, and all that it did."""
        library = self.fleet.library
        told = self.event("flagged", f"class {self.typed!r} now alerts")
        if not on:
            told = self.event("unflagged", f"class {self.typed!r} no longer alerts")
        if on != self.is_healthy:
            return c.Result(events=[told])
        earlier = self.answers.that_asked(self.model, "unflag" if on else "flag", self.name)
        for said in library.answers.standing() if on else ():
            its_class = self.model.class_name(library.current(said.name))
            if said.kind == "healthy" and its_class == self.name:
                earlier.append(said.id)
        if earlier and earlier[-1] in library.answers:
            return answering.undo(self.fleet, self.command, earlier[-1:], [told])
        if on or not self.is_fault:
            return self.give("class" if on else "healthy", "flag" if on else "unflag", told)
        fields = {"name": self.name, "about": [str(self.name)], "sources": [self.chain.name]}
        said = answering.say(self.fleet, self.command, "healthy", told.message, **fields)
        return answering.give(self.fleet, said, [told])

    def forget(self) -> c.Result:
        """Take back what was said on this source to make the class."""
        fleet, library = self.fleet, self.fleet.library
        told = self.event("forgotten", f"class {self.typed!r} forgotten")
        merges = [said for said in library.answers.standing() if said.kind == "merge"]
        if ids := [said.id for said in merges if said.name == self.typed != self.name]:
            return answering.undo(fleet, self.command, ids[-1:], [told])
        ids = self.answers.that_joined(self.model, self.typed)
        if not self.answers.was_merged_away(self.model, self.typed):
            here = {chain.name for chain in self.chain.users()}
            merges = [said for said in merges if library.current(said.into) == self.name]
            for said in [*library_commands.naming(fleet, self.name), *merges]:
                if not here.isdisjoint([*said.sources, *said.alerts.values()]):
                    ids.append(said.id)
        ids = [id for id in dict.fromkeys(ids) if id in library.answers]
        if not ids and self.model.class_name(self.typed) is None:
            raise SkelError(
                f"{self.name!r} was named on another source. Forget it there, or everywhere with "
                "`stream-skel alerts library forget`."
            )
        return answering.undo(fleet, self.command, ids or self._forget_unlisted(), [told])

    def _forget_unlisted(self) -> list[str]:
        """Forget an accept or merge that a file of format 1 or 2 brought, and so is on no list.

        Gives the listed answers that came of it.
        """
        proposal = first_name(self.model, self.typed)
        self.model.forget(self.typed)
        ids, source = [], self.chain.name
        for said in library_commands.naming(self.fleet, self.name):
            if source is None or all(f"/{source}/" in f"/{e.alert}" for e in said.examples):
                ids.append(said.id)
                # So that the class comes back with the answer.
                request = Request(said.id, "name", proposal, self.name)
                answering.ask(self.fleet, self.chain, said, request)
        for chain in self.chain.users():
            ledger = self.fleet.changing_chain(chain).alerts.ledger
            for entry in ledger.entries() if self.is_healthy else ():
                if chain.classifier.is_proposal(next(iter(ledger.classes(entry)), None)):
                    ids += [answer.id for answer in entry.standing if answer.kind == "normal"]
        return ids

    def _alerts(self) -> list[tuple[Chain, Entry]]:
        """The alerts whose commonest class it is, oldest first."""
        names = {self.name, *(name for chain, name in self.others if chain is self.chain)}
        return [
            (chain, entry)
            for chain in self.chain.users()
            for entry in reversed(list(chain.alerts.ledger.entries()))
            if names.intersection(chain.alerts.ledger.classes(entry)[:1])
        ]

    def give(self, kind: Kind, verb: Verb, told: Event, name: Label | None = None) -> c.Result:
        """Give an answer of this `kind`, which asks the classifier to do `verb` to the class.

        A fault's `name` is as typed and not its present one, since a rename may be taken back.
        """
        fleet, chain = self.fleet, self.chain
        is_everywhere = self.command.source is None and is_fault_id(self.command.name)
        if is_everywhere and fleet.shared and kind != "fault" and verb != "dismiss":
            raise SkelError("That changes the classes of one source only. Choose with `source`.")
        about = [str(each) for each in (self.typed, self.name, name) if each is not None]
        said = answering.say(
            fleet, self.command, kind, told.message, about=about, sources=[chain.name]
        )
        key = first_name(self.model, self.typed)
        request = Request(said.id, verb, key, name)
        if verb != "dismiss":
            class_answers.check(self.model, request, fleet.library)
        if kind == "fault" and name is not None:
            fleet.library.check_room([name])
            unanswered = [entry for _, entry in self._alerts() if entry.verdict is None]
            said.name, said.examples = name, answering.examples(unanswered, name)
            answering.name_proposal(fleet, said, chain.classifier.origin(key))
        if kind == "healthy":  # the other stages must learn it too, or the same sensors would page
            said.alerts = {entry.id: each.name for each, entry in self._alerts()}
        skeletons = b""
        if fleet.shared is None and self.is_proposal and verb not in ("dismiss", "rename"):
            sent = {"class": self.model.export_class(key), "request": msgspec.to_builtins(request)}
            skeletons = storage.encode(sent)
        answering.ask(fleet, chain, said, request)
        for other, own in self.others if kind == "healthy" or verb == "dismiss" else ():
            answering.ask(fleet, other, said, replace(request, key=first_name(other.model, own)))
        return answering.give(fleet, said, [told], skeletons)
