"""The alert and the fault that a command means."""

from stream_skel.errors import SkelError
from stream_skel.model.inputs import plain
from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.ledger import STEM
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.class_answers import is_numbered
from stream_skel.pipeline.fleet import ElsewhereError, Fleet
from stream_skel.pipeline.library.answers import is_fault_id


def find_alert(fleet: Fleet, id: str) -> tuple[Chain, Entry]:
    """An id is a prefix that may be another monitor's, its source's name, and a number."""
    path = id.rpartition(f"/{STEM}")[0]
    names = [path, path.partition("/")[2]] if fleet.settings.schema.by else [None]
    for name in names:
        try:
            sources = fleet.chains(name)
        except ElsewhereError:
            continue
        for source in sources:
            if (entry := source.alerts.ledger.find(id)) is not None:
                return source, entry
    raise ElsewhereError(
        f"There is no alert {id!r}: it never was, or is too old to be remembered. "
        "`stream-skel alerts list` names those that are."
    )


def is_healthy(source: Chain, name: Label) -> bool:
    is_class = source.model.class_name(name) is not None
    return name in source.context.settings.normal or (
        is_class and source.classifier.alerting_class(name) is None
    )


def labelled_faults(fleet: Fleet, mentioning: str = "") -> list[Label]:
    """The faults that only labels have taught, which no answer has named."""
    models = (chain.model for chain in fleet.owned(mentioning))
    names = {m.class_name(name, alerting=True) for m in models for name in m.known_names}
    own = (plain(name) for name in names if not (name is None or is_numbered(name)))
    return sorted((name for name in own if not fleet.library.has(name)), key=str)


def is_fault(fleet: Fleet, name: Label) -> bool:
    return fleet.library.has(name) or name in labelled_faults(
        fleet, name if isinstance(name, str) else ""
    )


def fault_name(fleet: Fleet, name: Label | None, source: Chain | None = None) -> Label:
    """What the library calls a name that an operator gives to a fault."""
    fault: Label = fleet.library.current(fleet.spell(name))
    if fault in fleet.settings.normal or (source is not None and is_healthy(source, fault)):
        raise SkelError(
            f"{fault!r} is a healthy class, so it cannot name a fault. "
            "Mark the alert normal, or give another name."
        )
    if is_fault_id(fault):
        raise SkelError(
            f"{fault!r} is an id, so it cannot be a name. Give one that says what it is."
        )
    if is_numbered(fault):
        raise SkelError(
            f"{fault!r} cannot name a fault, since each source numbers its own proposals so. "
            "Give a name that says what it is."
        )
    return fault
