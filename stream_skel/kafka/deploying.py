"""Makes the command that gives a running service another model."""

from stream_skel.errors import SkelError
from stream_skel.kafka.commands import Deploy
from stream_skel.kafka.remote import Remote
from stream_skel.pipeline.monitor import Monitor

MAX_BYTES = 1 << 30
"""Each worker holds the model in memory several times over while it reads the command."""


def keep_what_was_taught(service: Remote, model: Monitor) -> None:
    """Give `model` the service's named faults and past alerts.

    A new bootstrap also gets what operators have marked normal. A backup does not, since a wrong
    answer is a usual reason to roll back.
    """
    copy = service.copy()
    if service.commands_waiting(copy):
        raise SkelError(
            "Commands are waiting, and any fault that they name would be lost. Check that "
            "`stream-skel serve` is running, and try again."
        )
    old = copy.joined()
    old.resolve_all(None, "another model was deployed")
    model.inherit(old, normal=old.settings.fingerprint != model.settings.fingerprint)


def command(model: Monitor, digest: str, who: str | None) -> Deploy:
    # What was open when the file was saved has been resolved since, or never paged from here.
    for status in model.status():
        if status.alerts:
            model.fleet.changing(status.name).alerts.drop_open()
    parts = model.parts()
    if (size := sum(map(len, parts.values()))) > MAX_BYTES:
        raise SkelError(
            f"The model has {size:,} bytes, and `deploy` takes up to {MAX_BYTES:,}. Bootstrap with "
            "--inherit, and start the workers with --override other-model."
        )
    return Deploy(parts, digest, model.settings.fingerprint, who=who)
