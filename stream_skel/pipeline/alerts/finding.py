"""The alert and the fault that a command means."""

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.ledger import STEM
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import ElsewhereError, Fleet


def find_alert(fleet: Fleet, id: str) -> tuple[Chain, Entry]:
    """An id is a prefix that may be another monitor's, its source's name, and a number."""
    path = id.rpartition(f"/{STEM}")[0]
    names = [path, path.partition("/")[2]] if fleet.settings.schema.by else [None]
    for name in names:
        try:
            source = fleet.find(name)
        except ElsewhereError:
            continue
        if (entry := source.alerts.ledger.find(id)) is not None:
            return source, entry
    raise ElsewhereError(
        f"There is no alert {id!r}: it never was, or is too old to be remembered. "
        "`stream-skel alerts list` names those that are."
    )


def fault_name(fleet: Fleet, name: Label) -> Label:
    """What the library calls a name that an operator gives to a fault."""
    fault: Label = fleet.library.current(fleet.spell(name))
    if fault in fleet.settings.normal:
        raise SkelError(
            f"{fault!r} is a healthy class, so it cannot name a fault. "
            "Mark the alert normal, or give another name."
        )
    return fault
