"""What is remembered of each alert, and a source's bounded list of the resolved ones."""

import functools
from collections.abc import Iterator

import msgspec

from stream_skel.model.records import Label
from stream_skel.pipeline.alerts import traces
from stream_skel.pipeline.alerts.records import Account, Blame, Moment, Severity
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.library.answers import MAX_ANSWERS
from stream_skel.pipeline.library.signature import Signature
from stream_skel.pipeline.stage import Answer
from stream_skel.storage import Document


class Entry(msgspec.Struct, array_like=True):
    """One alert, open or resolved."""

    id: str
    model: str
    """The fingerprint of the bootstrap under which it opened."""
    start: int
    """The reading at which its evidence began, a little before it opened."""
    opened: Moment
    resolved: Moment | None = None
    blamed: list[Blame] = []
    """The worst few, with their shares."""
    sensors: list[str] = []
    """Every sensor that was a part of it."""
    surges: list[int] = []
    hold: int = TUNING.first_hold
    """It stays open for so long after its trouble ends."""
    sender: str | None = None
    classes: dict[Label | None, int] = {}
    """How many of its strange readings each class had."""
    labels: dict[Label, int] = {}
    """How many of its readings came with each label of a fault."""
    recognised: Label | None = None
    """Unused: fields are stored by their place, and format 2 had this one."""
    answers: list[Answer] = []
    signatures: bytes = msgspec.msgpack.encode([])
    """Packed, like the trace, so that a list of alerts need not decode them."""
    trace: bytes = b""
    severity: Severity = "warning"
    incident: str | None = None
    """None where it is an incident of its own."""
    first: str | None = None
    size: float = 0.0
    """The most limits by which it has been seen to be out."""
    account: Account | None = None
    inactive: bool = False
    further_escalations: int = 0

    @property
    def verdict(self) -> Answer | None:
        """The latest of `normal` and `fault`, each of which replaces the other."""
        return next((answer for answer in reversed(self.standing) if answer.is_verdict), None)

    @property
    def standing(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.stands]

    @property
    def fault(self) -> Label | None:
        """The name that an operator gave it."""
        return None if self.verdict is None else self.verdict.name

    @property
    def label(self) -> Label | None:
        """The commonest label of a fault that its readings came with."""
        return max(self.labels, key=self.labels.__getitem__, default=None)

    @property
    def commonest(self) -> Label | None:
        """Its commonest class, by the name that it had then, whatever has been said of it since."""
        names = [name for name in self.classes if name is not None]
        return max(names, key=self.classes.__getitem__, default=None)

    def unpacked_signatures(self) -> list[Signature]:
        return msgspec.msgpack.decode(self.signatures, type=list[Signature])

    def sure_signatures(self) -> list[Signature]:
        """The first rests on a few readings, so it counts only while there is no other."""
        signatures = self.unpacked_signatures()
        return signatures[1:] or signatures


_DECODER = msgspec.msgpack.Decoder(Entry)


class History:
    """Entries are kept packed: they take a quarter of the memory, and a snapshot only copies."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.packed: dict[str, bytes] = {}
        """By id, in the order in which they were resolved."""
        self.outliving: list[Answer] = []
        """The answers to forgotten alerts that changed normal, so that they can be taken back."""

    def __iter__(self) -> Iterator[Entry]:
        """The latest first."""
        return map(_DECODER.decode, list(reversed(self.packed.values())))

    @functools.cached_property
    def leaders(self) -> dict[Label | None, str]:
        """Each class that has been an alert's commonest, with the latest such. The latest first."""
        leaders: dict[Label | None, str] = {}
        for entry in self:
            leaders.setdefault(entry.commonest, entry.id)
        return leaders

    def get(self, id: str) -> Entry | None:
        return _DECODER.decode(self.packed[id]) if id in self.packed else None

    def update(self, entry: Entry) -> None:
        self.packed[entry.id] = msgspec.msgpack.encode(entry)
        vars(self).pop("leaders", None)

    def add(self, entry: Entry) -> None:
        self.update(entry)
        ids = list(self.packed)
        if len(ids) > TUNING.whole_traces:
            older = _DECODER.decode(self.packed[ids[-TUNING.whole_traces - 1]])
            older.trace = traces.thinned(older.trace)
            self.update(older)
        for id in ids[: -self._limit]:
            answers = _DECODER.decode(self.packed.pop(id)).answers
            self.outliving += [answer for answer in answers if answer.kind != "fault"]
        del self.outliving[:-MAX_ANSWERS]

    def inherit(self, old: "History") -> None:
        """A backup has some of the same alerts, without the answers that came after it."""
        for entry in filter(None, map(self.get, old.packed)):
            known, later = {a.id for a in entry.answers}, _DECODER.decode(old.packed[entry.id])
            entry.answers += [answer for answer in later.answers if answer.id not in known]
            self.update(entry)
        self.packed = old.packed | self.packed
        vars(self).pop("leaders", None)
        self.outliving = list({(a.id, a.alert): a for a in old.outliving + self.outliving}.values())

    def to_state(self) -> Document:
        return {"history": dict(self.packed), "outliving": msgspec.to_builtins(self.outliving)}

    def restore(self, state: Document) -> None:
        self.packed = msgspec.convert(state["history"], dict[str, bytes])
        self.outliving = msgspec.convert(state.get("outliving", []), list[Answer])
