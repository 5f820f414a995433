"""Taking back an operator's accept or merge, or a drift that was a fault."""

from typing import Any

import numpy as np

from stream_skel.errors import SkelError
from stream_skel.model.records import Label
from stream_skel.model.register import Origin, Register
from stream_skel.model.transfer import covered_proposals
from stream_skel.skeleton.anchors import restore_anchor
from stream_skel.skeleton.costs import renew_costs


def forget(register: Register, name: Any) -> None:
    slot = register.find(name)
    serial = int(register.bank.classes[slot]["serial"])
    under = register.families_under(serial)
    # The oldest merge that has the name is the one that it came with.
    origins = [o for o in register.merges() if o.family in under and name in o.all_names][:1]
    if name == register.names[slot] or not origins:
        origins = [o for o in register.origins if o.into == serial]
        origins += [o for o in register.origins if o.family == serial]
    if not origins:
        raise SkelError(
            f"No accept or merge made {name!r}, so there is nothing to take back. "
            "A proposal is dropped with `dismiss`; a seed or labelled class stays."
        )
    _undo(register, origins, slot)


def take_back(register: Register, name: Any) -> None:
    origins = [origin for origin in register.origins if origin.name == name]
    _undo(register, origins[-1:], register.find(name))


def _undo(register: Register, origins: list[Origin], slot: int) -> None:
    register.check_room(sum(not o.proposed if o.into else -1 for o in origins))
    for origin in origins:
        register.origins.remove(origin)
        _restore(register, origin, (_unmerge if origin.into else _unaccept)(register, origin, slot))


def _unaccept(register: Register, origin: Origin, slot: int) -> int:
    """Free the names that the operator has given since."""
    for name in register.all_names(slot):
        if name not in origin.all_names and not register.was_proposed(name):
            del register.slots[name]
    register.withdraw_votes(slot)
    return slot


def _unmerge(register: Register, origin: Origin, holder: int) -> int:
    """Give a merged class a slot again, with its skeletons and its names."""
    bank, slot = register.bank, register.add(origin.name)
    members = bank.skeletons_of(holder)
    families = register.families_under(origin.family)
    members = members[np.isin(bank.skeletons["family"][members], families)]
    bank.skeletons["owner"][members] = slot
    class_, former = bank.classes[slot], bank.classes[holder]
    class_["serial"], class_["first_seen"] = origin.family, origin.first_seen
    class_["skeletons"], class_["size"] = len(members), origin.size
    former["skeletons"] -= len(members)
    former["size"] = max(former["size"] - origin.size, 0)
    register.slots |= {n: slot for n in origin.all_names if register.slots.get(n) == holder}
    for later in register.origins:  # a class that it went on with no longer has it
        if origin.name in later.all_names and later.family not in families:
            later.all_names = [name for name in later.all_names if name not in origin.all_names]
            later.size = max(later.size - origin.size, 0)
    return slot


def _restore(register: Register, origin: Origin, slot: int) -> None:
    class_ = register.bank.classes[slot]
    class_["proposed"], class_["alert"], class_["lead"] = origin.proposed, origin.alert, 0
    register.rename(slot, origin.name)
    register.end_run()
    renew_costs(register.bank)


def undo_drift(register: Register, columns: list[int]) -> list[Label]:
    """Give the healthy skeletons their anchors' shapes again, and their means in `columns`."""
    bank = register.bank
    slots = bank.skeletons_of()
    skeletons, features = bank.skeletons[slots], bank.order.argsort()[columns]
    healthy = slots[(skeletons["anchored"] > 0) & (bank.classes["alert"][skeletons["owner"]] == 0)]
    for k in healthy.tolist():
        bank.means[k, features] = bank.anchors[k, features]
        restore_anchor(bank, k)
    renew_costs(bank)
    bank.found["current"] = False
    covered = covered_proposals(register, healthy) if len(healthy) else []
    names = list(map(register.name, covered))
    for slot in covered:
        register.remove(slot)
    return names
