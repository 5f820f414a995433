"""A deploy: the command that brings a model, and what the service hands over to that model."""

import hashlib
import os
from pathlib import Path

from stream_skel.errors import SkelError
from stream_skel.pipeline import applying, events, inheriting
from stream_skel.pipeline.commands import Result, Undo
from stream_skel.pipeline.fleet import Fleet
from stream_skel.pipeline.monitor import Monitor
from stream_skel.service.commands import Deploy

MAX_BYTES = 1 << 30
"""Each worker holds the model in memory several times over while it reads the command."""


def digest_of(path: str | os.PathLike[str]) -> str:
    """Tells apart two files that grew from one bootstrap, which share its fingerprint."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def command(path: str | os.PathLike[str], inherit: bool = True, who: str | None = None) -> Deploy:
    model = Monitor.load(path)
    # What was open when the file was saved has been resolved since, or never paged from here.
    for status in model.status():
        for chain in model.fleet.chains(status.name) if status.alerts else ():
            model.fleet.changing_chain(chain).alerts.drop_open()
    parts = model.parts()
    if (size := sum(map(len, parts.values()))) > MAX_BYTES:
        raise SkelError(
            f"The model has {size:,} bytes, and `deploy` takes up to {MAX_BYTES:,}. Bootstrap with "
            "--inherit, and start the workers with --override other-model."
        )
    return Deploy(parts, digest_of(path), model.settings.fingerprint, inherit, who=who)


def hand_over(old: Monitor, new: Monitor, command: Deploy, title: str) -> Result:
    """End the open alerts of `old`, and give `new` its named faults and past alerts.

    A new bootstrap also gets what operators have marked normal. A backup does not, since a wrong
    answer is a usual reason to roll back. A SkelError leaves `old` as it was.
    """
    if command.inherit and old.settings.fingerprint == new.settings.fingerprint:
        undo = Undo(command.digest, when=command.when, who=command.who)
        inheriting.roll_back(new.fleet, Fleet(old.parts()), undo)
    elif command.inherit:
        new.inherit(old)
    inheriting.continue_ids(new.fleet, old.fleet)
    told = []
    with old.lock:
        for status in old.status():
            if status.silent and status.name in new.fleet:  # so that its return ends its page
                new.fleet.changing_source(status.name).silent = old.fleet[status.name].silent
            if status.alerts:
                told += old.fleet.resolve_all(status.name, "another model was deployed")
    applying.stamp(told, command.when, None)
    text = f"{title} now has the model {command.digest}"
    done = events.event("deployed", None, None, text, time=command.when, who=command.who)
    return Result(events=[*told, done])
